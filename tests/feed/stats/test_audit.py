import pytest

from engagement.storage import sql
from feed.models import Follow, Post
from feed.stats import audit, reports, tally, tasks
from tests import factories
from tests.feed.stats.steps import ago, query, settle

UNNOTICED = "SET LOCAL session_replication_role = replica; {}; RESET session_replication_role"


def everything(author):
    asked = [query(range="all", by="month"), query(range="7d", by="hour", sort="replies")]
    found = [reports.for_site(None, each) for each in asked]
    found += [reports.for_author(author.pk, each) for each in asked]
    return [(report.series, report.tables) for report in found]


@pytest.fixture
def author(db, monkeypatch):
    monkeypatch.setattr(tally, "LARGE", 0)
    post = factories.post(tags=["hops"], created_at=ago(30))
    reply = factories.post(parent_id=post.pk, created_at=ago(2))
    factories.likes(post, 3)
    factories.views(post, 4, at=ago(20))
    factories.views(reply, 2, at=ago(2))
    Follow.objects.create(follower=reply.author, followed=post.author, created_at=ago(3))
    settle()
    return post.author


def mend(turns=3):
    for _ in range(turns):
        tasks.recount()
        settle()


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE stats_sum SET views = views + 5 WHERE NOT hourly",
        "UPDATE stats_sum SET followers = 0, signups = 0",
        "DELETE FROM stats_sum WHERE hourly",
        "UPDATE stats_subject SET likes = 99",
        "DELETE FROM stats_subject",
        "UPDATE stats_countedpost SET likes = 0",
        "DELETE FROM stats_countedpost",
        "UPDATE stats_replytotal SET replies = 7",
    ],
)
def test_damage_is_mended_by_the_jobs(author, damage):
    right = everything(author)
    sql.rows(damage)
    assert everything(author) != right
    mend()
    assert everything(author) == right
    assert audit.take_turn() == []


def test_a_post_that_was_hidden_with_the_triggers_off_leaves_the_sums(author):
    sql.rows(UNNOTICED.format("UPDATE feed_post SET hidden_at = now()"))
    mend(turns=1)
    assert reports.for_site(None, query()).series.all_time["views"] == 0


def test_turns_reach_every_post_and_subject_and_start_again(author, monkeypatch):
    monkeypatch.setattr(audit, "POSTS", 1)
    monkeypatch.setattr(audit, "SUBJECTS", 1)
    last = Post.objects.latest("pk").pk
    for _ in range(2):
        sql.rows(f"UPDATE stats_countedpost SET scope = 'x' WHERE post_id = {last}")
        sql.rows("UPDATE stats_subject SET likes = 99 WHERE key = 'tag:/hops'")
        assert {last, "tag:/hops"} <= {key for _ in range(5) for key in audit.take_turn()}
        settle()
