-- Old numbers by day. Most views are the only one of their post and day, and a row with its index
-- entry takes 100 bytes. So a row holds a span of 1,024 days, as a sorted array of 4-byte entries:
--
--     bits 30-21  the day within the span
--     bits 20-19  0 for likes, 1 for signed-out views, 2 for signed-in views
--     bits 18-0   the amount, plus 2^18 so that it can be negative
--
-- An amount that does not fit takes several entries. Only these functions know the format. Those
-- with a single SELECT are inlined into the query that calls them.

CREATE FUNCTION engagement_day(moment timestamptz) RETURNS date
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (moment AT TIME ZONE 'UTC')::date;

CREATE FUNCTION engagement_midnight(day date) RETURNS timestamptz
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN day::timestamp AT TIME ZONE 'UTC';

CREATE FUNCTION engagement_span(day date) RETURNS smallint
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (day - date '2000-01-01') >> 10;

CREATE FUNCTION engagement_span_start(span smallint) RETURNS date
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN date '2000-01-01' + span * 1024;

-- The entries for one amount, none for zero. A slot is an entry's day and kind.
CREATE FUNCTION engagement_entries(slot int, amount bigint) RETURNS SETOF int
LANGUAGE sql IMMUTABLE PARALLEL SAFE ROWS 1
AS $$
    SELECT (slot << 19) + 262144 + least(rest, 262143)::int * CASE WHEN amount < 0 THEN -1 ELSE 1 END
    FROM generate_series(abs(amount), 1, -262143) rest
$$;

-- The entries for one day's numbers. Aggregate them by span, in order.
CREATE FUNCTION engagement_pack(day date, likes bigint, views bigint, signed_in_views bigint)
RETURNS SETOF int
LANGUAGE sql IMMUTABLE PARALLEL SAFE ROWS 1
AS $$
    SELECT entry
    FROM (VALUES (0, likes), (1, views - signed_in_views), (2, signed_in_views)) part (kind, amount),
         engagement_entries((((day - date '2000-01-01') & 1023) << 2) + kind, amount) entry
    WHERE amount <> 0
$$;

-- Adds two arrays of one span. It unpacks only the stretch of `entries` that `more` overlaps.
CREATE FUNCTION engagement_add(entries int[], more int[]) RETURNS int[]
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET jit = off
AS $$
DECLARE
    before int := width_bucket(((more[1] >> 19) << 19) - 1, entries);
    through int := width_bucket(more[cardinality(more)] | 524287, entries);
BEGIN
    IF before < through THEN
        more := ARRAY(
            SELECT entry FROM (
                SELECT part >> 19, sum((part & 524287) - 262144)
                FROM unnest(entries[before + 1 : through] || more) part GROUP BY 1
            ) sums (slot, amount), engagement_entries(slot, amount) entry
            ORDER BY 1
        );
    END IF;
    RETURN entries[:before] || more || entries[through + 1:];
END $$;

-- How many of the entries are from before this day.
CREATE FUNCTION engagement_entries_before(span smallint, entries int[], day date) RETURNS int
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE
    WHEN day <= engagement_span_start(span) THEN 0
    WHEN day > engagement_span_start(span) + 1023 THEN cardinality(entries)
    ELSE width_bucket(((day - engagement_span_start(span)) << 21) - 1, entries)
END;

-- A row for each entry of these days, both included. A day can have several, so sum them.
CREATE FUNCTION engagement_unpack(
    span smallint, entries int[], first_day date = '-infinity', last_day date = 'infinity'
) RETURNS TABLE (day date, likes bigint, views bigint, signed_in_views bigint)
LANGUAGE sql IMMUTABLE PARALLEL SAFE ROWS 10
AS $$
    SELECT engagement_span_start(span) + (entry >> 21),
           CASE kind WHEN 0 THEN amount ELSE 0 END,
           CASE kind WHEN 0 THEN 0 ELSE amount END,
           CASE kind WHEN 2 THEN amount ELSE 0 END
    FROM unnest(entries[
        engagement_entries_before(span, entries, first_day) + 1
        : engagement_entries_before(span, entries, last_day + 1)
    ]) entry,
    LATERAL (SELECT (entry >> 19) & 3, ((entry & 524287) - 262144)::bigint) part (kind, amount)
$$;

-- For a generated column. A restore has no search path, so this calls none of the others.
CREATE FUNCTION engagement_first_view_day(span smallint, entries int[]) RETURNS date
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
AS $$
DECLARE
    entry int;
BEGIN
    FOREACH entry IN ARRAY entries LOOP
        IF (entry >> 19) & 3 > 0 THEN
            RETURN date '2000-01-01' + span * 1024 + (entry >> 21);
        END IF;
    END LOOP;
    RETURN NULL;
END $$;
