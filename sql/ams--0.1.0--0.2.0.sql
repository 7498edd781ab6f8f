-- Updates ams from 0.1.0 to 0.2.0. It must leave the catalog as ams.sql does, which "make test-upgrade" checks.
--
-- It runs as a superuser, in a schema where others may have planted functions and operators. So each DO block
-- first narrows the search path, and qualifies what it calls until then.

\echo Use "ALTER EXTENSION ams UPDATE" to load this file. \quit


-- New and changed functions and casts

-- For drivers and tools that send every value they do not know as a string.
CREATE CAST (text AS ams_sketch) WITH INOUT AS ASSIGNMENT;
COMMENT ON CAST (text AS ams_sketch) IS 'reads hexadecimal text';
CREATE CAST (varchar AS ams_sketch) WITH INOUT AS ASSIGNMENT;
COMMENT ON CAST (varchar AS ams_sketch) IS 'reads hexadecimal text';

-- It keeps Citus from turning a subquery's whole row into a row constructor.
CREATE FUNCTION ams_key_support(request internal) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ams_key_support(internal) IS 'internal: plan a function of a key';

ALTER FUNCTION ams_add(ams_sketch, anycompatible, float8) SUPPORT ams_key_support;
ALTER FUNCTION ams_get(ams_sketch, anycompatible) SUPPORT ams_key_support;

CREATE FUNCTION ams_add(a ams_sketch, idx anycompatible, val numeric) RETURNS ams_sketch
    AS 'MODULE_PATHNAME', 'ams_add_numeric' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 4000 SUPPORT ams_key_support;
COMMENT ON FUNCTION ams_add(ams_sketch, anycompatible, numeric)
    IS 'add one row; a null key or value changes nothing';

CREATE FUNCTION ams_distance_bounds(
    a ams_sketch, b ams_sketch, confidence float8 DEFAULT 0.95,
    OUT estimate float8, OUT lower float8, OUT upper float8
)
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 1000;
COMMENT ON FUNCTION ams_distance_bounds(ams_sketch, ams_sketch, float8)
    IS 'estimate the L2 distance, with bounds that hold with the given confidence';

CREATE FUNCTION ams_cosine_bounds(
    a ams_sketch, b ams_sketch, confidence float8 DEFAULT 0.95,
    OUT estimate float8, OUT lower float8, OUT upper float8
)
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 1000;
COMMENT ON FUNCTION ams_cosine_bounds(ams_sketch, ams_sketch, float8)
    IS 'estimate the cosine similarity, with bounds that hold with the given confidence';

CREATE FUNCTION ams_get_bounds(
    a ams_sketch, idx anycompatible, confidence float8 DEFAULT 0.95,
    OUT estimate float8, OUT lower float8, OUT upper float8
)
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 20 SUPPORT ams_key_support;
COMMENT ON FUNCTION ams_get_bounds(ams_sketch, anycompatible, float8)
    IS 'estimate the value of one key, with bounds that hold with the given confidence';

CREATE FUNCTION ams_keys(a ams_sketch, confidence float8 DEFAULT 0.95)
    RETURNS TABLE (key bigint, estimate float8, lower float8, upper float8)
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10000 ROWS 1000;
COMMENT ON FUNCTION ams_keys(ams_sketch, float8) IS 'list the kept keys, largest magnitude first';

CREATE FUNCTION ams_key(idx anycompatible) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 2 SUPPORT ams_key_support;
COMMENT ON FUNCTION ams_key(anycompatible) IS 'the key that stands for a value in ams_keys';

CREATE FUNCTION ams_join_size(
    query text, confidence float8 DEFAULT 0.95, width integer DEFAULT NULL, seed bigint DEFAULT 0,
    OUT estimate float8, OUT lower float8, OUT upper float8
)
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE PARALLEL UNSAFE COST 100000;
COMMENT ON FUNCTION ams_join_size(text, float8, integer, bigint)
    IS 'estimate how many rows the FROM and WHERE of a query give, without running the join';

COMMENT ON FUNCTION ams_resize(ams_sketch, integer, integer)
    IS 'the sketch of the same rows at another shape';


