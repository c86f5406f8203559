import pytest
from django.utils import timezone

from engagement import counts
from feed.models import Post, User
from feed.moderation import decisions, reports
from feed.moderation.models import Decision, Entry
from ranking.trending import trending
from tests import factories
from tests.feed.moderation import staff
from tests.feed.moderation.staff import Form, decide, listed

QUEUE = "/admin/moderation/case/"
LOG = "/admin/moderation/entry/"


def report(post, times=1, reason="Spam"):
    for reporter in factories.users(times):
        reports.file(reporter_id=reporter.pk, post_id=post.pk, reason=reason)


def queue(desk):
    return [(case.post, case.report_count) for case in listed(desk.get(QUEUE))]


def test_reports_from_the_page_and_the_api_meet_in_one_row_of_the_queue(desk, client, user, post):
    report(quieter := factories.post())
    staff.signed_in(user).post(f"/posts/{post.pk}/report/", {"reason": "A scam"})
    client.post(
        f"/api/v1/posts/{post.pk}/report/",
        {"reason": "Bought likes"},
        content_type="application/json",
        headers=factories.bearer(factories.user()),
    )

    assert queue(desk) == [(post, 2), (quieter, 1)]
    assert all(reason in desk.get(QUEUE).text for reason in ("A scam", "Bought likes"))


@pytest.mark.parametrize("kind", ["hide", "dismiss", "delete-post"])
def test_a_decision_closes_all_of_a_posts_reports(desk, post, kind):
    report(post, 3)

    decide(desk, kind, post)
    decide(desk, "restore", post)

    assert queue(desk) == []


def test_a_new_report_brings_a_dismissed_post_back(desk, post):
    report(post, 3)
    decide(desk, "dismiss", post)
    report(post)

    assert queue(desk) == [(post, 1)]


def test_reports_wait_while_the_author_is_suspended(desk, post):
    report(post)

    decide(desk, "suspend", post.author)
    assert queue(desk) == []
    decide(desk, "unsuspend", post.author)
    assert queue(desk) == [(post, 1)]


def test_a_post_kept_out_of_trending_stays_in_the_feed(desk, post):
    factories.likes(post, 10)
    counts.refresh()
    trending.recompute()
    assert post.body in desk.get("/trending/").text

    decide(desk, "bar", post)
    assert trending.page().ids == []
    assert post.body in desk.get("/").text

    decide(desk, "unbar", post)
    assert trending.page().ids == [post.pk]


def test_the_log_says_who_when_and_why_for_each_item(desk, moderator):
    first, second = factories.posts(2)
    began = timezone.now()
    decide(desk, "hide", first, second, reason="Adverts")
    decide(desk, "restore", first, reason="Not an advert")

    entries = listed(desk.get(f"/admin/feed/post/{first.pk}/history/", follow=True))
    assert [(e.kind, e.decision.moderator_name, e.decision.reason) for e in entries] == [
        ("restore", moderator.username, "Not an advert"),
        ("hide", moderator.username, "Adverts"),
    ]
    assert all(entry.decision.created_at >= began for entry in entries)
    assert len(listed(desk.get(LOG, {"post": second.pk}))) == 1
    assert len(listed(desk.get(LOG, {"account": first.author_id}))) == 3


def test_nothing_happens_without_a_reason_or_on_a_get(desk, post):
    desk.get("/admin/decide/hide/", {"ids": post.pk, "reason": "Spam"})
    refusal = desk.post("/admin/decide/hide/", {"ids": post.pk, "reason": " "})

    assert "Give a reason." in refusal.text
    assert Post.objects.get().visible


def test_a_repeated_decision_is_logged_once(desk, post):
    decide(desk, "hide", post)
    decide(desk, "hide", post)

    assert Decision.objects.count() == Entry.objects.count() == 1


@pytest.mark.parametrize(
    "ids", ["x", "1,,2", "-1", "9" * 30, "1," * decisions.MAX_ITEMS + "1"], ids=len
)
def test_a_bad_choice_is_refused(desk, ids):
    assert desk.post("/admin/decide/hide/", {"ids": ids, "reason": "x"}).status_code == 400


@pytest.mark.parametrize("back", ["https://example.com/", "//example.com/", "javascript:x"])
def test_a_decision_leads_back_only_to_this_site(desk, post, back):
    form = {"ids": post.pk, "reason": "Spam", "next": back}

    assert desk.post("/admin/decide/hide/", form).url == "/admin/"


def test_an_old_form_does_not_undo_a_hiding(desk):
    post = factories.post(title="Old title", body="Old\nbody")
    factories.likes(post, 3)
    url = f"/admin/feed/post/{post.pk}/change/"
    form = Form(desk.get(url)).values

    decide(staff.signed_in(staff.moderator()), "hide", post)
    desk.post(url, form | {"title": "New title", "body": "Old\r\nbody", "reason": "A slur"})

    post.refresh_from_db()
    assert (post.title, post.body, post.visible) == ("New title", "Old\nbody", False)
    assert staff.likes_of(post) == 3
    assert Decision.objects.get(kind="edit").reason == "A slur (changed: title)"


def test_an_old_form_does_not_undo_a_suspension_or_a_demotion(top_desk, moderator):
    url = f"/admin/feed/user/{moderator.pk}/change/"
    form = Form(top_desk.get(url)).values

    decide(top_desk, "demote", moderator)
    decide(top_desk, "suspend", moderator)
    top_desk.post(url, form | {"bio": "Removed", "reason": "Abuse"})

    account = User.objects.get(pk=moderator.pk)
    assert (account.bio, account.is_active, account.is_staff) == ("Removed", False, False)
    assert not account.groups.exists()


def test_an_edit_cannot_empty_a_post(desk, post):
    url = f"/admin/feed/post/{post.pk}/change/"
    refusal = desk.post(url, Form(desk.get(url)).values | {"body": " ", "reason": "All bad"})

    assert refusal.text.count("Write a title or a body.") == 1


def test_users_text_stays_text_on_every_page(desk):
    markup = "<img src=x>{0}"
    author = factories.user(display_name=markup, bio=markup)
    post = factories.post(author, title=markup, body=markup)
    factories.likes(post, 1)
    report(post, reason=markup)
    decide(desk, "bar", post, reason=markup)

    for url in [
        "/admin/",
        QUEUE,
        LOG,
        "/admin/moderation/report/",
        "/admin/feed/post/",
        "/admin/feed/user/",
        f"/admin/engagement/like/?post={post.pk}",
        f"/admin/feed/post/{post.pk}/change/",
        f"/admin/feed/post/{post.pk}/delete/",
        f"/admin/feed/user/{author.pk}/change/",
    ]:
        page = desk.get(url).text
        assert "&lt;img src=x&gt;" in page, url
        assert "<img src=x>" not in page, url
