import functools
from datetime import datetime, timedelta

import pytest
from django.contrib.auth.models import Permission
from django.utils import timezone

from feed.models import MAX_BODY, MAX_TITLE, IdempotencyKey, Mute, Post
from feed.moderation.models import Report
from feed.tasks import tidy
from tests import factories
from tests.feed.api.client import Api, error

KEY = {"Idempotency-Key": "first-try"}


def test_a_post_is_written_read_edited_and_deleted(member, guest):
    created = member.post("posts/", {"title": "Hello", "body": "<b>世界</b> 🌍"})
    card = created.json()
    path = f"posts/{card['id']}/"
    assert (created.status_code, created["Location"]) == (201, f"/api/v1/{path}")
    assert card == guest.read(path)
    assert card | {"id": 0, "created_at": ""} == {
        "id": 0,
        "external_id": None,
        "url": f"/posts/{created.json()['id']}/",
        "format": "plain",
        "html": '<p dir="auto">&lt;b&gt;世界&lt;/b&gt; 🌍</p>',
        "reply_to": None,
        "reply_count": 0,
        "tags": [],
        "images": [],
        "author": {"username": member.user.username, "display_name": "", "avatar_url": None},
        "title": "Hello",
        "body": "<b>世界</b> 🌍",
        "created_at": "",
        "edited_at": None,
        "like_count": 0,
        "view_count": 0,
        "liked": False,
        "counts": "live",
    }
    assert card["created_at"].endswith("Z")
    assert datetime.fromisoformat(card["created_at"]) == Post.objects.get().created_at

    edited = member.patch(path, {"title": "", "like_count": 99}).json()
    assert (edited["title"], edited["body"], edited["like_count"]) == ("", card["body"], 0)
    assert edited["edited_at"]

    assert member.delete(path).status_code == 204
    error(guest.get(path), 404)
    error(member.delete(path), 404)
    assert guest.ids("posts/") == []


def test_the_longest_post_fits_the_body_limit_even_when_escaped(member):
    text = {"title": "🌍" * MAX_TITLE, "body": "🌍" * MAX_BODY}
    assert member.post("posts/", text).json().items() >= text.items()


@pytest.mark.parametrize(
    ("data", "fields"),
    [
        ({}, []),
        ({"title": " ", "body": "\n"}, []),
        ({"title": "x" * (MAX_TITLE + 1), "body": "x" * (MAX_BODY + 1)}, ["title", "body"]),
        ({"body": "a\0b"}, ["body"]),
        ({"body": 5}, ["body"]),
        ({"title": ["x"], "body": "x"}, ["title"]),
    ],
)
def test_bad_text_is_refused_by_field_and_changes_nothing(author, post, data, fields):
    for response in (author.post("posts/", data), author.patch(f"posts/{post.pk}/", data)):
        assert list(error(response, 400)["fields"]) == fields
    assert Post.objects.get().body == post.body


def test_only_the_author_edits_or_deletes(member, post):
    error(member.patch(f"posts/{post.pk}/", {"body": "Mine now"}), 403)
    error(member.delete(f"posts/{post.pk}/"), 403)
    assert member.read(f"posts/{post.pk}/")["body"] == post.body


def test_a_retry_with_the_same_key_gets_the_same_post(member):
    first, again = (member.post("posts/", {"body": "Once"}, headers=KEY) for _ in range(2))
    assert (first.status_code, again.status_code, first.json()) == (201, 201, again.json())
    assert [answer.get("Idempotent-Replayed") for answer in (first, again)] == [None, "true"]
    assert Post.objects.count() == 1


@pytest.mark.django_db(transaction=True)
def test_simultaneous_retries_make_one_post(member):
    send = functools.partial(member.post, "posts/", {"body": "Once"}, headers=KEY)
    answers = factories.at_once(*[send] * 10)
    assert {answer.json()["id"] for answer in answers} == {Post.objects.get().pk}
    assert sum("Idempotent-Replayed" not in answer for answer in answers) == 1


def test_a_key_belongs_to_one_text_and_one_account(member):
    member.post("posts/", {"body": "Once"}, headers=KEY)
    assert error(member.post("posts/", {"title": "Once"}, headers=KEY), 422)["code"] == "key_reused"
    assert Api(factories.user()).post("posts/", {"body": "Once"}, headers=KEY).status_code == 201
    assert Post.objects.count() == 2