-- The aggregates' parts
--
-- 0.1.0 revoked their privileges, and no GRANT brings back the default. So they are made anew.

ALTER FUNCTION ams_agg_step(internal, "any") RENAME TO ams_agg_step_old;
ALTER FUNCTION ams_agg_step(internal, "any", "any") RENAME TO ams_agg_step_old;
ALTER FUNCTION ams_agg_step(internal, "any", "any", integer, integer) RENAME TO ams_agg_step_old;
ALTER FUNCTION ams_agg_step(internal, "any", "any", integer, integer, bigint) RENAME TO ams_agg_step_old;
ALTER FUNCTION ams_skim_agg_step(internal, "any") RENAME TO ams_skim_agg_step_old;
ALTER FUNCTION ams_skim_agg_step(internal, "any", "any") RENAME TO ams_skim_agg_step_old;
ALTER FUNCTION ams_skim_agg_step(internal, "any", "any", integer, integer) RENAME TO ams_skim_agg_step_old;
ALTER FUNCTION ams_skim_agg_step(internal, "any", "any", integer, integer, bigint) RENAME TO ams_skim_agg_step_old;
ALTER FUNCTION ams_sum_step(internal, ams_sketch) RENAME TO ams_sum_step_old;
ALTER FUNCTION ams_combine(internal, internal) RENAME TO ams_combine_old;
ALTER FUNCTION ams_serialize(internal) RENAME TO ams_serialize_old;
ALTER FUNCTION ams_deserialize(bytea, internal) RENAME TO ams_deserialize_old;
ALTER FUNCTION ams_final(internal) RENAME TO ams_final_old;

CREATE FUNCTION ams_agg_support(request internal) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ams_agg_support(internal) IS 'internal: plan ams_agg';

CREATE FUNCTION ams_skim_agg_support(request internal) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ams_skim_agg_support(internal) IS 'internal: plan ams_skim_agg';

CREATE FUNCTION ams_sum_support(request internal) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ams_sum_support(internal) IS 'internal: plan sum';

CREATE FUNCTION ams_agg_step(state internal, idx "any") RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT ams_agg_support;
COMMENT ON FUNCTION ams_agg_step(internal, "any") IS 'internal: add a row to ams_agg';

CREATE FUNCTION ams_agg_step(state internal, idx "any", val "any") RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT ams_agg_support;
COMMENT ON FUNCTION ams_agg_step(internal, "any", "any") IS 'internal: add a row to ams_agg';

CREATE FUNCTION ams_agg_step(state internal, idx "any", val "any", width integer, depth integer) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT ams_agg_support;
COMMENT ON FUNCTION ams_agg_step(internal, "any", "any", integer, integer) IS 'internal: add a row to ams_agg';

CREATE FUNCTION ams_agg_step(state internal, idx "any", val "any", width integer, depth integer, seed bigint) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT ams_agg_support;
COMMENT ON FUNCTION ams_agg_step(internal, "any", "any", integer, integer, bigint)
    IS 'internal: add a row to ams_agg';

CREATE FUNCTION ams_skim_agg_step(state internal, idx "any") RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT ams_skim_agg_support;
COMMENT ON FUNCTION ams_skim_agg_step(internal, "any") IS 'internal: add a row to ams_skim_agg';

CREATE FUNCTION ams_skim_agg_step(state internal, idx "any", val "any") RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT ams_skim_agg_support;
COMMENT ON FUNCTION ams_skim_agg_step(internal, "any", "any") IS 'internal: add a row to ams_skim_agg';

CREATE FUNCTION ams_skim_agg_step(state internal, idx "any", val "any", width integer, depth integer) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT ams_skim_agg_support;
COMMENT ON FUNCTION ams_skim_agg_step(internal, "any", "any", integer, integer)
    IS 'internal: add a row to ams_skim_agg';

CREATE FUNCTION ams_skim_agg_step(state internal, idx "any", val "any", width integer, depth integer, seed bigint) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT ams_skim_agg_support;
COMMENT ON FUNCTION ams_skim_agg_step(internal, "any", "any", integer, integer, bigint)
    IS 'internal: add a row to ams_skim_agg';

