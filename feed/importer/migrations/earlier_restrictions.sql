-- Earlier imports kept no record of what arrived hidden or suspended. The moderators' log tells:
-- such a row is out of sight with no entry, or its first entry is an undo.
WITH imported AS (
    SELECT source_id, 'post' AS kind, external_id, 'hidden' AS topic, hidden_at AS since, earliest
    FROM feed_post LEFT JOIN (
        SELECT DISTINCT ON (post_id) post_id AS id, kind AS earliest FROM moderation_entry
        WHERE kind IN ('hide', 'restore') ORDER BY post_id, moderation_entry.id
    ) logged USING (id)
    UNION ALL
    SELECT source_id, 'user', external_id, 'suspended', suspended_at, earliest
    FROM feed_user LEFT JOIN (
        SELECT DISTINCT ON (account_id) account_id AS id, kind AS earliest FROM moderation_entry
        WHERE kind IN ('suspend', 'unsuspend') ORDER BY account_id, moderation_entry.id
    ) logged USING (id)
), sites AS (
    SELECT name FROM feed_source WHERE name ~ '^tallyfeed-[0-9a-f]{10}$'
)
INSERT INTO importer_restriction (source_id, kind, external_id, declared_by, status, topics, since)
SELECT source_id, kind, external_id,
       -- If this site imported an export, a moderator of that site may have made the decision.
       -- Then only that site may undo it.
       CASE WHEN earliest IS NOT NULL OR source_id IN (TABLE sites) THEN source_id
            ELSE coalesce((SELECT min(name) FROM sites), source_id) END,
       'hidden', ARRAY[topic], CASE WHEN earliest IS NULL THEN since ELSE now() END
FROM imported
WHERE source_id IS NOT NULL AND external_id IS NOT NULL
  AND (earliest IN ('restore', 'unsuspend') OR earliest IS NULL AND since IS NOT NULL);
