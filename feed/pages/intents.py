"""A like or a follow that a guest pressed, done once they have signed in or up.

It waits in a signed cookie, which only a POST from this site's own pages sets. So no link can make
someone like or follow, and a guest adds nothing to the database.
"""

import contextlib
import json
from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from engagement import likes
from engagement.visibility import PostUnavailable
from feed.accounts import accounts, follows
from feed.pages import decorators

COOKIE = "intents"
LIFETIME = timedelta(hours=1)
MAX_INTENTS = 5


def like_later(request: HttpRequest, post_id: int) -> HttpResponse:
    # The post's own page, because a list may have moved on by then.
    intent = ["like", post_id, decorators.wanted(request, "liked")]
    return _remember(request, reverse("post", args=[post_id]), intent)


def follow_later(request: HttpRequest, username: str) -> HttpResponse:
    intent = ["follow", username, decorators.wanted(request, "following")]
    return _remember(request, reverse("profile", args=[username]), intent)


def latest_url(request: HttpRequest) -> str | None:
    return next(reversed(_read(request)), None)


def carry_out(request: HttpRequest, response: HttpResponse) -> None:
    """Do what waits for the page that this redirect leads to. Another sign-in does nothing."""
    waiting = _read(request)
    if intent := waiting.pop(response["Location"], None):
        action, target, wanted = intent
        # The page that follows shows why, if the post has gone or the profile is one's own.
        try:
            with contextlib.suppress(PostUnavailable, ValidationError):
                ACTIONS[action](request, target, wanted)
        except PermissionDenied as blocked:
            messages.error(request, str(blocked))
        _write(request, response, waiting)


def _like(request: HttpRequest, post_id: int, wanted: bool) -> None:
    change = likes.add if wanted else likes.remove
    change(user_id=decorators.member(request).pk, post_id=post_id)
    messages.success(request, "You like this post." if wanted else "Your like is removed.")


def _follow(request: HttpRequest, username: str, wanted: bool) -> None:
    if person := accounts.find(username):
        change = follows.add if wanted else follows.remove
        change(follower_id=decorators.member(request).pk, followed_id=person.pk)
        messages.success(request, f"You {'now' if wanted else 'no longer'} follow @{person}.")


ACTIONS: dict[str, Any] = {"like": _like, "follow": _follow}


def _remember(request: HttpRequest, landing: str, intent: list[Any]) -> HttpResponse:
    response = redirect_to_login(landing)
    _write(request, response, _read(request) | {landing: intent})
    return response


def _read(request: HttpRequest) -> dict[str, list[Any]]:
    return json.loads(request.get_signed_cookie(COOKIE, "{}", max_age=LIFETIME))


def _write(request: HttpRequest, response: HttpResponse, intents: dict[str, list[Any]]) -> None:
    response.set_signed_cookie(
        COOKIE,
        json.dumps(dict(list(intents.items())[-MAX_INTENTS:])),
        max_age=LIFETIME if intents else 0,
        secure=request.is_secure(),
        httponly=True,
        samesite="Lax",
    )
