"""The posts that For you chooses from: the lately liked, the latest, and the top of each period.

The job stores one shortlist for the community and one for each source, and each process keeps a
copy until the next. Its work follows the recently active posts.
"""

import functools
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from engagement import visibility
from engagement.storage import sql
from ranking import top, weights
from ranking.models import Shortlist

MOST_LIKED = 300
LATEST = 200
TOP_OF_EACH_PERIOD = 40
# Posts that are newer than the shortlist are added for each request, up to this many.
NEWEST = 20
NEW_ACCOUNT = timedelta(days=7)
SCOPES_KEPT = 16
# Accounts cost nothing to make, so all the new ones share a voice, and so do all rings.
NEWCOMERS, RINGS = 0, -1


class Heat(NamedTuple):
    """A post's likes in trending's window, less its author's and those that trending discounts."""

    quick: float = 0  # With a half-life of 6 hours.
    slow: float = 0  # With one of 24.
    today: float = 0  # Those of the last 23 hours, so that "the last day" stays true for an hour.
    member_views: int = 0
    undiscounted: int = 0


class Candidate(NamedTuple):
    id: int
    author_id: int
    voice: int  # Whose places it takes: its author's, or those of NEWCOMERS or RINGS.
    created_at: float  # Seconds since the epoch.
    likes: int  # By others than its author, at any time.
    heat: Heat

    @property
    def settled_likes(self) -> int:
        """Those from before the window."""
        return max(self.likes - self.heat.undiscounted, 0)


class Copy(NamedTuple):
    source: str | None
    computed_at: datetime | None
    posts: dict[int, Candidate]


OWN_LIKE = "FROM engagement_like own WHERE own.user_id = post.author_id AND own.post_id = post.id"
# A source vouches for its viewers. In the community, views mostly show what the lists put first.
HEAT = f"""
WITH hours AS (
    SELECT * FROM (
        SELECT post_id, hour, likes, signed_in_views FROM engagement_hourlytotal
        UNION ALL
        SELECT post_id, hour, likes, signed_in_views FROM engagement_ledger
    ) parts
    WHERE hour > %(since)s AND hour <= %(now)s AND (likes <> 0 OR signed_in_views <> 0)
), posts AS MATERIALIZED (
    SELECT post.* FROM (SELECT DISTINCT post_id FROM hours) active, LATERAL (
        SELECT post_id, CASE WHEN unlisted THEN source_id END AS source,
               (SELECT engagement_hour(own.created_at) {OWN_LIKE}) own_like,
               coalesce((SELECT share FROM ranking_discount WHERE post_id = post.id), 1) AS share
        FROM feed_post post WHERE id = active.post_id
          AND ({visibility.VISIBLE} AND {visibility.NOT_A_REPLY}) IS TRUE LIMIT 1
    ) post
)
SELECT source, post_id,
       greatest(sum(worth * 0.5 ^ (age / 6)), 0), greatest(sum(worth * 0.5 ^ (age / 24)), 0),
       sum(likes * (age < 22.5)::int * share), sum(signed_in_views)::bigint, sum(likes)::bigint
FROM (
    TABLE hours
    UNION ALL
    SELECT post_id, own_like, -1, 0 FROM posts WHERE own_like > %(since)s AND own_like <= %(now)s
) parts JOIN posts USING (post_id), LATERAL (
    SELECT greatest(date_part('epoch', %(now)s - hour) / 3600 - 0.5, 0) AS age,
           share * (likes + (source IS NOT NULL)::int * %(view)s * signed_in_views) AS worth
) terms
GROUP BY source, post_id ORDER BY 4 DESC, post_id DESC
"""


def recompute(now: datetime) -> None:
    """Store new shortlists. Call it after trending, whose discounts it reads."""
    weight = weights.trending()
    since = now - timedelta(hours=weight.window_hours)
    sources = [name for (name,) in sql.rows("SELECT name FROM feed_source WHERE unlisted")]
    heats: dict[str | None, dict[int, Heat]] = {source: {} for source in [None, *sources]}
    for source, post_id, *heat in sql.rows(
        HEAT, {"now": now, "since": since, "view": weight.signed_in_view}
    ):
        heats.setdefault(source, {})[post_id] = Heat(*heat)
    for source, heat in heats.items():
        ids = {*list(heat)[:MOST_LIKED], *_latest(source, LATEST)[1]}
        for period in top.PERIODS:
            ids.update(top.page(period=period, source=source, limit=TOP_OF_EACH_PERIOD).ids)
        posts = [post._replace(heat=heat.get(post.id, Heat())) for post in describe([*ids], now)]
        Shortlist.objects.update_or_create({"computed_at": now, "posts": posts}, scope=source or "")
    Shortlist.objects.exclude(scope__in=["", *sources]).delete()


def read(source: str | None) -> tuple[Copy, list[int]]:
    """The stored shortlist, which is empty until the job has run, and the ids of the NEWEST."""
    computed_at, newest = _latest(source, NEWEST)
    return _copy(source, computed_at), newest


@functools.lru_cache(maxsize=SCOPES_KEPT)
def _copy(source: str | None, computed_at: datetime | None) -> Copy:
    stored = Shortlist.objects.filter(scope=source or "").values_list("posts", flat=True).first()
    posts = [Candidate._make([*post, Heat(*heat)]) for *post, heat in stored or []]
    return Copy(source, computed_at, {post.id: post for post in posts})


STATE = """
SELECT (SELECT computed_at FROM ranking_shortlist WHERE scope = %(scope)s), ARRAY(
    SELECT id FROM feed_post post WHERE {latest} ORDER BY created_at DESC, id DESC LIMIT {rows}
)
"""
UNFOLDED = f"{visibility.READABLE} AND {visibility.NOT_A_REPLY} AND {visibility.NOT_FOLDED}"


def _latest(source: str | None, count: int) -> tuple[datetime | None, list[int]]:
    statement = STATE.format(latest=UNFOLDED if source is None else visibility.ITEM, rows=count)
    return sql.prepared(statement, {"scope": source or "", "source": source})[0]


DESCRIBE = f"""
SELECT id, author_id,
       CASE WHEN (SELECT NOT cleared FROM ranking_ringmember WHERE user_id = post.author_id)
            THEN {RINGS}
            WHEN (SELECT created_at > %(joined)s AND source_id IS NULL FROM feed_user
                  WHERE id = post.author_id)
            THEN {NEWCOMERS} ELSE author_id END,
       date_part('epoch', created_at),
       coalesce((SELECT likes FROM engagement_total WHERE post_id = post.id), 0)
           - (SELECT count(*) {OWN_LIKE})
FROM feed_post post WHERE id = ANY((SELECT %(posts)s::bigint[])::bigint[])
"""


def describe(post_ids: Sequence[int], now: datetime) -> list[Candidate]:
    """These posts as candidates, with no heat."""
    if not post_ids:
        return []
    rows = sql.prepared(DESCRIBE, {"posts": sql.array(post_ids), "joined": now - NEW_ACCOUNT})
    # Their likes may all be recent and discounted, so none counts as settled.
    return [Candidate._make([*row, Heat(undiscounted=row[-1])]) for row in rows]
