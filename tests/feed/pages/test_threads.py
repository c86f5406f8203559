import pytest
from django.contrib.auth.models import Permission
from django.db.models.functions import Now

from engagement.models import Like
from feed.models import Mute, Post, Reply
from feed.pages import templating
from feed.pages.lists import landing
from feed.posts import threads
from tests import factories
from tests.feed.pages import browsing
from tests.feed.pages.markup import Document, pages, queries

pytestmark = pytest.mark.django_db


def reply(parent, author=None, **fields):
    return factories.post(author or parent.author, parent_id=parent.pk, **fields)


def chain(post, length):
    replies = [post]
    for _ in range(length):
        replies.append(reply(replies[-1]))
    return replies[1:]


def hide(*posts):
    Post.objects.filter(pk__in=[post.pk for post in posts]).update(hidden_at=Now())


def read(client, post, query=""):
    response = client.get(post.get_absolute_url() + query)
    assert response.status_code == 200
    return Document(response)


def outline(page):
    """Each row's indent, with its post's id or "gap"."""
    rows = zip(page.elements, page.elements[1:], strict=False)
    return [
        (int(row["class"][-1]), int(inner["data-post"]) if "data-post" in inner else inner["class"])
        for (tag, row), (_, inner) in rows
        if tag == "li" and row.get("class", "").startswith("row")
    ]


def answered(page):
    """Where the visible "Replying to" links lead."""
    rows = zip(page.elements, page.elements[3:], strict=False)
    return [link["href"] for (_, line), (_, link) in rows if line.get("class") == "answers"]


def test_replies_are_indented_a_few_levels_and_then_say_whom_they_answer(client, post):
    deep, later = chain(post, 7), reply(post)
    page = read(client, post)
    indents = [0, 1, 2, 3, 4, 4, 4, 0]
    assert outline(page) == list(zip(indents, [one.pk for one in [*deep, later]], strict=True))
    assert answered(page) == [one.get_absolute_url() for one in deep[3:6]]
    assert all(page.find("a", href=f"/posts/{one.pk}/reply/") for one in deep)


def test_a_reply_is_shown_whole(client, post):
    reply(post, body="word " * 1_000 + "finis")
    assert "finis" in read(client, post).text


@pytest.mark.parametrize("how", ["hidden", "deleted", "muted"])
def test_a_missing_reply_leaves_one_gap_above_its_own_replies(member, user, post, how):
    missing = reply(post, factories.user("unwanted"), body="Secret")
    first, second = reply(missing, user), reply(missing, user)
    if how == "muted":
        Mute.objects.create(user=user, target=missing.author, kind="mute")
    else:
        Post.objects.filter(pk=missing.pk).update(**{f"{how}_at": Now()})
    assert outline(read(member, post)) == [(0, "gap"), (1, first.pk), (1, second.pk)]
    for path in (f"/posts/{post.pk}/", f"/posts/{first.pk}/"):
        source = member.get(path).text
        assert "This reply has been deleted or removed" in source
        assert "Secret" not in source
        assert "unwanted" not in source


def test_best_puts_the_most_liked_first_on_every_page(client, post):
    replies = factories.posts(25, parent_id=post.pk)
    Reply.objects.filter(pk=replies[-1].pk).update(likes=5)
    shown = [page.post_ids[1:] for page in pages(client, f"/posts/{post.pk}/?sort=best")]
    assert shown[0] + shown[1] == [one.pk for one in [replies[-1], *replies[:-1]]]


def test_a_page_that_begins_mid_branch_says_what_it_answers(client, post):
    parent = reply(post)
    last = factories.posts(20, parent_id=parent.pk)[-1]
    _, second = pages(client, post.get_absolute_url())
    assert outline(second) == [(1, last.pk)]
    assert answered(second) == [parent.get_absolute_url()]


@pytest.mark.parametrize("query", ["?sort=worst", "?cursor=nonsense"])
def test_a_bad_order_or_cursor_is_refused(client, post, query):
    assert client.get(post.get_absolute_url() + query).status_code == 400


def test_a_replys_page_shows_the_start_what_it_answers_and_what_answers_it(client, post):
    *_, parent, middle, child = chain(post, 5)
    reply(post)
    page = read(client, middle)
    assert page.post_ids == [post.pk, parent.pk, middle.pk, child.pk]
    assert outline(page) == [(0, child.pk)]
    assert "2 replies in between" in page.text


