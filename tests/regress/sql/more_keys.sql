-- Enums, intervals, jsonb and rows with NULL fields. Keys are part of the stored format, so these bytes never change.
\pset format unaligned
\pset tuples_only on
\set ECHO none

BEGIN;
CREATE TYPE mood AS ENUM ('abc');
CREATE TYPE pair AS (a int, b text);

SELECT format('SELECT %L, key_type, s FROM (SELECT ams_agg(%s) AS s) built, ams_info(s)', key, key)
FROM unnest(ARRAY[
    $$'abc'::mood$$, '(1, NULL)::pair', '(NULL, NULL)::pair',
    $$interval '-1 mon -1 day -1 second'$$, $$interval '1000000 years'$$, $$interval '-1000000 years'$$,
    $$jsonb 'null'$$, $$jsonb 'true'$$, $$jsonb '1.0'$$, $$jsonb '"abc"'$$, $$jsonb '[]'$$, $$jsonb '{}'$$,
    $$jsonb '[1]'$$, $$jsonb '{"a": [false, -12.50], "caf\u00e9": {"b": null}}'$$
]) key \gexec
ROLLBACK;
