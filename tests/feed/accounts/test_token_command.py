from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from engagement.storage import sql
from feed.accounts import tokens
from feed.models import ApiToken, User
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
