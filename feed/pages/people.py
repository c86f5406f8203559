"""Profiles, the reader's own lists of people, and the buttons that follow, mute and block."""

from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.urls import path

from feed import profiles
from feed.accounts import accounts, follows, mutes
from feed.models import Mute, User
from feed.pages import decorators, intents
from feed.pages.lists import paging, show
from feed.posts import held, lists

PAGE_SIZE = 50
DONE = {
    ("mute", True): "@{} is muted: you no longer see their posts or hear of them.",
    ("mute", False): "@{} is no longer muted.",
    ("block", True): "@{} is blocked, and cannot reply to, like, follow or mention you.",
    ("block", False): "@{} is no longer blocked.",
}


@decorators.read_page
def profile(request: HttpRequest, username: str, tab: str = "posts") -> HttpResponse:
    author_id, reader_id = _find(username).pk, request.user.pk
    listing: Any = lists.replies_by if tab == "replies" else lists.latest
    page = listing(author_id=author_id, reader_id=reader_id, paging=paging(request))
    for author in profiles.for_list([author_id], reader_id=reader_id):
        own = author_id == reader_id
        waiting = own and held.waiting().filter(author_id=author_id).exists()
        return show(request, "profile", page, author=author, own=own, tab=tab, waiting=waiting)
    raise Http404


@decorators.members_page
def own_list(request: HttpRequest, name: str) -> HttpResponse:
    reader_id, cursor = decorators.member(request).pk, request.GET.get("cursor")
    people, cursor = profiles.own_list(name, reader_id=reader_id, cursor=cursor, limit=PAGE_SIZE)
    context = {"people": people, "cursor": cursor, "tab": name}
    return render(request, f"people/{name}.html", context)


@decorators.button("write", for_guest=intents.follow_later)
def follow(request: HttpRequest, username: str) -> HttpResponse:
    author = _find(username)
    change = follows.add if decorators.wanted(request, "following") else follows.remove
    change(follower_id=decorators.member(request).pk, followed_id=author.pk)
    return _back(request, author)


@decorators.button("write")
def mute(request: HttpRequest, username: str, kind: str) -> HttpResponse:
    target, wanted = _find(username), decorators.wanted(request, kind)
    change = mutes.add if wanted else mutes.remove
    change(user_id=decorators.member(request).pk, target_id=target.pk, kind=kind)
    messages.success(request, DONE[kind, wanted].format(target.username))
    return _back(request, target)


def _back(request: HttpRequest, person: User) -> HttpResponse:
    return HttpResponseRedirect(decorators.next_url(request, person.get_absolute_url()))


def _find(username: str) -> User:
    if person := accounts.find(username):
        return person
    raise Http404


urlpatterns = [
    path("users/<username:username>/", profile, name="profile"),
    path("users/<username:username>/replies/", profile, {"tab": "replies"}, name="profile_replies"),
    path("users/<username:username>/follow/", follow, name="follow"),
    path("users/<username:username>/mute/", mute, {"kind": Mute.Kind.MUTE}, name="mute"),
    path("users/<username:username>/block/", mute, {"kind": Mute.Kind.BLOCK}, name="block"),
    path("following/people/", own_list, {"name": "followed"}, name="followed"),
    path("followers/", own_list, {"name": "followers"}, name="followers"),
    path("settings/muted/", own_list, {"name": "muted"}, name="muted"),
]
