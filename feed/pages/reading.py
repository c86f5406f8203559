"""A post's own page, the pages that only its author and moderators see, and lists of people."""

from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from engagement.storage import pagination
from feed.models import Follow, User
from feed.pages import decorators, markup, stencils
from feed.posts import cards, likers, posts, text, timelines

PEOPLE = 50


@require_safe
@decorators.page
def post(request: HttpRequest, post_id: int) -> HttpResponse:
    card = cards.for_post(post_id, reader_id=request.user.pk)
    context = {
        "card": card,
        "html": markup.for_post(card, signed_in=request.user.is_authenticated),
        "address": request.build_absolute_uri(stencils.url("post", post_id)),
        "summary": text.one_line(card.body, 200),
        "own": card.author.username == request.user.get_username(),
    }
    return render(request, "posts/post.html", context)


@require_safe
def imported_post(request: HttpRequest, source: str, external_id: str) -> HttpResponse:
    """Where a link to the community's old site leads now."""
    for post_id in timelines.latest(source=source, external_id=external_id, limit=1).ids:
        return redirect("post", post_id, permanent=True)
    raise Http404


@require_safe
@login_required
@decorators.page
def stats(request: HttpRequest, post_id: int) -> HttpResponse:
    context = {"card": _insight(request, post_id), "tab": "stats"}
    return render(request, "posts/stats.html", context)


@require_safe
@login_required
@decorators.page
def likes(request: HttpRequest, post_id: int) -> HttpResponse:
    card = _insight(request, post_id)
    people, cursor = likers.page(post_id=post_id, cursor=request.GET.get("cursor"), limit=PEOPLE)
    context = {"card": card, "tab": "likes", "people": people, "cursor": cursor}
    return render(request, "posts/likes.html", context)


def _insight(request: HttpRequest, post_id: int) -> cards.Card:
    posts.check_stats_access(user=decorators.member(request), post_id=post_id)
    return cards.for_post(post_id, reader_id=request.user.pk)


@require_safe
@login_required
@decorators.page
def followed(request: HttpRequest) -> HttpResponse:
    before = pagination.before_id(request.GET.get("cursor"))
    follows = Follow.objects.filter(
        follower_id=decorators.member(request).pk, followed_id__lt=before
    )
    rows = follows.order_by("-followed_id").values_list("followed_id", flat=True)
    order = pagination.page([(pk, pk) for pk in rows[: PEOPLE + 1]], PEOPLE)
    people = User.objects.filter(pk__in=order.ids, is_active=True).order_by("-pk")
    context = {
        "section": "following",
        "people": people.values("username", "display_name"),
        "cursor": order.next_cursor,
    }
    return render(request, "lists/followed.html", context)
