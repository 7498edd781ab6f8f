-- The objects of ams. A COST is the time of a call at the default shape, in units of a simple operator.

\echo Use "CREATE EXTENSION ams" to load this file. \quit


-- The type

CREATE TYPE ams_sketch;

CREATE FUNCTION ams_in(input cstring, type oid, modifier integer) RETURNS ams_sketch
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 2000;
COMMENT ON FUNCTION ams_in(cstring, oid, integer) IS 'read a sketch from hexadecimal text';

CREATE FUNCTION ams_out(a ams_sketch) RETURNS cstring
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 500;
COMMENT ON FUNCTION ams_out(ams_sketch) IS 'write a sketch as hexadecimal text';

CREATE FUNCTION ams_receive(input internal, type oid, modifier integer) RETURNS ams_sketch
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 2000;
COMMENT ON FUNCTION ams_receive(internal, oid, integer) IS 'read a sketch from the binary protocol';

CREATE FUNCTION ams_send(a ams_sketch) RETURNS bytea
    AS 'byteasend' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE COST 500;
COMMENT ON FUNCTION ams_send(ams_sketch) IS 'write a sketch for the binary protocol';

CREATE FUNCTION ams_modifier_in(modifiers cstring[]) RETURNS integer
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ams_modifier_in(cstring[]) IS 'read the shape in ams_sketch(width, depth)';

CREATE FUNCTION ams_modifier_out(modifier integer) RETURNS cstring
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ams_modifier_out(integer) IS 'write the shape in ams_sketch(width, depth)';

-- Sketches are packed already: compressing them costs time and saves next to nothing.
CREATE TYPE ams_sketch (
    INPUT = ams_in, OUTPUT = ams_out, RECEIVE = ams_receive, SEND = ams_send,
    TYPMOD_IN = ams_modifier_in, TYPMOD_OUT = ams_modifier_out, STORAGE = external
);
COMMENT ON TYPE ams_sketch IS 'a mergeable sketch of a vector of (key, value) rows';

CREATE FUNCTION ams_conform(a ams_sketch, modifier integer) RETURNS ams_sketch
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;
COMMENT ON FUNCTION ams_conform(ams_sketch, integer)
    IS 'check a sketch against the shape in ams_sketch(width, depth)';

CREATE FUNCTION ams_from_bytea(bytes bytea) RETURNS ams_sketch
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 2000;
COMMENT ON FUNCTION ams_from_bytea(bytea) IS 'check that bytes are a sketch';

CREATE CAST (ams_sketch AS ams_sketch) WITH FUNCTION ams_conform(ams_sketch, integer) AS IMPLICIT;
COMMENT ON CAST (ams_sketch AS ams_sketch) IS 'applies the shape in ams_sketch(width, depth)';
CREATE CAST (bytea AS ams_sketch) WITH FUNCTION ams_from_bytea(bytea) AS ASSIGNMENT;
COMMENT ON CAST (bytea AS ams_sketch) IS 'checks the stored form';
CREATE CAST (ams_sketch AS bytea) WITHOUT FUNCTION AS ASSIGNMENT;
COMMENT ON CAST (ams_sketch AS bytea) IS 'gives the stored form';

-- For drivers and tools that send every value they do not know as a string.
CREATE CAST (text AS ams_sketch) WITH INOUT AS ASSIGNMENT;
COMMENT ON CAST (text AS ams_sketch) IS 'reads hexadecimal text';
CREATE CAST (varchar AS ams_sketch) WITH INOUT AS ASSIGNMENT;
COMMENT ON CAST (varchar AS ams_sketch) IS 'reads hexadecimal text';


-- The aggregates' parts
--
-- The steps take "any" so that one serves both float8 and numeric values. Their support functions
-- tell the planner the size of a state, which depends on the shape and so cannot be an SSPACE.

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
-- A numeric value has forms of its own because the cast to float8 costs more than the scan.

