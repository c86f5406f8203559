-- However an image's row goes, the same transaction records that its files are to go too.
CREATE FUNCTION images_orphan_files() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO images_orphan (stem) VALUES (OLD.stem) ON CONFLICT DO NOTHING;
    IF OLD.is_avatar THEN
        UPDATE feed_user SET avatar = '' WHERE id = OLD.owner_id AND avatar = OLD.key;
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER orphan_files AFTER DELETE ON images_image
FOR EACH ROW EXECUTE FUNCTION images_orphan_files();
