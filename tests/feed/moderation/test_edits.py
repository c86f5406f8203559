from functools import partial

import pytest
from django.utils import timezone

from feed import deletion
from feed.accounts import accounts
from feed.models import Post, User
from feed.moderation.models import Decision, Entry
from feed.posts import posts
from tests import factories
from tests.feed.moderation.staff import Form, signed_in


def test_the_log_shows_the_text_that_an_edit_replaced(desk, post):
    url = f"/admin/feed/post/{post.pk}/change/"
    posts.edit(user_id=post.author_id, post_id=post.pk, body="<b>Written since</b>")
    form = Form(desk.get(url)).values
    desk.post(url, form | {"body": "Removed", "reason": "Abuse"})

    assert Entry.objects.get().replaced == {"body": "<b>Written since</b>"}
    for page in (url, "/admin/moderation/entry/"):
        assert "&lt;b&gt;Written since" in desk.get(page).text


@pytest.mark.parametrize(
    "delete",
    [
        lambda post: posts.delete(user_id=post.author_id, post_id=post.pk),
        lambda post: deletion.delete_account(user_id=post.author_id),
        lambda post: Post.objects.filter(pk=post.pk).delete(),
    ],
)
def test_the_replaced_text_goes_with_its_post(desk, delete):
    gone, kept = factories.post(), factories.post(body="Kept")
    for post in (gone, kept):
        url = f"/admin/feed/post/{post.pk}/change/"
        desk.post(url, Form(desk.get(url)).values | {"body": "Removed", "reason": "Abuse"})
    delete(gone)

    replaced = dict(Entry.objects.values_list("post_id", "replaced"))
    assert replaced == {gone.pk: None, kept.pk: {"body": "Kept"}}


def test_a_post_edited_in_two_tabs_keeps_both_changes(desk, post):
    url = f"/admin/feed/post/{post.pk}/change/"
    form = Form(desk.get(url)).values | {"reason": "Tidying"}
    desk.post(url, form | {"body": "A longer body"})
    conflict = desk.post(url, form | {"title": "A new title"})

    assert "changed elsewhere" in conflict.text
    assert Post.objects.values_list("title", "body").get() == (post.title, "A longer body")
    desk.post(url, Form(conflict).values)
    assert Post.objects.values_list("title", "body").get() == ("A new title", "A longer body")


def test_a_conflict_with_the_author_shows_both_texts_until_one_is_chosen(desk, post):
    url = f"/admin/feed/post/{post.pk}/change/"
    form = Form(desk.get(url)).values | {"body": "By the moderator", "reason": "Abuse"}
    for text in ("Written since", "Written after that"):
        posts.edit(user_id=post.author_id, post_id=post.pk, body=text)
        conflict = desk.post(url, form)
        form = Form(conflict).values
        assert text in conflict.text
        assert (Post.objects.get().body, form["body"]) == (text, "By the moderator")

    desk.post(url, form)
    assert Post.objects.get().body == "By the moderator"
    assert Entry.objects.get().replaced == {"body": "Written after that"}


@pytest.mark.parametrize(
    ("field", "change"),
    [("bio", partial(accounts.update_profile, display_name="")), ("email", accounts.set_email)],
)
def test_a_conflict_with_an_accounts_owner_shows_both_texts(top_desk, user, field, change):
    url = f"/admin/feed/user/{user.pk}/change/"
    form = Form(top_desk.get(url)).values | {field: "staff@example.com", "reason": "Asked for"}
    change(user_id=user.pk, **{field: "owner@example.com"})
    conflict = top_desk.post(url, form)

    stored = User.objects.values_list(field, flat=True)
    assert stored.get(pk=user.pk) == "owner@example.com"
    assert "owner@example.com</p>" in conflict.text
    top_desk.post(url, Form(conflict).values)
    assert stored.get(pk=user.pk) == "staff@example.com"


