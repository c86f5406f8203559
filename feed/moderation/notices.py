"""What members are told of a decision. Its reason and its moderator stay in the log."""

from engagement.storage import batches
from feed.models import User
from feed.moderation.models import Decision, Entry
from feed.notifications.decisions import notify


def tell_affected(decision: Decision, summary: str) -> None:
    """Notify each account in the decision, and the author of each post."""
    affected = decision.entries.values_list("account_id", "post_id")
    notify(affected, summary=summary, message=decision.message)


@batches.by_index()
def suspension_message(user: User) -> str:
    """What a moderator wrote to this account with its present suspension, or ""."""
    if not user.suspended_at:
        return ""
    suspensions = Entry.objects.filter(kind=Decision.Kind.SUSPEND).order_by("-pk")
    latest = batches.under(suspensions, "account_id", user.pk).first()
    # An import suspends without a decision, so the latest one may be of an earlier suspension.
    if latest and latest.decision.created_at == user.suspended_at:
        return latest.decision.message
    return ""
