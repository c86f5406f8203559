-- However a post is deleted, the text that moderators replaced goes with it.
CREATE FUNCTION moderation_forget_replaced() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE moderation_entry SET replaced = NULL WHERE post_id = OLD.id AND replaced IS NOT NULL;
    RETURN NULL;
END $$;

CREATE TRIGGER forget_replaced AFTER UPDATE OF deleted_at OR DELETE ON feed_post FOR EACH ROW
    WHEN (OLD.edited_at IS NOT NULL) EXECUTE FUNCTION moderation_forget_replaced();
