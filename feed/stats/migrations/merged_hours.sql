-- Merged hours are queued by their day, in which the two sides of a roll-up cancel out.
CREATE OR REPLACE FUNCTION stats_queue_folded() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO stats_change (post_id, hour, likes, views, member_views)
    SELECT post_id, coalesce(
               engagement_period(hour, (SELECT engagement_hours_since())),
               engagement_midnight(summed_day)
           ), sum(likes), sum(views), sum(signed_in_views)
    FROM folded GROUP BY 1, 2, likes < 0
    HAVING (sum(likes), sum(views), sum(signed_in_views)) <> (0, 0, 0) ORDER BY 1;
    RETURN NULL;
END $$;
