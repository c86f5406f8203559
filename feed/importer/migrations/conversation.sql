-- A reply that is imported after its parent was deleted here joins the other replies to it.
CREATE FUNCTION importer_leave_gaps() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO importer_gap (source_id, external_id, post_id)
    SELECT source_id, external_id, id FROM removed
    WHERE source_id IS NOT NULL AND external_id IS NOT NULL
    ON CONFLICT DO NOTHING;
    RETURN NULL;
END $$;

CREATE TRIGGER leave_gaps AFTER DELETE ON feed_post
    REFERENCING OLD TABLE AS removed EXECUTE FUNCTION importer_leave_gaps();

-- However a mute or block between imported accounts is removed, no import brings it back.
CREATE FUNCTION importer_retract_mutes() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO importer_retraction (user_id, target_id, kind)
    SELECT user_id, target_id, kind FROM removed
    WHERE (SELECT source_id IS NOT NULL AND deleted_at IS NULL FROM feed_user WHERE id = user_id)
      AND (SELECT source_id IS NOT NULL AND deleted_at IS NULL FROM feed_user WHERE id = target_id)
    ON CONFLICT DO NOTHING;
    RETURN NULL;
END $$;

CREATE TRIGGER leave_retractions AFTER DELETE ON feed_mute
    REFERENCING OLD TABLE AS removed EXECUTE FUNCTION importer_retract_mutes();

-- The same for the avatar of an imported account, and the images of an imported post.
CREATE FUNCTION importer_retract_images() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO importer_retraction (user_id, target_id, kind)
    SELECT owner_id, coalesce(post_id, owner_id), CASE WHEN is_avatar THEN 'avatar' ELSE 'image' END
    FROM removed WHERE CASE WHEN is_avatar
        THEN (SELECT source_id IS NOT NULL AND deleted_at IS NULL FROM feed_user WHERE id = owner_id)
        ELSE (SELECT source_id IS NOT NULL AND deleted_at IS NULL FROM feed_post WHERE id = post_id)
    END
    ON CONFLICT DO NOTHING;
    RETURN NULL;
END $$;

CREATE TRIGGER leave_retractions AFTER DELETE ON images_image
    REFERENCING OLD TABLE AS removed EXECUTE FUNCTION importer_retract_images();
