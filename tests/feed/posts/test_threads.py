import pytest
from django.db import IntegrityError, transaction
from django.db.models.functions import Now
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from engagement import counts
from feed import deletion
from feed.models import Mute, Post
from feed.posts import lists, posts, threads
from tests import factories
from tests.feed.api.client import Api, error


def reply(parent, author=None, **fields):
    return factories.post(author or parent.author, parent_id=parent.pk, **fields)


def read(post, *, limit, **options):
    pages = [threads.beneath(post.pk, limit=limit, **options)]
    while cursor := pages[-1].next_cursor:
        pages.append(threads.beneath(post.pk, limit=limit, cursor=cursor, **options))
    return pages


REPLY = st.tuples(
    st.integers(0, 99),
    st.sampled_from(["shown"] * 3 + ["hidden", "deleted", "muted"]),
    st.integers(0, 2),
)


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(REPLY, max_size=14), st.integers(1, 5), st.sampled_from(threads.SORTS), st.data())
def test_pages_give_each_reply_that_the_reader_may_see_once_and_under_its_parent(
    user, post, tree, limit, sort, data
):
    with transaction.atomic():
        [muted], likers = factories.users(1), factories.users(2)
        Mute.objects.create(user=user, target=muted, kind="mute")
        nodes, states, liked = [post], {}, {}
        for parent, state, likes in tree:
            node = reply(nodes[parent % len(nodes)], muted if state == "muted" else post.author)
            nodes.append(node)
            states[node.pk], liked[node.pk] = state, likes
            for liker in likers[:likes]:
                node.likes.create(user=liker)
        counts.refresh()
        gone = {kind: [pk for pk in states if states[pk] == kind] for kind in ("hidden", "deleted")}
        Post.objects.filter(pk__in=gone["hidden"]).update(hidden_at=Now())
        posts.delete_many(gone["deleted"])
        deletion.purge()

        def expected(parent, depth):
            children = [node for node in nodes if node.parent_id == parent.pk]
            if sort == "best" and depth == 1:
                children.sort(key=lambda node: -liked[node.pk])
            for child in children:
                yield from [(child.pk, depth)] * (states[child.pk] == "shown")
                yield from expected(child, depth + 1)

        top = data.draw(
            st.sampled_from([node for node in nodes if states.get(node.pk) in (None, "shown")])
        )
        pages = read(top, limit=limit, sort=sort, reader_id=user.pk)
        assert [row for page in pages for row in page.depths.items()] == list(expected(top, 1))
        assert all(len(page.ids) == limit for page in pages[:-1])
        transaction.set_rollback(True)


def test_a_page_that_passes_too_many_muted_replies_ends_early_and_the_next_goes_on(user, post):
    spammer = factories.user()
    Mute.objects.create(user=user, target=spammer, kind="block")
    factories.posts(threads.MAX_STEPS + 5, spammer, parent_id=post.pk)
    last = reply(post)
    assert [page.ids for page in read(post, limit=20, reader_id=user.pk)] == [[], [last.pk]]


def test_hidden_replies_cost_a_page_nothing_and_come_back_in_place(post):
    spam = factories.posts(threads.MAX_STEPS + 5, parent_id=post.pk, hidden_at=Now())
    last = reply(post)
    assert [page.ids for page in read(post, limit=20)] == [[last.pk]]
    Post.objects.filter(pk=spam[7].pk).update(hidden_at=None)
    assert threads.beneath(post.pk).ids == [spam[7].pk, last.pk]


def test_a_reply_is_made_and_read_through_the_api_and_is_in_no_front_page_list(user, post):
    member = Api(user)
    first = member.post("posts/", {"body": "First", "reply_to": post.pk}).json()
    second = member.post("posts/", {"body": "Second", "reply_to": post.pk}).json()
    under = member.post("posts/", {"body": "Under", "reply_to": first["id"]}).json()
    assert (under["reply_to"], under["url"]) == (first["id"], f"/posts/{under['id']}/")
    assert member.ids(f"posts/{post.pk}/replies/") == [first["id"], under["id"], second["id"]]
    assert member.ids(f"posts/{first['id']}/replies/") == [under["id"]]
    factories.likes(Post(pk=second["id"]), 2)
    counts.refresh()
    assert member.ids(f"posts/{post.pk}/replies/", sort="best")[0] == second["id"]

    follower = Api(factories.user())
    follower.post(f"users/{user.username}/follow/")
    assert member.ids("posts/") == [post.pk]
    assert member.ids("posts/", author=user.username) == follower.ids("following/") == []
    assert len(lists.replies_by(user.pk, reader_id=None).cards) == 3


