"""Posts: reading, writing, and what only their authors see."""

from django.http import HttpResponse
from django.urls import reverse
from drf_spectacular.utils import OpenApiParameter
from rest_framework.decorators import action
from rest_framework.exceptions import ValidationError
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response

from engagement import history
from engagement.visibility import PostUnavailable
from feed.accounts import accounts
from feed.api import errors, serializers, stats
from feed.api.base import FastViewSet, ViewSet
from feed.api.schema import operation
from feed.moderation import reports
from feed.posts import cards, first_page, held, idempotency, likers, lists, posts, threads

KEY = OpenApiParameter(
    "Idempotency-Key",
    {"type": "string", "minLength": 1, "maxLength": idempotency.MAX_KEY},
    OpenApiParameter.HEADER,
    description="For 24 hours, a retry with the same key and text answers with the same post.",
)


class PostReport(stats.Report, serializers.Stats):
    pass


def _card(post_id: int, *, reader_id: int | None) -> cards.Card:
    """A readable post, or a held one for its author."""
    try:
        return cards.for_post(post_id, reader_id=reader_id)
    except PostUnavailable:
        for card in cards.held([post_id], author_id=reader_id):
            return cards.Noted(**vars(card), held=True, notice=held.NOTICE)
        raise


class PostListViewSet(FastViewSet):
    @operation("list_posts", serializers.CardPage, parameters=[serializers.PostsQuery])
    def list(self, request: Request) -> HttpResponse:
        """The latest posts, or those that match the filters. Replies are not among the latest."""
        filters = self.validate_query(serializers.PostsQuery)
        paging = lists.Paging(filters.pop("cursor", None), filters.pop("limit"))
        if "author" in filters:
            if not (author := accounts.find(filters.pop("author"))):
                return self.respond(self.paginate([], None))
            filters["author_id"] = author.pk
        page = lists.latest(reader_id=request.user.pk, paging=paging, **filters)
        return self.respond(self.paginate(page.cards, page.order.next_cursor))

    @operation(
        "create_post",
        serializers.OwnCard,
        status=201,
        body=serializers.NewPost,
        parameters=[KEY],
        errors=(410, 422),
    )
    def create(self, request: Request) -> Response:
        """Publish a post or a reply. It needs a title, a body or an image.

        A new account's post may be `held` for a moderator, and `notice` then says so.
        """
        author_id = self.request.user.pk
        text = self.validate_body(serializers.NewPost)
        if (key := request.headers.get("Idempotency-Key")) is None:
            post_id, replayed = posts.create(author_id=author_id, **text).pk, False
        else:
            post_id, replayed = idempotency.create_post(author_id=author_id, key=key, **text)
        try:
            card = _card(post_id, reader_id=author_id)
        except PostUnavailable:
            raise errors.Gone("The post was made, and has since been removed.") from None
        if not isinstance(card, cards.Noted) and first_page.is_folded(post_id, self.request.user):
            card = cards.Noted(**vars(card), held=False, notice=first_page.NOTICE)
        response = Response(card, 201, headers={"Location": reverse("api:post", args=[post_id])})
        if replayed:
            response["Idempotent-Replayed"] = "true"
        return response


class PostViewSet(ViewSet):
    @operation("read_post", serializers.OwnCard)
    def retrieve(self, request: Request, id: int) -> Response:
        """One post with its live counts. Reading it records no view."""
        return Response(_card(id, reader_id=request.user.pk))

    @operation("edit_post", serializers.Card, body=serializers.Text)
    def partial_update(self, request: Request, id: int) -> Response:
        """Change your own post. What you leave out stays as it is."""
        if not (text := self.validate_body(serializers.Text)):
            raise ValidationError("Send a new title, body, format or list of images.")
        posts.edit(user_id=self.request.user.pk, post_id=id, **text)
        return self.retrieve(request, id)

    @operation("delete_post", None, status=204)
    def destroy(self, request: Request, id: int) -> Response:
        """Delete your own post, with its likes and views, for good."""
        posts.delete(user_id=self.request.user.pk, post_id=id)
        return Response(status=204)

    @operation("list_replies", serializers.CardPage, parameters=[serializers.RepliesQuery])
    @action(detail=True)
    def replies(self, request: Request, id: int) -> Response:
        """Every visible reply beneath the post, each followed by its own replies.

        `best` puts the most liked direct replies first.
        """
        query = self.validate_query(serializers.RepliesQuery)
        reader_id = request.user.pk
        threads.place(id, reader_id=reader_id)
        sort = query.pop("sort")
        page = lists.replies(id, sort=sort, reader_id=reader_id, paging=lists.Paging(**query))
        return Response(self.paginate(page.cards, page.order.next_cursor))

    @operation("report_post", serializers.Reported, status=201, body=serializers.Report)
    @action(["post"], detail=True)
    def report(self, request: Request, id: int) -> Response:
        """Ask the moderators to look at the post."""
        report = self.validate_body(serializers.Report)
        reports.file(reporter_id=self.request.user.pk, post_id=id, **report)
        return Response({"reported": True}, 201)

    @operation(
        "list_likers", serializers.LikerPage, parameters=[serializers.PageQuery], errors=(403,)
    )
    @action(detail=True, url_path="likes", permission_classes=[IsAuthenticated])
    def likers(self, request: Request, id: int) -> Response:
        """Who likes the post, the latest first. For its author and moderators."""
        posts.check_stats_access(user=self.request.user, post_id=id)
        paging = self.validate_query(serializers.PageQuery)
        return Response(self.paginate(*likers.page(post_id=id, **paging)))

    @operation("read_stats", PostReport, parameters=[stats.Query], errors=(403,))
    @action(detail=True, permission_classes=[IsAuthenticated])
    def stats(self, request: Request, id: int) -> HttpResponse:
        """The post over time, by default through its life. For its author and moderators.

        Whatever the range, `hours` has the last 48 hours and `days` the last 30 days.
        """
        posts.check_stats_access(user=self.request.user, post_id=id)
        hours = [period._asdict() for period in history.by_hour(id)]
        days = [period._asdict() for period in history.by_day(id)]
        return stats.respond(self, post_id=id, counts="live", hours=hours, days=days)
