import json
from datetime import timedelta
from functools import partial
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.db.models import F
from django.utils import timezone

from engagement import counts, ledger, likes, tasks
from engagement.models import CarriedViews, HourlyTotal, ReconcileRun, Repair, Total
from engagement.reconcile import drift, runs, schedule
from engagement.storage import sql
from tests import factories
from tests.engagement.steps import age, commit, key, shown

pytestmark = pytest.mark.django_db(transaction=True)

run = partial(runs.run, trigger=ReconcileRun.Trigger.COMMAND)


@pytest.fixture
def post(post):
    """With 10 likes and 27 views, all folded and published."""
    factories.likes(post, 8)
    factories.likes(post, 2, created_at=None)
    factories.views(post, 4, signed_in=True)
    factories.views(post, 3, at=timezone.now() - timedelta(days=2))
    CarriedViews.objects.create(post=post, views=20)
    counts.refresh()
    return post


def command(*arguments):
    output, status = StringIO(), 0
    try:
        call_command("reconcile", *map(str, arguments), stdout=output, stderr=output)
    except SystemExit as stop:
        status = stop.code
    return status, output.getvalue()


def totals():
    return (
        list(Total.objects.values_list("post_id", "likes", "views")),
        list(HourlyTotal.objects.order_by("hour").values_list()),
    )


DAMAGE = {
    "total too high": (lambda post, redis: Total.objects.update(likes=999), "total"),
    "total below zero": (lambda post, redis: Total.objects.update(views=-5), "total"),
    "total lost": (lambda post, redis: Total.objects.all().delete(), "total"),
    "hour too high": (lambda post, redis: HourlyTotal.objects.update(likes=50), "hourly"),
    "signed-in views": (
        lambda post, redis: HourlyTotal.objects.update(signed_in_views=9),
        "hourly",
    ),
    "likes in Redis": (lambda post, redis: redis.hset(key(post), "likes", 999), "redis"),
    "views in Redis": (lambda post, redis: redis.hset(key(post), "views", 1), "redis"),
}


@pytest.mark.parametrize(("damage", "place"), DAMAGE.values(), ids=DAMAGE)
@pytest.mark.parametrize("repair", [command, tasks.reconcile], ids=["command", "beat"])
def test_damage_is_reported_by_a_dry_run_and_then_repaired(post, redis, damage, place, repair):
    sound = totals()
    damage(post, redis)
    damaged = totals(), shown(post)

    status, output = command("--dry-run", "--json")
    report = json.loads(output)
    assert (status, report["checked"], report["drifted"]) == (1, 1, 1)
    [drifted] = report["posts"]
    assert (drifted["place"], drifted["true_likes"], drifted["true_views"]) == (place, 10, 27)
    assert (totals(), shown(post)) == damaged
    assert not Repair.objects.exists()

    repair()
    assert totals() == sound
    assert counts.cached([post.pk]) == {post.pk: (10, 27, "display", 0)}
    assert Repair.objects.get().place == place
    assert command("--dry-run") == (0, "Checked 1 post: no drift.\n")


def test_the_table_shows_what_was_found_and_what_is_true(post):
    Total.objects.update(likes=999)
    status, output = command("--post", post.pk)
    assert status == 0
    assert f"{post.pk} total 999 10 27 27" in " ".join(output.split())
    assert "1 drifted, repaired" in output


def test_a_wrong_hour_is_named_with_what_it_lacks(post):
    assert drift.wrong_hours(post.pk) == []
    hour = HourlyTotal.objects.earliest("hour").hour
    HourlyTotal.objects.filter(hour=hour).update(views=1)
    wrong = [{"hour": hour.isoformat(), "likes": 0, "views": 2, "signed_in_views": 0}]
    assert drift.wrong_hours(post.pk) == wrong
    assert f"hour of {hour.isoformat()}, needed +0 likes, +2 views" in command()[1]
    assert Repair.objects.get().hours == wrong
    assert drift.wrong_hours(post.pk) == []


@pytest.mark.parametrize("post_id", [404404, 10**30])
def test_an_unknown_post_is_named(post_id):
    with pytest.raises(CommandError, match=f"no post with the id {post_id}"):
        command("--post", post_id)


