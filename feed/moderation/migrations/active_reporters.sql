-- A report counts while its reporter is active. The report has its own copy of that, because the
-- account's row is gone by the time that its reports are deleted.
CREATE FUNCTION moderation_follow_reporters() RETURNS trigger LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off AS $$
DECLARE
    active bigint[];
    changed bigint[];
BEGIN
    SELECT array_agg(id), array_agg(id) FILTER (WHERE is_active) INTO changed, active
    FROM (SELECT id, is_active FROM later EXCEPT SELECT id, is_active FROM earlier) accounts;
    IF changed IS NULL THEN
        RETURN NULL;
    END IF;
    -- Cases before their reports, as a decision takes them.
    PERFORM FROM moderation_case
    WHERE id = ANY(ARRAY(SELECT case_id FROM moderation_report WHERE reporter_id = ANY(changed)))
    ORDER BY id FOR NO KEY UPDATE;
    WITH flipped AS (
        UPDATE moderation_report SET counted = NOT counted
        WHERE reporter_id = ANY(changed) AND counted <> (reporter_id IN (SELECT unnest(active)))
        RETURNING case_id, reporter_id, counted
    )
    UPDATE moderation_case SET report_count = report_count + readers
    FROM (
        SELECT case_id, sum(CASE WHEN counted THEN 1 ELSE -1 END) AS readers
        FROM (SELECT DISTINCT * FROM flipped) once GROUP BY 1
    ) moved
    WHERE id = case_id;
    RETURN NULL;
END $$;

-- Once a statement, so that suspending a mob changes each case once.
CREATE TRIGGER follow_reporters AFTER UPDATE ON feed_user
    REFERENCING OLD TABLE AS earlier NEW TABLE AS later
    EXECUTE FUNCTION moderation_follow_reporters();

-- An open case now stays while it has any report, since an undo may make that count again.
CREATE OR REPLACE FUNCTION moderation_uncount_reports() RETURNS trigger LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off AS $$
DECLARE
    lost record;
BEGIN
    FOR lost IN
        SELECT case_id, count(DISTINCT reporter_id) FILTER (WHERE counted) AS readers FROM removed
        WHERE (
            SELECT id FROM moderation_report
            WHERE reporter_id = removed.reporter_id AND case_id = removed.case_id LIMIT 1
        ) IS NULL
        GROUP BY 1 ORDER BY 1
    LOOP
        UPDATE moderation_case SET report_count = report_count - lost.readers
        WHERE id = lost.case_id;
        DELETE FROM moderation_case WHERE id = lost.case_id AND closed_by_id IS NULL
            AND NOT EXISTS (SELECT FROM moderation_report WHERE case_id = lost.case_id);
    END LOOP;
    RETURN NULL;
END $$;

-- However an account is deleted, the name and bio that moderators replaced go with it.
CREATE FUNCTION moderation_forget_profile() RETURNS trigger LANGUAGE plpgsql
SET enable_seqscan = off AS $$
BEGIN
    UPDATE moderation_entry SET replaced = NULL
    WHERE account_id = OLD.id AND post_id IS NULL AND replaced IS NOT NULL;
    RETURN NULL;
END $$;

CREATE TRIGGER forget_profile AFTER UPDATE OF deleted_at OR DELETE ON feed_user FOR EACH ROW
    WHEN (OLD.deleted_at IS NULL) EXECUTE FUNCTION moderation_forget_profile();

-- The stored reports. One that came before its post's last edit has no text on record.
UPDATE moderation_report SET counted = false
WHERE reporter_id IN (SELECT id FROM feed_user WHERE NOT is_active);

UPDATE moderation_case SET report_count = (
    SELECT count(DISTINCT reporter_id) FROM moderation_report
    WHERE case_id = moderation_case.id AND counted
) WHERE id IN (SELECT case_id FROM moderation_report WHERE NOT counted);

WITH copied AS (
    INSERT INTO moderation_snapshot (post_id, title, body, images)
    SELECT id, title, body, '[]' FROM feed_post
    WHERE id IN (SELECT post_id FROM moderation_case) AND NOT has_images
    RETURNING id, post_id
)
UPDATE moderation_report report SET snapshot_id = copied.id
FROM copied JOIN moderation_case reported USING (post_id) JOIN feed_post post ON post.id = post_id
WHERE report.case_id = reported.id AND (post.edited_at > report.created_at) IS NOT TRUE;
