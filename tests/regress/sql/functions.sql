-- Every function once, on vectors small enough to check by hand, and then on ones that need counters.
\pset null NULL

CREATE TEMP TABLE exact AS SELECT ams_from_array('{3, 4}') AS a, ams_from_array('[2:4]={12, NULL, 5}') AS b;

SELECT ams_dot(a, b), a <#> b AS negated, ams_norm(b), ams_distance(a, -a), a <-> b = sqrt(98::float8) AS distance FROM exact;
SELECT ams_cosine(a, b) = 48 / 65::float8 AS cosine, a <=> -a AS opposite, a <=> ams_empty() AS zero FROM exact;
SELECT bounds.* FROM exact, ams_dot_bounds(a, b, confidence => 0.99) bounds;
SELECT ams_distance_bounds(a, -a), ams_cosine_bounds(a, -a), ams_get_bounds(a, 2), ams_key(-7), ams_key('x') FROM exact;
SELECT keys.* FROM exact, ams_keys(a - b) keys;
SELECT key, ams_get(a + b, key) AS plus, ams_get(a - b, key) AS minus, ams_get(2 * a / 4 * 3, key) AS scaled
FROM exact, unnest(ARRAY[1, 2, 3, 4, NULL]) key;
SELECT ams_total(ams_add(a, 9)), ams_total(ams_add(a, idx => 9, val => -7)), ams_add(a, NULL::int) = a AS null_key,
       ams_add(a, 1, NULL) = a AS null_value, ams_add(NULL, 1) AS null_sketch, a + NULL::ams_sketch AS null_addend FROM exact;
SELECT info.* FROM exact, unnest(ARRAY[
    a, a - a, ams_resize(a, 100000, 9), ams_resize(a, 4, 1), ams_add(ams_empty(), 'x'), ams_empty(8, 2), ams_from_array('{}')
]) s, ams_info(s) info;
SELECT ams_embedding(ams_resize(a, 8, 1)), ams_embedding(ams_empty(2, 1)), ams_embedding(ams_empty()) FROM exact;
SELECT ams_width(0.1), ams_depth(0.05), ams_depth(0.01);

CREATE TEMP TABLE large AS
SELECT ams_agg(i, 5000 / i) AS plain, ams_skim_agg(i, 5000 / i) AS skimmed, sum((5000 / i) ^ 2) AS truth,
       ams_agg(i, 5000 / i, 512, 2) AS narrow
FROM generate_series(1, 5000) i;

SELECT kept_keys, is_exact, bytes, truth, estimate, round(upper - lower) AS spread, ams_get(s, 10), ams_total(s)
FROM large, unnest(ARRAY[plain, skimmed]) s, ams_info(s), ams_dot_bounds(s, s);
SELECT key, estimate, round(upper - lower) AS spread FROM large, unnest(ARRAY[skimmed, skimmed + plain]) s,
       LATERAL (SELECT * FROM ams_keys(s) LIMIT 2) top;
SELECT plain <-> skimmed = 0 AS twins, plain <> skimmed AS unequal, plain + plain - plain = plain AS undone,
       (plain + skimmed - plain) <-> plain = 0 AS undone_skimmed,
       ams_resize(plain, 512, 2)::bytea = narrow::bytea AS resized FROM large;
SELECT lower, upper FROM large, ams_resize(plain, 16, 3) s, ams_dot_bounds(s, s);
SELECT (ams_info(plain / 3)).bytes, (ams_info(ams_compact(plain / 3))).bytes AS compacted FROM large;
SELECT round(sum(x::float8 * x) / 1e3) = round(min(ams_dot(narrow, narrow)) / 1e3) AS mean_of_rows
FROM large, unnest(ams_embedding(narrow)) x;
