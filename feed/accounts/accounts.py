"""Finding and making accounts."""

import re

from django.core.exceptions import ValidationError
from django.db import DEFAULT_DB_ALIAS, IntegrityError, transaction

from engagement.likes import AccountInactive
from engagement.storage import sql
from feed.models import USERNAME_PATTERN, User


def create(
    *, username: str, password: str | None = None, email: str = "", display_name: str = ""
) -> User:
    """Make an account, or raise `ValidationError`. Without a password, it cannot sign in."""
    user = User(
        username=username, email=User.objects.normalize_email(email), display_name=display_name
    )
    user.set_password(password)
    user.clean_fields()
    try:
        with transaction.atomic():
            user.save()
    except IntegrityError:
        raise ValidationError({"username": "That username is taken."}) from None
    return user


FIELDS = [field.attname for field in User._meta.concrete_fields]
ACTIVE = f"SELECT {', '.join(FIELDS)} FROM feed_user WHERE is_active AND "


def get(user_id: int) -> User | None:
    """The active account with this id."""
    return _active("id = %(key)s::bigint", user_id)


def find(username: str) -> User | None:
    """The active account with this name, in any letter case."""
    if not re.fullmatch(USERNAME_PATTERN, username):
        return None
    return _active("upper(username) = upper(%(key)s)", username)


def _active(condition: str, key: int | str) -> User | None:
    for values in sql.prepared(ACTIVE + condition, {"key": key}):
        return User.from_db(DEFAULT_DB_ALIAS, FIELDS, values)
    return None


def hold_active(user_id: int) -> None:
    """Make a suspension or deletion wait for this transaction, or raise `AccountInactive`."""
    statement = "SELECT id FROM feed_user WHERE id = %(user)s AND is_active FOR KEY SHARE"
    if not sql.prepared(statement, {"user": user_id}):
        raise AccountInactive
