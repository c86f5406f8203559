"""Signing in with `Authorization: Bearer TOKEN`, and what a token may do."""

from typing import Any

from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import BasePermission
from rest_framework.request import Request

from feed.accounts import tokens
from feed.models import User


class BearerAuthentication(BaseAuthentication):
    """Credentials that do not hold are an error. They never fall back to a guest or a session."""

    def authenticate(self, request: Request) -> tuple[User, tokens.Grant] | None:
        scheme, _, token = request._request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
        scheme = scheme.lower()
        # Browsers send Basic credentials to a site that its proxy keeps behind a password.
        if scheme in ("", "basic"):
            return None
        if scheme != "bearer":
            raise AuthenticationFailed("Send the token as `Authorization: Bearer TOKEN`.")
        if grant := tokens.find(token.strip()):
            return grant.user, grant
        raise AuthenticationFailed("The token is unknown or revoked, or its account is inactive.")

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


def is_service(request: Request) -> bool:
    return isinstance(request.auth, tokens.Grant) and request.auth.service


class IsService(BasePermission):
    message = "This needs a service token, which `token USERNAME --service` makes."

    def has_permission(self, request: Request, view: Any) -> bool:
        return is_service(request)
