from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction
from django.db.models import Q

from engagement import likes
from feed import signals, tasks
from feed.models import Post
from feed.posts import lists, posts, rendering, unrendered
from tests import factories

committing = pytest.mark.django_db(transaction=True)


def elsewhere(work):
    """Run it on another connection, which fails rather than wait for a lock."""

    def run():
        try:
            connection.cursor().execute("SET lock_timeout = '2s'")
            return work()
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(run).result()


def waiting():
    return list(Post.objects.filter(html=None).order_by("pk"))


def test_the_job_renders_stored_posts_and_notifies_nobody(user, monkeypatch):
    monkeypatch.setattr(unrendered, "BATCH", 2)
    monkeypatch.setattr(signals.post_written, "send", pytest.fail)
    factories.posts(4)
    post = factories.post(body=f"*Hi* @{user.username} #Tea {'a ' * 300}", format="markdown")
    tasks.render()
    post.refresh_from_db()
    expected = rendering.render(
        title="", body=post.body, format="markdown", author_id=post.author_id
    )
    assert (post.html, post.excerpt_html, post.tags, [user.pk]) == expected
    assert (waiting(), post.edited_at) == ([], None)
    assert [card.id for card in lists.latest(reader_id=None, tag="tea").cards] == [post.pk]


def test_with_little_time_the_latest_post_comes_first(db):
    *older, _ = factories.posts(3)
    assert unrendered.render(seconds=0) == 1
    assert waiting() == older


def test_a_caller_can_leave_some_posts_to_the_job(post):
    factories.post(body="#tea")
    assert unrendered.render(only=Q(body__contains="#")) == 1
    assert waiting() == [post]


@pytest.mark.parametrize("in_sql", [True, False])
def test_an_edit_made_while_a_post_is_rendered_is_kept(post, monkeypatch, in_sql):
    def edit_first(**text):
        monkeypatch.undo()
        if in_sql:
            Post.objects.update(body="New")
        else:
            posts.rewrite(post_id=post.pk, body="New")
        return rendering.render(**text)

    monkeypatch.setattr(rendering, "render", edit_first)
    assert unrendered.render() == 0
    unrendered.render()
    assert Post.objects.get().html == '<p dir="auto">New</p>'


@committing
def test_a_locked_post_holds_up_no_other():
    _, locked = factories.posts(2)
    with transaction.atomic():
        posts.lock(Post.objects.filter(pk=locked.pk))
        assert elsewhere(unrendered.render) == 1
    assert waiting() == [locked]


@committing
def test_a_like_does_not_wait_for_a_batch(user, post):
    with transaction.atomic():
        assert unrendered.render() == 1
        assert elsewhere(lambda: likes.add(user_id=user.pk, post_id=post.pk)).changed
