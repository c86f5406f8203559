"""Profiles, and following, muting and blocking the people behind them."""

from typing import Any

from drf_spectacular.utils import inline_serializer
from rest_framework.decorators import action
from rest_framework.exceptions import NotFound
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BooleanField
from rest_framework_dataclasses.serializers import DataclassSerializer

from feed import profiles
from feed.accounts import accounts, follows, mutes
from feed.api import fields, serializers
from feed.api.base import ViewSet
from feed.api.schema import operation
from feed.models import MAX_DISPLAY_NAME, Mute


class Profile(DataclassSerializer):
    class Meta:
        dataclass = profiles.Profile
        extra_kwargs = {
            "like_count": {"help_text": "Received, on its visible posts and replies."},
            "joined_at": {"help_text": "Null for an imported account."},
            "following": {"help_text": "Whether you follow it."},
        }


class UsersQuery(serializers.PageQuery):
    q = fields.Text(limit=MAX_DISPLAY_NAME, help_text="The start of a username or a display name.")


def _switch(name: str, state: str) -> Any:
    changed = BooleanField(help_text="False if it already stood this way.")
    return inline_serializer(name, {state: BooleanField(), "changed": changed})


ProfilePage = serializers.page_of(Profile)
Follow = _switch("Follow", "following")
Muted = _switch("Mute", "muted")
Blocked = _switch("Block", "blocked")


class UserViewSet(ViewSet):
    lookup_field = lookup_value_converter = "username"

    @operation("search_accounts", ProfilePage, parameters=[UsersQuery])
    def list(self, request: Request) -> Response:
        """Accounts by the start of their username or display name, less those that you mute."""
        query = self.validate_query(UsersQuery)
        return Response(self.paginate(*profiles.search(reader_id=request.user.pk, **query)))

    @operation("read_account", Profile)
    def retrieve(self, request: Request, username: str) -> Response:
        """A profile with its totals."""
        for profile in profiles.for_list([_id(username)], reader_id=request.user.pk):
            return Response(profile)
        raise NotFound(NO_ACCOUNT)

    @operation("follow_account", Follow, errors=(400,))
    @action(["post"], detail=True)
    def follow(self, request: Request, username: str) -> Response:
        """Follow the account. Repeating it changes nothing."""
        changed = follows.add(follower_id=self.request.user.pk, followed_id=_id(username))
        return Response({"following": True, "changed": changed})

    @operation("unfollow_account", Follow)
    @follow.mapping.delete
    def unfollow(self, request: Request, username: str) -> Response:
        """Stop following the account. Repeating it changes nothing."""
        changed = follows.remove(follower_id=self.request.user.pk, followed_id=_id(username))
        return Response({"following": False, "changed": changed})

    @operation("mute_account", Muted, errors=(400,))
    @action(["post"], detail=True)
    def mute(self, request: Request, username: str) -> Response:
        """Take the account out of your lists, searches and notifications. It is not told."""
        return self._set(username, Mute.Kind.MUTE, muted=True)

    @operation("unmute_account", Muted)
    @mute.mapping.delete
    def unmute(self, request: Request, username: str) -> Response:
        """End a mute. A block of the same account stays."""
        return self._set(username, Mute.Kind.MUTE, muted=False)

    @operation("block_account", Blocked, errors=(400,))
    @action(["post"], detail=True)
    def block(self, request: Request, username: str) -> Response:
        """As a mute, and also stop its replies, likes, follows and mentions."""
        return self._set(username, Mute.Kind.BLOCK, blocked=True)

    @operation("unblock_account", Blocked)
    @block.mapping.delete
    def unblock(self, request: Request, username: str) -> Response:
        """End a block. The follows that it ended do not come back."""
        return self._set(username, Mute.Kind.BLOCK, blocked=False)

    def _set(self, username: str, kind: str, **state: bool) -> Response:
        change = mutes.add if all(state.values()) else mutes.remove
        changed = change(user_id=self.request.user.pk, target_id=_id(username), kind=kind)
        return Response(state | {"changed": changed})


class OwnPeopleViewSet(ViewSet):
    permission_classes = [IsAuthenticated]

    @operation("list_followers", ProfilePage, parameters=[serializers.PageQuery])
    @action(detail=False)
    def followers(self, request: Request) -> Response:
        """The accounts that follow you."""
        return self._list("followers")

    @operation("list_muted", ProfilePage, parameters=[serializers.PageQuery])
    @action(detail=False)
    def muted(self, request: Request) -> Response:
        """The accounts that you mute or block."""
        return self._list("muted")

    def _list(self, name: str) -> Response:
        paging = self.validate_query(serializers.PageQuery)
        page = profiles.own_list(name, reader_id=self.request.user.pk, **paging)
        return Response(self.paginate(*page))


NO_ACCOUNT = "There is no such account."


def _id(username: str) -> int:
    if account := accounts.find(username):
        return account.pk
    raise NotFound(NO_ACCOUNT)
