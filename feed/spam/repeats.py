"""Whether a newcomer's post repeats what newcomers have lately written."""

from collections import Counter
from datetime import timedelta

from django.utils import timezone

from feed.models import Post
from feed.spam import texts
from feed.spam.models import Fingerprint
from feed.spam.texts import Text

KEEP = timedelta(days=7)
# A post is compared with this many of all newcomers' latest posts, and of its author's.
LATEST = 1_000
LATEST_OWN = 200

# In letters. Anyone may say "Thanks!", and a few people will greet the site in the same sentence.
PHRASE = 25
PHRASE_WITH_LINK = 12
SENTENCE = 80
# How many earlier copies it takes to stop a post: of a sentence within a day, and of a link.
SENTENCES_IN_POSTS = 2
SENTENCES_IN_REPLIES = 5
SAME_LINKS = 2


def earlier(post: Post) -> list[Fingerprint]:
    """What to compare a post with. Not what it answers, if that is another's: it may quote it."""
    recent = Fingerprint.objects.filter(created_at__gt=timezone.now() - KEEP).order_by(
        "-created_at"
    )
    found = recent[:LATEST].union(recent.filter(author_id=post.author_id)[:LATEST_OWN])
    return [
        each
        for each in found
        if each.post_id != post.pk
        and (each.post_id != post.parent_id or each.author_id == post.author_id)
    ]


def reason(post: Post, text: Text, others: list[Fingerprint]) -> str:
    """Why the text counts as repeated, for its author and for moderators. "" if it does not."""
    if _says_the_same(post, text, others):
        return "It is nearly the same as another recent post."
    addresses = set(text.addresses)
    linked = Counter(page for each in others for page in addresses.intersection(each.addresses))
    if max(linked.values(), default=0) >= SAME_LINKS:
        return "It has the same link as other recent posts."
    return ""


def _says_the_same(post: Post, text: Text, others: list[Fingerprint]) -> bool:
    if text.letters < (PHRASE_WITH_LINK if text.advertises else PHRASE):
        return False
    copies = [each for each in others if texts.similar(text.sketch, each.sketch)]
    own = [each for each in copies if each.author_id == post.author_id]
    # People delete a post to correct it, and send it again. That works once.
    if len(copies) == len(own) == 1 and own[0].withdrawn:
        return False
    if text.advertises or text.letters >= SENTENCE:
        return bool(copies)
    today = sum(each.created_at > timezone.now() - timedelta(days=1) for each in copies)
    if post.parent_id:
        return today >= SENTENCES_IN_REPLIES
    return bool(own) or today >= SENTENCES_IN_POSTS


def remember(post: Post, text: Text) -> None:
    Fingerprint.objects.update_or_create(
        post_id=post.pk,
        defaults={
            "author_id": post.author_id,
            "created_at": timezone.now(),
            "sketch": text.sketch,
            "addresses": text.addresses,
        },
    )


def withdraw(post_id: int) -> None:
    Fingerprint.objects.filter(post_id=post_id).update(withdrawn=True)


def prune() -> None:
    Fingerprint.objects.filter(created_at__lt=timezone.now() - KEEP).delete()
