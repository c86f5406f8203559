"""Today's code opens what release 0.1.0 stored. make_fixtures.py shows what the site holds."""

import gzip
import json
from pathlib import Path

import psycopg
import pytest
from django.conf import settings
from django.core.management import call_command

from engagement import counts
from feed.models import Follow, Post, Tombstone, User
from tests.services import throw_away_postgres
from tests.stack import Stack, wait_for

RELEASE = Path(__file__).with_name("0.1.0")
SITE = json.loads((RELEASE / "site.json").read_text())
POSTS, TOKENS = SITE["posts"], SITE["tokens"]

# By title: the author, likes and views of each post that readers see once the jobs have caught up.
VISIBLE = {
    "Rye": ("baker", 1, 122),
    "Towpath": ("cyclist", 1, 0),
    "Sourdough": ("ada", 4, 3),
    "Disputed": ("bo", 0, 0),
    "Popular": ("bo", 12, 0),
    "Pardoned": ("pardoned", 0, 0),
    "Kayak": ("ada", 0, 0),
}
# Each selects the rows that a job has yet to deal with.
PENDING_WORK = [
    "engagement_ledger",
    "moderation_pendingaccount",
    "moderation_recount WHERE pending",
    "feed_post WHERE deleted_at IS NOT NULL",
    "feed_user WHERE deleted_at IS NOT NULL",
]
# Each selects rows that no job touches. They may gain columns, and their tables may gain rows.
KEPT = [
    "auth_group",
    "engagement_carriedviews",
    "engagement_view",
    "feed_apitoken",
    "feed_follow",
    "feed_post WHERE deleted_at IS NULL AND title <> 'Farewell'",
    "feed_source",
    "feed_tombstone",
    "feed_user WHERE deleted_at IS NULL",
    "feed_user_groups",
    "importer_identity",
    "importer_retraction",
    "moderation_burst",
    "moderation_case",
    "moderation_decision",
    "moderation_entry",
    "moderation_report",
]


def load_released_database(url):
    with psycopg.connect(url, autocommit=True) as database:
        database.execute(gzip.decompress((RELEASE / "database.sql.gz").read_bytes()))


def rows(database, selection):
    return [
        row for (row,) in database.execute(f"SELECT to_jsonb(r) FROM (SELECT * FROM {selection}) r")
    ]


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """A connection to the released database, which nothing migrates."""
    with throw_away_postgres(tmp_path_factory.mktemp("released")) as server:
        load_released_database(server.url)
        with psycopg.connect(server.url, autocommit=True) as database:
            yield database


@pytest.fixture(scope="module", params=["database", "backup"])
def site(request):
    """The released site on today's code, once its jobs have finished the pending work."""
    site = Stack(env={"TALLYFEED_SECRET_KEY": SITE["secret_key"], "TALLYFEED_WEB_WORKERS": "1"})
    with throw_away_postgres(site.data_dir) as server:
        if request.param == "database":
            load_released_database(server.url)
        else:
            site.manage("restore", RELEASE / "backup.dump")
    with site, site.connect() as site.database:
        wait_for(
            lambda: not any(rows(site.database, work) for work in PENDING_WORK),
            what="the pending work to finish",
        )
        yield site


def get(site, path, *, session=None, **options):
    headers = {"Cookie": f"sessionid={SITE['sessions'][session]}"} if session else {}
    return site.request("GET", path, headers=headers, **options)


def titles(response):
    return {card["title"] for card in response.json()["results"]}


def test_the_released_database_has_work_pending(released):
    for work in (*PENDING_WORK, "ranking_queuedpost", "django_celery_beat_periodictask"):
        assert rows(released, work), work


def test_every_stored_row_is_kept(released, site):
    for selection in KEPT:
        before, after = rows(released, selection), rows(site.database, selection)
        assert before, selection
        for row in before:
            assert any(row.items() <= kept.items() for kept in after), (selection, row)


def test_readers_see_the_same_posts_with_exact_counts(site):
    assert titles(get(site, "/api/v1/posts/")) == VISIBLE.keys()
    for title, post_id in POSTS.items():
        answer = get(site, f"/api/v1/posts/{post_id}/")
        assert answer.status == (200 if title in VISIBLE else 404), title
        assert get(site, f"/posts/{post_id}/").status == answer.status, title
        if title in VISIBLE:
            card = answer.json()
            found = card["author"]["username"], card["like_count"], card["view_count"]
            assert found == VISIBLE[title], title
    assert get(site, "/from/forum/posts/10/").headers["Location"] == f"/posts/{POSTS['Rye']}/"


def test_old_hours_become_days_that_agree_with_the_rows(released, site):
    assert rows(released, "engagement_hourlytotal WHERE hour < now() - interval '9 days'")
    old = "engagement_hourlytotal WHERE hour < engagement_hours_since()"
    wait_for(lambda: not rows(site.database, old), what="old hours to be merged")
    assert rows(site.database, "engagement_dailytotals")
    assert not rows(site.database, "engagement_repair WHERE place = 'hourly'")
    assert json.loads(site.manage("reconcile", "--dry-run", "--json"))["drifted"] == 0


