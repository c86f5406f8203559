"""A post's score for one reader. A point more makes a like about e times as likely.

The weights that real likes could judge were fitted to them. docs/ranking.md says which, and how.
"""

import math

from ranking.personal.shortlist import Candidate

# What others have liked in the last hours, and in the last day or two.
QUICK = 0.8
SLOW = 0.85
# Decides among old posts, which have no recent likes.
SETTLED = 0.25
AGE = 1.0
# A post that nobody has liked yet has had no chance, and does better than its zero suggests.
TRIAL = 1.7
TRIAL_HALF_LIFE_HOURS = 24
# The trial is half over once this many members have seen the post and not liked it.
TRIAL_VIEWS = 20
CLOSENESS = 4.5
LIKED_AUTHOR = 0.3
# A followed author's post ranks with a stranger's that is a quarter of its age.
FOLLOWED = 1.5


def general(post: Candidate, hours: float, stale_hours: float) -> float:
    """The part that is the same for everyone. Its heat was measured `stale_hours` ago."""
    return (
        QUICK * math.log1p(post.heat.quick * 0.5 ** (stale_hours / 6))
        + SLOW * math.log1p(post.heat.slow * 0.5 ** (stale_hours / 24))
        + SETTLED * math.log1p(post.settled_likes)
        - AGE * math.log(hours + 2)
    )


def personal(post: Candidate, hours: float, *, closeness: float, author_likes: int) -> float:
    """The part for a reader who has liked something. Others are not asked to try new posts."""
    score = CLOSENESS * closeness + LIKED_AUTHOR * math.log1p(author_likes)
    if post.likes <= 0:
        waning = 0.5 ** (hours / TRIAL_HALF_LIFE_HOURS)
        score += TRIAL * waning / (1 + max(post.heat.member_views, 0) / TRIAL_VIEWS)
    return score