CREATE AGGREGATE ams_agg(idx anycompatible) (
    SFUNC = ams_agg_step, STYPE = internal, FINALFUNC = ams_final, PARALLEL = SAFE,
    COMBINEFUNC = ams_combine, SERIALFUNC = ams_serialize, DESERIALFUNC = ams_deserialize,
    MSFUNC = ams_agg_enter, MINVFUNC = ams_agg_leave, MSTYPE = internal, MFINALFUNC = ams_final
);
COMMENT ON AGGREGATE ams_agg(anycompatible)
    IS 'sketch how often each key occurs';

CREATE AGGREGATE ams_agg(idx anycompatible, val float8) (
    SFUNC = ams_agg_step, STYPE = internal, FINALFUNC = ams_final, PARALLEL = SAFE,
    COMBINEFUNC = ams_combine, SERIALFUNC = ams_serialize, DESERIALFUNC = ams_deserialize,
    MSFUNC = ams_agg_enter, MINVFUNC = ams_agg_leave, MSTYPE = internal, MFINALFUNC = ams_final
);
COMMENT ON AGGREGATE ams_agg(anycompatible, float8)
    IS 'sketch the sum of values for each key';

CREATE AGGREGATE ams_agg(idx anycompatible, val numeric) (
    SFUNC = ams_agg_step, STYPE = internal, FINALFUNC = ams_final, PARALLEL = SAFE,
    COMBINEFUNC = ams_combine, SERIALFUNC = ams_serialize, DESERIALFUNC = ams_deserialize,
    MSFUNC = ams_agg_enter, MINVFUNC = ams_agg_leave, MSTYPE = internal, MFINALFUNC = ams_final
);
COMMENT ON AGGREGATE ams_agg(anycompatible, numeric)
    IS 'sketch the sum of values for each key';

CREATE AGGREGATE ams_agg(idx anycompatible, val float8, width integer, depth integer) (
    SFUNC = ams_agg_step, STYPE = internal, FINALFUNC = ams_final, PARALLEL = SAFE,
    COMBINEFUNC = ams_combine, SERIALFUNC = ams_serialize, DESERIALFUNC = ams_deserialize,
    MSFUNC = ams_agg_enter, MINVFUNC = ams_agg_leave, MSTYPE = internal, MFINALFUNC = ams_final
);
COMMENT ON AGGREGATE ams_agg(anycompatible, float8, integer, integer)
    IS 'sketch the sum of values for each key at a given shape';

CREATE AGGREGATE ams_agg(idx anycompatible, val numeric, width integer, depth integer) (
    SFUNC = ams_agg_step, STYPE = internal, FINALFUNC = ams_final, PARALLEL = SAFE,
    COMBINEFUNC = ams_combine, SERIALFUNC = ams_serialize, DESERIALFUNC = ams_deserialize,
    MSFUNC = ams_agg_enter, MINVFUNC = ams_agg_leave, MSTYPE = internal, MFINALFUNC = ams_final
);
COMMENT ON AGGREGATE ams_agg(anycompatible, numeric, integer, integer)
    IS 'sketch the sum of values for each key at a given shape';

CREATE AGGREGATE ams_agg(idx anycompatible, val float8, width integer, depth integer, seed bigint) (
    SFUNC = ams_agg_step, STYPE = internal, FINALFUNC = ams_final, PARALLEL = SAFE,
    COMBINEFUNC = ams_combine, SERIALFUNC = ams_serialize, DESERIALFUNC = ams_deserialize,
    MSFUNC = ams_agg_enter, MINVFUNC = ams_agg_leave, MSTYPE = internal, MFINALFUNC = ams_final
);
COMMENT ON AGGREGATE ams_agg(anycompatible, float8, integer, integer, bigint)
    IS 'sketch the sum of values for each key at a given shape and seed';

CREATE AGGREGATE ams_agg(idx anycompatible, val numeric, width integer, depth integer, seed bigint) (
    SFUNC = ams_agg_step, STYPE = internal, FINALFUNC = ams_final, PARALLEL = SAFE,
    COMBINEFUNC = ams_combine, SERIALFUNC = ams_serialize, DESERIALFUNC = ams_deserialize,
    MSFUNC = ams_agg_enter, MINVFUNC = ams_agg_leave, MSTYPE = internal, MFINALFUNC = ams_final
);
COMMENT ON AGGREGATE ams_agg(anycompatible, numeric, integer, integer, bigint)
    IS 'sketch the sum of values for each key at a given shape and seed';