def test_a_refused_request_leaves_its_key_unused(member):
    error(member.post("posts/", {"body": ""}, headers=KEY), 400)
    assert member.post("posts/", {"body": "Mended"}, headers=KEY).status_code == 201


def test_a_late_retry_does_not_bring_a_deleted_post_back(member):
    card = member.post("posts/", {"body": "Once"}, headers=KEY).json()
    member.delete(f"posts/{card['id']}/")
    error(member.post("posts/", {"body": "Once"}, headers=KEY), 410)
    assert member.ids("posts/") == []


@pytest.mark.django_db(transaction=True)
def test_a_key_is_forgotten_after_a_day(member):
    member.post("posts/", {"body": "Once"}, headers=KEY)
    IdempotencyKey.objects.update(created_at=timezone.now() - timedelta(hours=25))
    tidy()
    assert member.post("posts/", {"body": "Twice"}, headers=KEY).status_code == 201


@pytest.mark.parametrize("key", ["", "x" * 256, "é", "a\0"], ids=len)
def test_a_bad_key_is_refused(member, key):
    response = member.post("posts/", {"body": "Once"}, headers={"Idempotency-Key": key})
    assert "Idempotency-Key" in error(response, 400)["fields"]


def test_the_likers_add_up_to_the_like_count(author, post):
    likers = factories.likes(post, 5)
    pages = list(author.pages(f"posts/{post.pk}/likes/", limit=2))
    assert [len(page) for page in pages] == [2, 2, 1]
    names = [liker["username"] for page in pages for liker in page]
    assert names == [liker.username for liker in reversed(likers)]
    assert author.live(post) == (5, 0)


def test_stats_place_likes_and_views_in_their_hours_and_days(author, post):
    factories.likes(post, 2, created_at=timezone.now() - timedelta(hours=3))
    factories.likes(post, 1, created_at=None)
    factories.views(post, 4, at=timezone.now() - timedelta(days=5))
    stats = author.read(f"posts/{post.pk}/stats/")
    assert (stats["like_count"], stats["view_count"], stats["counts"]) == (3, 4, "live")
    assert [hour["likes"] for hour in stats["hours"]] == [0] * 44 + [2, 0, 0, 0]
    assert [day["views"] for day in stats["days"]] == [0] * 24 + [4] + [0] * 5


@pytest.mark.parametrize("part", ["likes", "stats"])
def test_likers_and_stats_are_for_the_author_and_moderators(member, author, post, part):
    path = f"posts/{post.pk}/{part}/"
    staff = factories.user(is_staff=True)
    error(member.get(path), 403)
    error(Api(staff).get(path), 403)
    staff.user_permissions.add(Permission.objects.get(codename="moderate_post"))
    assert Api(staff).read(path) == author.read(path)
    Post.objects.update(hidden_at=timezone.now())
    error(author.get(path), 404)


def test_a_report_reaches_the_moderators(member, post):
    path = f"posts/{post.pk}/report/"
    assert "reason" in error(member.post(path, {"reason": "x" * 10_000}), 400)["fields"]
    error(member.post(f"posts/{post.pk + 1}/report/", {"reason": "Spam"}), 404)
    assert [member.post(path, {"reason": "Spam"}).status_code for _ in range(2)] == [201, 201]
    assert [report.reason for report in Report.objects.filter(case__post=post)] == ["Spam"]


@pytest.mark.parametrize("parent_is_gone", [False, True])
@pytest.mark.parametrize("obstacle", ["lock", "root's block", "parent's block"])
def test_a_reply_cannot_be_edited_behind_a_lock_or_a_block(member, obstacle, parent_is_gone):
    root = factories.post(locked_at=timezone.now() if obstacle == "lock" else None)
    parent = factories.post(parent_id=root.pk)
    reply = factories.post(member.user, parent_id=parent.pk)
    if blocker := {"root's block": root.author, "parent's block": parent.author}.get(obstacle):
        Mute.objects.create(user=blocker, target=member.user, kind="block")
    if parent_is_gone:
        parent.delete()
    answer = member.patch(f"posts/{reply.pk}/", {"body": "The last word"})
    assert answer.status_code == (200 if parent_is_gone and obstacle == "parent's block" else 403)
    assert member.delete(f"posts/{reply.pk}/").status_code == 204
