from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from engagement.storage import sql
from feed.accounts import tokens
from feed.models import ApiToken, User
from feed.moderation.models import Entry
from tests import factories

pytestmark = pytest.mark.django_db


def token(*arguments):
    output = StringIO()
    call_command("token", *arguments, stdout=output)
    return output.getvalue().splitlines()


def test_it_prints_one_new_token_a_line_in_order():
    factories.user("Ada")
    printed = token("grace", "ada", "grace", "--create")
    grants = [tokens.find(line) for line in printed]
    assert [grant.user.username for grant in grants] == ["grace", "Ada", "grace"]
    assert len(set(printed)) == 3
    assert not any(grant.service for grant in grants)
    assert not User.objects.get(username="grace").has_usable_password()


def test_a_service_token_is_marked(user):
    assert tokens.find(*token(user.username, "--service")).service


def test_the_database_does_not_hold_the_token(user):
    [printed] = token(user.username)
    [(row,)] = sql.rows("SELECT feed_apitoken::text FROM feed_apitoken")
    assert printed[8:] not in row
    assert printed.encode().hex() not in row


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nobody"], "--create"),
        (["new", "not a name", "--create"], "Use only the letters"),
        (["new", "banned", "--create"], "suspended"),
    ],
)
def test_one_bad_name_is_explained_and_nothing_is_made(user, arguments, cause):
    factories.user("banned", suspended_at=timezone.now())
    with pytest.raises(CommandError, match=cause):
        token(user.username, *arguments)
    assert (ApiToken.objects.count(), User.objects.count()) == (0, 2)


def test_options_may_come_first_and_a_name_is_still_required():
    assert tokens.find(*token("--create", "--service", "relay")).service
    with pytest.raises(CommandError, match="USERNAME"):
        token()


def test_service_tokens_are_listed_and_revoked_on_record(user):
    assert token("--list") == ["There are no service tokens."]
    [personal] = token(user.username)
    old, new = token(user.username, user.username, "--service")
    rows = [line.split("\t") for line in token("--list")]
    assert [row[1:3] for row in rows] == [[f"{t[:8]}...", user.username] for t in (old, new)]

    token("--revoke", rows[0][0])

    assert [bool(tokens.find(each)) for each in (personal, old, new)] == [True, False, True]
    assert Entry.objects.values_list("kind", "account_id").get() == ("revoke-token", user.pk)


def test_one_wrong_id_revokes_nothing(user):
    token(user.username, "--service")
    token(user.username)
    service, personal = ApiToken.objects.order_by("pk")

    for wrong in (personal.pk, 10**30):
        with pytest.raises(CommandError, match=f"No service token has the id {wrong}"):
            token("--revoke", str(service.pk), str(wrong))
    assert ApiToken.objects.count() == 2
