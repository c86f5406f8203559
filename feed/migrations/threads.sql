-- A session keeps a function's first plans, and one made for an empty table would scan it for every
-- row of a large statement. So the functions that look rows up turn scans off.

-- However a reply is written, it gets its place in the thread. A parent must come before it.
CREATE FUNCTION feed_place_reply() RETURNS trigger LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off AS $$
DECLARE
    parent feed_reply;
BEGIN
    SELECT * INTO parent FROM feed_reply WHERE post_id = NEW.parent_id;
    INSERT INTO feed_reply (post_id, parent_id, root_id, depth, created_at, in_thread) VALUES (
        NEW.id, NEW.parent_id, coalesce(parent.root_id, NEW.parent_id),
        coalesce(parent.depth, 0) + 1, NEW.created_at, NEW.visible
    );
    IF NOT parent.in_thread THEN
        UPDATE feed_reply SET in_thread = true WHERE post_id = NEW.parent_id;
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER place_reply AFTER INSERT ON feed_post FOR EACH ROW
    WHEN (NEW.parent_id IS NOT NULL) EXECUTE FUNCTION feed_place_reply();

-- A reply that is gone and was never answered leaves the thread's indexes, so no page steps over it.
CREATE FUNCTION feed_show_reply() RETURNS trigger LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off AS $$
BEGIN
    UPDATE feed_reply
    SET in_thread = NEW.visible IS TRUE OR EXISTS (SELECT FROM feed_reply WHERE parent_id = OLD.id)
    WHERE post_id = OLD.id;
    RETURN NULL;
END $$;

CREATE TRIGGER show_reply AFTER UPDATE ON feed_post FOR EACH ROW
    WHEN (OLD.parent_id IS NOT NULL AND OLD.visible <> NEW.visible)
    EXECUTE FUNCTION feed_show_reply();
CREATE TRIGGER drop_reply AFTER DELETE ON feed_post FOR EACH ROW
    WHEN (OLD.parent_id IS NOT NULL AND OLD.visible) EXECUTE FUNCTION feed_show_reply();

CREATE FUNCTION feed_refuse_move() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE restrict_violation USING MESSAGE = 'A post cannot move to another thread.';
END $$;

CREATE TRIGGER refuse_move BEFORE UPDATE OF parent_id ON feed_post FOR EACH ROW
    WHEN (OLD.parent_id IS DISTINCT FROM NEW.parent_id) EXECUTE FUNCTION feed_refuse_move();

-- The refresh copies a reply's likes to its place, for the order "best". It must not wait for a
-- moderator's transaction, so a place that is locked gets an empty ledger row, and so another turn.
CREATE FUNCTION feed_rank_replies() RETURNS trigger LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off AS $$
DECLARE
    total record;
BEGIN
    FOR total IN
        SELECT post_id, likes FROM folded
        WHERE likes <> (SELECT likes FROM feed_reply WHERE post_id = folded.post_id)
    LOOP
        PERFORM FROM feed_reply WHERE post_id = total.post_id FOR NO KEY UPDATE SKIP LOCKED;
        IF FOUND THEN
            UPDATE feed_reply SET likes = total.likes WHERE post_id = total.post_id;
        ELSE
            INSERT INTO engagement_ledger (post_id) VALUES (total.post_id);
        END IF;
    END LOOP;
    RETURN NULL;
END $$;

CREATE TRIGGER rank_new_replies AFTER INSERT ON engagement_total
    REFERENCING NEW TABLE AS folded EXECUTE FUNCTION feed_rank_replies();
CREATE TRIGGER rank_replies AFTER UPDATE ON engagement_total
    REFERENCING NEW TABLE AS folded EXECUTE FUNCTION feed_rank_replies();

CREATE FUNCTION feed_index_tags() RETURNS trigger LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off AS $$
BEGIN
    DELETE FROM feed_taggedpost WHERE post_id = NEW.id;
    INSERT INTO feed_taggedpost (post_id, tag, created_at)
    SELECT DISTINCT NEW.id, unnest(NEW.tags), NEW.created_at;
    RETURN NULL;
END $$;

CREATE TRIGGER index_new_tags AFTER INSERT ON feed_post FOR EACH ROW
    WHEN (NEW.tags <> '{}') EXECUTE FUNCTION feed_index_tags();
CREATE TRIGGER index_tags AFTER UPDATE OF tags, created_at ON feed_post FOR EACH ROW
    WHEN (OLD.tags <> NEW.tags OR OLD.created_at <> NEW.created_at)
    EXECUTE FUNCTION feed_index_tags();

-- Text that changes without its HTML, as in plain SQL, is rendered again.
CREATE FUNCTION feed_forget_html() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.html := NULL;
    NEW.excerpt_html := '';
    RETURN NEW;
END $$;

CREATE TRIGGER forget_html BEFORE UPDATE OF title, body, format ON feed_post FOR EACH ROW
    WHEN ((OLD.title, OLD.body, OLD.format) <> (NEW.title, NEW.body, NEW.format) AND OLD.html = NEW.html)
    EXECUTE FUNCTION feed_forget_html();
