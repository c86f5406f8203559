"""Statistics over time, as JSON or CSV."""

from typing import Any

from django.http import HttpResponse
from rest_framework import serializers as fields
from rest_framework.decorators import action
from rest_framework.permissions import IsAdminUser, IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response

from feed.api.base import ViewSet
from feed.api.schema import operation
from feed.stats import ranges, reports, series, spreadsheets
from feed.stats.query import StatsQuery as Query


class Figures(fields.Serializer):
    likes = fields.IntegerField()
    views = fields.IntegerField()
    member_views = fields.IntegerField(help_text="The views of signed-in readers.")
    guest_views = fields.IntegerField(help_text="The other views, but for those with no date.")
    replies = fields.IntegerField(required=False, help_text="In the threads that the posts began.")
    posts = fields.IntegerField(required=False)
    followers = fields.IntegerField(required=False, help_text="Follows that still stand.")
    signups = fields.IntegerField(required=False)
    active_members = fields.FloatField(required=False, help_text="On an average day.")


class StatsPeriod(Figures):
    start = fields.DateTimeField()


class StatsTotals(Figures):
    likes_per_100_views = fields.FloatField(allow_null=True)


class Ranked(fields.Serializer):
    likes = fields.IntegerField()
    views = fields.IntegerField()
    replies = fields.IntegerField()


class RankedPost(Ranked):
    id = fields.IntegerField()
    external_id = fields.CharField(allow_null=True)
    title = fields.CharField(allow_blank=True, help_text="Or else the start of its text.")
    url = fields.CharField(allow_blank=True)
    reply_to = fields.IntegerField(allow_null=True)
    created_at = fields.DateTimeField()


class RankedAuthor(Ranked):
    username = fields.CharField()
    display_name = fields.CharField(allow_blank=True)


class RankedTag(Ranked):
    tag = fields.CharField()


class Report(fields.Serializer):
    to = fields.DateField()
    by = fields.ChoiceField(ranges.UNITS)
    like_count = fields.IntegerField(help_text="Of all time.")
    view_count = fields.IntegerField(help_text="Of all time.")
    totals = StatsTotals(help_text="Of the range.")
    previous = StatsTotals(help_text="Of as many days just before it.")
    before = StatsTotals(help_text="Of all days before it.")
    after = StatsTotals()
    undated = StatsTotals()
    all_time = StatsTotals(help_text="`totals`, `before`, `after` and `undated` together.")
    series = StatsPeriod(many=True)
    posts = RankedPost(many=True, required=False)
    authors = RankedAuthor(many=True, required=False)
    tags = RankedTag(many=True, required=False)
    next = fields.URLField(allow_null=True, help_text="The next page of an author's posts.")
    catching_up = fields.BooleanField(help_text="Much is not in it yet, as after an import.")

    def get_fields(self) -> dict[str, Any]:
        return {"from": fields.DateField()} | super().get_fields()


def respond(
    view: ViewSet, *, source: str | None = None, post_id: int | None = None, **more: Any
) -> HttpResponse:
    """The statistics of the post, or else of the source or the community."""
    query = view.validate_query(Query)
    if post_id:
        return _answer(view, reports.for_post(post_id, query), query, f"post-{post_id}", **more)
    return _answer(view, reports.for_site(source, query), query, source or "site")


def _answer(
    view: ViewSet, report: reports.Report, query: reports.Query, name: str, **more: Any
) -> HttpResponse:
    if query["format"] == "csv":
        return spreadsheets.respond(report, query["table"], name=name)
    span, found = report.span, report.series
    names, rows = ["start", *found.columns], zip(found.starts, *found.columns.values(), strict=True)
    return Response(
        {
            "from": span.first,
            "to": span.last,
            "by": span.by,
            "like_count": found.all_time["likes"],
            "view_count": found.all_time["views"],
            **{part: getattr(found, part) for part in series.PARTS},
            "series": [dict(zip(names, row, strict=True)) for row in rows],
            **report.tables,
            "next": view.paginate([], report.cursor)["next"],
            "catching_up": report.catching_up,
            **more,
        }
    )


class StatsViewSet(ViewSet):
    @operation("read_own_stats", Report, parameters=[Query])
    @action(
        detail=False,
        url_path="me/stats",
        url_name="own-stats",
        permission_classes=[IsAuthenticated],
    )
    def own(self, request: Request) -> HttpResponse:
        """Your likes, views, replies and followers over time, and a table of your posts."""
        query, user = self.validate_query(Query), self.request.user
        return _answer(self, reports.for_author(user.pk, query), query, user.username)

    @operation("read_site_stats", Report, parameters=[Query], errors=(403,))
    @action(
        detail=False, url_path="site/stats", url_name="site-stats", permission_classes=[IsAdminUser]
    )
    def site(self, request: Request) -> HttpResponse:
        """The community over time, with its top posts, authors and tags. For staff."""
        return respond(self)
