"""Who may open which part of the admin. Django's per-model permissions play no part."""

from typing import Any, cast

from django.http import HttpRequest

from feed.models import User


def user(request: HttpRequest) -> User:
    """The signed-in account. The admin has already turned guests away."""
    return cast(User, request.user)


class ForModerators:
    """Read-only, unless a subclass says otherwise. Changes are made by actions."""

    def has_module_permission(self, request: HttpRequest) -> bool:
        return user(request).is_moderator

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return user(request).is_moderator

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class ForSuperusers:
    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return user(request).is_superuser

    has_module_permission = has_add_permission = has_view_permission
    has_change_permission = has_delete_permission = has_view_permission
