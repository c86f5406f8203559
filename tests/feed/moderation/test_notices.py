import pytest
from django.utils import timezone

from feed.images.models import Image
from feed.models import User
from feed.moderation import notices, reports, suspension
from feed.moderation.models import MAX_MESSAGE, Decision
from feed.notifications.models import Notification
from tests import factories
from tests.feed.moderation.staff import Form, confirmation, decide, page_of


def told(user):
    theirs = Notification.objects.filter(recipient=user, kind="moderation").order_by("pk")
    return list(theirs.values_list("summary", "message", "post_id"))


def test_an_author_is_told_of_each_decision_with_its_message_and_not_its_reason(desk, post):
    words = {"hide": "hid", "restore": "restored", "lock": "locked", "delete-post": "deleted"}
    decide(desk, "bar", post)
    for kind in words:
        for _ in range(2):
            decide(desk, kind, post, reason="Private", message=f"About\r\n{kind}")

    notes = told(post.author)
    assert [note[1:] for note in notes] == [(f"About\n{kind}", post.pk) for kind in words]
    assert [note[0].split()[2] for note in notes] == list(words.values())
    assert "About<br>hide" in desk.get("/admin/moderation/entry/").text


def test_edits_and_removed_pictures_are_told(desk, post):
    for subject, edit in ((post, {"body": "Tidied"}), (post.author, {"bio": "Tidied"})):
        page = page_of(desk, subject)
        form = Form(page).values | edit | {"reason": "Private", "message": "Be kind."}
        desk.post(page.wsgi_request.path, form)
    decide(
        desk, "remove-image", Image.objects.create(owner=post.author, post=post, width=1, height=1)
    )

    assert told(post.author) == [
        ("A moderator edited your post.", "Be kind.", post.pk),
        ("A moderator edited your profile.", "Be kind.", 0),
        ("A moderator removed an image from your post.", "", post.pk),
    ]


@pytest.mark.parametrize(
    ("kind", "word"), [("hide", "hid"), ("dismiss", "left it up"), ("delete-post", "deleted")]
)
def test_reporters_are_told_once_when_their_report_is_decided(desk, user, post, kind, word):
    late = factories.user()
    for reason in ("Spam", "A scam"):
        reports.file(reporter_id=user.pk, post_id=post.pk, reason=reason)
    submit = confirmation(desk, kind, post, message="For the author")
    reports.file(reporter_id=late.pk, post_id=post.pk, reason="Late")
    submit()

    [(summary, message, post_id)] = told(user)
    assert (word in summary, message, post_id) == (True, "", post.pk)
    assert told(late) == []


def test_a_suspensions_message_is_kept_for_as_long_as_it_lasts(desk, user):
    def message():
        return notices.suspension_message(User.objects.get(pk=user.pk))

    decide(desk, "suspend", user, factories.user(), reason="Private", message="No adverts.")
    assert message() == "No adverts."
    decide(desk, "unsuspend", user)
    assert message() == ""
    suspension.mark([user.pk], suspended_at=timezone.now())
    assert message() == ""

    assert [note[:2] for note in told(user)] == [
        ("A moderator suspended your account.", "No adverts."),
        ("A moderator ended the suspension of your account.", ""),
    ]


def test_a_message_that_is_too_long_is_refused_and_kept(desk, post):
    form = {"ids": post.pk, "reason": "Spam", "message": "x" * (MAX_MESSAGE + 1)}
    page = desk.post("/admin/decide/hide/", form)

    assert Form(page).values["message"] == form["message"]
    assert not Decision.objects.exists()
