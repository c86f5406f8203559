"""The short drill. `./run drill` runs every fault, each in a round of its own."""

import subprocess

from config.stack import roles
from tests.faults import compaction, faults, moderation, replies
from tests.faults.drill import fault
from tests.faults.history import NO_ANSWER, Subject
from tests.stack import wait_for

GENTLE = {"clients": 4, "rest": 0.01}


def test_a_crowd_on_one_post_is_counted_exactly_through_flushes_and_reconciles(drill):
    result = drill.run(faults.flushes_and_reconciles, seconds=0, clients=32, posts=1, writes=1500)
    assert result.problems == []
    assert result.acknowledged >= 1500


def test_the_drill_reports_a_lost_like_a_double_count_and_a_stale_count(site, drill):
    @fault("Sabotage")
    def sabotage(turn):
        post, account = turn.still_post, turn.traffic.spare_account
        with turn.traffic.client() as client, site.connect() as database, site.redis() as redis:
            client.write(Subject("likes", post, account))
            client.write(Subject("views", post, account))
            database.execute("DELETE FROM engagement_like WHERE post_id = %s", [post])
            database.execute(
                "INSERT INTO engagement_ledger (post_id, views) VALUES (%s, 1)", [post]
            )
            client.read(f"posts/{post}/")
            turn.wait(3)

            def shows_the_old_count():
                redis.hset(f"tallyfeed:1:counts:{post}", "views", 0)
                return client.read(turn.traffic.list_path)[-1]["view_count"] == 0

            wait_for(shows_the_old_count)

    result = drill.run(sabotage, seconds=0.5, limit=1, **GENTLE)
    site.manage("reconcile")
    assert (result.verdict.lost, result.verdict.counted_twice) == (1, 1)
    still_post = result.traffic.posts[0]
    untrue = {
        (shown.kind, shown.count, shown.live)
        for shown in result.verdict.untrue
        if shown.post == still_post
    }
    assert untrue >= {("likes", 0, True), ("views", 2, True), ("views", 0, False)}
    assert "The counts did not become exact in time." in result.problems


def test_nothing_is_lost_or_comes_back_through_suspensions_undos_and_deletions(drill):
    result = drill.run(moderation.suspensions_and_deletions, seconds=2, clients=8, rest=0.005)
    assert result.problems == []
    assert result.traffic.history.refusals


def test_reply_counts_are_exact_through_hiding_suspension_undo_and_deletion(drill):
    result = drill.run(replies.moderated, seconds=1, clients=6, rest=0.005)
    assert result.problems == []


def test_counts_survive_the_death_of_each_part(drill):
    parts = [
        faults.web_killed_after_commit,
        faults.worker_killed_folding,
        faults.redis_frozen,
        faults.redis_restored,
        faults.postgres_killed,
    ]

    @fault("One after another", may_answer={NO_ANSWER, 503})
    def one_after_another(turn):
        turn.traffic.replying = turn.traffic.own_replies_only = True
        for part in parts:
            attempts = turn.traffic.history.attempts
            first = len(attempts)
            part.inject(turn)
            with turn.traffic.paused():
                assert {status for status, _ in attempts[first:]} <= {200, *part.may_answer}

    result = drill.run(one_after_another, seconds=1, **GENTLE)
    assert result.problems == []
    assert {status for status, _ in result.failures} == {NO_ANSWER, 503}


def test_a_worker_killed_while_merging_or_rolling_up_loses_and_doubles_nothing(drill):
    @fault("Both")
    def both(turn):
        for part in compaction.ALL:
            part.inject(turn)

    assert drill.run(both, seconds=0.5, clients=2, rest=0.05).problems == []


def test_the_long_drill_starts_outside_pytest():
    command = roles.command("drill", "no such fault")
    assert "No fault's name" in subprocess.run(command, capture_output=True, text=True).stderr
