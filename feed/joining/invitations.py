"""Invitation links. Their codes are long and random, so a fast hash protects them."""

import secrets
from datetime import timedelta

from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from feed.accounts import tokens
from feed.joining.models import Invitation
from feed.models import User


def make(*, maker: User, name: str, max_uses: int | None, days: int | None) -> str:
    """The path of a new link. This is the only time that it can be read."""
    code = secrets.token_hex(16)
    Invitation.objects.create(
        digest=tokens.digest(code),
        hint=code[:4],
        name=name,
        maker_name=maker.username,
        max_uses=max_uses,
        expires_at=timezone.now() + timedelta(days=days) if days else None,
    )
    return reverse("signup", args=[code])


def revoke(invitation_id: int) -> None:
    Invitation.objects.filter(pk=invitation_id, revoked_at=None).update(revoked_at=timezone.now())


def find(code: str) -> Invitation | None:
    return Invitation.objects.filter(digest=tokens.digest(code)).first()


@transaction.atomic
def use(code: str) -> bool:
    """Count one use, if the link has one left. Others wait for this transaction."""
    invitation = Invitation.objects.select_for_update().filter(digest=tokens.digest(code)).first()
    if not invitation or invitation.ended:
        return False
    invitation.uses += 1
    invitation.save(update_fields=["uses"])
    return True
