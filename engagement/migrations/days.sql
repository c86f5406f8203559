-- Days merged from hours, and views rolled up into daily sums. packing.sql has their format.

-- Room on the page lets a row grow without touching the indexes, and a long one stays in place.
ALTER TABLE engagement_dailytotals SET (
    fillfactor = 90, toast_tuple_target = 8160, autovacuum_vacuum_scale_factor = 0.05
);
ALTER TABLE engagement_viewsums SET (
    fillfactor = 90, toast_tuple_target = 8160, autovacuum_vacuum_scale_factor = 0.05
);
-- These two now lose their oldest day as they gain a new one, which should reuse the space.
ALTER TABLE engagement_hourlytotal SET (autovacuum_vacuum_scale_factor = 0.05);
ALTER TABLE engagement_view SET (autovacuum_vacuum_scale_factor = 0.05);

CREATE FUNCTION engagement_drop_empty_days() RETURNS trigger LANGUAGE plpgsql
SET enable_seqscan = off AS $$
BEGIN
    DELETE FROM engagement_dailytotals WHERE post_id = NEW.post_id AND span = NEW.span;
    RETURN NULL;
END $$;

CREATE TRIGGER drop_empty AFTER UPDATE ON engagement_dailytotals FOR EACH ROW
    WHEN (NEW.entries = '{}') EXECUTE FUNCTION engagement_drop_empty_days();

-- Reading

CREATE FUNCTION engagement_hours_since() RETURNS timestamptz
LANGUAGE sql STABLE PARALLEL SAFE
RETURN coalesce((SELECT hours_since FROM engagement_horizon), '-infinity');

-- The hour that a moment is counted in: before `hours_since`, its day's first.
CREATE FUNCTION engagement_period(moment timestamptz, hours_since timestamptz) RETURNS timestamptz
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN date_bin(
    CASE WHEN moment < hours_since THEN interval '24 hours' ELSE interval '1 hour' END,
    moment, '2000-01-01 00:00+00'
);

-- All dated likes and views from `since` up to `until`, wherever they are stored just now. A post
-- and hour can have several rows, some of them negative, and their sum equals the truth.
CREATE FUNCTION engagement_history(since timestamptz, until timestamptz)
RETURNS TABLE (post_id bigint, hour timestamptz, likes bigint, views bigint, signed_in_views bigint)
LANGUAGE sql STABLE PARALLEL SAFE
AS $$
    SELECT * FROM (
        SELECT post_id, engagement_period(hour, (SELECT engagement_hours_since())),
               likes, views, signed_in_views
        FROM (
            SELECT post_id, hour, likes, views, signed_in_views FROM engagement_hourlytotal
            UNION ALL
            SELECT post_id, hour, likes, views, signed_in_views FROM engagement_ledger
        ) hours
        WHERE hour >= since AND hour < until + interval '24 hours'
        UNION ALL
        SELECT post_id, engagement_midnight(day), likes, views, signed_in_views
        FROM (
            SELECT post_id, span, entries FROM engagement_dailytotals
            UNION ALL
            SELECT post_id, span, entries FROM engagement_viewsums
        ) packed, engagement_unpack(span, entries, engagement_day(since), engagement_day(until))
    ) parts (post_id, hour, likes, views, signed_in_views)
    WHERE hour >= since AND hour < until
$$;

-- Rolling up. While `tallyfeed.rolling_up` is on, deleting a view adds it to its day's sum. That is
-- the only way for a view to leave before its post, and the only way for a sum to change.

CREATE FUNCTION engagement_is_rolling_up() RETURNS boolean
LANGUAGE sql STABLE PARALLEL SAFE
RETURN (current_setting('tallyfeed.rolling_up', true) = 'on') IS TRUE;

-- `ViewSums.Origin`, from the kinds of key in viewers.py. An export's own views get a relayed
-- reader's kind of key when they are imported, but their times are whole hours.
CREATE FUNCTION engagement_origin(viewer uuid, created_at timestamptz) RETURNS smallint
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE
    WHEN get_byte(uuid_send(viewer), 6) >> 4 <> 8 THEN 0
    WHEN get_byte(uuid_send(viewer), 0) = 3 THEN 1
    WHEN get_byte(uuid_send(viewer), 0) = 2 AND created_at = engagement_hour(created_at) THEN 2
    ELSE 0
END;

CREATE FUNCTION engagement_sum_views() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    WITH sums AS (
        SELECT post_id, engagement_origin(viewer, created_at) origin,
               engagement_day(created_at) AS day,
               count(*) views, count(*) FILTER (WHERE signed_in) signed_in_views
        FROM removed GROUP BY 1, 2, 3
    ), counted AS (
        INSERT INTO engagement_ledger (post_id, summed_day, views, signed_in_views)
        SELECT post_id, day, views, signed_in_views FROM sums
    )
    INSERT INTO engagement_viewsums AS t (post_id, span, origin, entries)
    SELECT post_id, engagement_span(day), origin, array_agg(entry ORDER BY entry)
    FROM sums, engagement_pack(day, 0, views, signed_in_views) entry GROUP BY 1, 2, 3
    ON CONFLICT (post_id, span, origin)
    DO UPDATE SET entries = engagement_add(t.entries, excluded.entries);
    RETURN NULL;
END $$;

CREATE TRIGGER roll_up AFTER DELETE ON engagement_view REFERENCING OLD TABLE AS removed
    WHEN (engagement_is_rolling_up()) EXECUTE FUNCTION engagement_sum_views();
CREATE OR REPLACE TRIGGER refuse_delete AFTER DELETE ON engagement_view
    REFERENCING OLD TABLE AS removed
    WHEN (NOT engagement_is_rolling_up()) EXECUTE FUNCTION engagement_keep_views();

CREATE FUNCTION engagement_uncount_sums() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO engagement_ledger (post_id, summed_day, views, signed_in_views)
    SELECT post_id, day, -sum(views), -sum(signed_in_views)
    FROM engagement_viewsums, engagement_unpack(span, entries) GROUP BY 1, 2;
    RETURN NULL;
END $$;

CREATE TRIGGER count_delete AFTER DELETE ON engagement_viewsums
    REFERENCING OLD TABLE AS engagement_viewsums EXECUTE FUNCTION engagement_uncount_sums();
CREATE TRIGGER count_truncate BEFORE TRUNCATE ON engagement_viewsums
    EXECUTE FUNCTION engagement_uncount_sums();
CREATE TRIGGER refuse_delete AFTER DELETE ON engagement_viewsums
    REFERENCING OLD TABLE AS removed EXECUTE FUNCTION engagement_keep_views();
CREATE TRIGGER refuse_update BEFORE INSERT OR UPDATE ON engagement_viewsums
    WHEN (pg_trigger_depth() = 0) EXECUTE FUNCTION engagement_refuse_update();