CREATE AGGREGATE ams_skim_agg(idx anycompatible) (
    SFUNC = ams_skim_agg_step, STYPE = internal, FINALFUNC = ams_final, PARALLEL = SAFE,
    COMBINEFUNC = ams_combine, SERIALFUNC = ams_serialize, DESERIALFUNC = ams_deserialize
);
COMMENT ON AGGREGATE ams_skim_agg(anycompatible)
    IS 'sketch how often each key occurs, keeping the heaviest keys exactly';

CREATE AGGREGATE ams_skim_agg(idx anycompatible, val float8) (
    SFUNC = ams_skim_agg_step, STYPE = internal, FINALFUNC = ams_final, PARALLEL = SAFE,
    COMBINEFUNC = ams_combine, SERIALFUNC = ams_serialize, DESERIALFUNC = ams_deserialize
);
COMMENT ON AGGREGATE ams_skim_agg(anycompatible, float8)
    IS 'sketch the sum of values for each key, keeping the heaviest keys exactly';

CREATE AGGREGATE ams_skim_agg(idx anycompatible, val numeric) (
    SFUNC = ams_skim_agg_step, STYPE = internal, FINALFUNC = ams_final, PARALLEL = SAFE,
    COMBINEFUNC = ams_combine, SERIALFUNC = ams_serialize, DESERIALFUNC = ams_deserialize
);
COMMENT ON AGGREGATE ams_skim_agg(anycompatible, numeric)
    IS 'sketch the sum of values for each key, keeping the heaviest keys exactly';

CREATE AGGREGATE ams_skim_agg(idx anycompatible, val float8, width integer, depth integer) (
    SFUNC = ams_skim_agg_step, STYPE = internal, FINALFUNC = ams_final, PARALLEL = SAFE,
    COMBINEFUNC = ams_combine, SERIALFUNC = ams_serialize, DESERIALFUNC = ams_deserialize
);
COMMENT ON AGGREGATE ams_skim_agg(anycompatible, float8, integer, integer)
    IS 'sketch the sum of values for each key at a given shape, keeping the heaviest keys exactly';

CREATE AGGREGATE ams_skim_agg(idx anycompatible, val numeric, width integer, depth integer) (
    SFUNC = ams_skim_agg_step, STYPE = internal, FINALFUNC = ams_final, PARALLEL = SAFE,
    COMBINEFUNC = ams_combine, SERIALFUNC = ams_serialize, DESERIALFUNC = ams_deserialize
);
COMMENT ON AGGREGATE ams_skim_agg(anycompatible, numeric, integer, integer)
    IS 'sketch the sum of values for each key at a given shape, keeping the heaviest keys exactly';

CREATE AGGREGATE ams_skim_agg(idx anycompatible, val float8, width integer, depth integer, seed bigint) (
    SFUNC = ams_skim_agg_step, STYPE = internal, FINALFUNC = ams_final, PARALLEL = SAFE,
    COMBINEFUNC = ams_combine, SERIALFUNC = ams_serialize, DESERIALFUNC = ams_deserialize
);
COMMENT ON AGGREGATE ams_skim_agg(anycompatible, float8, integer, integer, bigint)
    IS 'sketch the sum of values for each key at a given shape and seed, keeping the heaviest keys exactly';

CREATE AGGREGATE ams_skim_agg(idx anycompatible, val numeric, width integer, depth integer, seed bigint) (
    SFUNC = ams_skim_agg_step, STYPE = internal, FINALFUNC = ams_final, PARALLEL = SAFE,
    COMBINEFUNC = ams_combine, SERIALFUNC = ams_serialize, DESERIALFUNC = ams_deserialize
);
COMMENT ON AGGREGATE ams_skim_agg(anycompatible, numeric, integer, integer, bigint)
    IS 'sketch the sum of values for each key at a given shape and seed, keeping the heaviest keys exactly';

