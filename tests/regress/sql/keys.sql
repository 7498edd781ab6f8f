-- Keys are part of the stored format, so these bytes never change.
\pset format unaligned
\pset tuples_only on
\set ECHO none

SELECT format('SELECT %L, key_type, s FROM (SELECT ams_agg(%s) AS s) built, ams_info(s)', key, key)
FROM unnest(ARRAY[
    '0', '-1', '9223372036854775807', '9223372036854775808', '-12.50', '1e-7::float8',
    $$'NaN'::float8$$, $$'Infinity'::float8$$, $$'-Infinity'::numeric$$,
    $$''$$, $$'abc'$$, $$U&'caf\00e9'$$, $$repeat('long ', 100)$$, $$'\x00ff'::bytea$$,
    'true', $$date '2024-02-29'$$, $$date '5000000-01-01'$$, $$timestamp '1999-12-31 23:59:59.5'$$,
    $$timestamptz '2024-02-29 12:00+01'$$, $$time '12:34:56'$$,
    $$uuid 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'$$, $$macaddr '08:00:2b:01:02:03'$$,
    $$inet '192.168.0.1/24'$$, $$inet '2001:db8::1'$$,
    $$(1, 'a')$$, $$(1, (true, NULL::int))$$, $$'{}'::text[]$$, $$'[0:1][1:1]={{7},{NULL}}'::int[]$$
]) key \gexec
