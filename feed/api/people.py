"""Following accounts."""

from rest_framework.decorators import action
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from feed.accounts import accounts, follows
from feed.api import serializers
from feed.api.base import ViewSet
from feed.api.schema import operation


class UserViewSet(ViewSet):
    lookup_field = lookup_value_converter = "username"

    @operation("follow_account", serializers.Follow, errors=(400,))
    @action(["post"], detail=True)
    def follow(self, request: Request, username: str) -> Response:
        """Follow the account. Repeating it changes nothing."""
        changed = follows.add(follower_id=self.request.user.pk, followed_id=_id(username))
        return Response({"following": True, "changed": changed})

    @operation("unfollow_account", serializers.Follow)
    @follow.mapping.delete
    def unfollow(self, request: Request, username: str) -> Response:
        """Stop following the account. Repeating it changes nothing."""
        changed = follows.remove(follower_id=self.request.user.pk, followed_id=_id(username))
        return Response({"following": False, "changed": changed})


def _id(username: str) -> int:
    if account := accounts.find(username):
        return account.pk
    raise NotFound("There is no such account.")
