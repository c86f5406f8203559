"""Readers' reports, gathered into one open case per post."""

from collections.abc import Mapping, Sequence

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import F, QuerySet

from engagement import visibility
from engagement.storage import batches, sql
from engagement.visibility import PostUnavailable
from feed.accounts import accounts
from feed.moderation.models import MAX_REASON, POST_IS_READABLE, Case, Decision, Report

# The different reasons that one reader can give in one case, and how many of a case's are quoted.
MAX_REASONS = 5

# The update changes nothing. It returns the open case and locks it until the commit, so a case's
# reports get their ids in the order in which they commit.
OPEN_CASE = f"""
INSERT INTO moderation_case AS open (post_id)
SELECT id FROM feed_post post WHERE id = %(post)s AND {visibility.READABLE} FOR KEY SHARE
ON CONFLICT (post_id) WHERE closed_by_id IS NULL DO UPDATE SET report_count = open.report_count
RETURNING id
"""


@transaction.atomic
def file(*, reporter_id: int, post_id: int, reason: str) -> None:
    """Report a visible post. The reader counts once a case, and each different reason is kept.

    Raises `PostUnavailable`, `AccountInactive`, or `ValidationError` keyed by "reason".
    """
    reason = clean_reason(reason)
    accounts.hold_active(reporter_id)
    cases = sql.rows(OPEN_CASE, {"post": post_id})
    if not cases:
        raise PostUnavailable
    [(case_id,)] = cases
    theirs = Report.objects.filter(reporter_id=reporter_id, case_id=case_id)
    given = list(theirs.values_list("reason", flat=True))
    if reason in given:
        return
    if len(given) >= MAX_REASONS:
        problem = f"You have given {MAX_REASONS} reasons already. A moderator will read them."
        raise ValidationError({"reason": problem})
    Report.objects.create(case_id=case_id, reporter_id=reporter_id, reason=reason)
    if not given:
        Case.objects.filter(pk=case_id).update(report_count=F("report_count") + 1)


def queue() -> QuerySet[Case]:
    """The open cases whose post readers can see. Undoing a suspension brings a case back."""
    return Case.objects.filter(POST_IS_READABLE, closed_by=None)


# `batches.under` explains the ANY.
LATEST = """
SELECT report.* FROM unnest(%(cases)s::bigint[]) wanted (id), LATERAL (
    SELECT * FROM moderation_report WHERE case_id = ANY(ARRAY[wanted.id])
    ORDER BY case_id DESC, id DESC LIMIT %(each)s
) report
"""


@batches.by_index()
def latest(case_ids: Sequence[int]) -> dict[int, list[Report]]:
    """The newest few reports of each case, with their reporters."""
    rows = Report.objects.raw(LATEST, {"cases": sql.array(case_ids), "each": MAX_REASONS})
    found: dict[int, list[Report]] = {case_id: [] for case_id in case_ids}
    for report in rows.prefetch_related("reporter"):
        found[report.case_id].append(report)
    return found


# `batches.under` explains the ANY.
REPORT_ID = """(
    SELECT id FROM moderation_report WHERE case_id = ANY(ARRAY[open.id])
    ORDER BY case_id {0}, id {0} LIMIT 1
)"""
ID_RANGES = f"""
SELECT post_id, {REPORT_ID.format("ASC")}, {REPORT_ID.format("DESC")} FROM moderation_case open
WHERE post_id = ANY(%(posts)s::bigint[]) AND closed_by_id IS NULL
"""


@batches.by_index()
def id_ranges(post_ids: Sequence[int]) -> dict[int, tuple[int, int]]:
    """For each post with open reports, the ids of the first and the last."""
    rows = sql.rows(ID_RANGES, {"posts": sql.array(post_ids)})
    return {post_id: (first, last) for post_id, first, last in rows if first}


REPORTERS = """
SELECT DISTINCT reporter_id, post_id
FROM unnest(%(posts)s::bigint[], %(last_seen)s::bigint[]) seen (post_id, last_id), LATERAL (
    SELECT reporter_id FROM moderation_report WHERE id <= last_id AND case_id = (
        SELECT id FROM moderation_case WHERE post_id = seen.post_id AND closed_by_id IS NULL
    ) OFFSET 0
) report
"""


def reporters(last_seen: Mapping[int, int]) -> list[tuple[int, int]]:
    """(account, post) for each reader whose report `close` would close."""
    parameters = {"posts": sql.array(last_seen), "last_seen": sql.array(last_seen.values())}
    return sql.rows(REPORTERS, parameters)


def close(last_seen: Mapping[int, int], decision: Decision) -> None:
    """Close each post's reports up to the given id. Later ones move to a new open case."""
    still_open = Case.objects.filter(post_id__in=list(last_seen), closed_by=None)
    cases = dict(still_open.select_for_update().order_by("pk").values_list("post_id", "pk"))
    ranges = id_ranges(list(cases))
    closing = [post_id for post_id, (first, _) in ranges.items() if first <= last_seen[post_id]]
    Case.objects.filter(pk__in=[cases[post_id] for post_id in closing]).update(closed_by=decision)
    for post_id in closing:
        if ranges[post_id][1] > last_seen[post_id]:
            _reopen(post_id, cases[post_id], after=last_seen[post_id])


def _reopen(post_id: int, case_id: int, *, after: int) -> None:
    later = Report.objects.filter(case_id=case_id, pk__gt=after)
    case = Case.objects.create(post_id=post_id, opened_at=later.earliest("pk").created_at)
    later.update(case=case)
    for pk in (case_id, case.pk):
        readers = Report.objects.filter(case_id=pk).values("reporter_id").distinct().count()
        Case.objects.filter(pk=pk).update(report_count=readers)


def clean_reason(reason: str) -> str:
    reason = reason.replace("\r\n", "\n").strip()
    if not reason:
        problem = "Give a reason."
    elif len(reason) > MAX_REASON:
        problem = f"Use at most {MAX_REASON} characters; this has {len(reason):,}."
    elif "\0" in reason:
        problem = "Null characters are not allowed."
    else:
        return reason
    raise ValidationError({"reason": problem})
