import io

import pytest
from django.contrib.auth import authenticate
from django.contrib.auth.hashers import PBKDF2PasswordHasher
from django.core.exceptions import ValidationError
from django.core.management import call_command
from django.db.models.functions import Now

from config import settings as site_settings
from feed import deletion
from feed.accounts import accounts, tokens
from feed.models import ApiToken, User
from tests import factories


@pytest.mark.parametrize("purged", [False, True])
def test_a_deleted_accounts_name_stays_taken_in_any_case(db, client, purged):
    deletion.delete_account(user_id=factories.user("Ada").pk)
    if purged:
        deletion.purge()
        assert not User.objects.exists()
    with pytest.raises(ValidationError, match="That username is taken"):
        accounts.create(username="aDA")
    assert client.get("/users/ada/feed.atom").status_code == 404


def test_a_new_password_ends_personal_tokens_and_leaves_service_tokens(user):
    personal = tokens.issue(user_id=user.pk)
    service = tokens.issue(user_id=user.pk, service=True)
    assert accounts.set_password(user=user, password="something else") == 1
    assert (tokens.find(personal), bool(tokens.find(service))) == (None, True)


def test_an_operators_new_password_ends_tokens_and_undoes_nothing_done_meanwhile(user, monkeypatch):
    def type_slowly(prompt):
        User.objects.update(suspended_at=Now())
        return "a long new password"

    tokens.issue(user_id=user.pk)
    monkeypatch.setattr("feed.management.commands.changepassword.getpass", type_slowly)
    call_command("changepassword", user.username, stdout=io.StringIO())
    user.refresh_from_db()
    assert (user.check_password("a long new password"), user.is_active) == (True, False)
    assert not ApiToken.objects.exists()


def test_an_older_hash_still_signs_in_and_replacing_it_ends_no_token(user, settings):
    settings.PASSWORD_HASHERS = site_settings.PASSWORD_HASHERS
    User.objects.update(password=PBKDF2PasswordHasher().encode("sesame", "salt", iterations=10))
    token = tokens.issue(user_id=user.pk)
    assert authenticate(username=user.username, password="sesame") == user
    assert User.objects.get().password.startswith("argon2$argon2id$")
    assert tokens.find(token)


@pytest.mark.django_db(transaction=True)
def test_requests_side_by_side_cannot_pass_the_cap_on_tokens(user, monkeypatch):
    def ask():
        try:
            return tokens.issue_own(user_id=user.pk, name="Mine")
        except ValidationError:
            return None

    monkeypatch.setattr(tokens, "MAX_OWN", 3)
    assert len(list(filter(None, factories.at_once(*[ask] * 8)))) == ApiToken.objects.count() == 3
