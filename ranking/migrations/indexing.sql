-- Posts and queries are cut into words by the same functions, so the two cannot disagree.

-- English stems with the stop words kept, for queries and quoted phrases that have no others.
CREATE TEXT SEARCH DICTIONARY ranking_stem (TEMPLATE = snowball, LANGUAGE = english);
CREATE TEXT SEARCH CONFIGURATION ranking_every_word (COPY = english);
ALTER TEXT SEARCH CONFIGURATION ranking_every_word
    ALTER MAPPING REPLACE english_stem WITH ranking_stem;

CREATE FUNCTION ranking_is_ascii(content text) RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN octet_length(content) = length(content);

-- Normalizing sorts each run of combining marks, in time that grows with the square of its length.
-- No language needs more than 30 in a row, so longer runs are dropped first. Postgres is asked which
-- characters those are: the ones that let U+0334, which sorts first, pass U+0345, which sorts last.
DO $$ BEGIN EXECUTE format(
    $create$
    CREATE FUNCTION ranking_without_pileups(content text) RETURNS text LANGUAGE sql IMMUTABLE
    RETURN regexp_replace(content, %L, '', 'g')
    $create$,
    (
        SELECT '[' || string_agg(chr(lower(span)) || '-' || chr(upper(span) - 1), '') || ']{31,}'
        FROM unnest((
            SELECT range_agg(int4range(code, code + 1))
            FROM generate_series(x'300'::int, x'1ffff'::int) code
            WHERE CASE WHEN code NOT BETWEEN x'd800'::int AND x'dfff'::int THEN
                left(normalize(U&'\0345' || chr(code) || U&'\0334', NFKD), 1) <> U&'\0345'
            END
        )) span
    )
); END $$;

-- Lower case, without accents, ligatures or full-width forms.
CREATE FUNCTION ranking_fold(content text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN CASE
    WHEN ranking_is_ascii(content) THEN lower(content COLLATE "C") COLLATE "default"
    -- Dashes and curly quotes, often all that is not ASCII, need no normalizing either.
    WHEN content !~ '[^\u0001-\u007f\u2013\u2014\u2018-\u201f]' THEN lower(content)
    -- Taking the accents out can join short runs of other marks into a long one.
    ELSE lower(normalize(ranking_without_pileups(regexp_replace(
        normalize(ranking_without_pileups(content), NFKD), '[\u0300-\u036f\ufe0f]+', '', 'g'
    )), NFC))
END;

-- Left to itself, the parser takes "and/or" for a path and drops <anything> as a tag.
CREATE FUNCTION ranking_unpunctuated(folded text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN regexp_replace(folded, '[^[:alnum:]]+', ' ', 'g');

-- A run of Thai, Lao, Tibetan, Burmese, Khmer, kana, Chinese or Korean, or one emoji.
CREATE FUNCTION ranking_unspaced_run() RETURNS text LANGUAGE sql IMMUTABLE
RETURN '[\u0e00-\u109f\u1780-\u17ff\u3005\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af'
    '\U00020000-\U000323af]+|[\u2600-\u27bf\U0001f300-\U0001faff]';

-- Nothing marks where a word ends in such a run, so each pair of neighbours counts as a word.
-- A post also offers its single characters, for a query of only one.
CREATE FUNCTION ranking_words(content text, stemming regconfig, singles boolean)
RETURNS tsvector LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    folded text := ranking_fold(content);
BEGIN
    IF ranking_is_ascii(folded) THEN
        RETURN strip(to_tsvector(stemming, ranking_unpunctuated(folded)));
    END IF;
    RETURN strip(to_tsvector(
        stemming, ranking_unpunctuated(regexp_replace(folded, ranking_unspaced_run(), ' ', 'g'))
    )) || array_to_tsvector(ARRAY(
        SELECT piece
        FROM regexp_matches(folded, ranking_unspaced_run(), 'g') run (groups),
             string_to_array(groups[1], NULL) letters,
             unnest(letters, letters[2:]) WITH ORDINALITY pair (letter, next, nth),
             -- This must not read `letters`: Postgres may then hash the whole run for each pair.
             LATERAL (VALUES
                 (letter || next),
                 (CASE WHEN singles OR (nth = 1 AND next IS NULL) THEN letter END)
             ) pieces (piece)
        WHERE piece IS NOT NULL
    ));
END $$;

CREATE FUNCTION ranking_post_words(title text, body text) RETURNS tsvector LANGUAGE sql IMMUTABLE
RETURN ranking_words(title || ' ' || body, 'ranking_every_word', true);

-- However a post is written, it is found by its words at once and queued for embedding.

CREATE FUNCTION ranking_index_added() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO ranking_wording (post_id, words)
    SELECT id, ranking_post_words(title, body) FROM added;
    INSERT INTO ranking_queuedpost (post_id) SELECT id FROM added;
    RETURN NULL;
END $$;

CREATE TRIGGER index_added AFTER INSERT ON feed_post
    REFERENCING NEW TABLE AS added EXECUTE FUNCTION ranking_index_added();

CREATE FUNCTION ranking_index_edited() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE ranking_wording SET words = ranking_post_words(NEW.title, NEW.body)
    WHERE post_id = NEW.id;
    -- What the author took out must stop matching now, not when the job next runs.
    DELETE FROM ranking_embedding WHERE post_id = NEW.id;
    INSERT INTO ranking_queuedpost (post_id) VALUES (NEW.id);
    RETURN NULL;
END $$;

CREATE TRIGGER index_edited AFTER UPDATE OF title, body ON feed_post FOR EACH ROW
    WHEN (OLD.title <> NEW.title OR OLD.body <> NEW.body) EXECUTE FUNCTION ranking_index_edited();

-- In place of a foreign key, whose check on every row would slow an import.
CREATE FUNCTION ranking_forget() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'TRUNCATE' THEN
        DELETE FROM ranking_wording;
    ELSE
        DELETE FROM ranking_wording WHERE post_id = OLD.id;
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER forget_deleted AFTER DELETE ON feed_post FOR EACH ROW
    EXECUTE FUNCTION ranking_forget();
CREATE TRIGGER forget_truncated AFTER TRUNCATE ON feed_post EXECUTE FUNCTION ranking_forget();

-- Vectors do not compress, so trying is wasted time.
ALTER TABLE ranking_embedding ALTER vectors SET STORAGE EXTERNAL;
-- Search reads which words are common from the statistics, so they must follow an import.
ALTER TABLE ranking_wording SET (autovacuum_analyze_scale_factor = 0.02);
-- Truncating the emptied queue would take a lock that stops every new post.
ALTER TABLE ranking_queuedpost SET (vacuum_truncate = false);

INSERT INTO ranking_wording (post_id, words)
SELECT id, ranking_post_words(title, body) FROM feed_post;
INSERT INTO ranking_queuedpost (post_id) SELECT id FROM feed_post;