CREATE AGGREGATE sum(a ams_sketch) (
    SFUNC = ams_sum_step, STYPE = internal, FINALFUNC = ams_final, PARALLEL = SAFE,
    COMBINEFUNC = ams_combine, SERIALFUNC = ams_serialize, DESERIALFUNC = ams_deserialize,
    MSFUNC = ams_sum_enter, MINVFUNC = ams_sum_leave, MSTYPE = internal, MFINALFUNC = ams_final
);
COMMENT ON AGGREGATE sum(ams_sketch)
    IS 'merge sketches';


-- Making a sketch without an aggregate, and choosing its shape

CREATE FUNCTION ams_empty() RETURNS ams_sketch
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION ams_empty()
    IS 'the empty sketch, which takes its shape, seed and key type from whatever it meets';

CREATE FUNCTION ams_empty(width integer, depth integer, seed bigint DEFAULT 0) RETURNS ams_sketch
    AS 'MODULE_PATHNAME', 'ams_empty_of_shape' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10;
COMMENT ON FUNCTION ams_empty(integer, integer, bigint) IS 'an empty sketch of a given shape and seed';

CREATE FUNCTION ams_from_array(
    vector float8[], width integer DEFAULT 4096, depth integer DEFAULT 3, seed bigint DEFAULT 0
) RETURNS ams_sketch
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 2000;
COMMENT ON FUNCTION ams_from_array(float8[], integer, integer, bigint)
    IS 'sketch a dense vector, whose keys are its subscripts';

CREATE FUNCTION ams_width(epsilon float8) RETURNS integer
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ams_width(float8)
    IS 'the width at which the error is within epsilon times the product of the norms';

CREATE FUNCTION ams_depth(delta float8) RETURNS integer
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 100;
COMMENT ON FUNCTION ams_depth(float8)
    IS 'the depth at which the error passes that bound with probability at most delta';


-- Sketches from sketches

CREATE FUNCTION ams_plus(a ams_sketch, b ams_sketch) RETURNS ams_sketch
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 5000;
COMMENT ON FUNCTION ams_plus(ams_sketch, ams_sketch) IS 'the sketch of the rows of both';

CREATE FUNCTION ams_minus(a ams_sketch, b ams_sketch) RETURNS ams_sketch
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 5000;
COMMENT ON FUNCTION ams_minus(ams_sketch, ams_sketch) IS 'the sketch of the rows of a, less those of b';

CREATE FUNCTION ams_negate(a ams_sketch) RETURNS ams_sketch
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 4000;
COMMENT ON FUNCTION ams_negate(ams_sketch) IS 'negate every value';

CREATE FUNCTION ams_multiply(a ams_sketch, factor float8) RETURNS ams_sketch
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 4000;
COMMENT ON FUNCTION ams_multiply(ams_sketch, float8) IS 'multiply every value';

CREATE FUNCTION ams_multiply(factor float8, a ams_sketch) RETURNS ams_sketch
    AS 'MODULE_PATHNAME', 'ams_multiply_left' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 4000;
COMMENT ON FUNCTION ams_multiply(float8, ams_sketch) IS 'multiply every value';

CREATE FUNCTION ams_divide(a ams_sketch, divisor float8) RETURNS ams_sketch
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 4000;
COMMENT ON FUNCTION ams_divide(ams_sketch, float8) IS 'divide every value';

-- It keeps Citus from turning a subquery's whole row into a row constructor.
CREATE FUNCTION ams_key_support(request internal) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ams_key_support(internal) IS 'internal: plan a function of a key';

CREATE FUNCTION ams_add(a ams_sketch, idx anycompatible, val float8 DEFAULT 1) RETURNS ams_sketch
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 4000 SUPPORT ams_key_support;
COMMENT ON FUNCTION ams_add(ams_sketch, anycompatible, float8)
    IS 'add one row; a null key or value changes nothing';

