-- Carried likes are counted as carried views are in counting.sql: in no hour, so they never trend.

CREATE FUNCTION engagement_count_carried_likes() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO engagement_ledger (post_id, likes)
    SELECT post_id, TG_ARGV[0]::int * likes FROM engagement_carriedlikes WHERE likes > 0;
    RETURN NULL;
END $$;

CREATE TRIGGER count_insert AFTER INSERT ON engagement_carriedlikes
    REFERENCING NEW TABLE AS engagement_carriedlikes
    EXECUTE FUNCTION engagement_count_carried_likes('1');
CREATE TRIGGER count_update_new AFTER UPDATE ON engagement_carriedlikes
    REFERENCING NEW TABLE AS engagement_carriedlikes
    EXECUTE FUNCTION engagement_count_carried_likes('1');
CREATE TRIGGER count_update_old AFTER UPDATE ON engagement_carriedlikes
    REFERENCING OLD TABLE AS engagement_carriedlikes
    EXECUTE FUNCTION engagement_count_carried_likes('-1');
CREATE TRIGGER count_delete AFTER DELETE ON engagement_carriedlikes
    REFERENCING OLD TABLE AS engagement_carriedlikes
    EXECUTE FUNCTION engagement_count_carried_likes('-1');
CREATE TRIGGER count_truncate BEFORE TRUNCATE ON engagement_carriedlikes
    EXECUTE FUNCTION engagement_count_carried_likes('-1');
