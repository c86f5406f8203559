-- Old links and feeds still name a deleted account, so its username is never given out again.

CREATE FUNCTION feed_retire_names() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO feed_retiredname (name) SELECT upper(username) FROM removed ON CONFLICT DO NOTHING;
    RETURN NULL;
END $$;

CREATE TRIGGER retire_names AFTER DELETE ON feed_user
    REFERENCING OLD TABLE AS removed EXECUTE FUNCTION feed_retire_names();

-- This runs after the unique index has waited for any deletion of the same name, and so sees it.
CREATE FUNCTION feed_refuse_retired_names() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (
        SELECT FROM added WHERE (SELECT true FROM feed_retiredname WHERE name = upper(username))
    ) THEN
        RAISE unique_violation USING
            MESSAGE = 'That username is taken.', CONSTRAINT = 'username_not_retired';
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER refuse_retired_names AFTER INSERT ON feed_user
    REFERENCING NEW TABLE AS added EXECUTE FUNCTION feed_refuse_retired_names();
