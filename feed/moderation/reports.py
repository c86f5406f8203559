"""Readers' reports, gathered into one open case per post."""

from collections.abc import Mapping, Sequence

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Count, F, OuterRef, QuerySet, Subquery, prefetch_related_objects
from django.db.models.functions import Coalesce

from engagement import visibility
from engagement.storage import batches, sql
from engagement.visibility import PostUnavailable
from feed.accounts import accounts
from feed.models import Post
from feed.moderation.models import MAX_REASON, POST_IS_READABLE, Case, Decision, Report, Snapshot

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
    snapshot = _snapshot(Post.objects.prefetch_related("images").get(pk=post_id))
    Report.objects.create(
        case_id=case_id, reporter_id=reporter_id, reason=reason, snapshot=snapshot
    )
    if not given:
        Case.objects.filter(pk=case_id).update(report_count=F("report_count") + 1)


def _snapshot(post: Post) -> Snapshot:
    last = Snapshot.objects.filter(post=post).last()
    if last and last.matches(post):
        return last
    return Snapshot.objects.create(post=post, **Snapshot.content(post))


def queue() -> QuerySet[Case]:
    """The open cases that have an active reporter, and whose post readers can see."""
    return Case.objects.filter(POST_IS_READABLE, closed_by=None, report_count__gt=0)


# `batches.under` explains the ANY.
AT_ONE_END = """
SELECT report.* FROM unnest(%(cases)s::bigint[]) wanted (id), LATERAL (
    SELECT * FROM moderation_report WHERE case_id = ANY(ARRAY[wanted.id]) AND counted
    ORDER BY case_id {0}, id {0} LIMIT %(each)s
) report
"""


@batches.by_index()
def add_evidence(cases: Sequence[Case]) -> None:
    """Give each case `latest`, its newest few reports that count, and `snapshots`.

    Those are the texts that its first and its latest reporters saw, where the post differs now.
    """
    ids = sql.array(case.pk for case in cases)
    first, latest = (
        list(Report.objects.raw(AT_ONE_END.format(order), {"cases": ids, "each": each}))
        for order, each in (("ASC", 1), ("DESC", MAX_REASONS))
    )
    prefetch_related_objects(latest, "reporter")
    prefetch_related_objects(first + latest, "snapshot")
    prefetch_related_objects(list(cases), "post__images")
    for case in cases:
        seen = {each.snapshot for each in first + latest if each.case_id == case.pk}
        outdated = [each for each in seen if each and not each.matches(case.post)]
        vars(case).update(
            latest=[report for report in latest if report.case_id == case.pk],
            snapshots=sorted(outdated, key=lambda snapshot: snapshot.pk),
        )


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
    SELECT reporter_id FROM moderation_report WHERE counted AND id <= last_id AND case_id = (
        SELECT id FROM moderation_case WHERE post_id = seen.post_id AND closed_by_id IS NULL
    ) OFFSET 0
) report
"""


def reporters(last_seen: Mapping[int, int]) -> list[tuple[int, int]]:
    """(account, post) for each active reader whose report `close` would close."""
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
            _keep_open(post_id, cases[post_id], after=last_seen[post_id])


def _keep_open(post_id: int, case_id: int, *, after: int) -> None:
    later = Report.objects.filter(case_id=case_id, pk__gt=after)
    case = Case.objects.create(post_id=post_id, opened_at=later.earliest("pk").created_at)
    later.update(case=case)
    _recount([case_id, case.pk])


def closed(post_ids: Sequence[int], *, by: Decision | None = None) -> dict[int, int]:
    """For each post that has one, its latest closed case, or the one that this decision closed."""
    cases = Case.objects.filter(post_id__in=post_ids, closed_by__isnull=False)
    if by:
        cases = cases.filter(closed_by=by)
    return dict(cases.order_by("closed_by").values_list("post_id", "pk"))


# The upsert makes or locks the post's open case, as a new report does.
REOPEN = """
WITH closed AS (
    SELECT * FROM moderation_case WHERE id = ANY(%(cases)s::bigint[])
), opened AS (
    INSERT INTO moderation_case AS open (post_id, opened_at) SELECT post_id, opened_at FROM closed
    ON CONFLICT (post_id) WHERE closed_by_id IS NULL
    DO UPDATE SET opened_at = least(open.opened_at, excluded.opened_at)
    RETURNING id, post_id
)
SELECT closed.id, opened.id FROM closed JOIN opened USING (post_id)
"""
# A reason that its reader has given again since is left behind.
MOVE = """
UPDATE moderation_report report SET case_id = open_id
FROM unnest(%(closed)s::bigint[], %(open)s::bigint[]) moves (closed_id, open_id)
WHERE case_id = closed_id AND (
    SELECT id FROM moderation_report
    WHERE (reporter_id, case_id, reason) = (report.reporter_id, open_id, report.reason)
) IS NULL
"""


def reopen(post_ids: Sequence[int], *, by: Decision | None = None) -> None:
    """Put the reports of the posts' `closed` cases back in the queue, beside any newer ones."""
    list(Case.objects.filter(post_id__in=post_ids).select_for_update().order_by("pk").values("pk"))
    moves = dict(sql.rows(REOPEN, {"cases": sql.array(closed(post_ids, by=by).values())}))
    sql.rows(MOVE, {"closed": sql.array(moves), "open": sql.array(moves.values())})
    Case.objects.filter(pk__in=list(moves)).delete()
    _recount(list(moves.values()))


def _recount(case_ids: Sequence[int]) -> None:
    counted = Report.objects.filter(case=OuterRef("pk"), counted=True).values("case")
    readers = counted.annotate(readers=Count("reporter", distinct=True)).values("readers")
    Case.objects.filter(pk__in=case_ids).update(report_count=Coalesce(Subquery(readers), 0))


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