CREATE FUNCTION ams_sum_step(state internal, a ams_sketch) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 1000 SUPPORT ams_sum_support;
COMMENT ON FUNCTION ams_sum_step(internal, ams_sketch) IS 'internal: add a sketch to sum';

CREATE FUNCTION ams_agg_enter(state internal, idx "any") RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION ams_agg_enter(internal, "any")
    IS 'internal: add a row to a moving ams_agg';

CREATE FUNCTION ams_agg_enter(state internal, idx "any", val "any") RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION ams_agg_enter(internal, "any", "any")
    IS 'internal: add a row to a moving ams_agg';

CREATE FUNCTION ams_agg_enter(state internal, idx "any", val "any", width integer, depth integer) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION ams_agg_enter(internal, "any", "any", integer, integer)
    IS 'internal: add a row to a moving ams_agg';

CREATE FUNCTION ams_agg_enter(state internal, idx "any", val "any", width integer, depth integer, seed bigint) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION ams_agg_enter(internal, "any", "any", integer, integer, bigint)
    IS 'internal: add a row to a moving ams_agg';

CREATE FUNCTION ams_agg_leave(state internal, idx "any") RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION ams_agg_leave(internal, "any")
    IS 'internal: remove a row from a moving ams_agg';

CREATE FUNCTION ams_agg_leave(state internal, idx "any", val "any") RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION ams_agg_leave(internal, "any", "any")
    IS 'internal: remove a row from a moving ams_agg';

CREATE FUNCTION ams_agg_leave(state internal, idx "any", val "any", width integer, depth integer) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION ams_agg_leave(internal, "any", "any", integer, integer)
    IS 'internal: remove a row from a moving ams_agg';

CREATE FUNCTION ams_agg_leave(state internal, idx "any", val "any", width integer, depth integer, seed bigint) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION ams_agg_leave(internal, "any", "any", integer, integer, bigint)
    IS 'internal: remove a row from a moving ams_agg';

CREATE FUNCTION ams_sum_enter(state internal, a ams_sketch) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 1000;
COMMENT ON FUNCTION ams_sum_enter(internal, ams_sketch) IS 'internal: add a sketch to a moving sum';

CREATE FUNCTION ams_sum_leave(state internal, a ams_sketch) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 1000;
COMMENT ON FUNCTION ams_sum_leave(internal, ams_sketch) IS 'internal: remove a sketch from a moving sum';

CREATE FUNCTION ams_combine(state internal, other internal) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 100;
COMMENT ON FUNCTION ams_combine(internal, internal) IS 'internal: merge two states';

CREATE FUNCTION ams_serialize(state internal) RETURNS bytea
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;
COMMENT ON FUNCTION ams_serialize(internal) IS 'internal: send a state to another process';

CREATE FUNCTION ams_deserialize(bytes bytea, unused internal) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;
COMMENT ON FUNCTION ams_deserialize(bytea, internal) IS 'internal: receive a state';

CREATE FUNCTION ams_final(state internal) RETURNS ams_sketch
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 100;
COMMENT ON FUNCTION ams_final(internal) IS 'internal: make a sketch of a state';


-- Aggregates
--
-- Replacing them in place keeps the views that use them.

DO $$
DECLARE
    home pg_catalog.name := pg_catalog.current_schema();
    script_path pg_catalog.text := pg_catalog.current_setting('search_path');
    aggregate record;
