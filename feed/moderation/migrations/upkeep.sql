-- However a post is deleted, the text that moderators replaced goes with it.
CREATE FUNCTION moderation_forget_replaced() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE moderation_entry SET replaced = NULL WHERE post_id = OLD.id AND replaced IS NOT NULL;
    RETURN NULL;
END $$;

CREATE TRIGGER forget_replaced AFTER UPDATE OF deleted_at OR DELETE ON feed_post FOR EACH ROW
    WHEN (OLD.edited_at IS NOT NULL) EXECUTE FUNCTION moderation_forget_replaced();

-- Reports leave with their reporter's account, and an open case leaves with its last report.
CREATE FUNCTION moderation_uncount_reports() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    lost record;
BEGIN
    FOR lost IN SELECT case_id, count(*) AS reports FROM removed GROUP BY 1 ORDER BY 1 LOOP
        UPDATE moderation_case SET report_count = report_count - lost.reports
        WHERE id = lost.case_id;
        DELETE FROM moderation_case
        WHERE id = lost.case_id AND report_count = 0 AND closed_by_id IS NULL;
    END LOOP;
    RETURN NULL;
END $$;

CREATE TRIGGER uncount_reports AFTER DELETE ON moderation_report
    REFERENCING OLD TABLE AS removed EXECUTE FUNCTION moderation_uncount_reports();