def test_suspensions_and_their_undoing_are_carried_through(site):
    path = f"/api/v1/posts/{POSTS['Sourdough']}/likes/"
    likers = get(site, path, token=TOKENS["ada"]).json()["results"]
    assert [liker["username"] for liker in likers] == ["cyclist", "ada", "pardoned", "bo"]
    parked = rows(site.database, "engagement_parkedlike JOIN feed_user u ON u.id = user_id")
    assert {like["username"] for like in parked} == {"spammer", "troll"}


def test_statistics_fill_themselves(site):
    def all_time():
        found = get(site, "/api/v1/me/stats/", token=TOKENS["ada"]).json()["all_time"]
        return [found[name] for name in ("likes", "views", "posts")]

    wait_for(lambda: all_time() == [4, 3, 2], what="Ada's two posts to be counted")
    assert {follow["created_at"] for follow in rows(site.database, "feed_follow")} == {None}


def test_tokens_open_what_they_opened(site):
    assert titles(get(site, "/api/v1/liked/", token=TOKENS["ada"])) == {"Sourdough"}
    assert titles(get(site, "/api/v1/following/", token=TOKENS["ada"])) == {"Disputed", "Popular"}
    assert get(site, "/api/v1/liked/", token=TOKENS["spammer"]).status == 401
    events = {"events": [{"type": "like", "user": "bo", "post": POSTS["Sourdough"]}]}
    relayed = site.request("POST", "/api/v1/events/", events, token=TOKENS["backend"])
    assert relayed.json()["unchanged"] == 1


def test_sessions_and_passwords_still_sign_in(site):
    assert titles(get(site, "/api/v1/liked/", session="ada")) == {"Sourdough"}
    statuses = [get(site, "/admin/", session=name).status for name in ("owner", "mod", "ada")]
    assert statuses == [200, 200, 302]
    check = (
        "from django.contrib.auth import authenticate as a; print(a(username='ada', password={!r}))"
    )
    assert site.manage("shell", "-v0", "-c", check.format(SITE["password"])) == "ada\n"


def test_moderators_find_their_decisions_and_the_open_report(released, site):
    log = get(site, "/admin/moderation/entry/", session="mod").body.decode()
    for decision in rows(released, "moderation_decision"):
        assert decision["reason"] in log
    queue = get(site, "/admin/moderation/case/", session="mod").body.decode()
    assert "Off topic." in queue
    assert "Rude." not in queue


def test_a_retried_request_finds_the_post_that_it_made(site):
    text, key = {"title": "Kayak", "body": "A paddle."}, {"Idempotency-Key": "once"}
    answer = site.request("POST", "/api/v1/posts/", text, token=TOKENS["ada"], headers=key)
    assert answer.json()["id"] == POSTS["Kayak"]


def test_search_finds_old_posts_and_embeds_the_queued_ones(site):
    assert "Sourdough" in titles(get(site, "/api/v1/search/?q=starter"))
    wait_for(lambda: not rows(site.database, "ranking_queuedpost"), what="the queue to empty")
    embedded = {row["post_id"] for row in rows(site.database, "ranking_embedding")}
    assert embedded >= {POSTS[title] for title in VISIBLE}


def test_every_job_runs_from_the_released_schedule(site):
    wait_for(lambda: not get(site, "/healthz").json()["stale_jobs"], what="every job to run")
    schedule = rows(site.database, "django_celery_beat_periodictask WHERE enabled")
    assert sorted(entry["task"] for entry in schedule) == sorted(settings.JOB_SECONDS)
    assert "Traceback" not in site.output


@pytest.mark.django_db(transaction=True)
def test_the_export_imports_whole(released, capsys):
    call_command("import_data", RELEASE / "export", "--json")
    report = json.loads(capsys.readouterr().out)
    # The release also exported "Farewell", a post of a deleted account. It must stay out.
    del report["posts"]
    assert all(file["created"] == file["read"] for file in report.values()), report

    bodies = {post["title"]: post["body"] for post in rows(released, "feed_post")}
    posts = {post.title: post for post in Post.objects.all()}
    assert posts.keys() == POSTS.keys() - {"Withdrawn", "Farewell"}
    assert all(post.body == bodies[title] for title, post in posts.items())
    for title, expected in VISIBLE.items():
        post = posts[title]
        assert post.visible
        likes, views, *_ = counts.live([post.pk])[post.pk]
        assert (post.author.username, likes, views) == expected
    assert not any(posts[title].visible for title in ("Hidden", "Spam", "Bait"))
    assert not posts["Popular"].may_trend
    suspended = User.objects.exclude(suspended_at=None).values_list("username", flat=True)
    assert set(suspended) == {"spammer", "troll"}
    assert Follow.objects.filter(follower__username="ada", followed__username="bo").exists()
    assert set(Tombstone.objects.values_list("kind", "external_id")) == {
        ("post", "12"),
        ("user", "3"),
    }
