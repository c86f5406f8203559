import random
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from engagement import likes
from engagement.models import Like
from feed import deletion
from feed.accounts import follows
from feed.models import Follow, Mute, Post, User
from feed.notifications import decisions, delivery, inbox
from feed.notifications.models import Event, Notification
from feed.posts import posts
from tests import factories
from tests.feed.notifications.steps import lines, listed, names, read, run_jobs, write


def test_a_reply_tells_only_whom_it_answers(post, user):
    reply = write("Indeed", by=user, to=post)
    assert lines(post.author) == [("reply", 1, True)]
    [notice] = listed(post.author)
    assert (notice.post, notice.reply, notice.reply_excerpt) == (post.pk, reply.pk, "Indeed")
    assert notice.url == reply.get_absolute_url()
    read(post.author)
    write(to=reply)
    write(by=post.author, to=post)
    assert lines(user) == [("reply", 1, True)]
    assert lines(post.author) == [("reply", 1, False)]


@pytest.mark.parametrize("delivered", [True, False])
def test_a_mention_that_an_edit_removes_leaves_the_list(user, delivered):
    kept = factories.user()
    post = write(f"@{user.username} @{kept.username}")
    if delivered:
        run_jobs()
    posts.edit(user_id=post.author_id, post_id=post.pk, body=f"@{kept.username}")
    assert listed(user) == lines(user) == []
    assert lines(kept) == [("mention", 1, True)]
    posts.edit(user_id=post.author_id, post_id=post.pk, body=f"@{user.username}")
    assert (lines(user), lines(kept)) == ([("mention", 1, True)], [])


def test_a_mention_tells_once_a_post_and_not_beside_a_reply(post, user):
    both = f"@{user.username} @{post.author.username} @{user.username.upper()}"
    reply = write("Nobody yet", to=post)
    posts.edit(user_id=reply.author_id, post_id=reply.pk, body=both)
    assert lines(user) == [("mention", 1, True)]
    read(user)
    for body in ("Nobody again", both):
        posts.edit(user_id=reply.author_id, post_id=reply.pk, body=body)
    write(f"@{post.author.username}", to=post)
    write(f"@{user.username}", by=user)
    assert lines(user) == [("mention", 1, False)]
    assert lines(post.author) == [("reply", 2, True)]


def test_follows_group_and_following_again_is_no_news(user):
    first, second = factories.users(2)
    for follower in (first, second):
        follows.add(follower_id=follower.pk, followed_id=user.pk)
    assert lines(user) == [("follow", 2, True)]
    read(user)
    follows.remove(follower_id=second.pk, followed_id=user.pk)
    assert lines(user) == [("follow", 1, False)]
    follows.add(follower_id=second.pk, followed_id=user.pk)
    assert lines(user) == [("follow", 2, False)]


UNDOINGS = {
    "hidden": lambda reply, _: Post.objects.filter(pk=reply.pk).update(hidden_at=timezone.now()),
    "deleted": lambda reply, _: posts.delete_many([reply.pk]),
    "purged": lambda reply, _: Post.objects.filter(pk=reply.pk).delete(),
    "left": lambda reply, _: deletion.delete_account(user_id=reply.author_id),
    "suspended": lambda reply, _: User.objects.filter(pk=reply.author_id).update(
        suspended_at=timezone.now()
    ),
    "muted": lambda reply, me: Mute.objects.create(user=me, target=reply.author, kind="mute"),
    "blocked": lambda reply, me: Mute.objects.create(user=me, target=reply.author, kind="block"),
}


@pytest.mark.parametrize("undo", UNDOINGS.values(), ids=UNDOINGS)
def test_a_reply_that_is_gone_leaves_at_once_and_is_counted_out(post, undo):
    kept = write("Kept", to=post)
    read(post.author)
    gone = write("Gone", to=post)
    run_jobs()
    undo(gone, post.author)
    [notice] = listed(post.author)
    assert (notice.count, notice.read, notice.reply) == (1, True, kept.pk)
    assert names(notice) == [kept.author.username]
    run_jobs()
    assert Notification.objects.get().count == 1


