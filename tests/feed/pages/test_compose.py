"""Markdown, previews, images and replies, as a browser without JavaScript sends them."""

import pytest
from django.contrib.sessions.models import Session
from django.db import OperationalError
from django.utils import timezone

from feed.accounts import sessions
from feed.http import ratelimits
from feed.images import cleaning, files
from feed.images.models import Image
from feed.models import Mute, Post
from feed.notifications.models import Notification
from feed.posts import posts
from tests import factories, pictures
from tests.feed.pages.browsing import Form, browser, sign_in
from tests.feed.pages.markup import Document

pytestmark = pytest.mark.django_db

TYPED = "An hour of work"


@pytest.fixture
def own(user):
    return posts.create(author_id=user.pk, body="Old *body*")


@pytest.fixture
def tab(user):
    client = browser(user)
    return lambda path="/posts/new/": Form(client.get(path))


@pytest.fixture(params=["/posts/new/", "/posts/{}/reply/", "/posts/{}/edit/"])
def form(request, tab, own):
    return tab(request.param.format(own.pk))


@pytest.fixture(autouse=True)
def quick_encoder(request, monkeypatch):
    """Only the tests of what the encoder refuses wait for its process."""
    if "refused" not in request.node.name:
        monkeypatch.setattr(cleaning, "clean", lambda data, **_: cleaning.Cleaned(4, 3, data, data))


def shown(body=TYPED):
    """The ids and descriptions of the images of the one post with this text."""
    return list(Post.objects.get(body=body).images.order_by("position").values_list("pk", "alt"))


def carried(page):
    return [int(value) for name, value in Form(page).hidden.items() if "image_" in name and value]


def test_the_form_writes_markdown(tab):
    page = tab().send(body="    code\r\n\r\n**Bold** <b>")
    assert Post.objects.get().format == "markdown"
    assert all(html in page.text for html in ("<pre", "<strong>Bold</strong>", "&lt;b&gt;"))


def test_an_edit_keeps_the_format_until_its_author_chooses_another(tab, own):
    path = f"/posts/{own.pk}/edit/"
    [chosen] = Document(tab().client.get(path)).find("option", selected=None)
    assert chosen["value"] == "plain"
    assert "New *body*" in tab(path).send(body="New *body*").text
    assert "<em>body</em>" in tab(path).send(body="New *body*", format="markdown").text
    assert "<em>text</em>" in tab(path).send(body="New *text*").text


def test_a_preview_is_what_readers_get_and_saves_nothing(form, user):
    text = f"**{TYPED}** for @{factories.user().username} #tag"
    page = form.send(body=text, format="markdown", file_1=pictures.upload(), preview="true")
    assert (Post.objects.count(), Notification.objects.count()) == (1, 0)
    [image] = Image.objects.filter(post=None)
    Form(page).send(body=text, format="markdown", alt_1="A square")
    assert Post.objects.get(body=text).html in page.text
    assert shown(text) == [(image.pk, "A square")]


def test_the_preview_alone_is_for_members_and_is_rate_limited(member, monkeypatch):
    monkeypatch.setitem(ratelimits.RULES, "write", ratelimits.Rule(4, 4, 60))
    texts = {"*a* <script>": "<em>a</em> &lt;script", "": "nothing to show", "\0": "Null char"}
    for text, expected in texts.items():
        assert expected in member.post("/posts/preview/", {"body": text}).text
    assert "*a*" in member.post("/posts/preview/", {"body": "*a*", "format": "plain"}).text
    assert member.post("/posts/preview/", {"body": "a"}).status_code == 429
    assert browser().post("/posts/preview/", {"body": "a"}).url.startswith("/login/")


def test_a_post_may_be_images_alone_in_the_order_of_their_slots(form, user):
    first = pictures.stored(user)
    form.send(body="", image_2=first.pk, alt_2="One", file_4=pictures.upload(), alt_4="Two")
    assert [alt for _, alt in shown("")] == ["One", "Two"]


