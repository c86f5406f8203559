"""Following accounts."""

from django.http import HttpResponse
from rest_framework.exceptions import NotFound
from rest_framework.request import Request

from feed.accounts import accounts, follows
from feed.api import codec, serializers
from feed.api.base import Resource
from feed.api.schema import operation


class FollowViewSet(Resource):
    @operation("follow_account", serializers.Follow, errors=(400,))
    def create(self, request: Request, username: str) -> HttpResponse:
        """Follow the account. Repeating it changes nothing."""
        self.spend("write")
        changed = follows.add(follower_id=self.user_id, followed_id=_account_id(username))
        return codec.response({"following": True, "changed": changed})

    @operation("unfollow_account", serializers.Follow)
    def destroy(self, request: Request, username: str) -> HttpResponse:
        """Stop following the account. Repeating it changes nothing."""
        self.spend("write")
        changed = follows.remove(follower_id=self.user_id, followed_id=_account_id(username))
        return codec.response({"following": False, "changed": changed})


def _account_id(username: str) -> int:
    if account := accounts.find(username):
        return account.pk
    raise NotFound("There is no such account.")
