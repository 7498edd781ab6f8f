-- Mostly narrow tables, so that the scan is as cheap as it can be and hides little.
SELECT setseed(0.5);
CREATE EXTENSION hll;

-- A key's probability falls as 1 / rank, over a million keys.
CREATE UNLOGGED TABLE skewed AS
SELECT (exp(random() * ln(1e6))::int8 * 7919) % 1000003 AS k, floor(1 + random() * 9)::float8 AS v
FROM generate_series(1, 5000000);

CREATE UNLOGGED TABLE serial AS SELECT row_number() OVER () AS k, v FROM skewed;
CREATE UNLOGGED TABLE uniform AS SELECT (random() * 1e6)::int8 AS k, v FROM skewed;
CREATE UNLOGGED TABLE few AS SELECT (random() * 500)::int8 << 32 AS k, v FROM skewed;
CREATE UNLOGGED TABLE texts AS SELECT 'customer-' || k AS k, v FROM skewed;
CREATE UNLOGGED TABLE uuids AS SELECT md5(k::text)::uuid AS k, v FROM skewed;
CREATE UNLOGGED TABLE integers AS SELECT k, v::int AS v FROM skewed;
CREATE UNLOGGED TABLE numerics AS SELECT k, (random() * 50000)::numeric(10, 2) AS v FROM skewed;
CREATE UNLOGGED TABLE pairs AS SELECT (k / 1000)::int AS a, k % 1000 AS b, v FROM skewed;
CREATE UNLOGGED TABLE large_groups AS SELECT (random() * 999)::int AS g, k FROM uniform;
CREATE UNLOGGED TABLE tiny_groups AS SELECT (row_number() OVER () % 1000000)::int AS g, k FROM uniform LIMIT 3000000;
CREATE UNLOGGED TABLE tenth AS SELECT * FROM uniform LIMIT 500000;
CREATE UNLOGGED TABLE short AS SELECT * FROM skewed LIMIT 10000;
CREATE UNLOGGED TABLE shuffled AS TABLE skewed;
CREATE UNLOGGED TABLE fibonacci AS SELECT k % 100000 * 1134903170 AS k, v FROM uniform;
CREATE UNLOGGED TABLE wide AS
SELECT row_number() OVER () AS id, md5(k::text) || repeat('x', (k % 60)::int) AS note,
       CASE WHEN random() > 0.05 THEN k END AS k, v, now() AS at
FROM skewed;
CREATE UNLOGGED TABLE dated AS
SELECT date '2024-01-01' + (random() * 29)::int AS day, 'category ' || (random() * 29)::int AS category, k, v FROM skewed;

CREATE TABLE partitioned (part int, k bigint, v float8) PARTITION BY LIST (part);
SELECT format('CREATE UNLOGGED TABLE part_%1$s PARTITION OF partitioned FOR VALUES IN (%1$s)', i) FROM generate_series(0, 29) i \gexec
INSERT INTO partitioned SELECT k % 30, k, v FROM uniform;

-- A chain of three tables, with 10M rows and 5M keys in all.
CREATE UNLOGGED TABLE customers AS SELECT id::bigint, (random() * 9)::int AS region FROM generate_series(1, 2000000) id;
CREATE UNLOGGED TABLE orders AS
SELECT id::bigint, (1 + 1999999 * random() ^ 3)::bigint AS customer FROM generate_series(1, 3000000) id;
CREATE UNLOGGED TABLE items AS
SELECT (1 + 2999999 * random() ^ 2)::bigint AS order_id, (random() * 9)::int AS quantity FROM generate_series(1, 5000000);

CREATE UNLOGGED TABLE lookups AS SELECT k FROM skewed LIMIT 100000;

-- A table of sketches, each of a run of pages of the source. A page has 185 rows.
CREATE PROCEDURE store(name text, count int, call text, source text, pages int) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE UNLOGGED TABLE %I AS SELECT id, (
        SELECT %s FROM %I WHERE ctid >= (''('' || 2 * id || '',0)'')::tid AND ctid < (''('' || 2 * id + %s || '',0)'')::tid
    ) AS s FROM generate_series(1, %s) id', name, call, source, pages, count);
    EXECUTE format('CREATE INDEX ON %I (id)', name);
END $$;

SET enable_seqscan = off;
CALL store('packed', 10000, 'ams_agg(k, v)', 'skewed', 100);
CALL store('flat', 10000, 'ams_agg(k, v)', 'uniform', 60);
CALL store('sparse', 10000, 'ams_agg(k, v)', 'skewed', 22);
CALL store('skimmed', 10000, 'ams_skim_agg(k, v)', 'skewed', 60);
CALL store('exact', 10000, 'ams_agg(k, v)', 'skewed', 4);
CALL store('fractional', 2000, 'ams_agg(k, v / 7)', 'uniform', 60);
CALL store('tiny', 10000, 'ams_agg(k, v, 32, 3)', 'skewed', 2);
CALL store('huge', 8, 'ams_agg(k, v, 1048576, 5)', 'uniform', 10000);
RESET enable_seqscan;

-- Sparse vectors, which share few keys: 2,000 baskets, each with ten of 10,000 products.
CREATE UNLOGGED TABLE baskets AS SELECT i % 2000 AS id, (random() * 9999)::int AS product FROM generate_series(1, 20000) i;
CREATE UNLOGGED TABLE basket_sketches AS SELECT id, ams_agg(product) AS s FROM baskets GROUP BY id;

-- Sketches of five keys, and the same bytes as bytea, for comparing.
CREATE UNLOGGED TABLE small AS SELECT ams_agg(k, v) AS s FROM (SELECT *, row_number() OVER () AS n FROM tenth) numbered GROUP BY n / 5;
CREATE UNLOGGED TABLE small_bytes AS SELECT s::bytea FROM small;

-- The same bytes as bytea, stored the same way, as the baseline for input and output.
CREATE UNLOGGED TABLE packed_bytes (id int, s bytea);
ALTER TABLE packed_bytes ALTER s SET STORAGE external;
INSERT INTO packed_bytes SELECT id, s FROM packed;
CREATE UNLOGGED TABLE sketch_sink (LIKE packed INCLUDING STORAGE);
CREATE UNLOGGED TABLE bytea_sink (LIKE packed_bytes INCLUDING STORAGE);
CREATE UNLOGGED TABLE compressing_sink (LIKE packed);
ALTER TABLE compressing_sink ALTER s SET STORAGE extended;
COPY packed TO :'text_file';
COPY packed TO :'binary_file' (FORMAT binary);

VACUUM (FREEZE, ANALYZE);

-- Other tables come into shared buffers in order, at their first scan. On a busy server, pages lie anywhere.
CREATE EXTENSION pg_prewarm;
SELECT count(pg_prewarm('shuffled', first_block => block, last_block => block))
FROM (SELECT block FROM pg_class, generate_series(0, relpages - 1) block WHERE relname = 'shuffled' ORDER BY random()) blocks;

CREATE UNLOGGED TABLE unvacuumed AS TABLE skewed;
ANALYZE unvacuumed;

-- Ten sketches that are small enough to stay in their rows.
CREATE UNLOGGED TABLE inline AS SELECT id, ams_agg(k, v) AS s FROM generate_series(1, 10) id, LATERAL (SELECT * FROM tenth OFFSET 300 * id LIMIT 300) part GROUP BY id;
ANALYZE inline;
