"""Finding, making and changing accounts."""

import re

from django.core.exceptions import ValidationError
from django.db import DEFAULT_DB_ALIAS, IntegrityError, transaction

from engagement.likes import AccountInactive
from engagement.storage import sql
from feed import conflicts
from feed.models import USERNAME_PATTERN, ApiToken, User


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


@transaction.atomic
def update_profile(
    *, user_id: int, display_name: str, bio: str, based_on: str | None = None
) -> None:
    """With `based_on`, a `conflicts.version` of the two fields, it may raise `EditConflict`."""
    wanted = {"display_name": display_name, "bio": bio}
    current = User.objects.select_for_update(no_key=True).filter(pk=user_id).values(*wanted)
    conflicts.check(based_on=based_on, current=current.first() or wanted, wanted=wanted)
    _update(user_id, **wanted)


def set_email(*, user_id: int, email: str) -> None:
    _update(user_id, email=User.objects.normalize_email(email))


def set_password(*, user: User, password: str) -> int:
    """End the account's sessions and personal tokens too. Returns how many tokens there were."""
    user.set_password(password)
    with transaction.atomic():
        _update(user.pk, password=user.password)
        return ApiToken.objects.filter(user_id=user.pk, service=False).delete()[0]


def _update(user_id: int, **fields: str) -> None:
    """Write these fields alone, or raise `AccountInactive`."""
    if not User.objects.filter(pk=user_id, is_active=True).update(**fields):
        raise AccountInactive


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
