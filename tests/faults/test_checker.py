"""The drill is only as good as its checker, so each kind of wrong history is shown to it."""

from collections import Counter
from math import inf

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.faults import checker
from tests.faults.history import History, Refusal, Removal, Reply, Restore, Shown, Subject, Write

ADA, BOB = Subject("likes", 1, 10), Subject("likes", 1, 11)
VIEW = Subject("views", 1, 10)


def write(subject, at, *, wanted=True, changed=True, retried=False):
    return Write(subject, wanted, changed, at, at + 1, retried)


def shown(count, at, *, live=False):
    return Shown("likes", 1, count, at, at + 0.1, live)


def check(*writes, rows, shown=(), surplus=0, **events):
    counts = Counter(row.kind for row in rows)
    totals = {("likes", 1): counts["likes"] + surplus, ("views", 1): counts["views"]}
    history = History(list(writes), list(shown), **events)
    return checker.check(history, rows=rows, totals=totals)


def harm(verdict):
    return verdict.lost, verdict.counted_twice


@pytest.mark.parametrize("subject", [ADA, VIEW])
def test_an_acknowledged_write_with_no_row_is_lost(subject):
    assert harm(check(write(subject, 0), rows=[subject])) == (0, 0)
    assert harm(check(write(subject, 0), rows=[])) == (1, 0)


def test_an_acknowledged_unlike_whose_row_stays_is_lost():
    assert harm(check(write(ADA, 0), write(ADA, 2, wanted=False), rows=[ADA])) == (1, 0)


def test_a_loss_that_a_later_write_covers_up_is_found():
    liked_again = write(ADA, 2, changed=True)
    assert harm(check(write(ADA, 0), liked_again, rows=[ADA])) == (1, 0)
    nothing_to_unlike = write(ADA, 2, wanted=False, changed=False)
    assert harm(check(write(ADA, 0), nothing_to_unlike, rows=[])) == (1, 0)


def test_only_a_retry_may_find_its_work_done():
    assert harm(check(write(ADA, 0, changed=False, retried=True), rows=[ADA])) == (0, 0)
    assert harm(check(write(ADA, 0, changed=False), rows=[ADA])) == (1, 0)


def test_a_second_row_or_one_that_nobody_asked_for_is_counted_twice():
    assert harm(check(write(VIEW, 0), write(VIEW, 2), rows=[VIEW, VIEW])) == (0, 1)
    assert harm(check(write(ADA, 0), rows=[ADA, BOB])) == (0, 1)


def test_a_total_that_differs_from_the_rows_is_found():
    assert harm(check(write(ADA, 0), rows=[ADA], surplus=1)) == (0, 1)
    assert harm(check(write(ADA, 0), rows=[ADA], surplus=-1)) == (1, 0)


@pytest.mark.parametrize(
    ("answer", "age", "untrue"),
    [
        (shown(0, 10.5, live=True), 0, False),
        (shown(1, 10.5, live=True), 0, False),
        (shown(0, 12, live=True), 1, True),
        (shown(0, 40), 29, False),
        (shown(0, 42), 31, True),
        (shown(1, 5), inf, True),
        (shown(2, 10.5), inf, True),
        (shown(-1, 10.5), inf, True),
    ],
)
def test_a_count_is_judged_by_when_it_was_last_true(answer, age, untrue):
    verdict = check(write(ADA, 10), rows=[ADA], shown=[answer])
    assert verdict.stalest_seconds == age
    assert verdict.untrue == [answer] * untrue


def test_a_repeat_in_flight_excuses_no_count():
    repeat = write(ADA, 10, changed=False)
    assert check(write(ADA, 0), repeat, rows=[ADA], shown=[shown(2, 10.5)]).untrue


def test_a_cached_count_may_miss_a_request_that_died_but_a_live_one_may_not():
    writes = [write(ADA, 0), write(ADA, 2, wanted=False, retried=True), write(BOB, 4)]
    answers = [shown(2, 6), shown(2, 6, live=True), shown(2, 64)]
    assert check(*writes, rows=[BOB], shown=answers).untrue == answers[1:]


def test_a_restore_takes_back_only_what_came_after_the_backup():
    writes, restore = [write(ADA, 0), write(BOB, 4)], Restore(backed_up=2, began=6, ended=7)
    assert harm(check(*writes, rows=[ADA], restore=restore)) == (0, 0)
    assert harm(check(*writes, rows=[], restore=restore)) == (1, 0)
    answers = [shown(1, 8, live=True), shown(2, 36), shown(2, 8, live=True), shown(2, 38)]
    assert check(*writes, rows=[ADA], restore=restore, shown=answers).untrue == answers[2:]


