-- Whatever can move a post in Top queues it for the job. Likes and views reach the totals in the
-- refresh, so none of this is on their own path.

CREATE FUNCTION ranking_queue_totals() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO ranking_stalestanding (post_id) SELECT post_id FROM changed;
    RETURN NULL;
END $$;

CREATE TRIGGER top_insert AFTER INSERT ON engagement_total
    REFERENCING NEW TABLE AS changed EXECUTE FUNCTION ranking_queue_totals();
CREATE TRIGGER top_update AFTER UPDATE ON engagement_total
    REFERENCING NEW TABLE AS changed EXECUTE FUNCTION ranking_queue_totals();

CREATE FUNCTION ranking_queue_posts() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO ranking_stalestanding (post_id) SELECT id FROM changed WHERE parent_id IS NULL;
    RETURN NULL;
END $$;

CREATE TRIGGER top_insert AFTER INSERT ON feed_post
    REFERENCING NEW TABLE AS changed EXECUTE FUNCTION ranking_queue_posts();
CREATE TRIGGER top_delete AFTER DELETE ON feed_post
    REFERENCING OLD TABLE AS changed EXECUTE FUNCTION ranking_queue_posts();

CREATE FUNCTION ranking_queue_changed_post() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO ranking_stalestanding (post_id) VALUES (NEW.id);
    RETURN NULL;
END $$;

CREATE TRIGGER top_update AFTER UPDATE ON feed_post FOR EACH ROW
    WHEN (
        (OLD.visible, OLD.author_id, OLD.created_at, OLD.tags, OLD.parent_id) IS DISTINCT FROM
        (NEW.visible, NEW.author_id, NEW.created_at, NEW.tags, NEW.parent_id)
    )
    EXECUTE FUNCTION ranking_queue_changed_post();

-- What the site holds already. The job starts from the end, and so with the most liked.
INSERT INTO ranking_stalestanding (post_id)
SELECT id FROM feed_post LEFT JOIN engagement_total ON post_id = id
WHERE visible AND parent_id IS NULL ORDER BY likes NULLS FIRST, views, id;

-- Truncating the emptied queue would take a lock that stops its writers.
ALTER TABLE ranking_stalestanding SET (vacuum_truncate = false, autovacuum_vacuum_scale_factor = 0);
-- The rows that change most are at the heads of the indexes, where every page steps over dead ones.
ALTER TABLE ranking_standing SET (
    autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 5000
);
