-- What a user of the released version may have stored: sketches of every kind, and every kind of index on them.
CREATE TABLE sketches (id serial PRIMARY KEY, s ams_sketch);
INSERT INTO sketches (s) VALUES (ams_empty()), (ams_empty(16, 1, 5));
INSERT INTO sketches (s)
SELECT unnest(ARRAY[
    ams_agg(i, n, 32, 2), ams_skim_agg(i, n, 32, 2), ams_agg(i, i / 7.0, 16, 1), ams_compact(ams_agg(i, i / 7.0, 16, 2)),
    ams_skim_agg(i::text, 999 / i, 16, 3), ams_agg((i, true), -1, 50, 2, 9)])
FROM generate_series(1, 60, 2) n, generate_series(1, n) i GROUP BY n;

CREATE TABLE large AS
SELECT unnest(ARRAY[ams_agg(i), ams_agg(i, i / 7.0), ams_skim_agg(i, 99999 / i), ams_agg(i % 900)]) AS s
FROM generate_series(1, 20000) i;

CREATE DOMAIN checked AS ams_sketch CHECK (VALUE IS NOT NULL);
CREATE TYPE pair AS (n int, s checked);
CREATE TYPE span AS RANGE (SUBTYPE = ams_sketch);
CREATE TABLE wrapped AS
SELECT id, s::checked AS in_domain, ARRAY[s] AS in_array, ARRAY[(1, s)::pair] AS in_pairs, (1, s)::pair AS in_pair,
       span(s, s, '[]') AS in_range, s::bytea AS bytes
FROM sketches;
CREATE TABLE whole AS SELECT s FROM sketches;
CREATE TABLE constrained AS SELECT DISTINCT s FROM sketches;
CREATE MATERIALIZED VIEW doubled AS SELECT s + s AS s FROM sketches;
CREATE TABLE parted (id int, s ams_sketch) PARTITION BY HASH (id);
CREATE TABLE parted_0 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE parted_1 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO parted TABLE sketches;

-- Nothing in the catalogs shows that these use the extension.
CREATE FUNCTION inner_hash(bytes bytea) RETURNS int IMMUTABLE LANGUAGE plpgsql
AS 'BEGIN RETURN public.ams_hash(bytes::public.ams_sketch); END';
CREATE FUNCTION outer_hash(bytes bytea) RETURNS int IMMUTABLE LANGUAGE plpgsql
AS 'BEGIN RETURN public.inner_hash(bytes); END';

CREATE INDEX by_btree ON sketches (s);
CREATE INDEX by_hash ON large USING hash (s);
CREATE INDEX by_expression ON sketches (ams_hash(s));
CREATE INDEX by_predicate ON sketches (id) WHERE s > -s;
CREATE INDEX by_domain ON wrapped USING hash (in_domain);
CREATE INDEX by_array ON wrapped (in_array);
CREATE INDEX by_element ON wrapped USING gin (in_pairs);
CREATE INDEX by_pair ON wrapped USING hash (in_pair);
CREATE INDEX by_range ON wrapped (in_range);
CREATE INDEX by_function ON wrapped (outer_hash(bytes));
CREATE INDEX by_row ON whole USING hash ((whole));
CREATE INDEX by_view ON doubled (s);
CREATE INDEX ON parted USING hash (s);
ALTER TABLE constrained ADD CONSTRAINT by_constraint UNIQUE (s);

-- The update has no reason to rebuild these.
CREATE INDEX ON parted (id);
CREATE INDEX unrelated ON wrapped (abs(id), bytes) WHERE id > 0;

-- Each query counts rows, and can do so through the index that is named beside it.
CREATE TABLE lookups AS
SELECT index, format('SELECT sum((SELECT count(*) FROM %1$s x WHERE %2$s))::bigint FROM %1$s y', relation, condition) AS query
FROM (VALUES
    ('by_btree', 'sketches', 'x.s = y.s'),
    ('by_btree', 'sketches', 'x.s < y.s'),
    ('by_hash', 'large', 'x.s = y.s'),
    ('by_expression', 'sketches', 'ams_hash(x.s) = ams_hash(y.s)'),
    ('by_predicate', 'sketches', 'x.id < y.id AND x.s > -x.s'),
    ('by_domain', 'wrapped', 'x.in_domain = y.in_domain'),
    ('by_array', 'wrapped', 'x.in_array = y.in_array'),
    ('by_element', 'wrapped', 'x.in_pairs @> y.in_pairs'),
    ('by_pair', 'wrapped', 'x.in_pair = y.in_pair'),
    ('by_range', 'wrapped', 'x.in_range = y.in_range'),
    ('by_function', 'wrapped', 'outer_hash(x.bytes) = (SELECT outer_hash(y.bytes))'),
    ('by_row', 'whole', 'x = y'),
    ('by_view', 'doubled', 'x.s = y.s'),
    ('parted_1_s_idx', 'parted', 'x.s = y.s'),
    ('by_constraint', 'constrained', 'x.s = y.s')
) cases (index, relation, condition);

-- A sum with a skimmed sketch may keep other keys after the update, but is of the same vector.
CREATE TABLE summed AS SELECT sum(s) AS s FROM large;

-- Bytes, estimates and aggregates, none of which the update may change.
CREATE VIEW contents AS
SELECT md5(s::bytea), ams_dot(s, s), ams_norm(s), ams_total(s), s <-> -s AS distance, ams_cosine(s, s) AS cosine
FROM (
    SELECT s FROM sketches
    UNION ALL SELECT s FROM large
    UNION ALL SELECT s FROM doubled
    UNION ALL SELECT s FROM summed
    UNION ALL SELECT sum(s) FROM large WHERE (ams_info(s)).kept_keys = 0 OR (ams_info(s)).is_exact
    UNION ALL SELECT unnest(ARRAY[ams_agg(id), ams_skim_agg(id, 2.0, 16, 2, 7)]) FROM sketches
) everything
ORDER BY 1;

-- Pairs whose estimates must stay as they are. Their bounds may narrow if one is skimmed.
CREATE TABLE bounded AS
WITH wide AS (
    TABLE large UNION ALL TABLE summed
    UNION ALL SELECT ams_skim_agg(i + 5000, 99999 / i) FROM generate_series(1, 20000) i
), pairs (a, b) AS (
    SELECT s, s FROM (SELECT s FROM sketches UNION ALL TABLE doubled) narrow
    UNION ALL SELECT * FROM wide a, wide b
)
SELECT a, b, (x.kept_keys > 0 AND NOT x.is_exact)::int + (y.kept_keys > 0 AND NOT y.is_exact)::int AS skimmed_sides,
       estimate, lower, upper, a <-> b AS distance, a <=> b AS cosine_distance
FROM pairs, ams_info(a) x, ams_info(b) y, ams_dot_bounds(a, b);
