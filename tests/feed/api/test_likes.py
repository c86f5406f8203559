import functools

import pytest
from django.utils import timezone

from engagement.models import Like, View
from feed.models import Mute, Post
from tests import factories
from tests.feed.api.client import Api, error

committing = pytest.mark.django_db(transaction=True)


@committing
def test_a_like_is_set_or_cleared_and_never_toggled(member, post):
    path = f"posts/{post.pk}/like/"
    answers = [
        send(path).json() for send in (member.post, member.post, member.delete, member.delete)
    ]
    assert answers == [
        {"liked": True, "changed": True, "like_count": 1},
        {"liked": True, "changed": False, "like_count": 1},
        {"liked": False, "changed": True, "like_count": 0},
        {"liked": False, "changed": False, "like_count": 0},
    ]


@pytest.mark.parametrize("method", ["post", "delete"])
def test_a_missing_or_hidden_post_takes_no_like(member, post, method):
    Post.objects.update(hidden_at=timezone.now())
    for post_id in (post.pk, post.pk + 1, 0):
        assert error(member.request(method, f"posts/{post_id}/like/"), 404)["code"] == "not_found"
    assert not Like.objects.exists()


def test_a_block_stops_likes_but_not_unlikes_and_earlier_likes_stay(member, user, post):
    path = f"posts/{post.pk}/like/"
    member.post(path)
    block = Mute.objects.create(user=post.author, target=user, kind=Mute.Kind.BLOCK)
    assert member.get(f"posts/{post.pk}/").json()["like_count"] == 1
    assert member.delete(path).json() == {"liked": False, "changed": True, "like_count": 0}
    assert error(member.post(path), 403)["message"] == "You cannot like this post."
    assert not Like.objects.exists()
    block.delete()
    assert member.post(path).json()["changed"]


def test_a_mute_or_the_likers_own_block_stops_no_like(member, user, post):
    Mute.objects.create(user=post.author, target=user, kind=Mute.Kind.MUTE)
    Mute.objects.create(user=user, target=post.author, kind=Mute.Kind.BLOCK)
    assert member.post(f"posts/{post.pk}/like/").json()["changed"]


@committing
def test_simultaneous_first_writes_all_succeed_and_count_once(member, post):
    like = functools.partial(member.post, f"posts/{post.pk}/like/")
    views = [functools.partial(Api(reader).view, post) for reader in factories.users(20)]
    results = factories.at_once(*[like] * 20, *views)
    assert [response.status_code for response in results[:20]] == [200] * 20
    assert sum(response.json()["changed"] for response in results[:20]) == 1
    assert results[20:] == [1] * 20
    assert (Like.objects.count(), View.objects.count()) == member.live(post) == (1, 20)


@committing
def test_an_unlike_shows_everywhere_with_no_refresh(member, guest, post):
    factories.likes(post, 4)
    assert member.post(f"posts/{post.pk}/like/").json()["like_count"] == 5
    assert member.delete(f"posts/{post.pk}/like/").json()["like_count"] == 4
    assert guest.read("posts/")["results"][0]["like_count"] == 4
    assert guest.read("counts/", posts=post.pk)["results"][0]["like_count"] == 4
    assert guest.live(post) == (4, 0)


@committing
def test_likes_views_and_lists_work_with_redis_down(member, guest, post, redis_down):
    assert member.post(f"posts/{post.pk}/like/").json()["like_count"] == 1
    assert guest.view(post) == 1
    [card] = member.read("posts/")["results"]
    assert (card["like_count"], card["view_count"], card["counts"]) == (1, 1, "live")


def test_counts_come_in_the_order_asked_for_without_unknown_posts(member, post):
    other, hidden = factories.post(), factories.post(hidden_at=timezone.now())
    member.post(f"posts/{post.pk}/like/")
    factories.views(other, 3)
    factories.post(parent_id=other.pk)
    asked = f"{other.pk},{hidden.pk},999999999,{post.pk},{other.pk}"
    assert member.read("counts/", posts=asked) == {
        "results": [
            {"id": other.pk, "like_count": 0, "view_count": 3, "reply_count": 1, "liked": False},
            {"id": post.pk, "like_count": 1, "view_count": 0, "reply_count": 0, "liked": True},
        ],
        "next": None,
        "poll_after": 5,
    }


def test_counts_take_a_repeated_parameter_as_http_libraries_send_lists(guest):
    ids = [post.pk for post in factories.posts(3)]
    assert guest.ids("counts/", posts=ids) == ids


@committing
def test_no_shared_cache_may_keep_one_readers_likes(member, guest, post):
    member.post(f"posts/{post.pk}/like/")
    other = Api(factories.user())
    for path in ("posts/", f"posts/{post.pk}/", f"counts/?posts={post.pk}"):
        for reader, liked in ((member, True), (other, False), (guest, False)):
            response = reader.get(path)
            [card] = response.json().get("results", [response.json()])
            assert card["liked"] is liked
            assert "private" in response["Cache-Control"]
