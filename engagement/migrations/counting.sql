-- Every statement that changes a truth table is counted in the ledger, or refused.

CREATE FUNCTION engagement_hour(moment timestamptz) RETURNS timestamptz
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN date_bin('1 hour', moment, '2000-01-01 00:00+00');

-- Each trigger names its changed rows after their table, and passes their sign. A TRUNCATE has
-- no changed rows, so there the same name means the whole table.

CREATE FUNCTION engagement_count_likes() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO engagement_ledger (post_id, hour, likes)
    SELECT post_id, engagement_hour(created_at), TG_ARGV[0]::int * count(*)
    FROM engagement_like GROUP BY 1, 2;
    RETURN NULL;
END $$;

CREATE TRIGGER count_insert AFTER INSERT ON engagement_like
    REFERENCING NEW TABLE AS engagement_like EXECUTE FUNCTION engagement_count_likes('1');
CREATE TRIGGER count_delete AFTER DELETE ON engagement_like
    REFERENCING OLD TABLE AS engagement_like EXECUTE FUNCTION engagement_count_likes('-1');
CREATE TRIGGER count_truncate BEFORE TRUNCATE ON engagement_like
    EXECUTE FUNCTION engagement_count_likes('-1');

CREATE FUNCTION engagement_count_views() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    sign int := TG_ARGV[0];
BEGIN
    INSERT INTO engagement_ledger (post_id, hour, views, signed_in_views)
    SELECT post_id, engagement_hour(created_at),
           sign * count(*), sign * count(*) FILTER (WHERE signed_in)
    FROM engagement_view GROUP BY 1, 2;
    RETURN NULL;
END $$;

CREATE TRIGGER count_insert AFTER INSERT ON engagement_view
    REFERENCING NEW TABLE AS engagement_view EXECUTE FUNCTION engagement_count_views('1');
CREATE TRIGGER count_delete AFTER DELETE ON engagement_view
    REFERENCING OLD TABLE AS engagement_view EXECUTE FUNCTION engagement_count_views('-1');
CREATE TRIGGER count_truncate BEFORE TRUNCATE ON engagement_view
    EXECUTE FUNCTION engagement_count_views('-1');

CREATE FUNCTION engagement_count_carried() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO engagement_ledger (post_id, views)
    SELECT post_id, TG_ARGV[0]::int * views FROM engagement_carriedviews WHERE views > 0;
    RETURN NULL;
END $$;

CREATE TRIGGER count_insert AFTER INSERT ON engagement_carriedviews
    REFERENCING NEW TABLE AS engagement_carriedviews EXECUTE FUNCTION engagement_count_carried('1');
CREATE TRIGGER count_update_new AFTER UPDATE ON engagement_carriedviews
    REFERENCING NEW TABLE AS engagement_carriedviews EXECUTE FUNCTION engagement_count_carried('1');
CREATE TRIGGER count_update_old AFTER UPDATE ON engagement_carriedviews
    REFERENCING OLD TABLE AS engagement_carriedviews EXECUTE FUNCTION engagement_count_carried('-1');
CREATE TRIGGER count_delete AFTER DELETE ON engagement_carriedviews
    REFERENCING OLD TABLE AS engagement_carriedviews EXECUTE FUNCTION engagement_count_carried('-1');
CREATE TRIGGER count_truncate BEFORE TRUNCATE ON engagement_carriedviews
    EXECUTE FUNCTION engagement_count_carried('-1');

-- Guards

CREATE FUNCTION engagement_refuse_update() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE restrict_violation USING MESSAGE = format('Rows of %s cannot be changed.', TG_TABLE_NAME);
END $$;

CREATE TRIGGER refuse_update BEFORE UPDATE ON engagement_like
    EXECUTE FUNCTION engagement_refuse_update();
CREATE TRIGGER refuse_update BEFORE UPDATE ON engagement_view
    EXECUTE FUNCTION engagement_refuse_update();

-- The two guards below look rows up in a scalar subquery, not a join: a session keeps the plan of
-- its first statement, and one made for a million changed rows would scan the table for one.

CREATE FUNCTION engagement_keep_views() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (
        SELECT FROM removed WHERE (SELECT deleted_at IS NULL FROM feed_post WHERE id = post_id)
    ) THEN
        RAISE restrict_violation USING MESSAGE = 'Views are append-only: they leave with their post.';
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER refuse_delete AFTER DELETE ON engagement_view
    REFERENCING OLD TABLE AS removed EXECUTE FUNCTION engagement_keep_views();

-- A suspension locks the account FOR UPDATE. The foreign key check waits for that lock and this
-- runs after it, so no like can slip in behind the parking of the others.
CREATE FUNCTION engagement_refuse_inactive() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (
        SELECT FROM added
        WHERE (SELECT true FROM feed_user WHERE id = added.user_id AND NOT is_active)
    ) THEN
        RAISE check_violation USING
            MESSAGE = 'A suspended or deleted account cannot like.', CONSTRAINT = 'liker_is_active';
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER refuse_inactive AFTER INSERT ON engagement_like
    REFERENCING NEW TABLE AS added EXECUTE FUNCTION engagement_refuse_inactive();

-- The live count, in the caller's snapshot. `tail` is how many unfolded ledger rows it added up.
-- The ledger is empty after each refresh, and a plan made then would scan it once it has filled.
-- Only a plain index scan marks dead entries, so that the next read can skip them.
CREATE FUNCTION engagement_live(post_ids bigint[])
RETURNS TABLE (post_id bigint, likes bigint, views bigint, tail bigint)
LANGUAGE plpgsql STABLE ROWS 20
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
SET plan_cache_mode = force_generic_plan SET lock_timeout = '500ms'
AS $$
BEGIN
    RETURN QUERY
    SELECT wanted.id, greatest(sums.likes, 0)::bigint, greatest(sums.views, 0)::bigint, sums.tail
    FROM unnest(post_ids) wanted (id), LATERAL (
        SELECT sum(part.likes), sum(part.views), count(*) FILTER (WHERE part.unfolded)
        FROM (
            SELECT t.likes, t.views, false FROM engagement_total t WHERE t.post_id = wanted.id
            UNION ALL
            SELECT l.likes, l.views, true FROM engagement_ledger l WHERE l.post_id = wanted.id
        ) part (likes, views, unfolded)
    ) sums (likes, views, tail);
END $$;

-- Truncating the emptied ledger would take a lock that stops every like.
ALTER TABLE engagement_ledger SET (
    vacuum_truncate = false, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_cost_delay = 0
);
-- Room on the page lets a fold update a row without touching the indexes.
ALTER TABLE engagement_total SET (fillfactor = 85);
ALTER TABLE engagement_hourlytotal SET (fillfactor = 90);
