"""The moderators' queues: reported posts, their reports, and suspicious posts and rings."""

from collections.abc import Sequence
from typing import Any

from django.contrib import admin
from django.db.models import Count, Max, Min, OuterRef, QuerySet, Subquery, prefetch_related_objects
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.utils.html import format_html

from feed.models import Post, User
from feed.moderation import (
    access,
    bounded_counts,
    bursts,
    confirming,
    decisions,
    formatting,
    reports,
    roles,
    threads,
)
from feed.moderation.actions import ACTIONS, Kind
from feed.moderation.admin.base import ListAdmin
from feed.moderation.admin.lists import level, scope
from feed.moderation.models import Burst, Case, Report
from ranking.models import Ring
from ranking.trending import rings

RINGS_SHOWN = 20
MEMBERS_SHOWN = 10

# A subquery looks up each post. A join might read them all.
PARENT_ID = Subquery(Post.objects.filter(pk=OuterRef("post_id")).values("parent_id"))


class QueueAdmin(ListAdmin):
    """One row per post, with the usual decisions as buttons."""

    usual: Sequence[Kind]

    def decorate(self, request: HttpRequest, rows: list[Any]) -> None:
        prefetch_related_objects(rows, "post__author", "post__images")
        self.add_buttons(request, rows)

    def add_buttons(self, request: HttpRequest, rows: list[Any]) -> None:
        """Also give each row's post what its summary shows."""
        threads.add_parents([row.post for row in rows])
        bounded_counts.add_counts([row.post for row in rows])
        post_ids, back = [row.post_id for row in rows], request.get_full_path()
        for row in rows:
            row.buttons = []
        for action in (ACTIONS[kind] for kind in self.usual):
            targets = decisions.targets(action, access.user(request), post_ids)
            open_to = set(targets.values_list("pk", flat=True))
            for row in rows:
                if row.post_id in open_to:
                    url = confirming.url(action.kind, row.post_id, back=back)
                    row.buttons.append((action.button, url))

    @admin.display(description="Post")
    def summary(self, row: Any) -> str:
        return render_to_string("admin/moderation/parts/post_summary.html", {"post": row.post})

    def decide(self, row: Any) -> str:
        return formatting.buttons(row.buttons) if row.buttons else "For a superuser"


@admin.register(Case)
class CaseAdmin(QueueAdmin):
    introduction = "The most reported come first. Open a post to see its likers, chart and author."
    related = [("All reports, open and closed", "moderation_report_changelist")]
    when_empty = "No reports are waiting."
    list_display = ["summary", "latest", "decide"]
    list_filter = [level(PARENT_ID)]
    ordering = ["-report_count", "-id"]
    usual = [Kind.HIDE, Kind.DISMISS]
    bulk = [
        (Kind.HIDE, "Hide", "post_id"),
        (Kind.DISMISS, "Dismiss reports", "post_id"),
        (Kind.BAR, "Keep out of trending", "post_id"),
        (Kind.LOCK, "Lock the threads", "post_id"),
        (Kind.SUSPEND, "Suspend the authors", "post__author_id"),
        (Kind.DELETE_POST, "Delete", "post_id"),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Case]:
        return reports.queue().filter(roles.readable_cases(access.user(request)))

    def decorate(self, request: HttpRequest, rows: list[Any]) -> None:
        super().decorate(request, rows)
        reports.add_evidence(rows)

    @admin.display(description="Reports")
    def latest(self, case: Case) -> str:
        return render_to_string("admin/moderation/parts/reports.html", {"case": case})


@admin.register(Report)
class ReportAdmin(ListAdmin):
    introduction = "Every report, open or closed, the latest first."
    list_display = ["why", "about", "by", "age", "filed", "outcome"]
    list_filter = [
        scope("Only", "case", "case_id", Case),
        scope("By", "account", "reporter_id", User),
    ]
    bulk = [(Kind.SUSPEND, "Suspend the reporters", "reporter_id")]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Report]:
        rows = Report.objects.filter(roles.readable_reports(access.user(request)))
        return rows.prefetch_related(
            "reporter", "snapshot", "case__post__images", "case__closed_by"
        )

    @admin.display(description="Reason")
    def why(self, report: Report) -> str:
        return report.reason

    @admin.display(description="Post")
    def about(self, report: Report) -> str:
        post, snapshot = report.case.post, report.snapshot
        if not snapshot or snapshot.matches(post) or post.deleted_at:
            return formatting.post(post)
        earlier = render_to_string("admin/moderation/parts/snapshot.html", {"snapshot": snapshot})
        return format_html("{}{}", formatting.post(post), earlier)

    def by(self, report: Report) -> str:
        return formatting.account(report.reporter)

    @admin.display(description="Account's age then")
    def age(self, report: Report) -> str:
        return formatting.age(report.created_at - report.reporter.created_at)

    def filed(self, report: Report) -> str:
        return formatting.ago(report.created_at)

    def outcome(self, report: Report) -> str:
        if decision := report.case.closed_by:
            logged = formatting.url("moderation_entry_changelist", decision=decision.pk)
            return formatting.link(logged, decision)
        return "Open" if report.counted else "Not counted"


def _largest_rings() -> list[Ring]:
    """Each with the `size` and first `accounts` of what is left of it, and when those joined."""
    joined = "user__created_at"
    totals = (
        rings.members()
        .values("ring")
        .annotate(size=Count("*"), first_joined=Min(joined), last_joined=Max(joined))
    )
    largest = {row["ring"]: row for row in totals.order_by("-size", "ring")[:RINGS_SHOWN]}
    found = Ring.objects.in_bulk(largest)
    for pk, ring in found.items():
        members = rings.members().filter(ring=pk).select_related("user").order_by("user_id")
        vars(ring).update(largest[pk], accounts=[each.user for each in members[:MEMBERS_SHOWN]])
    return [found[pk] for pk in largest if pk in found]


@admin.register(Burst)
class BurstAdmin(QueueAdmin):
    heading = "Suspicious"
    change_list_template = "admin/moderation/suspicious.html"
    introduction = (
        f"A post is here if it got {bursts.MIN_LIKES} or more likes within"
        f" {formatting.duration(bursts.WINDOW)} from accounts under"
        f" {formatting.duration(bursts.NEW_ACCOUNT)} old, and those were at least half of its likes"
        " then. A crowd of real newcomers looks the same, so nothing happens until you decide."
    )
    when_empty = "No single post looks suspicious."
    list_display = ["summary", "evidence", "decide"]
    ordering = ["-new_likes", "-id"]
    usual = [Kind.BAR, Kind.CLEAR]
    bulk = [
        (Kind.BAR, "Keep out of trending", "post_id"),
        (Kind.CLEAR, "Not suspicious", "post_id"),
        (Kind.HIDE, "Hide", "post_id"),
    ]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        return super().changelist_view(request, {"rings": _largest_rings})

    def get_queryset(self, request: HttpRequest) -> QuerySet[Burst]:
        return bursts.listed()

    def evidence(self, burst: Burst) -> str:
        return render_to_string("admin/moderation/parts/burst.html", {"burst": burst})