CREATE FUNCTION ams_add(a ams_sketch, idx anycompatible, val numeric) RETURNS ams_sketch
    AS 'MODULE_PATHNAME', 'ams_add_numeric' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 4000 SUPPORT ams_key_support;
COMMENT ON FUNCTION ams_add(ams_sketch, anycompatible, numeric)
    IS 'add one row; a null key or value changes nothing';

CREATE FUNCTION ams_resize(a ams_sketch, width integer, depth integer) RETURNS ams_sketch
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 2000;
COMMENT ON FUNCTION ams_resize(ams_sketch, integer, integer)
    IS 'the sketch of the same rows at another shape';

CREATE FUNCTION ams_compact(a ams_sketch) RETURNS ams_sketch
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 8000;
COMMENT ON FUNCTION ams_compact(ams_sketch)
    IS 'round the counters of a finished sketch so that fractions pack';

CREATE OPERATOR + (LEFTARG = ams_sketch, RIGHTARG = ams_sketch, FUNCTION = ams_plus, COMMUTATOR = +);
COMMENT ON OPERATOR + (ams_sketch, ams_sketch) IS 'merge';

CREATE OPERATOR - (LEFTARG = ams_sketch, RIGHTARG = ams_sketch, FUNCTION = ams_minus);
COMMENT ON OPERATOR - (ams_sketch, ams_sketch) IS 'subtract';

CREATE OPERATOR - (RIGHTARG = ams_sketch, FUNCTION = ams_negate);
COMMENT ON OPERATOR - (NONE, ams_sketch) IS 'negate';

CREATE OPERATOR * (LEFTARG = ams_sketch, RIGHTARG = float8, FUNCTION = ams_multiply, COMMUTATOR = *);
COMMENT ON OPERATOR * (ams_sketch, float8) IS 'multiply every value';

CREATE OPERATOR * (LEFTARG = float8, RIGHTARG = ams_sketch, FUNCTION = ams_multiply, COMMUTATOR = *);
COMMENT ON OPERATOR * (float8, ams_sketch) IS 'multiply every value';

CREATE OPERATOR / (LEFTARG = ams_sketch, RIGHTARG = float8, FUNCTION = ams_divide);
COMMENT ON OPERATOR / (ams_sketch, float8) IS 'divide every value';


-- Numbers from sketches

CREATE FUNCTION ams_dot(a ams_sketch, b ams_sketch) RETURNS float8
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 1000;
COMMENT ON FUNCTION ams_dot(ams_sketch, ams_sketch) IS 'estimate the inner product, or the size of a join';

CREATE FUNCTION ams_negative_dot(a ams_sketch, b ams_sketch) RETURNS float8
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 1000;
COMMENT ON FUNCTION ams_negative_dot(ams_sketch, ams_sketch) IS 'estimate the inner product, negated';

CREATE FUNCTION ams_dot_bounds(
    a ams_sketch, b ams_sketch, confidence float8 DEFAULT 0.95,
    OUT estimate float8, OUT lower float8, OUT upper float8
)
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 1500;
COMMENT ON FUNCTION ams_dot_bounds(ams_sketch, ams_sketch, float8)
    IS 'estimate the inner product, with bounds that hold with the given confidence';

CREATE FUNCTION ams_norm(a ams_sketch) RETURNS float8
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 1000;
COMMENT ON FUNCTION ams_norm(ams_sketch) IS 'estimate the L2 norm';

CREATE FUNCTION ams_distance(a ams_sketch, b ams_sketch) RETURNS float8
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 1000;
COMMENT ON FUNCTION ams_distance(ams_sketch, ams_sketch) IS 'estimate the L2 distance';

CREATE FUNCTION ams_cosine(a ams_sketch, b ams_sketch) RETURNS float8
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 1000;
COMMENT ON FUNCTION ams_cosine(ams_sketch, ams_sketch)
    IS 'estimate the cosine similarity; null for a zero vector';

CREATE FUNCTION ams_cosine_distance(a ams_sketch, b ams_sketch) RETURNS float8
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 1000;
COMMENT ON FUNCTION ams_cosine_distance(ams_sketch, ams_sketch) IS 'estimate one minus the cosine similarity';