@pytest.mark.parametrize("bad", [0, "1", True, 1.5, 2**63, 987_654])
def test_a_reply_to_nothing_is_refused_by_name(user, bad):
    response = Api(user).post("posts/", {"body": "Hello", "reply_to": bad})
    assert list(error(response, 400)["fields"]) == ["reply_to"]


def test_a_hidden_post_takes_no_reply_and_shows_no_thread_but_its_replies_stay(user, post):
    kept, member = reply(post), Api(user)
    Post.objects.filter(pk=post.pk).update(hidden_at=Now())
    error(member.post("posts/", {"body": "Hello", "reply_to": post.pk}), 400)
    error(member.get(f"posts/{post.pk}/replies/"), 404)
    assert member.read(f"posts/{kept.pk}/")["reply_to"] == post.pk


@pytest.mark.parametrize("barrier", ["lock", "block by the root's author", "block by the parent's"])
def test_a_lock_or_a_block_stops_replies_at_any_depth(user, post, barrier):
    parent = reply(reply(post), factories.user())
    if barrier == "lock":
        Post.objects.filter(pk=post.pk).update(locked_at=Now())
    else:
        owner = post.author if "root" in barrier else parent.author
        Mute.objects.create(user=owner, target=user, kind="block")
    error(Api(user).post("posts/", {"body": "Hello", "reply_to": parent.pk}), 403)


def test_a_reply_past_the_deepest_level_is_refused_with_the_limit(user, post, monkeypatch):
    monkeypatch.setattr(threads, "MAX_DEPTH", 2)
    response = Api(user).post("posts/", {"body": "Hello", "reply_to": reply(reply(post)).pk})
    assert "at most 2 deep" in error(response, 400)["message"]


def test_an_idempotency_key_tells_one_text_under_two_posts_apart(user, post):
    member, key = Api(user), {"Idempotency-Key": "once"}
    sent = {"body": "Thanks", "reply_to": post.pk}
    first, again = (member.post("posts/", sent, headers=key).json() for _ in range(2))
    assert first["id"] == again["id"]
    error(member.post("posts/", sent | {"reply_to": first["id"]}, headers=key), 422)


@pytest.mark.parametrize("purged", [False, True])
def test_deleting_the_root_closes_its_thread_and_keeps_the_replies(user, post, purged):
    kept, member = reply(post), Api(user)
    posts.delete_many([post.pk])
    if purged:
        deletion.purge()
    refusal = error(member.post("posts/", {"body": "Hello", "reply_to": kept.pk}), 403)
    assert "is gone" in refusal["message"]
    assert member.read(f"posts/{kept.pk}/")["reply_to"] == post.pk


def test_hiding_the_root_closes_its_thread_until_it_is_restored(user, post):
    sent = {"body": "Hello", "reply_to": reply(post).pk}
    Post.objects.filter(pk=post.pk).update(hidden_at=Now())
    error(Api(user).post("posts/", sent), 403)
    Post.objects.filter(pk=post.pk).update(hidden_at=None)
    assert Api(user).post("posts/", sent).status_code == 201


def test_likes_between_pages_of_best_make_no_reply_repeat_or_vanish(post, monkeypatch):
    monkeypatch.setattr(threads, "MAX_RANKED", 2)
    replies = [reply(post) for _ in range(5)]
    for number, likes in ((1, 1), (2, 3), (3, 2)):
        factories.likes(replies[number], likes)
    counts.refresh()
    pages = [threads.beneath(post.pk, sort="best", limit=1)]
    replies[2].likes.all().delete()
    factories.likes(replies[4], 9)
    counts.refresh()
    while cursor := pages[-1].next_cursor:
        pages.append(threads.beneath(post.pk, sort="best", limit=1, cursor=cursor))
    assert [page.ids for page in pages] == [[replies[number].pk] for number in (2, 3, 0, 1, 4)]


def test_a_cursor_of_another_thread_shows_none_of_it(post):
    other = factories.post()
    for _ in range(3):
        reply(other)
    cursor = threads.beneath(other.pk, limit=1).next_cursor
    assert threads.beneath(post.pk, cursor=cursor).ids == []


def test_a_reply_cannot_be_moved(post):
    with pytest.raises(IntegrityError, match="cannot move"), transaction.atomic():
        Post.objects.filter(pk=reply(post).pk).update(parent_id=None)
