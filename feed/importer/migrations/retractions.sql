-- However a like or follow between imported rows is removed, a later import must not bring it back.
-- The look-ups are scalar subqueries, so that one plan serves a statement of any size.

CREATE FUNCTION importer_retract_likes() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO importer_retraction (user_id, target_id, kind)
    SELECT user_id, post_id, 'like' FROM removed
    WHERE (SELECT source_id IS NOT NULL AND deleted_at IS NULL FROM feed_post WHERE id = post_id)
      AND (SELECT source_id IS NOT NULL AND deleted_at IS NULL FROM feed_user WHERE id = user_id)
    ON CONFLICT DO NOTHING;
    RETURN NULL;
END $$;

CREATE TRIGGER leave_retractions AFTER DELETE ON engagement_like
    REFERENCING OLD TABLE AS removed EXECUTE FUNCTION importer_retract_likes();

CREATE FUNCTION importer_retract_follows() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO importer_retraction (user_id, target_id, kind)
    SELECT follower_id, followed_id, 'follow' FROM removed
    WHERE (SELECT source_id IS NOT NULL AND deleted_at IS NULL FROM feed_user WHERE id = follower_id)
      AND (SELECT source_id IS NOT NULL AND deleted_at IS NULL FROM feed_user WHERE id = followed_id)
    ON CONFLICT DO NOTHING;
    RETURN NULL;
END $$;

CREATE TRIGGER leave_retractions AFTER DELETE ON feed_follow
    REFERENCING OLD TABLE AS removed EXECUTE FUNCTION importer_retract_follows();
