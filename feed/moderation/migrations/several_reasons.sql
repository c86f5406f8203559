-- A reader may now have several reports in a case, and stops counting when the last one goes.
CREATE OR REPLACE FUNCTION moderation_uncount_reports() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    lost record;
BEGIN
    FOR lost IN
        SELECT case_id, count(DISTINCT reporter_id) AS readers FROM removed
        WHERE (
            SELECT id FROM moderation_report
            WHERE reporter_id = removed.reporter_id AND case_id = removed.case_id LIMIT 1
        ) IS NULL
        GROUP BY 1 ORDER BY 1
    LOOP
        UPDATE moderation_case SET report_count = report_count - lost.readers
        WHERE id = lost.case_id;
        DELETE FROM moderation_case
        WHERE id = lost.case_id AND report_count = 0 AND closed_by_id IS NULL;
    END LOOP;
    RETURN NULL;
END $$;
