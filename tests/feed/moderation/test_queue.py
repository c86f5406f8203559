"""What the queue of reports shows, and what brings a post back to it."""

import random
from functools import partial

import pytest

from feed import deletion
from feed.models import User
from feed.moderation import decisions, reports
from feed.moderation.models import Case, Decision, Report
from feed.posts import posts
from tests import factories, pictures
from tests.feed.moderation.staff import decide, listed, page_of, undo

QUEUE = "/admin/moderation/case/"


def report(post, reader=None, reason="Spam"):
    reports.file(reporter_id=(reader or factories.user()).pk, post_id=post.pk, reason=reason)


def waiting(desk):
    return [(case.post, case.report_count) for case in listed(desk.get(QUEUE))]


def test_the_text_as_reported_is_shown_beside_the_edited_one(desk):
    post = factories.post(title="Rude title", body="Padding. " * 50 + "<b>An insult</b>")
    report(post)
    assert "As reported" not in desk.get(QUEUE).text
    posts.edit(user_id=post.author_id, post_id=post.pk, title="", body="All sweetness")
    for reader in factories.users(reports.MAX_REASONS + 1):
        report(post, reader)

    confirmation = desk.get("/admin/decide/dismiss/", {"ids": post.pk})
    every = desk.get("/admin/moderation/report/")
    for page in (desk.get(QUEUE), page_of(desk, post), confirmation, every):
        assert page.text.count("As reported") == 1
        assert all(text in page.text for text in ("Rude title", "&lt;b&gt;An insult", "sweetness"))


def test_an_image_that_was_swapped_after_a_report_is_noted(desk, post):
    pictures.stored(post.author, post=post, alt="Something vile")
    report(post)
    harmless = [{"id": pictures.stored(post.author).pk, "alt": "A kitten"}]
    posts.edit(user_id=post.author_id, post_id=post.pk, images=harmless)

    assert "Something vile" in desk.get(QUEUE).text


@pytest.mark.parametrize("kind", ["hide", "dismiss"])
def test_undo_reopens_the_reports_that_the_decision_closed(desk, user, post, kind):
    report(post, reason="Settled long ago")
    decide(desk, "dismiss", post)
    report(post, user)
    report(post)
    decide(desk, kind, post)
    decision = Decision.objects.latest("pk")
    assert waiting(desk) == []

    undo(desk, decision)
    assert waiting(desk) == [(post, 2)]
    assert "Settled long ago" not in desk.get(QUEUE).text
    again = desk.get(f"/admin/decide/{Decision.objects.latest('pk').kind}/", {"undo": decision.pk})
    assert "Nothing to do" in again.text


def test_reopened_reports_join_newer_ones_and_each_reader_counts_once(desk, user, post):
    for reader, reason in ((user, "Spam"), (user, "A scam"), (None, "Spam")):
        report(post, reader, reason)
    opened_at = Case.objects.get().opened_at
    decide(desk, "dismiss", post)
    report(post, user)
    report(post)
    undo(desk, Decision.objects.get())

    assert waiting(desk) == [(post, 3)]
    assert (Report.objects.count(), Case.objects.get().opened_at) == (4, opened_at)


def test_closed_reports_are_linked_and_can_be_reopened(desk, post):
    report(post, reason="A scam")
    decide(desk, "dismiss", post)
    link = f"/admin/moderation/report/?case={Case.objects.get().pk}"

    assert link in page_of(desk, post).text
    assert "A scam" in desk.get(link).text
    assert '"/admin/moderation/report/"' in desk.get(QUEUE).text
    decide(desk, "reopen", post)
    assert waiting(desk) == [(post, 1)]


def test_a_moderator_is_not_shown_the_closed_reports_of_their_own_post(desk, top_desk, moderator):
    post = factories.post(moderator)
    report(post)
    decide(top_desk, "dismiss", post)

    assert "?case=" not in page_of(desk, post).text


def test_suspended_accounts_reports_stop_counting_until_that_is_undone(desk, user):
    mobbed, only_mobbed, bad = factories.posts(3)
    mob = factories.users(3)
    for reader in mob:
        for post, reason in ((mobbed, "Mob"), (mobbed, "Mob again"), (only_mobbed, "Mob")):
            report(post, reader, reason)
    report(mobbed, user)
    report(bad, user)
    report(bad)

    decide(desk, "suspend", *mob)
    assert waiting(desk) == [(bad, 2), (mobbed, 1)]
    assert ">Mob<" not in desk.get(QUEUE).text
    assert desk.get("/admin/").context["reported"] == "2"

    undo(desk, Decision.objects.get())
    assert waiting(desk) == [(mobbed, 4), (only_mobbed, 3), (bad, 2)]


def assert_counts_are_exact():
    for case in Case.objects.all():
        readers = set(case.reports.filter(reporter__is_active=True).values_list("reporter"))
        assert case.report_count == len(readers)


@pytest.mark.parametrize("seed", range(3))
def test_a_case_counts_its_active_reporters_after_any_steps(superuser, seed):
    chance, reported, readers = random.Random(seed), factories.posts(2), factories.users(6)
    take = partial(decisions.take, moderator=superuser, reason="Testing")
    for _ in range(70):
        post, reader = chance.choice(reported), chance.choice(readers)
        step = chance.choices(
            ["report", "suspend", "unsuspend", "dismiss", "reopen", "leave"], [12, 3, 3, 2, 2, 1]
        )[0]
        if step == "report":
            if User.objects.filter(pk=reader.pk, is_active=True).exists():
                report(post, reader, chance.choice("ab"))
        elif step == "leave":
            deletion.delete_account(user_id=reader.pk)
            assert_counts_are_exact()
            deletion.purge()
        else:
            take(step, ids=[reader.pk if "suspend" in step else post.pk])
        assert_counts_are_exact()


@pytest.mark.django_db(transaction=True)
def test_counts_stay_exact_when_reports_decisions_and_deletions_race(superuser):
    take = partial(decisions.take, moderator=superuser, reason="Testing")
    for post in factories.posts(4):
        banned, leaver, stayer, late = factories.users(4)
        for reader in (banned, leaver, stayer):
            report(post, reader)
        take("dismiss", ids=[post.pk])
        factories.at_once(
            partial(take, "reopen", ids=[post.pk]),
            partial(take, "suspend", ids=[banned.pk]),
            partial(deletion.delete_account, user_id=leaver.pk),
            partial(report, post, late),
        )
        assert post.cases.get().report_count == 2
