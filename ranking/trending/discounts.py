"""What is left of each score once it is known whose likes and views made it.

A like or a view is worth its points, or nothing, or is unproven. Unproven points come from accounts
that cost nothing to make. They count as far as proven ones match them, and in full on a few posts.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from engagement.storage import sql
from ranking import weights
from ranking.trending import rings, samples
from ranking.trending.samples import Support
from ranking.trending.score import Score

# With fewer established accounts than this behind the posts, everyone is new, and so nobody is.
MIN_ESTABLISHED = 10
# A like that is given again after longer than this counts as a new one.
WITHDRAWN_KEPT_FOR = timedelta(days=30)


class Counted(NamedTuple):
    post: Score
    qualifies: bool
    score: float
    in_full: float  # With all of its unproven points. It orders posts whose scores are equal.


class _Points(NamedTuple):
    number: int
    proven: float
    unproven: float


class _Sample:
    """Likes or views by post. `worth` gives the share of its points that one keeps."""

    def __init__(
        self,
        rows: list[Support],
        is_unproven: Callable[[Support], bool],
        worth: Callable[[Support], float] = lambda _: 1,
    ) -> None:
        self.is_unproven, self.worth, self.weight = is_unproven, worth, weights.trending()
        self.by_post = defaultdict(list)
        for row in rows:
            self.by_post[row.post_id].append(row)

    def divide(self, post: Score, count: int, points: float, *, each: float) -> _Points:
        """Discount a post's exact totals. What the sample lacks is taken to be like the sample."""
        rows = [row for row in self.by_post[post.post_id] if row.user_id != post.author_id]
        decays = [self._decay(row.age) for row in rows]
        other_points = max(points - each * sum(decays), 0) / (len(rows) or 1)
        other_count = max(count - sum(map(bool, decays)), 0) / (len(rows) or 1)
        left, proven, unproven = float(count), points, 0.0
        for row, decay in zip(rows, decays, strict=True):
            share = self.worth(row)
            if decay:
                share *= self._decay(row.first_age) / decay
            stands_for = each * decay + other_points
            if not share:
                left -= bool(decay) + other_count
            if self.is_unproven(row):
                proven, unproven = proven - stands_for, unproven + stands_for * share
            else:
                proven -= stands_for * (1 - share)
        return _Points(round(left), max(proven, 0), unproven)

    def _decay(self, age: float) -> float:
        """As in `score.SCORES`."""
        if not 0 <= age < self.weight.window_hours:
            return 0
        return 0.5 ** (max(age - 0.5, 0) / self.weight.half_life_hours)


def of_community(posts: Sequence[Score], now: datetime) -> list[Counted]:
    """Also stores the rings that are behind these posts."""
    weight = weights.trending()
    authors = {post.post_id: post.author_id for post in posts}
    likes = samples.likes(authors, now)
    viewed = [post.post_id for post in posts if post.signed_in_views]
    views = samples.views(viewed, now, since=now - timedelta(hours=weight.window_hours))
    accounts = samples.accounts({row.user_id for row in likes + views}, now)
    established = sum(not account.is_new(weight.new_account_days) for account in accounts.values())
    new_days = weight.new_account_days if established >= MIN_ESTABLISHED else 0
    new = {pk for pk, account in accounts.items() if account.is_new(new_days)}
    circles = rings.search(authors, likes, accounts, new_days=new_days, now=now)
    in_rings = set(rings.members().values_list("user_id", flat=True))
    doubted = new | in_rings
    circle_of = {author: circle.members for circle in circles for author in circle.authors}

    def is_unproven(row: Support) -> bool:
        return row.user_id in doubted or row.user_id in circle_of.get(authors[row.post_id], ())

    def sample(rows: list[Support]) -> _Sample:
        shares = _shares(rows)

        def worth(row: Support) -> float:
            among_rings = row.user_id in in_rings and authors[row.post_id] in in_rings
            return 0 if among_rings else shares.get(row.user_id, 1)

        return _Sample(rows, is_unproven, worth)

    liked, seen = sample(likes), sample(views)
    counted = [_count(post, liked, seen) for post in posts]
    hopeful = (each for each in counted if each.qualifies)
    lifted = heapq.nlargest(int(weight.unproven_places), hopeful, lambda e: e.in_full - e.score)
    return [each._replace(score=each.in_full) if each in lifted else each for each in counted]


def of_source(posts: Sequence[Score], now: datetime) -> list[Counted]:
    """A source vouches for its readers and viewers. Only its guests' likes are unproven."""
    likes = samples.likes([post.post_id for post in posts if post.likes], now)
    accounts = samples.accounts({like.user_id for like in likes}, now)
    guests = {pk for pk, account in accounts.items() if account.guest}
    liked = _Sample(likes, lambda like: like.user_id in guests)
    seen = _Sample([], lambda _: False)
    return [_count(post, liked, seen, allowance=weights.trending().guest_ceiling) for post in posts]


def _shares(rows: list[Support]) -> dict[int, float]:
    """An account that backs many posts shares a fixed amount among them."""
    weight = weights.trending()
    backed = {(row.user_id, row.post_id) for row in rows if row.age < weight.window_hours}
    posts = Counter(pk for pk, _ in backed if pk)
    return {pk: min(weight.per_account / count, 1) for pk, count in posts.items()}


def _count(post: Score, liked: _Sample, seen: _Sample, allowance: float = 0) -> Counted:
    """`allowance` is how many unproven points count with nothing to match them."""
    weight = weights.trending()
    likes = liked.divide(post, post.likes, post.like_points, each=1)
    views = seen.divide(
        post, post.signed_in_views, post.signed_in_points, each=weight.signed_in_view
    )
    proven, unproven = likes.proven + views.proven, likes.unproven + views.unproven
    # Signed-out views are discounted as the rest is, or they would carry a ring's post alone.
    whole = post.like_points + post.signed_in_points
    scale = post.score / whole if whole > 0 else 0
    return Counted(
        post,
        qualifies=likes.number >= weight.min_likers or views.number >= weight.min_viewers,
        # Rounded, so that what subtraction leaves of nothing decides no order.
        score=round((proven + min(unproven, max(proven, allowance))) * scale, 9),
        in_full=round((proven + unproven) * scale, 9),
    )


# It skips a row that an unlike holds, so that neither waits for the other.
FORGET = """
DELETE FROM ranking_withdrawnlike WHERE ctid = ANY(ARRAY(
    SELECT ctid FROM ranking_withdrawnlike WHERE withdrawn_at < %(before)s FOR UPDATE SKIP LOCKED
))
"""


def forget_withdrawn_likes(now: datetime) -> None:
    sql.rows(FORGET, {"before": now - WITHDRAWN_KEPT_FOR})
