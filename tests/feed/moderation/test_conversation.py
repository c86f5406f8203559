"""Threads, formats and images, as moderators meet them."""

import pytest
from django.core.exceptions import PermissionDenied

from engagement import counts
from feed.images.models import Image
from feed.models import Post, User
from feed.moderation import reports
from feed.moderation.admin import lists
from feed.moderation.models import Decision, Entry
from feed.posts import posts
from tests import factories, pictures
from tests.feed.moderation.staff import Form, decide, listed, page_of, undo

POSTS, QUEUE = "/admin/feed/post/", "/admin/moderation/case/"


def reply(parent, **fields):
    return factories.post(parent_id=parent.pk, **fields)


def with_images(*alts, author=None, **fields):
    post = factories.post(author, has_images=True, **fields)
    for position, alt in enumerate(alts):
        Image.objects.create(
            owner=post.author, post=post, position=position, alt=alt, width=4, height=3
        )
    return post


def report(post):
    reports.file(reporter_id=factories.user().pk, post_id=post.pk, reason="Spam")


def test_a_thread_is_locked_from_any_of_its_posts_until_that_is_undone(desk, user, post):
    deep = reply(reply(post))
    assert f"/decide/lock/?ids={deep.pk}" in page_of(desk, deep).text
    assert "Lock 1 thread?" in desk.get("/admin/decide/lock/", {"ids": deep.pk}).text

    decide(desk, "lock", deep)
    assert list(Entry.objects.values_list("kind", "post_id")) == [("lock", post.pk)]
    assert f"/decide/unlock/?ids={deep.pk}" in page_of(desk, deep).text
    with pytest.raises(PermissionDenied):
        posts.create(author_id=user.pk, body="More", reply_to=deep.pk)

    undo(desk, Decision.objects.get())
    assert posts.create(author_id=user.pk, body="More", reply_to=deep.pk).parent_id == deep.pk


def test_a_bulk_lock_takes_each_thread_once(desk):
    first, second, _ = factories.posts(3)
    chosen = [first.pk, reply(first).pk, reply(second).pk]
    page = desk.post(POSTS, {"action": "lock", "_selected_action": chosen})
    assert page.context["left_out"] == 0
    desk.post("/admin/decide/lock/", Form(page).values | {"reason": "Heated"})

    assert set(Post.objects.exclude(locked_at=None)) == {first, second}
    assert Decision.objects.get().size == 2


def test_a_posts_page_and_the_queue_show_its_parent_images_format_and_links(desk):
    parent = factories.post(title="The question")
    post = with_images("A <red> door", "", parent_id=parent.pk, format="markdown")
    body = f"[your *bank*](https://evil.example/?a=1&b) #tag @{post.author} https://plain.example/"
    posts.rewrite(post_id=post.pk, body=body)
    reply(post)
    counts.refresh()
    report(post)

    for page in (page_of(desk, post), desk.get(QUEUE)):
        for shown in ("In reply to", "The question", "A &lt;red&gt; door", "No alt", "Markdown"):
            assert shown in page.text
        assert ">1 reply<" in page.text
        assert page.text.count("leads to") == 1
        assert (
            'your bank</bdi>” leads to <code dir="ltr">https://evil.example/?a=1&amp;b<'
            in page.text
        )

    posts.delete_many([parent.pk])
    assert "In reply to a deleted post" in page_of(desk, post).text


def test_lists_filter_replies(desk, post):
    answer = reply(post)
    deeper = reply(answer)
    for each in (post, answer):
        report(each)

    assert listed(desk.get(POSTS, {"level": "replies"})) == [deeper, answer]
    assert listed(desk.get(POSTS, {"level": "posts"})) == [post]
    assert listed(desk.get(POSTS, {"parent": post.pk})) == [answer]
    for level, found in (("replies", answer), ("posts", post)):
        assert [case.post for case in listed(desk.get(QUEUE, {"level": level}))] == [found]


@pytest.mark.parametrize("by_author", [False, True])
def test_the_filter_goes_on_where_it_stopped_looking(desk, post, monkeypatch, by_author):
    monkeypatch.setattr(lists, "MAX_ITEMS", 3)
    for _ in range(3):
        factories.posts(3, post.author)
        factories.post(post.author, parent_id=post.pk)

    found, query = [], "?level=replies" + f"&author={post.author_id}" * by_author
    while query:
        page = desk.get(POSTS + query)
        found, query = found + listed(page), page.context["cl"].next_url
    assert found == list(Post.objects.filter(parent_id=post.pk).order_by("-pk"))


@pytest.mark.parametrize(("alt", "label"), [("A red door", "Image: A red door"), ("", "Image")])
def test_a_post_of_only_images_has_a_label_in_lists_and_the_log(desk, alt, label):
    post = with_images(alt, "Another", body="")
    decide(desk, "hide", post)

    assert Entry.objects.get().label == label
    for page in (desk.get(POSTS), page_of(desk, post), page_of(desk, post.author)):
        assert f"<bdi>{label}</bdi>" in page.text


@pytest.mark.parametrize(
    ("edit", "body"),
    [({"title": "New"}, "    code"), ({"body": "    more"}, "    more"), ({"body": ""}, "")],
)
def test_an_edit_keeps_the_format_and_the_images(desk, edit, body):
    post = with_images("A door", body="    code", format="markdown")
    page = page_of(desk, post)
    desk.post(page.wsgi_request.path, Form(page).values | edit | {"reason": "Tidying"})

    post.refresh_from_db()
    assert (post.body, post.format, post.images.get().alt) == (body, "markdown", "A door")
    assert list(Entry.objects.get().replaced) == list(edit)


def test_an_image_is_removed_and_its_post_goes_only_with_the_last_of_its_content(desk):
    post, worded = with_images("Bad", "Fine", body=""), with_images("Also bad")
    bad = post.images.get(alt="Bad")
    assert f"remove-image/?ids={bad.pk}" in page_of(desk, post).text
    assert bad.key in desk.get("/admin/decide/remove-image/", {"ids": bad.pk}).text

    decide(desk, "remove-image", bad, worded.images.get())
    assert Image.objects.get().alt == "Fine"
    assert Entry.objects.get(post_id=post.pk).label == "Image: Bad"
    assert Post.objects.filter(visible=True).count() == 2

    decide(desk, "remove-image", Image.objects.get())
    assert Post.objects.get(visible=True) == worded


def test_a_moderator_cannot_remove_their_own_or_a_superusers_image(desk, moderator, superuser):
    for author in (moderator, superuser):
        decide(desk, "remove-image", with_images("Kept", author=author).images.get())

    assert Image.objects.count() == 2


def test_an_avatar_is_removed(desk, user):
    pictures.avatar(user)
    assert Image.objects.get().key in page_of(desk, user).text

    decide(desk, "remove-avatar", user)
    assert User.objects.get(pk=user.pk).avatar == ""
    assert "remove-avatar" not in page_of(desk, user).text
