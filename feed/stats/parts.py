"""The SQL that reads one post's numbers, and the keys of the subjects that posts are added up by.

Each statement here goes in a LATERAL after a row named `post` that has a `post_id`. It gives
COLUMNS, with any number of rows for an hour and some of them negative, so callers add them up.
"""

COLUMNS = "hour, likes, views, member_views, replies"


def author(user_id: int) -> str:
    return f"author/{user_id}"


def site(source: str | None) -> str:
    return f"site/{source or ''}"


def between(since: str, until: str) -> str:
    """What has a date in this range. A merged day has the hour of its midnight."""
    return f"""
    SELECT hour, likes, views, signed_in_views, 0 FROM engagement_history({since}, {until})
    WHERE post_id = post.post_id
    UNION ALL
    SELECT hour, 0, 0, 0, replies FROM stats_replytotal
    WHERE post_id = post.post_id AND hour >= {since} AND hour < {until}
    """


# The live count. What has no date gets a null hour, as the total less everything dated.
LIVE = f"""
SELECT side.hour, sign * likes, sign * views, side.member_views, side.replies
FROM ({between("'-infinity'", "'infinity'")}) dated ({COLUMNS}),
     LATERAL (VALUES (dated.hour, 1, member_views, replies), (NULL, -1, 0, 0))
         side (hour, sign, member_views, replies)
UNION ALL
SELECT NULL, likes, views, 0, 0 FROM engagement_total WHERE post_id = post.post_id
UNION ALL
SELECT NULL, likes, views, 0, 0 FROM engagement_ledger WHERE post_id = post.post_id
"""

# What the fold has passed on. The likes and views of a post that is gone have all been taken back
# through the ledger, whatever is left of its totals.
FOLDED = f"""
SELECT hour, likes * here, views * here, member_views * here, replies
FROM ({LIVE}) live ({COLUMNS}),
     LATERAL (SELECT count(*) FROM feed_post WHERE id = post.post_id) standing (here)
UNION ALL
SELECT coalesce(hour, engagement_midnight(summed_day)), -likes, -views, -signed_in_views, 0
FROM engagement_ledger WHERE post_id = post.post_id
"""

# Options of `batches.by_index`, for statements that look up each post's rows by its id.
# The ledger and the queues are often empty when they are analysed, and a plan made for that would
# scan them for every post. Compiling or planning these statements costs more than running them.
PROBES = """
SELECT set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true),
       set_config('plan_cache_mode', 'force_generic_plan', true)
"""
