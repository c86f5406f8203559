"""Service tokens, for superusers. A member's own tokens are in their settings."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from feed.models import ApiToken
from feed.moderation import access, confirming, formatting
from feed.moderation.actions import Kind
from feed.moderation.admin.base import ListAdmin


@admin.register(ApiToken)
class ServiceTokenAdmin(ListAdmin):
    heading = "Service tokens"
    introduction = (
        "A service token can send likes and views for any account."
        " The operator makes one with the command “token USERNAME --service”."
    )
    when_empty = "There are no service tokens."
    list_display = ["token", "account", "made", "revoke"]
    bulk = [(Kind.REVOKE_TOKEN, "Revoke", "pk")]

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return access.user(request).is_superuser

    def get_queryset(self, request: HttpRequest) -> QuerySet[ApiToken]:
        return ApiToken.objects.filter(service=True).prefetch_related("user")

    @admin.display(description="Starts with")
    def token(self, token: ApiToken) -> str:
        return f"{token.hint}…"

    def account(self, token: ApiToken) -> str:
        return formatting.account(token.user)

    def made(self, token: ApiToken) -> str:
        return formatting.ago(token.created_at)

    def revoke(self, token: ApiToken) -> str:
        back = formatting.url("feed_apitoken_changelist")
        return formatting.buttons(
            [("Revoke", confirming.url(Kind.REVOKE_TOKEN, token.pk, back=back))]
        )
