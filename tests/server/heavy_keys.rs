//! Listing the kept keys, finding the values that they stand for, and the bounds of values, distances and cosines.

use harness::Session;

use crate::{PARALLEL, database};

/// Key `k` of `events` sums to about 3 x 9000 / |k| over three days, and odd keys are negative.
fn with_events() -> Session<'static> {
    let mut db = database();
    db.run(
        "CREATE TABLE events AS
         SELECT day, CASE i % 2 WHEN 0 THEN i ELSE -i END AS k, 9000 / i + (i + day) % 3 AS v
         FROM generate_series(1, 3) day, generate_series(1, 9000) i;
         CREATE TABLE truth AS SELECT k, sum(v) AS v FROM events GROUP BY k;
         CREATE TABLE shards AS SELECT sum(s) AS s FROM (SELECT ams_skim_agg(k, v) AS s FROM events GROUP BY k % 4) parts;
         ANALYZE",
    );
    db
}

#[test]
fn looking_up_a_key_in_place_of_its_value_has_a_hint() {
    let error = database().error("SELECT ams_get_bounds(s, key) FROM ams_add(ams_empty(), 'a') s, ams_keys(s)");
    assert!(error.hint().unwrap().contains("give the value"), "{error:?}");
}

#[test]
fn null_in_gives_null_or_no_rows() {
    let mut db = database();
    let a = "ams_from_array('{1}')";
    for call in [
        "ams_key(NULL::int)",
        "ams_key((1, NULL::text))",
        "ams_get_bounds(NULL, 1)",
        &format!("ams_get_bounds({a}, NULL::int)"),
        &format!("ams_get_bounds({a}, 1, NULL)"),
        "ams_get_bounds(ams_agg((1, 2)), (1, NULL::int))",
        &format!("ams_distance_bounds({a}, NULL)"),
        &format!("ams_cosine_bounds(NULL, {a})"),
        &format!("ams_cosine_bounds({a}, ams_empty())"),
    ] {
        assert_eq!(db.text(&format!("SELECT {call}")), "NULL", "{call}");
    }
    db.check("count(*) = 0 FROM ams_keys(NULL)");
    db.check(&format!("count(*) = 0 FROM ams_keys({a}, NULL)"));
}

#[test]
fn an_empty_sketch_has_no_keys_and_is_known_to_be_zero() {
    let mut db = database();
    for empty in ["ams_empty()", "ams_empty(1, 1)", "ams_from_array('{1}') - ams_from_array('{1}')"] {
        db.check(&format!("count(*) = 0 FROM ams_keys({empty})"));
        let bounds = format!("SELECT ams_get_bounds({empty}, 1), ams_distance_bounds({empty}, {empty})");
        assert_eq!(db.text(&bounds), "(0,0,0)|(0,0,0)");
    }
}

#[test]
fn an_exact_sketch_lists_every_key_by_magnitude_and_then_by_key() {
    let mut db = database();
    db.run(
        "CREATE TABLE t (k bigint, v numeric);
         INSERT INTO t VALUES (7, 0.1), (7, 0.2), (-9223372036854775808, -19.99), (3, 5), (-3, -5), (0, 1), (8, 1), (8, -1)",
    );
    for aggregate in ["ams_agg", "ams_skim_agg"] {
        assert_eq!(
            db.text(&format!("SELECT * FROM ams_keys((SELECT {aggregate}(k, v) FROM t))")),
            "-9223372036854775808|-19.99|-19.99|-19.99\n-3|-5|-5|-5\n3|5|5|5\n0|1|1|1\n7|0.3|0.3|0.3"
        );
        let bounds =
            format!("SELECT ams_get_bounds(s, 7), ams_get_bounds(s, 99) FROM (SELECT {aggregate}(k, v) s FROM t) t");
        assert_eq!(db.text(&bounds), "(0.3,0.3,0.3)|(0,0,0)");
    }
    let exact = "SELECT ams_distance_bounds(a, b), ams_cosine_bounds(a, b) FROM ams_from_array('{3, 4}') a, ams_from_array('{3}') b";
    assert_eq!(db.text(exact), "(4,4,4)|(0.6,0.6,0.6)");
}

#[test]
fn shards_list_their_top_keys_within_bounds() {
    let mut db = with_events();
    db.run("CREATE VIEW listed AS SELECT l.*, v FROM shards, ams_keys(s) WITH ORDINALITY l JOIN truth ON k = key");
    db.check(
        "count(*) = 1024 AND bool_and(lower < upper) AND avg((v BETWEEN lower AND upper)::int) >= 0.95 FROM listed",
    );
    db.check("count(*) >= 45 FROM listed WHERE ordinality <= 50 AND abs(key) <= 50");
    db.check(
        "bool_and(abs(a.estimate) >= abs(b.estimate)) FROM listed a JOIN listed b ON b.ordinality = a.ordinality + 1",
    );
    db.check(
        "bool_and((l.estimate, l.lower, l.upper) = (b.estimate, b.lower, b.upper) AND l.estimate = ams_get(s, key))
         FROM shards, listed l, ams_get_bounds(s, key) b",
    );
    db.check("lower < 0 AND 0 < upper FROM shards, ams_get_bounds(s, 123456789)");
    db.check("bool_and(sure.upper > usual.upper) FROM shards, ams_keys(s, confidence => 0.999) sure JOIN listed usual USING (key)");
}

