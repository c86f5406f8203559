"""A site that has a superuser keeps one."""

from collections.abc import Collection

from django.core.exceptions import ValidationError

from engagement.storage import sql
from feed.models import User


def hold() -> None:
    """Make whatever else may cost the site a superuser wait for this transaction.

    Call it before locking any account.
    """
    sql.lock("superusers")


def check_one_remains(*, without: Collection[int]) -> None:
    """`hold`, and raise `ValidationError` if these accounts are all the superusers there are."""
    hold()
    # One who is suspended, or is not staff, cannot open the admin.
    able = User.objects.filter(is_staff=True, is_superuser=True, is_active=True)
    ids = set(able.values_list("pk", flat=True))
    if ids and ids.issubset(without):
        raise ValidationError(
            "This is the site's only superuser. Make another account a superuser first."
        )
