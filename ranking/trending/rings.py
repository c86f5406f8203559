"""Rings: closed groups that are large enough to list for moderators, and to discount."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from engagement.storage import batches, sql
from ranking.models import Ring, RingMember
from ranking.trending import circles, samples
from ranking.trending.circles import Circle
from ranking.trending.samples import Account, Support

# A smaller group is as likely to be friends who have just met.
MIN_MEMBERS = 8
# A group whose members liked each other this long ago is taken for friends or a club.
FRIENDS_AFTER = timedelta(days=7)
# How many more of an author's posts are read: of the latest, and of those from before that.
OTHER_POSTS = 3
# A ring that is no longer found is forgotten after this, and so is a moderator's verdict on it.
KEPT_FOR = timedelta(days=14)


def members() -> QuerySet[RingMember]:
    """The accounts that are listed. Suspending some of a ring frees no other."""
    return RingMember.objects.filter(cleared=False, user__is_active=True)


def listed() -> QuerySet[Ring]:
    return Ring.objects.filter(Exists(members().filter(ring=OuterRef("pk"))))


def set_cleared(user_ids: Sequence[int], cleared: bool) -> None:
    RingMember.objects.filter(user_id__in=user_ids).update(cleared=cleared)


def forget_old(now: datetime) -> None:
    Ring.objects.filter(seen_at__lt=now - KEPT_FOR).delete()


# `batches.under` explains the ANY.
POSTS_BY = f"""
SELECT post.id, author.id
FROM unnest(%(authors)s::bigint[]) author (id), unnest(%(moments)s::timestamptz[]) moment, LATERAL (
    SELECT id FROM feed_post
    WHERE author_id = ANY(ARRAY[author.id]) AND created_at <= moment
      AND visible AND parent_id IS NULL
    ORDER BY author_id DESC, created_at DESC LIMIT {OTHER_POSTS}
) post
"""


def search(
    authors: Mapping[int, int],
    likes: list[Support],
    accounts: dict[int, Account],
    *,
    new_days: float,
    now: datetime,
) -> list[Circle]:
    """Store the rings behind these posts, and return the other circles whose likes are unproven.

    `authors` has each post's author, `likes` a sample of their likes, and `accounts` the likers.
    """
    wanted = {"authors": sql.array(set(authors.values())), "moments": [now, now - FRIENDS_AFTER]}
    with batches.by_index():
        authors = {**dict(sql.rows(POSTS_BY, wanted)), **authors}
    earlier = samples.likes(authors.keys() - {like.post_id for like in likes}, now)
    accounts = accounts | samples.accounts(
        {like.user_id for like in earlier} - accounts.keys(), now
    )
    by_author = defaultdict(list)
    for like in likes + earlier:
        if like.user_id in accounts and like.user_id != authors[like.post_id]:
            by_author[authors[like.post_id]].append(like)

    known = dict(RingMember.objects.values_list("user_id", "cleared"))
    others = []
    for circle in circles.find(
        (circles.Like(like.user_id, pk) for pk, theirs in by_author.items() for like in theirs),
        days={pk: account.days for pk, account in accounts.items()},
        innocent={pk for pk, account in accounts.items() if account.trusted or known.get(pk)},
        new={pk for pk, account in accounts.items() if account.is_new(new_days)},
    ):
        received = [like for author in circle.authors for like in by_author[author]]
        # A ring does not turn into friends by going on.
        is_known = len(circle.members & known.keys()) * 2 > len(circle.members)
        is_large, is_old = len(circle.members) >= MIN_MEMBERS, _is_old(circle, received)
        if is_known or (is_large and not is_old):
            _store(circle, received, now)
        elif is_large or not is_old:
            others.append(circle)
    return others


def _is_old(circle: Circle, received: list[Support]) -> bool:
    """Whether most of its members gave it two likes or more, long ago."""
    hours = FRIENDS_AFTER / timedelta(hours=1)
    old = Counter(like.user_id for like in received if like.first_age > hours)
    return sum(old[pk] >= 2 for pk in circle.members) * 2 > len(circle.members)


# The lock is the one that the foreign key takes anyway; taken here, it skips a purged account.
ADD_MEMBERS = """
INSERT INTO ranking_ringmember (ring_id, user_id)
SELECT %(ring)s, id FROM feed_user WHERE id = ANY(%(ids)s::bigint[]) ORDER BY id FOR KEY SHARE
ON CONFLICT (user_id) DO UPDATE SET ring_id = excluded.ring_id
"""


@transaction.atomic
def _store(circle: Circle, received: list[Support], now: datetime) -> None:
    """Rings that share a member are one ring."""
    sql.lock("rings")
    theirs = RingMember.objects.filter(user_id__in=circle.members).values("ring_id")
    ring, *others = Ring.objects.filter(pk__in=theirs).order_by("pk") or [Ring(found_at=now)]
    inside = sum(like.user_id in circle.members for like in received)
    if inside >= (ring.likes_inside or 0):
        ring.authors, ring.posts = len(circle.authors), len({like.post_id for like in received})
        ring.likes_inside, ring.likes_outside = inside, len(received) - inside
    ring.seen_at = now
    ring.save()
    joining = circle.members - set(ring.members.values_list("user_id", flat=True))
    sql.rows(ADD_MEMBERS, {"ring": ring.pk, "ids": sql.array(joining)})
    RingMember.objects.filter(ring__in=others).update(ring=ring)
