"""Readers' reports, gathered into one open case per post."""

from collections.abc import Sequence

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet

from engagement import visibility
from engagement.storage import batches, sql
from engagement.visibility import PostUnavailable
from feed.accounts import accounts
from feed.moderation.models import MAX_REASON, POST_IS_VISIBLE, Case, Decision, Report

# The update changes nothing. It returns the open case, and keeps it open until the commit.
OPEN_CASE = f"""
INSERT INTO moderation_case AS open (post_id)
SELECT id FROM feed_post post WHERE id = %(post)s AND {visibility.READABLE} FOR KEY SHARE
ON CONFLICT (post_id) WHERE closed_by_id IS NULL DO UPDATE SET report_count = open.report_count
RETURNING id
"""
# Only a row that was inserted, not updated, has no xmax.
ADD = """
WITH report AS (
    INSERT INTO moderation_report (case_id, reporter_id, reason)
    VALUES (%(case)s, %(reporter)s, %(reason)s)
    ON CONFLICT (reporter_id, case_id) DO UPDATE SET reason = excluded.reason
    RETURNING xmax = 0 AS is_new
)
UPDATE moderation_case SET report_count = report_count + 1
WHERE id = %(case)s AND (TABLE report)
"""


@transaction.atomic
def file(*, reporter_id: int, post_id: int, reason: str) -> None:
    """Report a visible post. While its case is open, a second report only replaces the reason.

    Raises `PostUnavailable`, `AccountInactive`, or `ValidationError` keyed by "reason".
    """
    reason = clean_reason(reason)
    accounts.hold_active(reporter_id)
    cases = sql.rows(OPEN_CASE, {"post": post_id})
    if not cases:
        raise PostUnavailable
    sql.rows(ADD, {"case": cases[0][0], "reporter": reporter_id, "reason": reason})


def queue() -> QuerySet[Case]:
    """The open cases whose post readers can see. Undoing a suspension brings a case back."""
    return Case.objects.filter(POST_IS_VISIBLE, closed_by=None)


# `batches.under` explains the ANY.
LATEST = """
SELECT report.* FROM unnest(%(cases)s::bigint[]) wanted (id), LATERAL (
    SELECT * FROM moderation_report WHERE case_id = ANY(ARRAY[wanted.id])
    ORDER BY case_id DESC, id DESC LIMIT %(each)s
) report
"""


@batches.by_index()
def latest(case_ids: Sequence[int], each: int) -> dict[int, list[Report]]:
    """The newest few reports of each case, with their reporters."""
    rows = Report.objects.raw(LATEST, {"cases": sql.array(case_ids), "each": each})
    found: dict[int, list[Report]] = {case_id: [] for case_id in case_ids}
    for report in rows.prefetch_related("reporter"):
        found[report.case_id].append(report)
    return found


def close(post_ids: Sequence[int], decision: Decision) -> None:
    Case.objects.filter(post_id__in=post_ids, closed_by=None).update(closed_by=decision)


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