@pytest.mark.parametrize(
    ("data", "reason"),
    [(b"words", "JPEG"), (b"", "empty"), (bytes(cleaning.MAX_BYTES + 1), "larger than 15 MB")],
    ids=["no image", "empty", "too large"],
)
def test_a_refused_file_is_named_and_the_rest_stays(tab, data, reason):
    bad = pictures.upload(data, name="a&b.jpg")
    page = tab().send(body=TYPED, file_1=bad, file_2=pictures.upload(), alt_2="Kept")
    problem = Document(page).text.partition("“a&b.jpg” was not added.")[2].partition("\n")[0]
    assert reason in problem
    assert TYPED in page.text
    assert "Kept" in page.text
    assert not Post.objects.exists()
    Form(page).send(body=TYPED, alt_2="Kept")
    assert shown() == [(Image.objects.get().pk, "Kept")]


def test_a_full_disk_keeps_the_draft(tab, monkeypatch):
    def fail(cleaned):
        raise OSError

    monkeypatch.setattr(files, "write", fail)
    page = tab().send(body=TYPED, file_1=pictures.upload())
    assert page.status_code == 503
    assert TYPED in page.text
    assert "cannot store images" in page.text


def test_a_file_outlives_an_error_in_the_text(form):
    page = form.send(body="\0", file_1=pictures.upload())
    Form(page).send(body=TYPED)
    assert len(shown()) == 1


def test_a_description_without_its_image_is_not_dropped_unseen(form):
    page = form.send(body=TYPED, alt_3="A cat")
    assert "Choose the image that this describes" in page.text
    assert "A cat" in page.text


@pytest.mark.parametrize("kind", ["another's", "in a post", "avatar", "expired", "x", "9" * 30])
def test_an_image_that_is_not_the_writers_to_use_is_neither_shown_nor_taken(form, user, kind):
    make = {
        "another's": lambda: pictures.stored(factories.user()).pk,
        "in a post": lambda: pictures.stored(user, post=factories.post(user)).pk,
        "avatar": lambda: pictures.avatar(user).pk,
        "expired": lambda: 2**40,
    }
    good = pictures.stored(user)
    page = form.send(body=TYPED, image_1=make.get(kind, lambda: kind)(), image_2=good.pk)
    assert "Add it again" in page.text
    assert TYPED in page.text
    assert carried(page) == [good.pk]
    assert not Post.objects.filter(body=TYPED).exists()


def test_an_edit_removes_and_describes_images(tab, user, own):
    gone, kept = (pictures.stored(user, post=own, position=n, alt="Old") for n in range(2))
    form = tab(f"/posts/{own.pk}/edit/")
    form.hidden = {"csrfmiddlewaretoken": form.hidden["csrfmiddlewaretoken"]}
    form.send(body="Alone")
    assert len(shown("Alone")) == 2
    tab(form.address).send(body=TYPED, remove_1="on", alt_1="Old", alt_2="New")
    assert shown() == [(kept.pk, "New")]
    assert not Image.objects.filter(pk=gone.pk).exists()


def test_an_edit_does_not_delete_an_image_that_was_added_meanwhile(tab, user, own):
    one, other = (tab(f"/posts/{own.pk}/edit/") for _ in range(2))
    theirs = pictures.stored(user)
    one.send(body=own.body, image_1=theirs.pk, alt_1="Theirs")
    conflict = other.send(body=TYPED, file_1=pictures.upload())
    assert conflict.status_code == 409
    assert "Theirs" in conflict.text
    Form(conflict).send(body=TYPED, alt_2="Theirs")
    assert shown()[1:] == [(theirs.pk, "Theirs")]


@pytest.mark.parametrize("way", ["file", "id"])
def test_a_form_with_an_image_that_is_sent_again_is_saved_once(form, tab, user, way):
    def send(form):
        image = {"file_1": pictures.upload()} if way == "file" else {"image_1": stored.pk}
        return form.send(body=TYPED, **image)

    stored = pictures.stored(user)
    first, second = send(form), send(form)
    assert first.redirect_chain == second.redirect_chain != []
    assert send(tab(form.address)).status_code == 200
    assert len(shown()) == 1


