"""What a newcomer's write must pass. Call these in its transaction, after `take_turn`."""

from collections import Counter

from django.core.exceptions import ValidationError
from django.utils import timezone

from engagement.storage import sql
from feed.models import Post
from feed.spam import allowance, repeats, standing, texts
from feed.spam.standing import Newcomer


def take_turn() -> None:
    """One lock for all newcomers, so that copies sent at once from several accounts meet too.

    Take it after the locks on accounts and posts, and before those on images.
    """
    sql.lock("newcomers")


def save_new(newcomer: Newcomer, post: Post, *, mentions: int) -> None:
    """Save a rendered post, as held if it repeats others. It may raise `allowance.Exceeded`."""
    text, kind = _read(post), "replies" if post.parent_id else "posts"
    _spend(newcomer, {kind: 1, "links": len(text.links), "mentions": mentions})
    if reason := repeats.reason(post, text, repeats.earlier(post)):
        post.held_for, post.hidden_at = reason, timezone.now()
        standing.flag(newcomer.id, "A post of theirs was held as a repeat.")
    post.save()
    repeats.remember(post, text)


def check_edit(newcomer: Newcomer, before: Post, after: Post, *, mentions: int) -> None:
    """Charge for what an edit adds. One that makes the post a repeat raises `ValidationError`."""
    old, new = _read(before), _read(after)
    added = (Counter(new.links) - Counter(old.links)).total()
    _spend(newcomer, {"links": added, "mentions": mentions})
    others = repeats.earlier(after)
    reason = repeats.reason(after, new, others)
    # A post that was approved, or that others have copied since, can still be corrected.
    is_correction = not added and texts.similar(old.sketch, new.sketch)
    if reason and not (is_correction and repeats.reason(before, old, others)):
        raise ValidationError(f"A new account cannot save this. {reason}")
    repeats.remember(after, new)


def _read(post: Post) -> texts.Text:
    return texts.read(title=post.title, body_html=post.html or "")


def _spend(newcomer: Newcomer, wanted: dict[str, int]) -> None:
    if reached := allowance.spend(newcomer, wanted):
        standing.flag(newcomer.id, f"It used up its allowance of {reached}.")
