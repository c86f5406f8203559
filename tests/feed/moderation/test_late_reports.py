"""A decision closes only the reports that waited when its confirmation was shown."""

import random
from functools import partial

import pytest

from feed.moderation import decisions, reports
from feed.moderation.models import Case, Decision, Report
from tests import factories
from tests.feed.moderation.staff import Form, confirmation, decide


def report(post, reason, reader=None):
    reports.file(reporter_id=(reader or factories.user()).pk, post_id=post.pk, reason=reason)


def waiting():
    return {
        case.post: (case.report_count, sorted(case.reports.values_list("reason", flat=True)))
        for case in reports.queue()
    }


@pytest.mark.parametrize("same_reader", [False, True])
@pytest.mark.parametrize("kind", ["dismiss", "hide"])
def test_a_late_report_or_reason_stays_open(desk, user, post, kind, same_reader):
    report(post, "Seen", user)
    submit = confirmation(desk, kind, post)
    report(post, "Late", user if same_reader else None)

    assert "New reports of 1 post arrived" in submit().text
    decide(desk, "restore", post)
    assert waiting() == {post: (1, ["Late"])}
    assert Case.objects.get(closed_by__kind=kind).report_count == 1


def test_hiding_leaves_open_a_first_report_that_came_late(desk, post):
    submit = confirmation(desk, "hide", post)
    report(post, "Late")
    submit()
    decide(desk, "restore", post)

    assert waiting() == {post: (1, ["Late"])}


def test_a_bulk_dismissal_shows_what_it_closes_and_leaves_the_rest(desk):
    busy, quiet = factories.posts(2)
    report(busy, "Bought likes")
    report(quiet, "A scam")
    chosen = list(Case.objects.values_list("pk", flat=True))
    page = desk.post("/admin/moderation/case/", {"action": "dismiss", "_selected_action": chosen})
    assert all(reason in page.text for reason in ("Bought likes", "A scam"))

    report(busy, "Late")
    refused = desk.post("/admin/decide/dismiss/", Form(page).values | {"reason": ""})
    desk.post("/admin/decide/dismiss/", Form(refused).values | {"reason": "Fine"})

    assert waiting() == {busy: (1, ["Late"])}


def test_a_confirmation_that_a_colleague_overtook_closes_and_logs_nothing(desk, top_desk, post):
    report(post, "Seen")
    submit = confirmation(desk, "dismiss", post)
    decide(top_desk, "dismiss", post)
    report(post, "Late")
    submit()

    assert waiting() == {post: (1, ["Late"])}
    assert Decision.objects.count() == 1


@pytest.mark.django_db(transaction=True)
def test_reports_that_race_a_dismissal_all_stay_open(superuser):
    chance, readers = random.Random(1), factories.users(3)
    for post in factories.posts(5):
        report(post, "Seen", readers[0])
        seen = {post.pk: reports.id_ranges([post.pk])[post.pk][1]}
        late = {f"Late {number}": chance.choice(readers) for number in range(4)}
        steps = [partial(report, post, reason, reader) for reason, reader in late.items()]
        dismiss = partial(
            decisions.take,
            "dismiss",
            moderator=superuser,
            ids=[post.pk],
            reason="Fine",
            last_seen=seen,
        )
        factories.at_once(*steps[:2], dismiss, *steps[2:])

        assert waiting()[post] == (len(set(late.values())), list(late))
        assert Report.objects.get(case__post=post, reason="Seen").case.report_count == 1