CREATE FUNCTION ams_get(a ams_sketch, idx anycompatible) RETURNS float8
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10 SUPPORT ams_key_support;
COMMENT ON FUNCTION ams_get(ams_sketch, anycompatible) IS 'estimate the value of one key';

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

CREATE OPERATOR <-> (LEFTARG = ams_sketch, RIGHTARG = ams_sketch, FUNCTION = ams_distance, COMMUTATOR = <->);
COMMENT ON OPERATOR <-> (ams_sketch, ams_sketch) IS 'L2 distance';

CREATE OPERATOR <=> (LEFTARG = ams_sketch, RIGHTARG = ams_sketch, FUNCTION = ams_cosine_distance, COMMUTATOR = <=>);
COMMENT ON OPERATOR <=> (ams_sketch, ams_sketch) IS 'cosine distance';

CREATE OPERATOR <#> (LEFTARG = ams_sketch, RIGHTARG = ams_sketch, FUNCTION = ams_negative_dot, COMMUTATOR = <#>);
COMMENT ON OPERATOR <#> (ams_sketch, ams_sketch) IS 'negative inner product';


-- The size of a join
--
-- Being STABLE gives it the snapshot of the calling statement. It is not strict, since a NULL width is a default.

CREATE FUNCTION ams_join_size(
    query text, confidence float8 DEFAULT 0.95, width integer DEFAULT NULL, seed bigint DEFAULT 0,
    OUT estimate float8, OUT lower float8, OUT upper float8
)
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE PARALLEL UNSAFE COST 100000;
COMMENT ON FUNCTION ams_join_size(text, float8, integer, bigint)
    IS 'estimate how many rows the FROM and WHERE of a query give, without running the join';


-- What a sketch is made of

CREATE FUNCTION ams_info(
    a ams_sketch,
    OUT width integer, OUT depth integer, OUT seed bigint, OUT key_type text,
    OUT kept_keys integer, OUT is_exact boolean, OUT bytes integer
)
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 500;
COMMENT ON FUNCTION ams_info(ams_sketch) IS 'describe a sketch';

CREATE FUNCTION ams_total(a ams_sketch) RETURNS float8
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 500;
COMMENT ON FUNCTION ams_total(ams_sketch) IS 'the sum of all values, which is not an estimate';

CREATE FUNCTION ams_embedding(a ams_sketch) RETURNS real[]
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 2000;
COMMENT ON FUNCTION ams_embedding(ams_sketch)
    IS 'a dense vector whose inner products estimate those of the sketch';


-- Comparing
--
-- PostgreSQL takes equal values to be interchangeable: replication finds rows by them, and compression keeps
-- only one. So sketches are equal when their bytes are, and bytea's own functions compare and hash them.

CREATE FUNCTION ams_eq(a ams_sketch, b ams_sketch) RETURNS boolean
    AS 'byteaeq' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ams_eq(ams_sketch, ams_sketch) IS 'equal';

CREATE FUNCTION ams_ne(a ams_sketch, b ams_sketch) RETURNS boolean
    AS 'byteane' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ams_ne(ams_sketch, ams_sketch) IS 'not equal';

CREATE FUNCTION ams_lt(a ams_sketch, b ams_sketch) RETURNS boolean
    AS 'bytealt' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ams_lt(ams_sketch, ams_sketch) IS 'sorts before';

CREATE FUNCTION ams_le(a ams_sketch, b ams_sketch) RETURNS boolean
    AS 'byteale' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ams_le(ams_sketch, ams_sketch) IS 'sorts before or equal';

CREATE FUNCTION ams_gt(a ams_sketch, b ams_sketch) RETURNS boolean
    AS 'byteagt' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ams_gt(ams_sketch, ams_sketch) IS 'sorts after';

CREATE FUNCTION ams_ge(a ams_sketch, b ams_sketch) RETURNS boolean
    AS 'byteage' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ams_ge(ams_sketch, ams_sketch) IS 'sorts after or equal';