def test_lines_go_with_the_post_that_they_are_about(post):
    write(to=post)
    factories.likes(post, 1)
    run_jobs()
    Post.objects.filter(pk=post.pk).update(hidden_at=timezone.now())
    assert listed(post.author) == lines(post.author) == []
    Post.objects.filter(pk=post.pk).update(hidden_at=None)
    assert sorted(line[:2] for line in lines(post.author)) == [("like", 1), ("reply", 1)]


def test_a_decision_shows_a_hidden_post_to_its_author_alone(post, user):
    Post.objects.filter(pk=post.pk).update(hidden_at=timezone.now())
    told = [(post.author_id, post.pk), (user.pk, post.pk), (user.pk, post.pk)]
    decisions.notify(told, summary="A moderator hid a post.", message="Be kind.")
    [own], [other] = listed(post.author), listed(user)
    assert (own.post, own.post_excerpt, own.url) == (post.pk, post.body, None)
    assert (other.post, other.post_excerpt, other.url) == (None, "", None)
    assert (own.actors, own.message, own.read) == ((), "Be kind.", False)
    posts.delete_many([post.pk])
    deletion.purge()
    [own] = listed(post.author)
    assert (own.post, own.post_excerpt, own.summary) == (None, "", "A moderator hid a post.")


def test_marking_a_page_leaves_what_came_after_it_was_read(post):
    write(to=post)
    run_jobs()
    shown = listed(post.author)
    write(to=post)
    run_jobs()
    inbox.mark_shown(reader_id=post.author_id, notices=shown)
    assert lines(post.author) == [("reply", 2, True)]
    read(post.author)
    inbox.mark_shown(reader_id=post.author_id, notices=shown)
    assert lines(post.author) == [("reply", 2, False)]


def test_a_page_takes_as_many_queries_for_many_lines_as_for_two(user):
    def queries(count):
        for post in factories.posts(count, user):
            factories.likes(post, count)
            write(to=post)
        run_jobs()
        with CaptureQueriesContext(connection) as captured:
            inbox.page(reader_id=user.pk)
        return len(captured)

    assert queries(1) == queries(9)


def test_old_events_and_lines_are_pruned(post):
    write(to=post)
    factories.likes(post, 1)
    decisions.notify([(post.author_id, None)], summary="A moderator decided.")
    run_jobs()
    age = delivery.KEEP + timedelta(hours=1)
    Event.objects.update(created_at=F("created_at") - age)
    Notification.objects.update(updated_at=F("updated_at") - age)
    write(to=post)
    run_jobs()
    delivery.prune()
    assert lines(post.author) == [("reply", 1, True)]
    assert (Event.objects.count(), Notification.objects.get().count) == (1, 1)


@pytest.mark.parametrize("seed", range(3))
def test_the_numbers_equal_the_rows_whatever_happens(post, seed):
    """The thread and the followers outgrow the window that a reader counts afresh."""
    dice, me, people = random.Random(seed), post.author, factories.users(inbox.WINDOW + 12)
    for person in people:
        write(by=person, to=post)
        follows.add(follower_id=person.pk, followed_id=me.pk)
        likes.add(user_id=person.pk, post_id=post.pk)
    run_jobs()
    for _ in range(12):
        for person in dice.choices(people[-8:], k=5):
            own, pair = Post.objects.filter(author=person), {"follower_id": person.pk}
            match dice.randrange(9):
                case 0 | 1 as hide:
                    own.update(hidden_at=timezone.now() if hide else None)
                case 2 | 3 as follow:
                    (follows.add if follow == 2 else follows.remove)(**pair, followed_id=me.pk)
                case 4 | 5 as like:
                    (likes.add if like == 4 else likes.remove)(user_id=person.pk, post_id=post.pk)
                case 6:
                    Mute.objects.get_or_create(user=me, target=person, kind="mute")
                case 7:
                    Mute.objects.filter(target=person).delete()
                case 8:
                    inbox.mark_read(reader_id=me.pk)
        heard = User.objects.exclude(pk__in=Mute.objects.values("target"))
        assert {kind: count for kind, count, _ in lines(me)} == {
            "reply": Post.objects.filter(parent_id=post.pk, visible=True, author__in=heard).count(),
            "follow": Follow.objects.filter(follower__in=heard).count(),
            "like": Like.objects.filter(user__in=heard).count(),
        }
