-- The same keys with and without an accent, for a database whose encoding is LATIN1.
CREATE EXTENSION ams;
CREATE UNLOGGED TABLE accented AS SELECT 'clientèle-' || i % 100003 AS k, 1::float8 AS v FROM generate_series(1, 2000000) i;
CREATE UNLOGGED TABLE unaccented AS SELECT replace(k, 'è', 'e') AS k, v FROM accented;
