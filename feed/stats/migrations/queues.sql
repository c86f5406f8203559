-- These triggers only append to queues, and none is on the path of a like or a view.

-- Likes and views follow the fold. A like and an unlike stay apart even where they cancel out,
-- since they may change who was active. They are sorted so that an import rewrites each post once.
CREATE FUNCTION stats_queue_folded() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO stats_change (post_id, hour, likes, views, member_views)
    SELECT post_id, coalesce(hour, engagement_midnight(summed_day)),
           sum(likes), sum(views), sum(signed_in_views)
    FROM folded WHERE (likes, views, signed_in_views) <> (0, 0, 0) GROUP BY 1, 2, likes < 0
    ORDER BY 1;
    RETURN NULL;
END $$;

CREATE TRIGGER stats_fold AFTER DELETE ON engagement_ledger
    REFERENCING OLD TABLE AS folded EXECUTE FUNCTION stats_queue_folded();

-- A repair cannot say whether the sums shared the fault, so they are counted again.
CREATE FUNCTION stats_queue_repaired() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO stats_stalepost (post_id, repaired)
    SELECT post_id, true FROM repairs WHERE place <> 'redis';
    RETURN NULL;
END $$;

CREATE TRIGGER stats_repair AFTER INSERT ON engagement_repair
    REFERENCING NEW TABLE AS repairs EXECUTE FUNCTION stats_queue_repaired();

-- Posts. Changed rows are named after their table, so that a TRUNCATE can use the same function.

CREATE FUNCTION stats_queue_posts() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO stats_stalepost (post_id) SELECT id FROM feed_post WHERE visible;
    RETURN NULL;
END $$;

CREATE TRIGGER stats_insert AFTER INSERT ON feed_post
    REFERENCING NEW TABLE AS feed_post EXECUTE FUNCTION stats_queue_posts();
CREATE TRIGGER stats_delete AFTER DELETE ON feed_post
    REFERENCING OLD TABLE AS feed_post EXECUTE FUNCTION stats_queue_posts();
CREATE TRIGGER stats_truncate BEFORE TRUNCATE ON feed_post EXECUTE FUNCTION stats_queue_posts();

CREATE FUNCTION stats_queue_post() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO stats_stalepost (post_id) VALUES (NEW.id);
    RETURN NULL;
END $$;

CREATE TRIGGER stats_update AFTER UPDATE ON feed_post FOR EACH ROW
    WHEN ((OLD.visible, OLD.author_id, OLD.tags, OLD.created_at, OLD.unlisted, OLD.source_id)
       <> (NEW.visible, NEW.author_id, NEW.tags, NEW.created_at, NEW.unlisted, NEW.source_id))
    EXECUTE FUNCTION stats_queue_post();

-- Followers count while they are active. The lock puts a suspension wholly before or after.

CREATE FUNCTION stats_queue_follows() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM feed_user WHERE id = ANY(ARRAY(SELECT follower_id FROM feed_follow))
    ORDER BY id FOR KEY SHARE;
    INSERT INTO stats_change (subject, hour, followers)
    SELECT subject, engagement_hour(created_at), TG_ARGV[0]::int * count(*)
    FROM feed_follow, unnest(ARRAY['site/', 'author/' || followed_id]) subject
    WHERE (SELECT is_active FROM feed_user WHERE id = follower_id) GROUP BY 1, 2;
    RETURN NULL;
END $$;

CREATE TRIGGER stats_insert AFTER INSERT ON feed_follow
    REFERENCING NEW TABLE AS feed_follow EXECUTE FUNCTION stats_queue_follows('1');
CREATE TRIGGER stats_update_new AFTER UPDATE ON feed_follow
    REFERENCING NEW TABLE AS feed_follow EXECUTE FUNCTION stats_queue_follows('1');
CREATE TRIGGER stats_update_old AFTER UPDATE ON feed_follow
    REFERENCING OLD TABLE AS feed_follow EXECUTE FUNCTION stats_queue_follows('-1');
CREATE TRIGGER stats_delete AFTER DELETE ON feed_follow
    REFERENCING OLD TABLE AS feed_follow EXECUTE FUNCTION stats_queue_follows('-1');
