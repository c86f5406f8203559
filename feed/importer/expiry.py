"""Ending the imported suspensions that had an end at their source."""

from django.db import transaction
from django.db.models import Exists, OuterRef
from django.utils import timezone

from engagement.storage import sql
from feed.importer import plans
from feed.importer.models import Restriction
from feed.models import User
from feed.moderation import suspension

# A suspension that came in an export has two records with one time: its source's and that site's.
FORGET = """
DELETE FROM importer_restriction WHERE (source_id, kind, external_id, since) IN (
    SELECT source_id, kind, external_id, since FROM importer_restriction WHERE until <= %(now)s
)
"""


@transaction.atomic
def lift() -> None:
    """It undoes only what an import did. The moderation job then restores the posts and likes."""
    now = timezone.now()
    due = Restriction.objects.filter(until__lte=now)
    # A running import has planned by the records as they are.
    if not due.exists() or sql.rows(f"SELECT pg_try_advisory_xact_lock({plans.LOCK})") != [(True,)]:
        return
    same = {name: OuterRef(name) for name in ("source", "external_id")}
    accounts = User.objects.filter(Exists(due.filter(**same, since=OuterRef("suspended_at"))))
    locked = accounts.select_for_update().order_by("pk").values_list("pk", flat=True)
    suspension.mark(list(locked), suspended_at=None)
    sql.rows(FORGET, {"now": now})
