-- An item's tags are indexed under its source's name, so that no list steps over another's.
CREATE OR REPLACE FUNCTION feed_index_tags() RETURNS trigger LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off AS $$
BEGIN
    DELETE FROM feed_taggedpost WHERE post_id = NEW.id;
    INSERT INTO feed_taggedpost (post_id, tag, created_at)
    SELECT DISTINCT NEW.id, CASE WHEN NEW.unlisted THEN NEW.source_id || '/' || tag ELSE tag END,
           NEW.created_at
    FROM unnest(NEW.tags) tag;
    RETURN NULL;
END $$;

-- No link names a source's reader, so nothing is kept of one who is forgotten.
CREATE OR REPLACE FUNCTION feed_retire_names() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO feed_retiredname (name) SELECT upper(username) FROM removed WHERE NOT unlisted
    ON CONFLICT DO NOTHING;
    RETURN NULL;
END $$;
