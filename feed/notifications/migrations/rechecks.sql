-- Whatever can undo an event, or restore it, leaves a row for the job. None of it runs in a like.

CREATE FUNCTION notifications_recheck() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    CASE TG_TABLE_NAME
    WHEN 'feed_post' THEN
        INSERT INTO notifications_recheck (of, key) VALUES ('post', OLD.id), ('likes', OLD.id);
    WHEN 'feed_user' THEN
        INSERT INTO notifications_recheck (of, key) VALUES ('actor', OLD.id);
    WHEN 'feed_follow' THEN
        INSERT INTO notifications_recheck (of, key) VALUES ('actor', OLD.follower_id);
    WHEN 'feed_mute' THEN
        INSERT INTO notifications_recheck (of, key)
        VALUES ('actor', coalesce(NEW.target_id, OLD.target_id)),
               ('mutes', coalesce(NEW.user_id, OLD.user_id));
    END CASE;
    RETURN NULL;
END $$;

CREATE TRIGGER recheck_changed AFTER UPDATE ON feed_post FOR EACH ROW
    WHEN (OLD.visible <> NEW.visible) EXECUTE FUNCTION notifications_recheck();
CREATE TRIGGER recheck_deleted AFTER DELETE ON feed_post FOR EACH ROW
    WHEN (OLD.visible) EXECUTE FUNCTION notifications_recheck();
CREATE TRIGGER recheck_changed AFTER UPDATE ON feed_user FOR EACH ROW
    WHEN (OLD.is_active <> NEW.is_active) EXECUTE FUNCTION notifications_recheck();
CREATE TRIGGER recheck_deleted AFTER DELETE ON feed_follow FOR EACH ROW
    EXECUTE FUNCTION notifications_recheck();
CREATE TRIGGER recheck_changed AFTER INSERT OR DELETE ON feed_mute FOR EACH ROW
    EXECUTE FUNCTION notifications_recheck();

-- Only a fold deletes from the ledger.
CREATE FUNCTION notifications_recheck_likes() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO notifications_recheck (of, key)
    SELECT DISTINCT 'likes', post_id FROM folded WHERE likes <> 0;
    RETURN NULL;
END $$;

CREATE TRIGGER recheck_likes AFTER DELETE ON engagement_ledger
    REFERENCING OLD TABLE AS folded EXECUTE FUNCTION notifications_recheck_likes();

-- Truncating an emptied queue would take a lock that stops its writers.
ALTER TABLE notifications_recheck SET (vacuum_truncate = false);
ALTER TABLE notifications_pendingevent SET (vacuum_truncate = false);

-- The likes that are already there are no news.
INSERT INTO notifications_likerange (after, writers)
SELECT coalesce(pg_sequence_last_value('engagement_like_id_seq'), 0), '{}';