@pytest.mark.django_db(transaction=True)
def test_of_two_simultaneous_edits_one_is_saved_and_the_other_is_told(superuser, post):
    url = f"/admin/feed/post/{post.pk}/change/"
    desks = {body: signed_in(superuser) for body in ("One", "Two")}
    form = Form(desks["One"].get(url)).values | {"reason": "Tidying"}
    answers = factories.at_once(
        *(partial(desk.post, url, form | {"body": body}) for body, desk in desks.items())
    )

    assert sorted(answer.status_code for answer in answers) == [200, 302]
    assert Decision.objects.count() == 1


def test_an_edit_that_is_sent_twice_is_logged_once(top_desk, post):
    edits = {
        f"post/{post.pk}": {"body": "Two\r\nlines"},
        f"user/{post.author_id}": {"bio": "Two\r\nlines", "email": "A@B.ORG", "is_staff": "on"},
    }
    for path, edit in edits.items():
        url = f"/admin/feed/{path}/change/"
        form = Form(top_desk.get(url)).values | edit | {"reason": "Tidying"}
        assert [top_desk.post(url, form).status_code for _ in range(2)] == [302, 302]

    assert Decision.objects.count() == len(edits)


def test_a_suspended_accounts_profile_and_email_can_be_edited(top_desk):
    account = factories.user(display_name="Kept", bio="Spam", suspended_at=timezone.now())
    url = f"/admin/feed/user/{account.pk}/change/"
    edit = {"bio": "", "email": "new@example.com", "reason": "Spam"}
    top_desk.post(url, Form(top_desk.get(url)).values | edit)

    account.refresh_from_db()
    assert (account.display_name, account.bio, account.email) == ("Kept", "", "new@example.com")


def test_a_cleared_name_and_bio_are_in_the_log_until_the_account_is_deleted(top_desk, desk):
    account = factories.user(display_name="Rude name", bio="Rude bio", email="old@example.com")
    url = f"/admin/feed/user/{account.pk}/change/"
    edit = {"display_name": "", "bio": "", "email": "", "reason": "Abuse"}
    top_desk.post(url, Form(top_desk.get(url)).values | edit)

    for page in (url, "/admin/moderation/entry/"):
        text = desk.get(page).text
        assert [old in text for old in ("Rude name", "Rude bio", "old@")] == [True, True, False]
    deletion.delete_account(user_id=account.pk)
    assert Entry.objects.get().replaced is None


def test_line_breaks_count_once_towards_a_limit(desk):
    bio, body = ("123456789\n" * 50)[:-1], ("123456789\n" * 3000)[:-1]
    post = factories.post(factories.user(bio=bio), body=body)
    for path, edit in {
        f"user/{post.author_id}": {"display_name": "New", "bio": bio.replace("\n", "\r\n")},
        f"post/{post.pk}": {"title": "New", "body": body.replace("\n", "\r\n")},
    }.items():
        url = f"/admin/feed/{path}/change/"
        desk.post(url, Form(desk.get(url)).values | edit | {"reason": "Tidying"})

    stored = Post.objects.values_list("title", "body", "author__display_name", "author__bio")
    assert stored.get() == ("New", body, "New", bio)


def rename(client, account, name):
    url = f"/admin/feed/user/{account.pk}/change/"
    client.post(url, Form(client.get(url)).values | {"username": name, "reason": "Theirs"})
    return User.objects.get(pk=account.pk).username


def test_a_superuser_gives_one_account_the_name_of_another(top_desk):
    first, imported = factories.user("owner"), factories.user("owner-4a9e76")

    assert rename(top_desk, first, "owner-old") == "owner-old"
    assert Entry.objects.get().replaced == {"username": "owner"}
    assert rename(top_desk, imported, "owner") == "owner"


def test_a_name_that_is_taken_retired_or_invalid_is_refused(top_desk, desk, user):
    factories.user("owner")
    deletion.delete_account(user_id=factories.user("gone").pk)
    deletion.purge()

    for name in ("OWNER", "gone", "a b"):
        assert rename(top_desk, user, name) == user.username
    assert rename(desk, user, "fine") == user.username