CREATE FUNCTION ams_cmp(a ams_sketch, b ams_sketch) RETURNS integer
    AS 'byteacmp' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ams_cmp(ams_sketch, ams_sketch) IS 'order two sketches';

CREATE FUNCTION ams_hash(a ams_sketch) RETURNS integer
    AS 'hashvarlena' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ams_hash(ams_sketch) IS 'hash a sketch';

CREATE FUNCTION ams_hash_extended(a ams_sketch, salt bigint) RETURNS bigint
    AS 'hashvarlenaextended' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION ams_hash_extended(ams_sketch, bigint) IS 'hash a sketch with a salt';

CREATE OPERATOR = (
    LEFTARG = ams_sketch, RIGHTARG = ams_sketch, FUNCTION = ams_eq,
    COMMUTATOR = =, NEGATOR = <>, RESTRICT = eqsel, JOIN = eqjoinsel, HASHES, MERGES
);
COMMENT ON OPERATOR = (ams_sketch, ams_sketch) IS 'equal';

CREATE OPERATOR <> (
    LEFTARG = ams_sketch, RIGHTARG = ams_sketch, FUNCTION = ams_ne,
    COMMUTATOR = <>, NEGATOR = =, RESTRICT = neqsel, JOIN = neqjoinsel
);
COMMENT ON OPERATOR <> (ams_sketch, ams_sketch) IS 'not equal';

CREATE OPERATOR < (
    LEFTARG = ams_sketch, RIGHTARG = ams_sketch, FUNCTION = ams_lt,
    COMMUTATOR = >, NEGATOR = >=, RESTRICT = scalarltsel, JOIN = scalarltjoinsel
);
COMMENT ON OPERATOR < (ams_sketch, ams_sketch) IS 'sorts before';

CREATE OPERATOR <= (
    LEFTARG = ams_sketch, RIGHTARG = ams_sketch, FUNCTION = ams_le,
    COMMUTATOR = >=, NEGATOR = >, RESTRICT = scalarlesel, JOIN = scalarlejoinsel
);
COMMENT ON OPERATOR <= (ams_sketch, ams_sketch) IS 'sorts before or equal';

CREATE OPERATOR > (
    LEFTARG = ams_sketch, RIGHTARG = ams_sketch, FUNCTION = ams_gt,
    COMMUTATOR = <, NEGATOR = <=, RESTRICT = scalargtsel, JOIN = scalargtjoinsel
);
COMMENT ON OPERATOR > (ams_sketch, ams_sketch) IS 'sorts after';

CREATE OPERATOR >= (
    LEFTARG = ams_sketch, RIGHTARG = ams_sketch, FUNCTION = ams_ge,
    COMMUTATOR = <=, NEGATOR = <, RESTRICT = scalargesel, JOIN = scalargejoinsel
);
COMMENT ON OPERATOR >= (ams_sketch, ams_sketch) IS 'sorts after or equal';

CREATE OPERATOR CLASS ams_sketch_ops DEFAULT FOR TYPE ams_sketch USING btree AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >,
    FUNCTION 1 ams_cmp(ams_sketch, ams_sketch), FUNCTION 2 bytea_sortsupport(internal), FUNCTION 4 btequalimage(oid);
COMMENT ON OPERATOR FAMILY ams_sketch_ops USING btree IS 'orders sketches';
COMMENT ON OPERATOR CLASS ams_sketch_ops USING btree IS 'for ORDER BY, DISTINCT and merge joins';

CREATE OPERATOR CLASS ams_sketch_ops DEFAULT FOR TYPE ams_sketch USING hash AS
    OPERATOR 1 =,
    FUNCTION 1 ams_hash(ams_sketch), FUNCTION 2 ams_hash_extended(ams_sketch, bigint);
COMMENT ON OPERATOR FAMILY ams_sketch_ops USING hash IS 'hashes sketches';
COMMENT ON OPERATOR CLASS ams_sketch_ops USING hash IS 'for GROUP BY, UNION and hash joins';
