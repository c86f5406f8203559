"""Reading whether a post or account is public at its source, however the file says it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import Literal, NamedTuple

from feed.importer import dates, values
from feed.importer.errors import Ambiguous, BadValue, FutureDate
from feed.importer.models import Status
from feed.importer.tables import MISSING, Table, normalized


def _words(**statuses: str) -> dict[str, Status | None]:
    """By word, its status. None is public."""
    return {
        word: None if name == "public" else Status(name)
        for name, words in statuses.items()
        for word in words.split()
    }


# Each of these means the same as a value (status=spam) and as a column's name (is_spam=true).
RESTRICTING = _words(
    deleted="deleted delete deletion softdeleted removed removal trashed trash discarded destroyed"
    " erased purged tombstoned tombstone withdrawn retracted anonymized anonymised",
    private="private direct dm privatemessage directmessage whisper secret confidential internal"
    " protected passwordprotected unlisted restricted limited followersonly friendsonly"
    " membersonly staffonly subscribersonly localonly onlyme",
    unpublished="draft autodraft unpublished pending pendingreview pendingapproval inreview"
    " underreview awaitingmoderation awaitingapproval scheduled future queued",
    hidden="hidden hide spam blocked banned ban shadowbanned suspended suspension silenced"
    " deactivated disabled inactive rejected unapproved quarantined takendown invisible",
)
WORDS = RESTRICTING | _words(
    public="public published publish visible live approved active enabled normal ok everyone"
    " anyone all world open default regular",
    private="followers follower friends mutuals members staff admins moderators subscribers paid"
    " specified password loggedin nobody",
    unpublished="hold held inherit revision",
    hidden="flagged",
)
SYNONYMS = {"hide": "hidden", "ban": "banned", "suspension": "suspended"}
# Words that only a status column can have. `visibility=closed` is not public.
STATES = {
    "posts": _words(
        public="closed answered unanswered solved unsolved resolved unresolved accepted locked"
        " pinned sticky featured new reopened edited posted duplicate planned inprogress started"
        " completed done fixed declined wontfix"
    ),
    "users": _words(
        public="new member verified confirmed registered activated online offline away busy idle",
        deleted="closed cancelled canceled terminated",
        # An account that waits for approval is stored, as a suspended one.
        hidden="locked frozen pending unconfirmed",
    ),
}
# Columns in which it is "no" that restricts.
AFFIRMING = {
    "posts": _words(
        private="public",
        unpublished="published publish approved live",
        hidden="visible active enabled listed",
    ),
    "users": _words(private="public", hidden="active activated enabled"),
}

# A column's name is a word with any of these around it: is_deleted, DeletionDate, removed_by.
PREFIX = "(?:is|was|has|marked|as|date|post|topic|thread|user|author|account|profile|mod|admin)*?"
SUFFIX = (
    "(?:(?P<flag>|flag|yn|status|post|account|user)|"
    "(?P<until>(?:until|till?|thr(?:u|ough)|to|ends?|expir(?:es|y|ation))(?:at|on|date|time)?(?:utc)?)"
    "|(?P<date>at|on|date|time|datetime|timestamp|ts)(?:utc|gmt)?|by\\w*|reason\\w*)"
)
NAME = re.compile(
    f"{PREFIX}(?P<word>{'|'.join([*RESTRICTING, *AFFIRMING['posts'], 'activated'])}){SUFFIX}"
)
STATUS = re.compile(f"{PREFIX}(?:moderation|publish(?:ing)?|publication|review|approval|workflow)?")
VISIBILITY = re.compile(f"{PREFIX}(?:visibility|privacy|audience|visibleto)(?:level|status|type)?")
# These usually hold something else, such as "question", so only a restricting word counts.
TYPE = re.compile(f"{PREFIX}(?:type|archetype|kind|access|accesslevel|scope)")
PASSWORD = re.compile(f"{PREFIX}password")

# The topic that marks a deleted post as one that was not public before, either.
NEVER_SHOWN = "never-shown"

EMPTY = values.NOTHING | {"none", "nil", "nan", "nat", "na", "n/a", "-", "[]", "{}"}
ZERO_DATE = re.compile(r"(?:0000-00-00|0001-01-01|1970-01-01)(?:[ t]00:00.*)?")
FLAGS = values.FLAGS | {"on": True, "x": True, "checked": True, "off": False, "unchecked": False}


class Rule(NamedTuple):
    """How to read one column.

    A `status`, `visibility` or `type` holds a word. A `flag` restricts if true, and an `affirming`
    column if false. A `detail`, such as deleted_by, restricts if it is filled. An `until` restricts
    until its date, and a `date` of publication also if it is empty.
    """

    type: Literal["status", "visibility", "type", "flag", "detail", "until", "affirming", "date"]
    topic: str  # The same for all columns that say one thing, such as is_deleted and deleted_at.
    status: Status | None = None


class Finding(NamedTuple):
    status: Status
    topics: list[str]
    evidence: str  # For the report.
    until: datetime | None  # When a suspension ends by itself.


def _rule(stem: str, name: str) -> Rule | None:
    if match := NAME.fullmatch(name):
        word, is_flag = match["word"], match["flag"] is not None
        if word in RESTRICTING:
            status = RESTRICTING[word]
            topic = "deleted" if status == Status.DELETED else SYNONYMS.get(word, word)
            if is_flag:
                return Rule("flag", topic, status)
            # A scheduled post keeps its date after it has come out.
            expires = match["until"] or word in ("scheduled", "queued")
            return Rule("until" if expires else "detail", topic, status)
        if word in AFFIRMING[stem] and (is_flag or (match["date"] and word.startswith("publish"))):
            is_date = match["date"] or name.startswith("date")
            return Rule("date" if is_date else "affirming", word, AFFIRMING[stem][word])
    if name.endswith(("status", "state")) and STATUS.fullmatch(re.sub("stat(us|e)$", "", name)):
        # In a users file, `state` is as often a part of an address.
        return Rule("type" if (stem, name) == ("users", "state") else "status", name)
    if VISIBILITY.fullmatch(name):
        return Rule("visibility", name)
    if stem == "posts" and TYPE.fullmatch(name):
        return Rule("type", name)
    if stem == "posts" and PASSWORD.fullmatch(name):
        return Rule("detail", "password", Status.PRIVATE)
    return None


class Reader:
    """Reads the status columns of one users or posts file.

    `public` holds the operator's `COLUMN=VALUE` and `COLUMN` options, which overrule the words.
    """

    def __init__(self, stem: str, *, public: Iterable[str], date_reader: dates.Reader) -> None:
        self.stem = stem
        self.dates = date_reader
        self.public = {
            (normalized(column), normalized(value) if equals else None)
            for column, equals, value in (option.partition("=") for option in public)
        }
        self.rules: dict[str, Rule] = {}  # By the column's name in the file.
        self.unknown: Counter[str] = Counter()  # Rows by COLUMN=VALUE.
        self.assumed_public: Counter[str] = Counter()
        self.has_ended = False  # Set by a row whose suspension or hiding has run out.
        self._checkboxes: set[str] = set()

    def claims(self, name: str) -> bool:
        """Whether this is a status column."""
        if rule := _rule(self.stem, normalized(name)):
            self.rules[name] = rule
        return rule is not None

    def survey(self, table: Table) -> None:
        """Find the status columns, and those such as `published` that write "no" as nothing."""
        seen: set[tuple[str, bool]] = set()
        for _, _, cells in table:
            affirming = [name for name, rule in self.rules.items() if rule.type == "affirming"]
            if table.is_csv and not affirming:
                break
            for name in affirming:
                if (text := cells.get(name, "").strip().lower()) not in EMPTY | {MISSING}:
                    seen.add((name, FLAGS.get(text, True)))
        self._checkboxes = {name for name, _ in seen if (name, False) not in seen}

    def read(self, cells: dict[str, str]) -> Finding | None:
        """The strictest status that any column gives, or None if the row is public."""
        found: list[tuple[Status, str, str]] = []
        overruled = set()
        for name, rule in self.rules.items():
            text = cells.get(name, "").strip().lower()
            if self.public and self._allowed(name, text):
                continue
            # A password or a reason must not reach the report.
            is_secret = rule.type == "detail" and text != MISSING
            evidence = name if is_secret else f"{name}={text[:40]}".replace("\0", "")
            try:
                status = self._status(name, rule, text, evidence)
            except Ambiguous as error:
                raise Ambiguous(f"{name} {text!r} {error}") from None
            if status:
                found.append((status, rule.topic, evidence))
            elif (rule.type, rule.status, FLAGS.get(text)) == ("flag", Status.HIDDEN, False):
                # Forums keep hidden_at or ban_reason after they clear the flag.
                overruled.add(rule.topic)
        found = [finding for finding in found if finding[1] not in overruled]
        ends = self._ends(cells) if found else {}
        if ended := {topic for topic, end in ends.items() if end <= self.dates.latest}:
            kept = [each for each in found if not _is_about(each, ended)]
            self.has_ended, found = len(kept) < len(found), kept
        if not found:
            return None
        status, _, evidence = min(found, key=lambda finding: list(Status).index(finding[0]))
        if status == Status.HIDDEN:  # So that the report shows an end beside a start.
            evidence = ", ".join(finding[2] for finding in found)
        if status == Status.UNKNOWN:
            self.unknown[evidence] += 1
        topics = {topic for _, topic, _ in found}
        others = {finding[0] for finding in found} - {Status.DELETED, Status.HIDDEN}
        if (self.stem, status) == ("posts", Status.DELETED) and others:
            topics.add(NEVER_SHOWN)
        is_timed = self.stem == "users" and all(_is_about(each, set(ends)) for each in found)
        return Finding(status, sorted(topics), evidence, max(ends.values()) if is_timed else None)

    def _ends(self, cells: dict[str, str]) -> dict[str, datetime]:
        """The end of each topic that hides until a date, and did not start again after it."""
        ends: dict[str, datetime] = {}
        others: dict[str, list[datetime]] = defaultdict(list)
        for name, rule in self.rules.items():
            text = cells.get(name, "").strip().lower()
            if rule.status != Status.HIDDEN or ZERO_DATE.fullmatch(text) or text in EMPTY:
                continue
            read = self.dates.read_end if rule.type == "until" else self.dates.read
            try:
                moment = read(text) or datetime.max  # noqa: DTZ901
            except (BadValue, Ambiguous) as error:
                # An end or a start that cannot be read may be the later one. A reason is neither.
                is_dated = isinstance(error, FutureDate) or _is_date_name(name)
                if rule.type == "until" or is_dated:
                    others[rule.topic].append(datetime.max)  # noqa: DTZ901
                continue
            if rule.type == "until":
                ends[rule.topic] = max(moment, ends.get(rule.topic, moment))
            else:
                others[rule.topic].append(moment)
        return {topic: end for topic, end in ends.items() if all(at <= end for at in others[topic])}

    def _allowed(self, name: str, text: str) -> bool:
        column = normalized(name)
        return not self.public.isdisjoint([(column, None), (column, normalized(text))])

    def _status(self, name: str, rule: Rule, text: str, evidence: str) -> Status | None:
        if (rule.type, text) == ("visibility", "none") or text == MISSING:
            return Status.UNKNOWN  # The first is nobody, or no value.
        if text in EMPTY or ZERO_DATE.fullmatch(text):
            if rule.type == "date" or name in self._checkboxes:
                return rule.status
            if rule.type in ("affirming", "status", "visibility"):
                self.assumed_public[evidence] += 1
            return None
        flag = FLAGS.get(text)
        match rule.type:
            case "detail":
                return None if flag is False and rule.topic != "password" else rule.status
            case "until":
                return None if flag is False or self._is_past(text) else rule.status
            case "flag" if flag is not None:
                return rule.status if flag else None
            case "flag" if self._is_past(text) is not None:
                return rule.status
            case "flag":
                return WORDS.get(normalized(text), Status.UNKNOWN)
            case "affirming" | "date" if flag is not None:
                return None if flag else rule.status
            case "affirming" | "date" if (past := self._is_past(text)) is not None:
                return None if past else rule.status
            case "type":
                word = normalized(text)
                if word not in WORDS:
                    self.assumed_public[evidence] += 1
                return WORDS.get(word)
        word = normalized(text)
        if rule.type == "status" and word in STATES[self.stem]:
            return STATES[self.stem][word]
        return WORDS.get(word, Status.UNKNOWN)

    def _is_past(self, text: str) -> bool | None:
        """None if the text is no date."""
        try:
            self.dates.read(text)
        except FutureDate:
            return False
        except BadValue:
            return None
        return True

    def notes(self) -> list[str]:
        notes = []
        if self.unknown:
            notes.append(
                f"these values are unknown, so their rows are not public: {_listed(self.unknown)}. "
                "If one means public, import again with --public COLUMN=VALUE."
            )
        if self.assumed_public:
            notes.append(f"rows with these values count as public: {_listed(self.assumed_public)}.")
        return notes


def _is_date_name(name: str) -> bool:
    match = NAME.fullmatch(normalized(name))
    return bool(match and match["date"])


def _is_about(finding: tuple[Status, str, str], topics: set[str]) -> bool:
    """Whether it hides for one of these topics, by its column or by a value such as suspended."""
    status, topic, evidence = finding
    word = normalized(evidence.partition("=")[2])
    return status == Status.HIDDEN and not topics.isdisjoint([topic, SYNONYMS.get(word, word)])


def _listed(rows: Counter[str], limit: int = 10) -> str:
    listed = [f"{value!r} ({count:,})" for value, count in rows.most_common(limit)]
    return ", ".join(listed) + (", and more" if len(rows) > limit else "")
