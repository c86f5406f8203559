"""Which candidates a reader may be offered. Only those about to be placed are looked up."""

import itertools
from collections.abc import Iterable
from datetime import date

from engagement import visibility
from engagement.storage import sql
from ranking.personal.shortlist import Candidate

BATCH_POSTS = 32
REMEMBERED_DAYS = 90

VIEWED = """
SELECT true FROM engagement_view
WHERE post_id = post.id
  AND viewer = (SELECT viewer_key FROM feed_user WHERE id = %(reader)s::bigint)
"""
# Most of what a reader has seen among the day's best, they saw today, and that takes one probe.
SEEN_TODAY = f"({VIEWED} AND day = %(today)s::date)"
DAYS = f"""
SELECT day FROM engagement_view
WHERE post_id = post.id AND day >= %(today)s::date - {REMEMBERED_DAYS} ORDER BY day
"""
# Views have no index by viewer, which every view would pay for. So this probes the primary key for
# each day from the post's first view to its last, and costs the same however many there are.
# With `min`, `max` or `day = ANY`, a planner that expects few views would read them all.
SEEN = f"""(
    SELECT true FROM ({DAYS} LIMIT 1) first, ({DAYS} DESC LIMIT 1) last,
        generate_series(0, last.day - first.day) later,
        LATERAL ({VIEWED} AND day = first.day + later LIMIT 1) seen
    LIMIT 1
)"""
LIKED = (
    "(SELECT true FROM engagement_like WHERE user_id = %(reader)s::bigint AND post_id = post.id)"
)
KNOWN = f"coalesce({SEEN_TODAY}, {LIKED}, {SEEN})"
NEW_TO_READER = f"post.author_id <> %(reader)s::bigint AND {KNOWN} IS NULL"
OFFERED = "SELECT wanted FROM unnest((SELECT %(posts)s::bigint[])) wanted WHERE {condition}"


class Unseen:
    """Posts that the reader may see, did not write, and has neither liked nor viewed."""

    def __init__(self, *, reader_id: int | None, source: str | None, today: date) -> None:
        conditions = [visibility.listed(source), "post.may_trend"]
        conditions += [NEW_TO_READER] if reader_id else []
        condition = visibility.by_id(" AND ".join(conditions), "wanted")
        self.statement = OFFERED.format(condition=condition)
        self.parameters = {"reader": reader_id or 0, "source": source, "today": today}
        self.known: dict[int, bool] = {}

    def first(self, posts: Iterable[Candidate]) -> Candidate | None:
        posts = iter(posts)
        for post in posts:
            if post.id not in self.known:
                batch = [post, *itertools.islice(posts, BATCH_POSTS - 1)]
                self._look_up([one.id for one in batch if one.id not in self.known])
                if found := self.first(batch):
                    return found
            elif self.known[post.id]:
                return post
        return None

    def _look_up(self, post_ids: list[int]) -> None:
        rows = sql.prepared(self.statement, self.parameters | {"posts": sql.array(post_ids)})
        self.known |= dict.fromkeys(post_ids, False) | {post_id: True for (post_id,) in rows}