BEGIN
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
    FOR aggregate IN
        SELECT proname AS name, pg_get_function_arguments(p.oid) AS arguments,
               CASE proname WHEN 'sum' THEN 'ams_sum' ELSE proname END AS prefix
        FROM pg_extension e
        JOIN pg_depend d ON (d.refclassid, d.refobjid, d.deptype) = (e.tableoid, e.oid, 'e')
        JOIN pg_proc p ON (p.tableoid, p.oid) = (d.classid, d.objid)
        WHERE extname = 'ams' AND prokind = 'a'
    LOOP
        EXECUTE format(
            'CREATE OR REPLACE AGGREGATE %1$I.%2$I(%3$s) (
                 SFUNC = %1$I.%4$s_step, STYPE = internal, FINALFUNC = %1$I.ams_final, PARALLEL = SAFE,
                 COMBINEFUNC = %1$I.ams_combine, SERIALFUNC = %1$I.ams_serialize, DESERIALFUNC = %1$I.ams_deserialize
                 %5$s
             )',
            home, aggregate.name, aggregate.arguments, aggregate.prefix,
            CASE WHEN aggregate.name <> 'ams_skim_agg' THEN format(
                ', MSFUNC = %1$I.%2$s_enter, MINVFUNC = %1$I.%2$s_leave, MSTYPE = internal, MFINALFUNC = %1$I.ams_final',
                home, aggregate.prefix) END);
    END LOOP;
    PERFORM set_config('search_path', script_path, true);
END $$;

DROP FUNCTION
    ams_agg_step_old(internal, "any"),
    ams_agg_step_old(internal, "any", "any"),
    ams_agg_step_old(internal, "any", "any", integer, integer),
    ams_agg_step_old(internal, "any", "any", integer, integer, bigint),
    ams_skim_agg_step_old(internal, "any"),
    ams_skim_agg_step_old(internal, "any", "any"),
    ams_skim_agg_step_old(internal, "any", "any", integer, integer),
    ams_skim_agg_step_old(internal, "any", "any", integer, integer, bigint),
    ams_sum_step_old(internal, ams_sketch),
    ams_combine_old(internal, internal),
    ams_serialize_old(internal),
    ams_deserialize_old(bytea, internal),
    ams_final_old(internal);


-- Comparing: sketches are now equal when their bytes are.

CREATE OR REPLACE FUNCTION ams_eq(a ams_sketch, b ams_sketch) RETURNS boolean
    AS 'byteaeq' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;

CREATE OR REPLACE FUNCTION ams_ne(a ams_sketch, b ams_sketch) RETURNS boolean
    AS 'byteane' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;

CREATE OR REPLACE FUNCTION ams_lt(a ams_sketch, b ams_sketch) RETURNS boolean
    AS 'bytealt' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;

CREATE OR REPLACE FUNCTION ams_le(a ams_sketch, b ams_sketch) RETURNS boolean
    AS 'byteale' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;

CREATE OR REPLACE FUNCTION ams_gt(a ams_sketch, b ams_sketch) RETURNS boolean
    AS 'byteagt' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;

CREATE OR REPLACE FUNCTION ams_ge(a ams_sketch, b ams_sketch) RETURNS boolean
    AS 'byteage' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;

CREATE OR REPLACE FUNCTION ams_cmp(a ams_sketch, b ams_sketch) RETURNS integer
    AS 'byteacmp' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;

CREATE OR REPLACE FUNCTION ams_hash(a ams_sketch) RETURNS integer
    AS 'hashvarlena' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;

CREATE OR REPLACE FUNCTION ams_hash_extended(a ams_sketch, salt bigint) RETURNS bigint
    AS 'hashvarlenaextended' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;

ALTER OPERATOR FAMILY ams_sketch_ops USING btree ADD
    FUNCTION 2 (ams_sketch, ams_sketch) bytea_sortsupport(internal),
    FUNCTION 4 (ams_sketch, ams_sketch) btequalimage(oid);


-- What was stored by the old order and hash
--
-- Indexes are rebuilt. Rows cannot be moved between partitions here, so a table that might need it stops the
-- update. This comes last, so that the rebuilds use the new functions.

DO $$
DECLARE
    script_path pg_catalog.text := pg_catalog.current_setting('search_path');
    relation record;
