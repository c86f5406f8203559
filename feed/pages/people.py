"""Profiles, and following the people behind them."""

from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.views.decorators.http import require_safe

from feed.accounts import accounts, follows
from feed.models import User
from feed.pages import decorators, intents
from feed.pages.lists import paging, show
from feed.posts import lists

PAGE_SIZE = 50


@require_safe
@decorators.page
def profile(request: HttpRequest, username: str) -> HttpResponse:
    author, reader_id = _find(username), request.user.pk
    page = lists.latest(reader_id=reader_id, author_id=author.pk, paging=paging(request))
    followed = reader_id and follows.exists(follower_id=reader_id, followed_id=author.pk)
    own = author.pk == reader_id
    return show(request, "profile", page, author=author, own=own, followed=followed)


@require_safe
@login_required
@decorators.page
def followed(request: HttpRequest) -> HttpResponse:
    people, cursor = follows.page(
        follower_id=decorators.member(request).pk, cursor=request.GET.get("cursor"), limit=PAGE_SIZE
    )
    context = {"section": "following", "people": people, "cursor": cursor}
    return render(request, "lists/followed.html", context)


@decorators.button("write", for_guest=intents.follow_later)
def follow(request: HttpRequest, username: str) -> HttpResponse:
    author = _find(username)
    change = follows.add if decorators.wanted(request, "following") else follows.remove
    change(follower_id=decorators.member(request).pk, followed_id=author.pk)
    return HttpResponseRedirect(decorators.next_url(request, author.get_absolute_url()))


def _find(username: str) -> User:
    if person := accounts.find(username):
        return person
    raise Http404