def test_another_file_in_the_same_form_is_another_post(tab):
    form = tab()
    for data in (b"one", b"two"):
        form.send(file_1=pictures.upload(data))
    assert Post.objects.count() == 2


def test_images_outlive_the_sign_in(form, user):
    image = pictures.stored(user)
    Session.objects.all().delete()
    page = form.send(body=TYPED, image_1=image.pk, alt_1="A cat", file_2=pictures.upload())
    page = sign_in(page, user)
    assert carried(page) == [image.pk]
    assert all(words in page.text for words in (TYPED, "A cat", "choose it again"))


def test_a_file_outlives_the_token(form):
    form.client.cookies["csrftoken"] = "a" * 32
    page = form.send(body=TYPED, file_1=pictures.upload())
    assert carried(page) == [Image.objects.get(post=None).pk]


def test_a_rate_limit_keeps_images_and_names_the_file_that_it_did_not_take(form, user, monkeypatch):
    monkeypatch.setitem(ratelimits.RULES, "write", ratelimits.Rule(0, 0, 60))
    image = pictures.stored(user)
    page = form.send(body=TYPED, image_1=image.pk, file_2=pictures.upload())
    assert (page.status_code, carried(page)) == (429, [image.pk])
    assert "“photo.jpg” was not added" in page.text


@pytest.mark.parametrize("failing", [(sessions.SessionStore, "load"), (posts, "_render")])
def test_a_503_gives_the_text_back_and_can_send_it_again(form, user, monkeypatch, failing):
    def fail(*arguments):
        raise OperationalError

    image, form.client.raise_request_exception = pictures.stored(user), False
    with monkeypatch.context() as patch:
        patch.setattr(*failing, fail)
        page = form.send(body=TYPED, image_1=image.pk, alt_1="A cat", file_2=pictures.upload())
    assert page.status_code == 503
    assert TYPED in Document(page).text
    Form(page).send()
    assert shown() == [(image.pk, "A cat")]


def test_a_guest_signs_in_replies_and_lands_on_the_reply(user, post):
    page = sign_in(browser().get(f"/posts/{post.pk}/reply/", follow=True), user)
    assert Document(page).post_ids == [post.pk]
    assert "Write something" in Form(page).send(body=" ").text
    page = Form(page).send(body=TYPED)
    reply = Post.objects.get(parent_id=post.pk, format="markdown")
    assert page.redirect_chain == [(f"/posts/{post.pk}/#post-{reply.pk}", 302)]


def test_the_same_words_under_two_posts_are_two_replies(tab, post, own):
    for parent in (post, own):
        tab(f"/posts/{parent.pk}/reply/").send(body="Thanks")
    assert Post.objects.filter(body="Thanks").count() == 2


@pytest.mark.parametrize(
    ("change", "status", "reason"),
    [
        ("locked_at", 403, "locked this thread"),
        ("hidden_at", 404, "deleted or hidden"),
        ("deleted_at", 404, "deleted or hidden"),
        ("block", 403, "cannot reply"),
    ],
)
def test_a_reply_that_came_too_late_says_why_and_keeps_its_text(
    tab, user, post, change, status, reason
):
    form = tab(f"/posts/{post.pk}/reply/")
    form.send(body="In time")
    if change == "block":
        Mute.objects.create(user=post.author, target=user, kind="block")
    else:
        Post.objects.filter(pk=post.pk).update(**{change: timezone.now()})
    sent = form.send(body=TYPED)
    assert form.client.get(form.address).status_code == status
    assert form.send(body="In time").redirect_chain
    Session.objects.all().delete()
    for page in (sent, sign_in(form.send(body=TYPED), user)):
        assert page.status_code == status
        assert reason in page.text
        assert TYPED in page.text
    assert Post.objects.filter(parent_id=post.pk).count() == 1