def test_a_reply_can_be_read_after_its_threads_first_post_has_gone(client, post):
    orphan = reply(post)
    hide(post)
    page = read(client, orphan)
    assert page.post_ids == [orphan.pk]
    assert "This post has been deleted or removed" in page.text
    assert not page.find("a", href=post.get_absolute_url())
    assert landing(orphan.pk, reader_id=post.author_id) == f"/posts/{orphan.pk}/#post-{orphan.pk}"


def test_a_reply_in_a_list_leads_to_what_it_answers(member, user, post):
    parent, child = chain(post, 2)
    Like.objects.create(user=user, post=child)
    assert answered(Document(member.get("/liked/"))) == [parent.get_absolute_url()]
    hide(parent)
    assert answered(Document(member.get("/liked/"))) == [child.get_absolute_url()]


def test_a_guest_is_asked_to_sign_in_and_comes_back(client, post):
    page = read(client, post)
    assert "Sign in or sign up to reply." in page.text
    assert page.find("a", href=f"/login/?next=/posts/{post.pk}/%23reply")


@pytest.mark.parametrize(("why", "words"), [("locked", "has locked"), ("blocked", "cannot reply")])
def test_words_take_the_place_of_every_way_to_reply(member, user, post, why, words):
    reply(post, factories.user())
    assert f"/posts/{post.pk}/reply/" in member.get(post.get_absolute_url()).text
    if why == "locked":
        Post.objects.filter(pk=post.pk).update(locked_at=Now())
    else:
        Mute.objects.create(user=post.author, target=user, kind="block")
    source = member.get(post.get_absolute_url()).text
    assert words in source
    assert "/reply/" not in source


def test_only_a_moderator_is_offered_the_lock(client, user, post):
    moderator = factories.user(is_staff=True)
    moderator.user_permissions.add(Permission.objects.get(codename="moderate_post"))
    client.force_login(user)
    assert "Lock thread" not in read(client, post).text
    client.force_login(moderator)
    [link] = (one for one in read(client, reply(post)).find("a") if "/lock/" in one["href"])
    assert client.get(link["href"]).status_code == 200
    Post.objects.filter(pk=post.pk).update(locked_at=Now())
    assert "Unlock thread" in read(client, post).text


def test_a_page_makes_the_same_queries_in_a_thread_of_any_size_or_shape(member, user):
    small, wide, deep = factories.posts(3)
    factories.posts(20, user, parent_id=small.pk)
    factories.posts(2_000, user, parent_id=wide.pk)
    hide(*chain(deep, 40)[::3])
    for sort in threads.SORTS:
        paths = [f"/posts/{post.pk}/?sort={sort}" for post in (small, wide, deep)]
        assert len({queries(member, path) for path in paths}) == 1
    second = wide.get_absolute_url() + read(member, wide).next_page
    assert queries(member, second) == queries(member, small.get_absolute_url())


def test_a_writer_lands_on_their_reply_wherever_it_falls(member, user, post):
    early = reply(post, user)
    factories.posts(20, parent_id=post.pk)
    late = reply(post, user)
    for written, page in ((early, post), (late, late)):
        address = landing(written.pk, reader_id=user.pk)
        assert address == f"/posts/{page.pk}/#post-{written.pk}"
        assert {post.pk, written.pk} <= set(Document(member.get(address)).post_ids)


@pytest.mark.parametrize("length", [10, templating.MAX_SHARED_TEXT])
def test_each_reader_gets_a_reply_as_it_is_for_them_now(user, post, length):
    answer = reply(post, body="x" * length)
    Like.objects.create(user=user, post=answer)

    def pressed(reader):
        page = read(browsing.browser(reader), post)
        [button] = page.find("button", formaction=f"{answer.get_absolute_url()}like/")
        return button["aria-pressed"], bool(page.find("a", href=f"/posts/{answer.pk}/reply/"))

    assert [pressed(user), pressed(post.author)] == [("true", True), ("false", True)]
    Post.objects.filter(pk=post.pk).update(locked_at=Now())
    assert pressed(user) == ("true", False)


def test_the_reply_form_beneath_a_post_is_each_members_own_and_stays_empty(user, post):
    for writer in (user, post.author):
        page = browsing.browser(writer).get(post.get_absolute_url())
        assert Document(page).find("form", **{"data-writer": str(writer.pk)})
        assert b"Not sent yet" not in page.content
        form = browsing.Form(page)
        form.address += "reply/"
        assert b"Not sent yet" in form.send(body="Not sent yet", preview="true").content
        form.send(body=f"By {writer.username}")
    written = Post.objects.filter(parent_id=post.pk).order_by("pk").values_list("author", "body")
    assert list(written) == [(one.pk, f"By {one.username}") for one in (user, post.author)]
