-- A post's likes or views in the whole clock hours of a period, and whether the hour in which the
-- period begins had any more. `engagement_live` explains the planner's options.
CREATE FUNCTION ranking_recent(
    post bigint, by_views boolean, hours float8, until timestamptz,
    OUT count bigint, OUT at_least boolean
)
LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET enable_bitmapscan = off SET plan_cache_mode = force_generic_plan
AS $$
DECLARE
    cut timestamptz := engagement_hour(until - hours * interval '1 hour');
BEGIN
    SELECT sum(number) FILTER (WHERE hour > cut), (sum(number) FILTER (WHERE hour = cut) > 0) IS TRUE
    INTO count, at_least
    FROM (
        SELECT hour, CASE WHEN by_views THEN views ELSE likes END FROM engagement_hourlytotal
        WHERE post_id = post AND hour BETWEEN cut AND until
        UNION ALL
        SELECT hour, CASE WHEN by_views THEN views ELSE likes END FROM engagement_ledger
        WHERE post_id = post AND hour BETWEEN cut AND until
    ) parts (hour, number);
END $$;

-- Likes that leave with their post, or with a suspended or deleted account, were not taken back.
-- An undated like is as old as can be.
CREATE FUNCTION ranking_remember_likes() RETURNS trigger LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off
AS $$
BEGIN
    INSERT INTO ranking_withdrawnlike AS earlier (user_id, post_id, liked_at, withdrawn_at)
    SELECT user_id, post_id, coalesce(created_at, 'epoch'), now() FROM removed
    WHERE (SELECT deleted_at IS NULL FROM feed_post WHERE id = removed.post_id)
      AND (SELECT is_active FROM feed_user WHERE id = removed.user_id)
    ON CONFLICT (user_id, post_id) DO UPDATE
    SET liked_at = least(earlier.liked_at, excluded.liked_at), withdrawn_at = excluded.withdrawn_at;
    RETURN NULL;
END $$;

CREATE TRIGGER remember_delete AFTER DELETE ON engagement_like
    REFERENCING OLD TABLE AS removed EXECUTE FUNCTION ranking_remember_likes();

-- Trending asks whose views a post has.
CREATE INDEX ranking_user_by_viewer_key ON feed_user (viewer_key);