#[test]
fn decimals_scale_the_estimates_and_the_bounds() {
    with_events().check(
        "count(*) = 1024 AND bool_and(abs(100 * c.estimate - w.estimate) + abs(100 * c.upper - w.upper) < 1e-6)
         FROM (SELECT sum(s) AS s FROM (SELECT ams_skim_agg(k, v * 0.01) AS s FROM events GROUP BY k % 4) parts) cents,
              shards, ams_keys(cents.s) c JOIN ams_keys(shards.s) w USING (key)",
    );
}

#[test]
fn a_difference_lists_what_changed() {
    let mut db = with_events();
    db.run("INSERT INTO events VALUES (2, 8000, 700), (2, 20000, -600), (2, 2, 500)");
    let changed = "SELECT key FROM ams_keys((
        SELECT ams_skim_agg(k, v) FILTER (WHERE day = 2) - ams_skim_agg(k, v) FILTER (WHERE day = 1) FROM events)) LIMIT 3";
    assert_eq!(db.text(changed), "8000\n20000\n2");
}

#[test]
fn other_types_are_found_through_ams_key() {
    let mut db = with_events();
    for key in ["'item ' || k", "(k, 'a'::text)", "k + 0.5", "date '2020-01-01' + k", "ARRAY[k]", "truth.*"] {
        let found = format!(
            "SELECT k, estimate FROM ams_keys((SELECT ams_skim_agg({key}, v) FROM truth)) JOIN truth ON ams_key({key}) = key
             ORDER BY estimate DESC LIMIT 3"
        );
        assert_eq!(db.text(&found), "-1|27003\n2|13503\n-3|9003", "{key}");
    }
    let integers = "SELECT ams_key(-5::smallint), ams_key(-5), ams_key(-5.00), ams_key(-5::float8)";
    assert_eq!(db.text(integers), "-5|-5|-5|-5");
    db.check("ams_key('a') = ams_key('a '::char(2)) AND ams_key('5') <> 5");
}

#[test]
fn distances_and_cosines_are_within_their_bounds_and_ranges() {
    let mut db = with_events();
    db.run(
        "CREATE TABLE pair AS SELECT k, v AS x, v * (abs(k) % 3) AS y FROM truth;
         CREATE TABLE exact AS SELECT sqrt(sum((x - y) ^ 2)) AS distance, sum(x * y) / sqrt(sum(x * x) * sum(y * y)) AS cosine FROM pair",
    );
    for (aggregate, width) in [("ams_agg", 4096), ("ams_skim_agg", 4096), ("ams_agg", 8)] {
        db.check(&format!(
            "distance BETWEEN d.lower AND d.upper AND d.lower >= 0 AND d.estimate = (a <-> b) AND (d.upper < 'Infinity') = ({width} > 8)
             AND cosine BETWEEN c.lower AND c.upper AND c.lower >= -1 AND c.upper <= 1 AND c.estimate = ams_cosine(a, b)
             FROM exact, (SELECT {aggregate}(k, x, {width}, 3) AS a, {aggregate}(k, y, {width}, 3) AS b FROM pair) sketches,
                  ams_distance_bounds(a, b) d, ams_cosine_bounds(a, b) c"
        ));
    }
}

#[test]
fn workers_build_and_list_the_same_top_keys() {
    let mut db = with_events();
    db.run("CREATE TABLE daily AS SELECT day, ams_skim_agg(k, v) AS s FROM events GROUP BY day");
    db.run("ALTER TABLE daily SET (parallel_workers = 3); ANALYZE daily");
    let built = "SELECT key, estimate FROM ams_keys((SELECT ams_skim_agg(k, v) FROM events)) LIMIT 20";
    let listed = "SELECT count(*), sum(l.estimate), sum(ams_key(key)), max((ams_get_bounds(s, key + 9000)).upper)
                  FROM daily, ams_keys(s) l";
    let serial = [built, listed].map(|query| db.text(query));
    db.run(PARALLEL);
    for (query, serial) in [built, listed].into_iter().zip(serial) {
        let plan = db.text(&format!("EXPLAIN {query}"));
        assert!(plan.contains("Partial Aggregate"), "{plan}");
        assert_eq!(db.text(query), serial);
    }
}

#[test]
fn it_lists_in_the_select_list_and_scrolls_even_from_disk() {
    let mut db = with_events();
    db.run("SET work_mem = '64kB'; CREATE TABLE wide AS SELECT ams_agg(k, abs(k), 65536, 1) AS s FROM truth");
    let each_row = "SELECT n, ams_keys(ams_from_array(v)) FROM (VALUES (1, '{1, -2}'::float8[]), (2, '{}'), (3, NULL), (4, '{5}')) t (n, v)";
    assert_eq!(db.text(each_row), "1|(2,-2,-2,-2)\n1|(1,1,1,1)\n4|(1,5,5,5)");
    for query in ["SELECT key FROM ams_keys((TABLE wide))", "SELECT (ams_keys(s)).key FROM wide"] {
        db.run(&format!("BEGIN; DECLARE keys SCROLL CURSOR FOR {query}"));
        let moves = ["FORWARD 2", "LAST", "BACKWARD 2", "FIRST"].map(|to| db.text(&format!("FETCH {to} FROM keys")));
        assert_eq!(moves, ["9000\n-8999", "-1", "2\n-3", "9000"], "{query}");
        db.run("COMMIT");
    }
}

#[test]
fn a_plain_sketch_with_counters_points_to_the_other_aggregate() {
    let error = with_events().error("SELECT ams_keys(ams_agg(k, v)) FROM events");
    assert!(error.hint().unwrap().contains("ams_skim_agg"), "{error:?}");
}
