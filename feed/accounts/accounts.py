"""Finding, making and changing accounts."""

import re
import unicodedata
from collections.abc import Mapping

from django.core.exceptions import ValidationError
from django.db import DEFAULT_DB_ALIAS, IntegrityError, transaction
from django.db.models import F, Q, QuerySet
from django.dispatch import Signal

from engagement.likes import AccountInactive
from engagement.storage import microbatch, sql
from feed import characters, conflicts
from feed.models import USERNAME_PATTERN, ApiToken, User

# "Ada @ Acme" has none.
HANDLE = re.compile(r"(?:\A@ ?|(?<!\w)@)([\w.-]+)")

# Each is sent in the transaction that makes the change.
email_changed = Signal()  # With `user`, and the `old` address, which may be empty.
password_set = Signal()  # With `user`.


def create(
    *,
    username: str,
    password: str | None = None,
    email: str = "",
    display_name: str = "",
    signed_up: bool = False,
) -> User:
    """Make an account, or raise `ValidationError`. Without a password, it cannot sign in."""
    user = User(
        username=username,
        email=User.objects.normalize_email(email),
        display_name=display_name,
        signed_up=signed_up,
    )
    user.set_password(password)
    user.clean_fields()
    check_display_name(display_name, username=username)
    try:
        with transaction.atomic():
            user.save()
    except IntegrityError:
        raise ValidationError({"username": "That username is taken."}) from None
    return user


@transaction.atomic
def update_profile(
    *,
    user_id: int,
    display_name: str,
    bio: str,
    based_on: str | None = None,
    even_if_suspended: bool = False,
) -> None:
    """With `based_on`, a `conflicts.version` of the two fields, it may raise `EditConflict`."""
    wanted = {"display_name": display_name, "bio": "" if characters.is_blank(bio) else bio}
    user = lock(user_id)
    check_display_name(display_name, username=user.username)
    current = {name: getattr(user, name) for name in wanted}
    conflicts.check(based_on=based_on, current=current, wanted=wanted)
    _update(user_id, wanted, even_if_suspended=even_if_suspended)


def check_display_name(name: str, *, username: str) -> None:
    """Raise `ValidationError` for a name that shows nothing, or could pass for another account."""
    if name and characters.is_blank(name):
        problem = "This name shows nothing. Use letters, or leave it empty."
        raise ValidationError({"display_name": problem})
    seen = characters.visible(unicodedata.normalize("NFKC", name))
    if any(other.rstrip(".-").lower() != username.lower() for other in HANDLE.findall(seen)):
        raise ValidationError({"display_name": "A name cannot hold someone else's @username."})


@transaction.atomic
def set_email(
    *, user_id: int, email: str, verified: bool = False, even_if_suspended: bool = False
) -> None:
    """It takes effect at once. A member's own choice goes through `feed.joining.emails`."""
    user, address = lock(user_id), User.objects.normalize_email(email)
    same = address.lower() == user.email.lower()
    fields = {"email": address, "email_verified": verified or (same and user.email_verified)}
    _update(user_id, fields, even_if_suspended=even_if_suspended)
    if not same:
        email_changed.send(User, user=user, old=user.email)


def set_password(*, user: User, password: str, even_if_suspended: bool = False) -> int:
    """End the account's sessions and personal tokens too. Returns how many tokens there were."""
    user.set_password(password)
    with transaction.atomic():
        _update(user.pk, {"password": user.password}, even_if_suspended=even_if_suspended)
        password_set.send(User, user=user)
        return ApiToken.objects.filter(user_id=user.pk, service=False).delete()[0]


def lock(user_id: int) -> User:
    """The account, which nothing else can change until this transaction ends."""
    if user := User.objects.select_for_update(no_key=True).filter(pk=user_id).first():
        return user
    raise AccountInactive


def _update(user_id: int, fields: Mapping[str, object], *, even_if_suspended: bool) -> None:
    """Write these fields alone, or raise `AccountInactive`."""
    standing = Q(deleted_at=None) if even_if_suspended else Q(is_active=True)
    if not User.objects.filter(standing, pk=user_id).update(**fields):
        raise AccountInactive


FIELDS = [field.attname for field in User._meta.concrete_fields]
ACTIVE = f"SELECT {', '.join(FIELDS)} FROM feed_user WHERE is_active AND NOT unlisted"
BY_NAME = f"{ACTIVE} AND upper(username) = upper(%(name)s)"
_by_id = microbatch.lookup(f"{ACTIVE} AND id = wanted.key", kind="bigint")


def get(user_id: int) -> User | None:
    """The active account with this id."""
    row = _by_id(user_id)
    return row and User.from_db(DEFAULT_DB_ALIAS, FIELDS, row)


def find(username: str) -> User | None:
    """The active account with this name, in any letter case."""
    if not re.fullmatch(USERNAME_PATTERN, username):
        return None
    rows = sql.prepared(BY_NAME, {"name": username})
    return User.from_db(DEFAULT_DB_ALIAS, FIELDS, rows[0]) if rows else None


def known_as(name: str) -> QuerySet[User]:
    """The accounts, suspended or not, with this username or address. The likeliest comes first."""
    match = Q(email__iexact=name) if "@" in name else Q(username__iexact=name)
    latest = F("last_login").desc(nulls_last=True)
    found = User.objects.filter(match, deleted_at=None, unlisted=False)
    return found.order_by("-email_verified", "signed_up", latest, "-pk")


def hold_active(user_id: int) -> None:
    """Make a suspension or deletion wait for this transaction, or raise `AccountInactive`."""
    statement = "SELECT id FROM feed_user WHERE id = %(user)s AND is_active FOR KEY SHARE"
    if not sql.prepared(statement, {"user": user_id}):
        raise AccountInactive
