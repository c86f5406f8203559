-- A post's reply count is the visible replies beneath it, at any depth. `feed_reply` has the tree.

-- Given numbers of direct replies by post, returns their sum for those posts and all above them.
-- It climbs from the deepest level and merges the paths that meet, so it visits each post once.
-- Following each reply to its root would cost the replies times their depth.
CREATE FUNCTION engagement_sum_upwards(parent_ids bigint[], numbers bigint[])
RETURNS TABLE (post_id bigint, replies bigint)
LANGUAGE plpgsql STABLE ROWS 20
SET enable_seqscan = off SET enable_indexscan = on SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
DECLARE
    level record;
    here bigint[];
    above bigint[];
    sums bigint[];
BEGIN
    FOR level IN
        SELECT depth, lag(depth) OVER (ORDER BY depth) next_depth,
               array_agg(id) ids, array_agg(number) numbers
        FROM (
            SELECT *, coalesce((SELECT r.depth FROM feed_reply r WHERE r.post_id = id), 0) depth
            FROM unnest(parent_ids, numbers) given (id, number)
        ) placed
        GROUP BY depth ORDER BY depth DESC
    LOOP
        above := above || level.ids;
        sums := sums || level.numbers;
        -- The last climb goes on to the roots, even if plain SQL has left a depth too small.
        FOR step IN 1 .. level.depth - coalesce(level.next_depth, -1000) LOOP
            SELECT array_agg(id), array_agg(total),
                   array_agg((SELECT r.parent_id FROM feed_reply r WHERE r.post_id = id))
            INTO here, sums, above
            FROM (
                SELECT id, sum(number)::bigint total FROM unnest(above, sums) path (id, number)
                WHERE id IS NOT NULL GROUP BY id HAVING sum(number) <> 0
            ) merged;
            EXIT WHEN here IS NULL;
            RETURN QUERY SELECT * FROM unnest(here, sums);
        END LOOP;
    END LOOP;
END $$;

-- Counts changes in the numbers of direct replies, passing over the posts above that are gone.
CREATE FUNCTION engagement_append_replies(parent_ids bigint[], changes bigint[]) RETURNS void
LANGUAGE plpgsql STRICT
SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan
AS $$
BEGIN
    INSERT INTO engagement_ledger (post_id, replies)
    SELECT * FROM engagement_sum_upwards(parent_ids, changes)
    WHERE (SELECT true FROM feed_post WHERE id = post_id);
END $$;

-- These two run after the row triggers that give new replies their places. If the statement changed
-- no visible reply, the arrays are null and the STRICT function is not called.

CREATE FUNCTION engagement_count_replies() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM engagement_append_replies(array_agg(parent_id), array_agg(change)) FROM (
        SELECT parent_id, TG_ARGV[0]::int * count(*) change FROM feed_post
        WHERE parent_id IS NOT NULL AND visible GROUP BY 1
    ) changes;
    RETURN NULL;
END $$;

CREATE FUNCTION engagement_count_changed_replies() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM engagement_append_replies(array_agg(parent_id), array_agg(change)) FROM (
        SELECT parent_id, sum(sign) change FROM (
            SELECT parent_id, visible, 1 sign FROM new_posts
            UNION ALL
            SELECT parent_id, visible, -1 FROM old_posts
        ) versions
        WHERE parent_id IS NOT NULL AND visible GROUP BY 1 HAVING sum(sign) <> 0
    ) changes;
    RETURN NULL;
END $$;

CREATE TRIGGER count_insert AFTER INSERT ON feed_post
    REFERENCING NEW TABLE AS feed_post EXECUTE FUNCTION engagement_count_replies('1');
CREATE TRIGGER count_update AFTER UPDATE ON feed_post
    REFERENCING OLD TABLE AS old_posts NEW TABLE AS new_posts
    EXECUTE FUNCTION engagement_count_changed_replies();
CREATE TRIGGER count_delete AFTER DELETE ON feed_post
    REFERENCING OLD TABLE AS feed_post EXECUTE FUNCTION engagement_count_replies('-1');
CREATE TRIGGER count_truncate BEFORE TRUNCATE ON feed_post
    EXECUTE FUNCTION engagement_count_replies('-1');

-- The true reply counts of these posts and all beneath them, in the caller's snapshot. Where one
-- post has most of the replies, the planner would otherwise scan the table for the children of each.
CREATE FUNCTION engagement_recount_replies(post_ids bigint[])
RETURNS TABLE (post_id bigint, replies bigint)
LANGUAGE sql STABLE ROWS 20
SET enable_seqscan = off SET enable_indexscan = on SET jit = off
AS $$
    WITH RECURSIVE beneath (id, parent_id) AS (
        SELECT unnest(post_ids), NULL::bigint
        UNION
        SELECT child.* FROM beneath, LATERAL (
            SELECT post_id, parent_id FROM feed_reply WHERE parent_id = beneath.id OFFSET 0
        ) child
    ), direct AS (
        SELECT parent_id, count(*) FROM beneath
        WHERE parent_id IS NOT NULL AND (SELECT visible FROM feed_post WHERE id = beneath.id)
        GROUP BY 1
    )
    SELECT id, sum(replies)::bigint FROM (
        SELECT id, 0 replies, true wanted FROM beneath
        UNION ALL
        SELECT sums.*, false
        FROM (SELECT array_agg(parent_id), array_agg(count) FROM direct) given (ids, numbers),
             engagement_sum_upwards(ids, numbers) sums
    ) parts GROUP BY id HAVING bool_or(wanted)
$$;

-- As in counting.sql, with `replies` last, so that the other columns keep their positions.
DROP FUNCTION engagement_live;
CREATE FUNCTION engagement_live(post_ids bigint[])
RETURNS TABLE (post_id bigint, likes bigint, views bigint, tail bigint, replies bigint)
LANGUAGE plpgsql STABLE ROWS 20
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
SET plan_cache_mode = force_generic_plan SET lock_timeout = '500ms'
AS $$
BEGIN
    RETURN QUERY
    SELECT wanted.id, greatest(sums.likes, 0)::bigint, greatest(sums.views, 0)::bigint, sums.tail,
           greatest(sums.replies, 0)::bigint
    FROM unnest(post_ids) wanted (id), LATERAL (
        SELECT sum(part.likes), sum(part.views), sum(part.replies),
               count(*) FILTER (WHERE part.unfolded)
        FROM (
            SELECT t.likes, t.views, t.replies, false
            FROM engagement_total t WHERE t.post_id = wanted.id
            UNION ALL
            SELECT l.likes, l.views, l.replies, true
            FROM engagement_ledger l WHERE l.post_id = wanted.id
        ) part (likes, views, replies, unfolded)
    ) sums (likes, views, replies, tail);
END $$;