BEGIN
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
    FOR relation IN
        -- No dependency is recorded for a function's body that is a string, so its words stand in.
        WITH RECURSIVE bodies (classid, objid, words) AS MATERIALIZED (
            SELECT tableoid, oid, regexp_split_to_array(lower(prosrc), '[^[:alnum:]_$]+') FROM pg_proc
            WHERE prolang IN (SELECT oid FROM pg_language WHERE lanispl OR lanname = 'sql')
              AND pronamespace <> ALL ('{pg_catalog, information_schema}'::regnamespace[])
        ),
        -- The types, columns, functions, operators and operator classes that are built on the extension's.
        affected (classid, objid, objsubid) AS (
            SELECT classid, objid, objsubid
            FROM pg_extension e
            JOIN pg_depend d ON (d.refclassid, d.refobjid, d.deptype) = (e.tableoid, e.oid, 'e')
            WHERE extname = 'ams'
          UNION
            SELECT dependent.* FROM affected a, LATERAL (
                SELECT d.classid, d.objid, d.objsubid FROM pg_depend d
                WHERE (d.refclassid, d.refobjid, d.refobjsubid) = (a.classid, a.objid, a.objsubid)
                  AND (d.objsubid > 0 OR d.classid = ANY ('{pg_type, pg_proc, pg_operator, pg_opclass}'::regclass[]))
                  -- A generated column depends on its inputs, but keeps the values that it has.
                  AND (d.objsubid = 0 OR d.refclassid = 'pg_type'::regclass)
              UNION ALL
                -- A row type holds its columns.
                SELECT 'pg_type'::regclass::oid, reltype, 0 FROM pg_class c
                WHERE (c.tableoid, c.oid) = (a.classid, a.objid) AND reltype <> 0
              UNION ALL
                -- Most mentions of "sum" are not of ours, and a body that sums sketches gets them by another name.
                SELECT b.classid, b.objid, 0
                FROM (SELECT proname FROM pg_proc p WHERE (p.tableoid, p.oid) = (a.classid, a.objid)
                      UNION ALL
                      SELECT typname FROM pg_type t WHERE (t.tableoid, t.oid) = (a.classid, a.objid)) named (name)
                JOIN bodies b ON name <> 'sum' AND lower(name) = ANY (words)
            ) dependent
        ),
        -- Each index and partition key: its table, its plain columns and its expressions.
        keys (relid, tableid, columns, expressions) AS (
            SELECT indexrelid, indrelid, indkey::int2[], concat(indexprs, indpred) FROM pg_index
            -- A partitioned index has no storage, and an invalid one must be rebuilt before any use.
            WHERE indisvalid AND (SELECT relkind FROM pg_class WHERE oid = indexrelid) = 'i'
          UNION ALL
            SELECT partrelid, partrelid, partattrs::int2[], concat(partexprs) FROM pg_partitioned_table
        )
        SELECT relid::regclass AS name, relid = tableid AS is_partitioned_table FROM keys
        WHERE EXISTS (
            SELECT FROM affected a
            WHERE (a.classid, a.objid) = ('pg_class'::regclass::oid, tableid)
              -- Column 0 in an expression is the whole row.
              AND (a.objsubid = ANY (columns) OR expressions ~ format(':varattno (0|%s) ', a.objsubid))
        ) OR EXISTS (
            SELECT FROM pg_depend d JOIN affected a ON (a.classid, a.objid) = (d.refclassid, d.refobjid)
            WHERE (d.classid, d.objid, d.objsubid) = ('pg_class'::regclass::oid, relid, 0)
              AND a.classid <> 'pg_class'::regclass
              -- A typed table depends on its row type, whatever its key.
              AND a.objid <> (SELECT reloftype FROM pg_class WHERE oid = relid)
        )
        ORDER BY is_partitioned_table DESC, relid
    LOOP
        IF relation.is_partitioned_table THEN
            RAISE feature_not_supported USING
                MESSAGE = format('cannot update ams while table %s is partitioned by a sketch', relation.name),
                DETAIL = 'Sketches now sort and hash by their bytes, so its rows could be in the wrong partitions.',
                HINT = 'Copy its rows to a plain table and drop it. Create and fill it again after the update.';
        END IF;
        EXECUTE format('REINDEX INDEX %s', relation.name);
    END LOOP;
    PERFORM set_config('search_path', script_path, true);
END $$;