SUSPENDED = [Removal({ADA.account}, set(), asked=10, done=11, undo_asked=20, ended=25)]
ACCOUNT_DELETED = [Removal({ADA.account}, set(), asked=10, done=11, undo_asked=inf, ended=25)]
POST_DELETED = [Removal(set(), {ADA.post}, asked=10, done=11, undo_asked=inf, ended=25)]


def test_an_undo_must_bring_back_a_like_but_not_one_that_was_taken_back_meanwhile():
    like, unlike = write(ADA, 0), write(ADA, 21, wanted=False)
    assert harm(check(like, rows=[ADA], removals=SUSPENDED)) == (0, 0)
    assert harm(check(like, rows=[], removals=SUSPENDED)) == (1, 0)
    assert harm(check(like, unlike, rows=[], removals=SUSPENDED)) == (0, 0)
    assert harm(check(like, unlike, rows=[ADA], removals=SUSPENDED)) == (1, 0)


def test_a_suspension_excuses_only_its_own_likes_and_only_until_its_undo_ends():
    answers = [shown(count, at, live=True) for count, at in [(1, 15), (2, 26), (0, 15), (1, 26)]]
    writes = write(ADA, 0), write(BOB, 0)
    assert check(*writes, rows=[ADA, BOB], shown=answers, removals=SUSPENDED).untrue == answers[2:]


def test_a_suspended_account_is_refused_and_nobody_else_is():
    assert harm(check(write(ADA, 15), rows=[ADA], removals=SUSPENDED)) == (1, 0)
    for subject, at, lost in [(ADA, 15, 0), (ADA, 5, 1), (ADA, 26, 1), (BOB, 15, 1)]:
        refusals = [Refusal(subject, at, at + 1)]
        assert check(rows=[], refusals=refusals, removals=SUSPENDED).lost == lost


def test_a_deleted_account_takes_its_likes_and_leaves_its_views():
    writes = write(ADA, 0), write(BOB, 0), write(VIEW, 0)
    for rows, lost in [([BOB, VIEW], 0), ([ADA, BOB, VIEW], 1), ([BOB], 1), ([VIEW], 1)]:
        assert check(*writes, rows=rows, removals=ACCOUNT_DELETED).lost == lost


def test_a_deleted_post_takes_its_rows_and_is_not_shown_again():
    writes = write(ADA, 0), write(VIEW, 12, changed=False)
    assert harm(check(*writes, rows=[], removals=POST_DELETED)) == (0, 0)
    assert harm(check(*writes, rows=[ADA], removals=POST_DELETED)) == (1, 0)
    answers = [shown(1, 10.5), shown(1, 12)]
    assert check(*writes, rows=[], shown=answers, removals=POST_DELETED).untrue == answers[1:]


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans(), st.floats(0, 3), st.floats(0, 3))))
def test_a_correct_site_passes_however_its_requests_overlap(requests):
    rows, writes, answers, free_at = set(), [], [], {}
    for moment, (account, wanted, early, late) in enumerate(requests):
        like = Subject("likes", 1, account)
        if free_at.get(like, -inf) >= moment - early:
            continue
        free_at[like] = moment + late + 0.01
        changed = wanted != (like in rows)
        rows = rows | {like} if wanted else rows - {like}
        writes.append(Write(like, wanted, changed, moment - early, free_at[like]))
        answers.append(shown(len(rows), moment + 0.5, live=True))
    assert check(*writes, rows=list(rows), shown=answers) == checker.Verdict(0, 0, [], 0)


def test_a_reply_must_be_counted_once_for_each_post_above_it_and_only_while_visible():
    history, reply = History(), Reply(number=1, account=7, above=(1, 2))
    history.record(reply, True, 0, 1)

    def judge(rows, root, parent):
        totals = {("replies", 1): root, ("replies", 2): parent}
        verdict = checker.check(history, rows=rows, totals=totals)
        return verdict.lost, verdict.counted_twice, verdict.untrue

    assert judge(reply.subjects, 1, 1) == (0, 0, [])
    assert judge(reply.subjects, 0, 2) == (1, 1, [])
    history.record(reply, False, 2, 3, by_moderator=True)
    history.shown.append(Shown("replies", 1, 1, 4, 5, live=True))
    assert judge([], 1, 0) == (0, 1, history.shown)