def test_rows_that_went_round_the_triggers_are_backfilled(post):
    other = factories.post()
    sql.rows("SET session_replication_role = replica")
    factories.likes(other, 3)
    factories.views(other, 2)
    connection.close()
    assert [repair.post_id for repair in run().repairs] == [other.pk]
    assert counts.stored([other.pk])[other.pk] == (3, 2, "stored", 0)
    assert HourlyTotal.objects.get(post_id=other.pk).likes == 3


def test_likes_that_arrive_during_a_repair_are_kept(post, monkeypatch):
    Total.objects.update(likes=999)
    live = counts.live

    def likes_arrive(post_ids):
        monkeypatch.setattr(counts, "live", live)
        factories.at_once(lambda: factories.likes(post, 5))
        return live(post_ids)

    monkeypatch.setattr(counts, "live", likes_arrive)
    assert run().run.drifted == 1
    assert Total.objects.get().likes == shown(post) == 15
    assert run().run.drifted == 0


def test_reconcilers_at_once_repair_once(post):
    factories.views(post, 20_000)  # Enough for their recounts to overlap.
    Total.objects.update(likes=0)
    outcomes = factories.at_once(*[run] * 4)
    assert counts.for_post(post.pk).likes == 10
    assert sum(outcome.run.drifted for outcome in outcomes) == 1


def test_a_key_that_is_missing_or_one_refresh_behind_is_not_drift(post, user):
    factories.post()
    commit(user, post)
    factories.views(post, 2)
    assert run().repairs == []
    ledger.fold()
    assert run().repairs == []


def test_a_key_whose_publish_was_lost_is_drift(post):
    factories.likes(post, 1)
    ledger.fold()
    age(post, 10_000)
    Total.objects.update(folded_at=F("folded_at") - timedelta(seconds=10))
    assert [repair.place for repair in run().repairs] == ["redis"]
    assert shown(post) == 11


def test_damage_in_redis_is_found_behind_unfolded_likes(post, user, redis):
    likes.add(user_id=user.pk, post_id=post.pk)
    redis.hset(key(post), "likes", 12)
    assert [repair.found_likes for repair in run().repairs] == [12]


def test_damage_is_found_in_a_key_published_in_the_millisecond_of_its_fold(post, redis):
    folded_at = Total.objects.get().folded_at
    redis.hset(key(post), mapping={"likes": 999, "read_at": int(folded_at.timestamp() * 1000)})
    assert [repair.found_likes for repair in run().repairs] == [999]


def test_postgres_is_repaired_without_redis(post, redis_down):
    Total.objects.update(likes=999)
    assert "Redis did not answer" in command()[1]
    assert Total.objects.get().likes == 10


def rest():
    earlier = {name: F(name) - timedelta(hours=1) for name in ("started_at", "finished_at")}
    ReconcileRun.objects.update(**earlier)


def test_beat_checks_active_posts_first_and_reaches_every_post_in_turn(settings, monkeypatch):
    settings.RECONCILE_SECONDS = 0  # One batch a round.
    monkeypatch.setattr(runs, "BATCH", 2)
    ids = [post.pk for post in factories.posts(5)]
    Total.objects.bulk_create(Total(post_id=post_id, likes=1) for post_id in ids)
    active = factories.post()
    factories.likes(active, 1)
    counts.refresh()
    Total.objects.filter(pk=active.pk).update(likes=7)

    turns = []
    for _ in range(4):
        turns.append([repair.post_id for repair in schedule.take_turn().repairs])
        rest()
    assert turns == [[active.pk, *ids[:2]], ids[2:4], ids[4:], []]
    assert ReconcileRun.objects.latest("id").rolling_cursor == 0


def test_beat_rests_in_proportion_to_its_last_run():
    schedule.take_turn()
    ReconcileRun.objects.update(started_at=F("started_at") - timedelta(seconds=30))
    assert schedule.take_turn() is None
    rest()
    assert schedule.take_turn()


def test_beat_goes_on_after_the_clock_is_set_back():
    schedule.take_turn()
    ahead = timezone.now() + timedelta(hours=1)
    ReconcileRun.objects.update(started_at=ahead, finished_at=ahead)
    assert schedule.take_turn()


def test_old_runs_are_forgotten_with_their_repairs(post):
    Total.objects.update(likes=999)
    run()
    ReconcileRun.objects.update(started_at=timezone.now() - timedelta(days=31))
    recent = run().run
    tasks.tidy()
    assert list(ReconcileRun.objects.all()) == [recent]
    assert not Repair.objects.exists()
