"""Signing in with `Authorization: Bearer TOKEN`, and what a token may do."""

from typing import Any, NamedTuple

from django.contrib.auth.models import AnonymousUser
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed, PermissionDenied
from rest_framework.permissions import BasePermission
from rest_framework.request import Request

from feed.accounts import tokens
from feed.models import User
from feed.sources import keys


def bearer_token(request: Request) -> str | None:
    scheme, _, token = request._request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
    scheme = scheme.lower()
    # Browsers send Basic credentials to a site that its proxy keeps behind a password.
    if scheme in ("", "basic"):
        return None
    if scheme != "bearer":
        raise AuthenticationFailed("Send the token as `Authorization: Bearer TOKEN`.")
    return token.strip()


class BearerAuthentication(BaseAuthentication):
    """Credentials that do not hold are an error. They never fall back to a guest or a session."""

    def authenticate(self, request: Request) -> tuple[User, tokens.Grant] | None:
        if (token := bearer_token(request)) is None:
            return None
        if grant := tokens.find(token):
            return grant.user, grant
        if token.startswith(keys.PREFIX):
            raise AuthenticationFailed("A source's key works only under `sources/NAME/`.")
        raise AuthenticationFailed("The token is unknown or revoked, or its account is inactive.")

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class KeyGrant(NamedTuple):
    source: str
    service: bool = True  # A backend speaks for many readers, so it has a service token's limits.


class KeyAuthentication(BaseAuthentication):
    """A key of the source that the route's `name` is. It signs no account in."""

    def authenticate(self, request: Request) -> tuple[AnonymousUser, KeyGrant] | None:
        if (key := bearer_token(request)) is None:
            return None
        if (source := keys.find(key)) is None:
            raise AuthenticationFailed("This is not a source's key, or it is revoked.")
        if source != request.parser_context["kwargs"]["name"]:
            raise PermissionDenied(f"This key is for the source {source}, and for no other.")
        return AnonymousUser(), KeyGrant(source)

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


def is_service(request: Request) -> bool:
    """Whether the caller is a backend, with a service token or a source's key."""
    return isinstance(request.auth, tokens.Grant | KeyGrant) and request.auth.service


class IsService(BasePermission):
    message = "This needs a service token, which `token USERNAME --service` makes."

    def has_permission(self, request: Request, view: Any) -> bool:
        return isinstance(request.auth, tokens.Grant) and request.auth.service


class HasKey(BasePermission):
    def has_permission(self, request: Request, view: Any) -> bool:
        return isinstance(request.auth, KeyGrant)
