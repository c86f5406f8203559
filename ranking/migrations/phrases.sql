-- Phrase search does its work when a post is written: the text is folded once and stored, and every
-- run of one to three words in it is indexed.

-- Some signs fold to a whole word or more (U+FDFA to four). Only a post's first 1,000 are indexed,
-- which keeps the work for a post in proportion to its length.
CREATE FUNCTION ranking_post_text(title text, body text) RETURNS text
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    content text := title || ' ' || body;
    sign text := '[\u2474-\u24b5\u3200-\u33ff\ufdf0-\ufdfc\U0001f110-\U0001f12a\U0001f240-\U0001f248]';
    cut int := CASE WHEN length(content) > 1000 THEN regexp_instr(content, sign, 1, 1001) END;
BEGIN
    IF cut > 0 THEN
        RETURN left(content, cut - 1) || regexp_replace(substr(content, cut), sign || '+', ' ', 'g');
    END IF;
    RETURN content;
END $$;

CREATE OR REPLACE FUNCTION ranking_post_words(title text, body text) RETURNS tsvector
LANGUAGE sql IMMUTABLE
RETURN ranking_words(ranking_post_text(title, body), 'ranking_every_word', true);

-- The folded words with one space on each side of each, so that a phrase is a substring. In a script
-- without spaces, each character counts as a word.
CREATE FUNCTION ranking_spaced(content text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    folded text := ranking_fold(content);
BEGIN
    IF NOT ranking_is_ascii(folded) THEN
        folded := regexp_replace(folded, replace(ranking_unspaced_run(), '+', ''), ' \& ', 'g');
    END IF;
    RETURN ranking_unpunctuated(' ' || folded || ' ');
END $$;

-- A hash of each run of `shortest` to `longest` words, three at most, in such a text.
CREATE FUNCTION ranking_ngrams(spaced text, shortest int, longest int) RETURNS bigint[]
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    words text[] := string_to_array(btrim(spaced), ' ');
BEGIN
    RETURN ARRAY(
        SELECT hashtextextended(ngram COLLATE "C", 0)
        FROM (
            SELECT unnest((ARRAY[a, a || ' ' || b, a || ' ' || b || ' ' || c])[shortest:longest])
            FROM (SELECT unnest(words) a, unnest(words[2:]) b, unnest(words[3:]) c) neighbours
        ) ngrams (ngram)
        WHERE ngram IS NOT NULL
    );
END $$;

CREATE INDEX posttext_ngrams ON ranking_posttext USING gin (ranking_ngrams(spaced, 1, 3))
    WITH (gin_pending_list_limit = 1024);
-- ANALYZE would otherwise cut every sampled post into n-grams again.
ALTER INDEX posttext_ngrams ALTER 1 SET STATISTICS 0;
-- Decompressing a text takes longer than searching it.
ALTER TABLE ranking_posttext ALTER spaced SET STORAGE EXTERNAL;

-- These two always answer from the index. The planner takes a table of long posts for a small one,
-- since their text is stored out of line, and would read them all. So would a bitmap that outgrew
-- work_mem.

CREATE FUNCTION ranking_with_terms(terms tsquery, most int) RETURNS bigint[] LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET enable_bitmapscan = on SET jit = off SET work_mem = '64MB' AS $$
BEGIN
    RETURN ARRAY(SELECT post_id FROM ranking_wording WHERE words @@ terms LIMIT most);
END $$;

CREATE FUNCTION ranking_with_ngrams(ngrams bigint[]) RETURNS bigint[] LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET enable_bitmapscan = on SET jit = off SET work_mem = '64MB' AS $$
BEGIN
    RETURN ARRAY(SELECT post_id FROM ranking_posttext WHERE ranking_ngrams(spaced, 1, 3) @> ngrams);
END $$;

CREATE OR REPLACE FUNCTION ranking_index_added() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO ranking_wording (post_id, words)
    SELECT id, ranking_post_words(title, body) FROM added;
    INSERT INTO ranking_posttext (post_id, spaced)
    SELECT id, ranking_spaced(ranking_post_text(title, body)) FROM added;
    INSERT INTO ranking_queuedpost (post_id, author_id) SELECT id, author_id FROM added;
    RETURN NULL;
END $$;

CREATE OR REPLACE FUNCTION ranking_index_edited() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE ranking_wording SET words = ranking_post_words(NEW.title, NEW.body)
    WHERE post_id = NEW.id;
    INSERT INTO ranking_posttext (post_id, spaced)
    VALUES (NEW.id, ranking_spaced(ranking_post_text(NEW.title, NEW.body)))
    ON CONFLICT (post_id) DO UPDATE SET spaced = excluded.spaced;
    -- What the author took out must stop matching now, not when the job next runs.
    DELETE FROM ranking_embedding WHERE post_id = NEW.id;
    INSERT INTO ranking_queuedpost (post_id, author_id) VALUES (NEW.id, NEW.author_id);
    RETURN NULL;
END $$;

CREATE OR REPLACE FUNCTION ranking_forget() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'TRUNCATE' THEN
        DELETE FROM ranking_wording;
        DELETE FROM ranking_posttext;
    ELSE
        DELETE FROM ranking_wording WHERE post_id = OLD.id;
        DELETE FROM ranking_posttext WHERE post_id = OLD.id;
    END IF;
    RETURN NULL;
END $$;

-- The worker indexes the stored posts.
INSERT INTO ranking_reindex (up_to) SELECT max(id) FROM feed_post HAVING max(id) IS NOT NULL;
