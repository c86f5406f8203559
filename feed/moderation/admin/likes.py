"""Who liked a post, and what an account liked."""

from datetime import timedelta
from typing import Any

from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.db.models import F, OuterRef, Q, QuerySet, Subquery, prefetch_related_objects
from django.http import HttpRequest

from engagement.models import Like
from feed.models import Post, Source, User
from feed.moderation import bounded_counts, bursts, formatting
from feed.moderation.actions import Kind
from feed.moderation.admin.base import ListAdmin
from feed.moderation.admin.lists import Scope, Unindexed, scope
from feed.moderation.models import Burst


class InBurst(Scope):
    title = "During"
    parameter_name = "burst"
    model = Burst

    def queryset(self, request: HttpRequest, queryset: QuerySet[Like]) -> QuerySet[Like]:
        if not self.value():
            return queryset
        self.burst = Burst.objects.filter(pk=self.number).first()
        if not self.burst or request.GET.get("post") != str(self.burst.post_id):
            raise IncorrectLookupParameters
        # The range bounds a scan of the post's index, and the list one of the primary key.
        return queryset.filter(
            pk__range=(self.burst.first_like_id, self.burst.last_like_id),
            pk__in=[like.like_id for like in bursts.likes_in(self.burst)],
        )

    def describe(self) -> tuple[Any, Any]:
        assert self.burst
        start, end = self.burst.started_at, self.burst.ended_at
        return self.title, f"the burst of {start:%Y-%m-%d}, {start:%H:%M:%S} to {end:%H:%M:%S} UTC"


def _younger_than(age: timedelta) -> Q:
    # A subquery looks up each liker. A join might read every account.
    liker = User.objects.filter(pk=OuterRef("user_id"), source=None)
    joined_at = Subquery(liker.values("created_at"))
    return Q(created_at__lt=joined_at + age)


class Age(Unindexed):
    title = "Account's age when it liked"
    parameter_name = "age"
    options = {
        "hour": ("Under an hour", _younger_than(timedelta(hours=1))),
        "day": ("Under a day", _younger_than(timedelta(days=1))),
        "new": (
            f"Under {formatting.duration(bursts.NEW_ACCOUNT)}",
            _younger_than(bursts.NEW_ACCOUNT),
        ),
        "month": ("Under 30 days", _younger_than(timedelta(days=30))),
    }

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        # In the list of all likes, any number of sources' may lie between the community's.
        scoped = any(request.GET.get(name) for name in ("post", "account"))
        if not scoped and Source.objects.filter(unlisted=True).exists():
            post = Post.objects.filter(pk=OuterRef("post_id"))
            self.always = Q(Subquery(post.values(listed=~F("unlisted"))))
        return super().queryset(request, queryset)


@admin.register(Like)
class LikeAdmin(ListAdmin):
    when_empty = "No likes here."
    list_filter = [
        scope("Of", "post", "post_id", Post),
        scope("By", "account", "user_id", User),
        InBurst,
        Age,
    ]
    bulk = [(Kind.SUSPEND, "Suspend the accounts", "user_id")]

    def get_list_display(self, request: HttpRequest) -> list[Any]:
        if request.GET.get("post"):
            return ["account", "liked", "age", "joined", "like_total", "post_total"]
        if request.GET.get("account"):
            return ["liked_post", "author", "liked", "age"]
        return ["account", "liked_post", "liked", "age"]

    def decorate(self, request: HttpRequest, rows: list[Like]) -> None:
        prefetch_related_objects(rows, "user", "post__author", "post__images")
        bounded_counts.add_activity([like.user for like in rows])

    def account(self, like: Like) -> str:
        return formatting.account(like.user)

    @admin.display(description="Post")
    def liked_post(self, like: Like) -> str:
        return formatting.post(like.post)

    def author(self, like: Like) -> str:
        return formatting.account(like.post.author)

    @admin.display(description="Liked (UTC)")
    def liked(self, like: Like) -> str:
        return formatting.moment(like.created_at)

    @admin.display(description="Account's age then")
    def age(self, like: Like) -> str | None:
        if like.created_at and not like.user.source_id:
            return formatting.age(like.created_at - like.user.created_at)
        return None

    @admin.display(description="Joined (UTC)")
    def joined(self, like: Like) -> str:
        return formatting.moment(like.user.created_at)

    @admin.display(description="Its likes")
    def like_total(self, like: Like) -> str:
        return formatting.likes_given(like.user)

    @admin.display(description="Its posts")
    def post_total(self, like: Any) -> str:
        return like.user.post_total