CREATE TRIGGER stats_truncate BEFORE TRUNCATE ON feed_follow
    EXECUTE FUNCTION stats_queue_follows('-1');

CREATE FUNCTION stats_queue_follower() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO stats_change (subject, hour, followers)
    SELECT subject, engagement_hour(created_at), count(*) * CASE WHEN OLD.is_active THEN -1 ELSE 1 END
    FROM feed_follow, unnest(ARRAY['site/', 'author/' || followed_id]) subject
    WHERE follower_id = OLD.id GROUP BY 1, 2;
    RETURN OLD;
END $$;

CREATE TRIGGER stats_changed_follower AFTER UPDATE ON feed_user FOR EACH ROW
    WHEN (OLD.is_active <> NEW.is_active) EXECUTE FUNCTION stats_queue_follower();
CREATE TRIGGER stats_removed_follower BEFORE DELETE ON feed_user FOR EACH ROW
    WHEN (OLD.is_active) EXECUTE FUNCTION stats_queue_follower();

-- Sign-ups. An account has a row here unless it is inactive, or only holds a source's items. An
-- imported one has no date: it did not sign up here, and may bear the time of its import.
CREATE FUNCTION stats_signup(
    active boolean, unlisted boolean, source text, external_id text, created_at timestamptz
) RETURNS TABLE (subject text, hour timestamptz) LANGUAGE sql IMMUTABLE PARALLEL SAFE ROWS 1
AS $$
    SELECT 'site/' || CASE WHEN unlisted THEN source ELSE '' END,
           CASE WHEN unlisted OR source IS NULL THEN engagement_hour(created_at) END
    WHERE active AND (NOT unlisted OR external_id IS NOT NULL)
$$;

CREATE FUNCTION stats_queue_accounts() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO stats_change (subject, hour, signups)
    SELECT subject, hour, TG_ARGV[0]::int * count(*)
    FROM feed_user, stats_signup(is_active, unlisted, source_id, external_id, created_at)
    GROUP BY 1, 2;
    RETURN NULL;
END $$;

CREATE TRIGGER stats_insert AFTER INSERT ON feed_user
    REFERENCING NEW TABLE AS feed_user EXECUTE FUNCTION stats_queue_accounts('1');
CREATE TRIGGER stats_delete AFTER DELETE ON feed_user
    REFERENCING OLD TABLE AS feed_user EXECUTE FUNCTION stats_queue_accounts('-1');
CREATE TRIGGER stats_truncate BEFORE TRUNCATE ON feed_user
    EXECUTE FUNCTION stats_queue_accounts('-1');

CREATE FUNCTION stats_queue_account() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO stats_change (subject, hour, signups)
    SELECT subject, hour, sign
    FROM (SELECT OLD.*, -1 sign UNION ALL SELECT NEW.*, 1) versions,
         stats_signup(is_active, unlisted, source_id, external_id, created_at);
    RETURN NULL;
END $$;

CREATE TRIGGER stats_update AFTER UPDATE ON feed_user FOR EACH ROW
    WHEN ((OLD.is_active, OLD.unlisted, OLD.source_id, OLD.external_id, OLD.created_at) IS DISTINCT FROM
          (NEW.is_active, NEW.unlisted, NEW.source_id, NEW.external_id, NEW.created_at))
    EXECUTE FUNCTION stats_queue_account();

-- What the site holds already. The worker goes through it in the background.

INSERT INTO stats_stalepost (post_id) SELECT id FROM feed_post WHERE visible ORDER BY id DESC;
INSERT INTO stats_change (subject, hour, followers)
SELECT subject, engagement_hour(follow.created_at), count(*)
FROM feed_follow follow JOIN feed_user ON id = follower_id,
     unnest(ARRAY['site/', 'author/' || followed_id]) subject
WHERE is_active GROUP BY 1, 2;
INSERT INTO stats_change (subject, hour, signups)
SELECT subject, hour, count(*)
FROM feed_user, stats_signup(is_active, unlisted, source_id, external_id, created_at) GROUP BY 1, 2;

ALTER TABLE stats_change SET (autovacuum_vacuum_scale_factor = 0);
ALTER TABLE stats_stalepost SET (autovacuum_vacuum_scale_factor = 0);
