from typing import Any

from django.contrib import admin
from django.db.models import F, Q, prefetch_related_objects
from django.http import HttpRequest

from engagement import visibility
from engagement.models import ParkedLike, Repair
from engagement.storage import batches, sql
from feed.models import Post, User
from feed.moderation import (
    access,
    bounded_counts,
    bursts,
    confirming,
    decisions,
    formatting,
    lookup,
    recounts,
    reports,
    roles,
    threads,
)
from feed.moderation.actions import ACTIONS, Kind
from feed.moderation.admin.base import SubjectAdmin
from feed.moderation.admin.forms import PostForm
from feed.moderation.admin.lists import Choices, level, scope
from feed.moderation.models import Case, Recount
from feed.posts import posts
from ranking.trending import trending

IS_READABLE = f"SELECT {visibility.by_id(visibility.READABLE, '%(post)s')}"


class State(Choices):
    title = "Show"
    parameter_name = "state"
    options = {
        "hidden": ("Hidden", Q(hidden_at__isnull=False, held_for="")),
        "suspended": ("Author suspended", Q(visible=False, author_suspended=True)),
        "barred": ("Kept out of trending", Q(may_trend=False)),
    }


@admin.register(Post)
class PostAdmin(SubjectAdmin):
    change_form_template = "admin/moderation/post.html"
    form = PostForm
    fields = ["title", "body", "reason", "message", "version"]
    list_display = [formatting.post, "by", "posted", "like_count", "view_count", "reply_count"]
    list_filter = [
        scope("By", "author", "author_id", User),
        scope("Direct replies to", "parent", "parent_id", Post),
        State,
        level(F("parent_id")),
    ]
    search_fields = ["body"]
    search_help_text = (
        f"Words, @username, or a post's link or number. Shows the latest {lookup.MATCHES}."
    )
    bulk = [
        (Kind.HIDE, "Hide", "pk"),
        (Kind.RESTORE, "Restore", "pk"),
        (Kind.BAR, "Keep out of trending", "pk"),
        (Kind.UNBAR, "Allow to trend", "pk"),
        (Kind.LOCK, "Lock the threads", "pk"),
        (Kind.UNLOCK, "Unlock the threads", "pk"),
        (Kind.RECONCILE, "Reconcile", "pk"),
        (Kind.SUSPEND, "Suspend the authors", "author_id"),
        (Kind.DELETE_POST, "Delete", "pk"),
    ]
    offered = [
        Kind.APPROVE,
        Kind.REJECT,
        Kind.HIDE,
        Kind.RESTORE,
        Kind.LOCK,
        Kind.UNLOCK,
        Kind.PIN,
        Kind.UNPIN,
        Kind.BAR,
        Kind.UNBAR,
        Kind.DISMISS,
        Kind.REOPEN,
        Kind.CLEAR,
    ]
    deletion = Kind.DELETE_POST
    log_filter = "post"
    edit_notice = "A moderator edited your post."

    def get_ordering(self, request: HttpRequest) -> list[Any]:
        return ["-created_at", "-id"] if request.GET.get("author") else ["-id"]

    def find(self, request: HttpRequest, term: str) -> list[int]:
        return lookup.posts(term)

    def save_changes(self, subject: Post, changes: dict[str, Any]) -> dict[str, str]:
        return posts.rewrite(post_id=subject.pk, **changes)

    def decorate(self, request: HttpRequest, rows: list[Post]) -> None:
        prefetch_related_objects(rows, "author", "images")
        bounded_counts.add_counts(rows)

    def evidence(self, request: HttpRequest, subject: Post) -> dict[str, Any]:
        pk, here = subject.pk, request.path
        readable = roles.readable_cases(access.user(request))
        cases = Case.objects.filter(readable, post=subject)
        open_cases = list(cases.filter(closed_by=None))
        reports.add_evidence(open_cases)
        closed = cases.exclude(closed_by=None).order_by("-closed_by").prefetch_related("closed_by")
        parked = batches.under(ParkedLike.objects.all(), "post_id", pk)
        suspend = decisions.targets(
            ACTIONS[Kind.SUSPEND], access.user(request), [subject.author_id]
        )
        with batches.by_index():
            repairs = list(
                Repair.objects.filter(post_id=pk).select_related("run").order_by("-run")[:5]
            )
        prefetch_related_objects([subject], "images")
        threads.add_parents([subject])
        [root_id] = threads.roots([pk])
        only_an_image = not (subject.title or subject.body) and len(subject.images.all()) == 1
        return {
            "root": Post.objects.filter(pk=root_id, deleted_at=None).first(),
            "after_removal": formatting.url("feed_post_changelist") if only_an_image else here,
            "readable": sql.rows(IS_READABLE, {"post": pk})[0][0],
            "open_cases": open_cases,
            "closed_cases": closed[:10],
            "burst": bursts.listed().filter(post=subject).first(),
            "counts": recounts.compare(pk),
            "rows_counted": recounts.ROWS_IN_A_REQUEST,
            "recount": Recount.objects.filter(post=subject).first(),
            "repairs": repairs,
            "trending": trending.explain(pk),
            "parked": bounded_counts.count(parked, 10_000),
            "reconcile_url": confirming.url(Kind.RECONCILE, pk, back=here),
            "suspend_url": suspend.exists()
            and confirming.url(Kind.SUSPEND, subject.author_id, back=here),
        }

    @admin.display(description="Author")
    def by(self, post: Post) -> str:
        return formatting.account(post.author)

    def posted(self, post: Post) -> str:
        return formatting.ago(post.created_at)

    @admin.display(description="Likes")
    def like_count(self, post: Post) -> str:
        return formatting.likes_received(post)

    @admin.display(description="Views")
    def view_count(self, post: Any) -> str:
        return f"{post.numbers.views:,}"

    @admin.display(description="Replies")
    def reply_count(self, post: Any) -> str:
        direct = formatting.url("feed_post_changelist", parent=post.pk)
        return formatting.link(direct, f"{post.numbers.replies:,}")
