from functools import partial

import pytest
from django.core.exceptions import ValidationError
from django.utils import timezone

from engagement.visibility import PostUnavailable
from feed import deletion
from feed.moderation import reports
from feed.moderation.models import Case, Report
from feed.posts.posts import delete_many
from tests import factories
from tests.feed.moderation import staff


def test_moderators_see_each_different_reason_and_the_reader_counts_once(desk, user, post):
    for reason in ("Bought likes", " A scam ", "Bought likes\n"):
        reports.file(reporter_id=user.pk, post_id=post.pk, reason=reason)

    assert Case.objects.get().report_count == 1
    for page in ("moderation/case/", "moderation/report/", f"feed/post/{post.pk}/change/"):
        text = desk.get(f"/admin/{page}").text
        assert [text.count(">Bought likes<"), text.count(">A scam<")] == [1, 1], page


def test_one_reader_can_give_only_a_few_reasons(user, post):
    file = partial(reports.file, reporter_id=user.pk, post_id=post.pk)
    for number in range(reports.MAX_REASONS):
        file(reason="".join(chr(0x20000 + n * 83 + number) for n in range(reports.MAX_REASON)))
    with pytest.raises(ValidationError, match="5 reasons already"):
        file(reason="One more")
    file(reason=Report.objects.first().reason)

    assert Report.objects.count() == reports.MAX_REASONS


def test_the_report_page_says_why_it_takes_no_more_reasons(user, post):
    reader, url = staff.signed_in(user), f"/posts/{post.pk}/report/"
    pages = [reader.post(url, {"reason": f"Reason {n}"}) for n in range(reports.MAX_REASONS + 1)]

    assert "5 reasons already" in pages[-1].text


def test_a_reader_counts_until_their_last_reason_is_gone(user, post):
    reports.file(reporter_id=factories.user().pk, post_id=post.pk, reason="Spam")
    for reason in "abc":
        reports.file(reporter_id=user.pk, post_id=post.pk, reason=reason)

    Report.objects.filter(reason="a").delete()
    assert Case.objects.get().report_count == 2
    Report.objects.filter(reporter=user).delete()
    assert Case.objects.get().report_count == 1


@pytest.mark.django_db(transaction=True)
def test_simultaneous_first_reports_share_one_case(post):
    file = partial(reports.file, post_id=post.pk, reason="Spam")
    factories.at_once(*(partial(file, reporter_id=user.pk) for user in factories.users(6) * 2))

    assert Case.objects.get().report_count == Report.objects.count() == 6


@pytest.mark.parametrize("reason", ["", " \n", "x" * (reports.MAX_REASON + 1), "a\0b"])
def test_a_bad_reason_is_refused(user, post, reason):
    with pytest.raises(ValidationError) as refusal:
        reports.file(reporter_id=user.pk, post_id=post.pk, reason=reason)

    assert list(refusal.value.message_dict) == ["reason"]
    assert not Case.objects.exists()


def test_a_post_out_of_sight_cannot_be_reported(user):
    for post_id in (factories.post(hidden_at=timezone.now()).pk, 10**17):
        with pytest.raises(PostUnavailable):
            reports.file(reporter_id=user.pk, post_id=post_id, reason="Spam")


def test_a_deleted_accounts_reports_stop_counting(user, post):
    leavers, other = factories.users(2), factories.post()
    reports.file(reporter_id=user.pk, post_id=post.pk, reason="Spam")
    for leaver in leavers:
        for reported in (post, other):
            reports.file(reporter_id=leaver.pk, post_id=reported.pk, reason="Spam")
        deletion.delete_account(user_id=leaver.pk)
    deletion.purge()
    assert list(reports.queue().values_list("post_id", "report_count")) == [(post.pk, 1)]

    delete_many([post.pk])
    deletion.purge()
    assert not Case.objects.exists()
