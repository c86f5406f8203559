"""The times that a source's backend gives."""

from datetime import UTC, datetime, timedelta
from typing import Any

# How far a backend's clock may run ahead of ours.
SKEW = timedelta(minutes=5)
RULE = "a past time in ISO 8601, such as 2026-03-01T12:00:00Z"


def read(value: Any, now: datetime) -> datetime | None:
    """The time in UTC, or None if it breaks the rule. One that has no offset is in UTC."""
    try:
        at = datetime.fromisoformat(value)
        at = at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC)
    except (TypeError, ValueError, OverflowError):
        return None
    return at if at <= now + SKEW else None
