"""An author's statistics, and those of one of their posts."""

from functools import partial

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from feed.pages import decorators
from feed.posts import cards, posts
from feed.stats import dashboard, reports


@decorators.members_page
def author(request: HttpRequest) -> HttpResponse:
    user = decorators.member(request)
    return dashboard.respond(
        request,
        partial(reports.for_author, user.pk),
        page=partial(render, request, "stats/author.html"),
        name=user.username,
        post_url=lambda post_id: reverse("post_stats", args=[post_id]),
    )


@decorators.members_page
def post(request: HttpRequest, post_id: int) -> HttpResponse:
    posts.check_stats_access(user=decorators.member(request), post_id=post_id)
    return dashboard.respond(
        request,
        partial(reports.for_post, post_id),
        page=partial(render, request, "posts/stats.html"),
        context={"card": cards.for_post(post_id, reader_id=None), "tab": "stats"},
        name=f"post-{post_id}",
    )
