from functools import partial

import pytest
from django.core.exceptions import PermissionDenied
from django.db.models.functions import Now

from engagement import counts, likes
from feed.accounts import follows, mutes, totals
from feed.models import Follow, User
from ranking.trending import trending
from tests import factories
from tests.feed.api.client import Api, error


def names(api, path, **query):
    return [person["username"] for page in api.pages(path, **query) for person in page]


def test_a_profile_has_its_totals_and_nothing_private(member, guest):
    ada = factories.user("Ada", bio="Bakes.", email="ada@example.org")
    factories.likes(factories.post(ada, parent_id=factories.post(ada).pk), 3)
    member.post("users/ada/follow/")
    counts.refresh()
    totals.refresh()
    assert member.read("users/ADA/") | {"joined_at": None} == {
        "username": "Ada",
        "display_name": "",
        "bio": "Bakes.",
        "avatar_url": None,
        "post_count": 1,
        "like_count": 3,
        "follower_count": 1,
        "following_count": 0,
        "joined_at": None,
        "following": True,
        "muted": False,
        "blocked": False,
    }
    assert not guest.read("users/ada/")["following"]
    User.objects.filter(pk=ada.pk).update(suspended_at=Now())
    error(guest.get("users/ada/"), 404)


def test_accounts_are_found_by_the_start_of_either_name(member, guest):
    for username, name in [("marta_b", ""), ("Marta", ""), ("zed", "Marta Z"), ("martin", "Mart")]:
        factories.user(username, display_name=name)
    factories.user("marta_gone", suspended_at=Now())
    assert names(guest, "users/", q="@MARTA", limit=1) == ["Marta", "marta_b", "zed"]
    assert names(guest, "users/", q="%") == names(guest, "users/", q="m_rta") == []
    member.post("users/zed/mute/")
    assert names(member, "users/", q="marta") == ["Marta", "marta_b"]
    assert list(error(guest.get("users/"), 400)["fields"]) == ["q"]


def test_a_member_sees_who_follows_them_less_the_suspended(member, guest):
    fans = factories.users(5)
    for fan in fans:
        follows.add(follower_id=fan.pk, followed_id=member.user.pk)
    User.objects.filter(pk=fans.pop(2).pk).update(suspended_at=Now())
    assert names(member, "followers/", limit=2) == [fan.username for fan in reversed(fans)]
    assert guest.read(f"users/{member.user.username}/")["follower_count"] == 4
    error(guest.get("followers/"), 401)


@pytest.mark.parametrize(("kind", "state"), [("mute", "muted"), ("block", "blocked")])
def test_either_takes_an_account_out_of_every_list_and_leaves_pages_full(
    member, guest, kind, state
):
    loud, quiet, root = factories.user("loud"), factories.user("quiet"), factories.post()
    text = {"body": "Rye bread", "html": "Rye bread", "tags": ["rye"]}
    kept = [factories.post(author, **text) for author in (quiet, quiet)]
    kept_replies = [factories.post(quiet, parent_id=root.pk, **text) for _ in range(2)]
    noise = [factories.post(loud, parent_id=parent, **text) for parent in (None, root.pk) * 3]
    for post in [*kept, *noise]:
        factories.likes(post, 5 if post in noise else 3)
        likes.add(user_id=member.user.pk, post_id=post.pk)
    for name in ("loud", "quiet"):
        member.post(f"users/{name}/follow/")
    trending.recompute()

    path = f"users/loud/{kind}/"
    assert [member.post(path).json() for _ in range(2)] == [
        {state: True, "changed": changed} for changed in (True, False)
    ]
    assert names(member, "muted/") == ["loud"]
    for address, query in [
        ("following/", {}),
        ("liked/", {}),
        ("trending/", {}),
        ("posts/", {}),
        ("posts/", {"tag": "RYE"}),
        ("search/", {"q": '"rye bread"'}),
        (f"posts/{root.pk}/replies/", {}),
    ]:
        shown = member.ids(address, limit=2, **query)
        assert len(shown) == 2, address
        assert set(shown) <= {post.pk for post in kept + kept_replies}, address
    for post in (root, noise[0]):
        assert member.read(f"posts/{post.pk}/") | {"liked": False} == guest.read(
            f"posts/{post.pk}/"
        )

    assert member.delete(path).json() == {state: False, "changed": True}
    assert member.ids("posts/", limit=1) == [noise[-2].pk]


def test_a_block_ends_follows_both_ways_and_stops_new_ones_and_a_mute_does_not(member):
    other, me = Api(factories.user("other")), f"users/{member.user.username}/"
    member.post("users/other/follow/")
    other.post(f"{me}follow/")
    member.post("users/other/mute/")
    assert Follow.objects.count() == 2
    member.post("users/other/block/")
    assert not Follow.objects.exists()
    error(other.post(f"{me}follow/"), 403)
    member.delete("users/other/block/")
    assert member.read("users/other/")["muted"]
    assert other.post(f"{me}follow/").json()["changed"]


def test_nobody_mutes_themselves_or_more_than_the_limit(member, monkeypatch):
    monkeypatch.setattr(mutes, "MAX_MUTES", 1)
    first, second = factories.users(2)
    error(member.post(f"users/{member.user.username}/block/"), 400)
    member.post(f"users/{first.username}/mute/")
    assert "at most 1" in error(member.post(f"users/{second.username}/mute/"), 400)["message"]
    assert names(member, "muted/") == [first.username]


@pytest.mark.django_db(transaction=True)
def test_no_follow_slips_in_beside_a_block():
    def follow(fan):
        try:
            follows.add(follower_id=fan.pk, followed_id=star.pk)
        except PermissionDenied:
            return

    star = factories.user()
    for fan in factories.users(15):
        block = partial(mutes.add, user_id=star.pk, target_id=fan.pk, kind="block")
        factories.at_once(partial(follow, fan), block)
    assert not Follow.objects.exists()
