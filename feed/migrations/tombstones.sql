-- However an imported row is deleted, a later import must not bring it back.
CREATE FUNCTION feed_leave_tombstones() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO feed_tombstone (source_id, kind, external_id)
    SELECT source_id, TG_ARGV[0], external_id FROM removed
    WHERE source_id IS NOT NULL AND external_id IS NOT NULL
    ON CONFLICT DO NOTHING;
    RETURN NULL;
END $$;

CREATE TRIGGER leave_tombstones AFTER DELETE ON feed_user
    REFERENCING OLD TABLE AS removed EXECUTE FUNCTION feed_leave_tombstones('user');
CREATE TRIGGER leave_tombstones AFTER DELETE ON feed_post
    REFERENCING OLD TABLE AS removed EXECUTE FUNCTION feed_leave_tombstones('post');
