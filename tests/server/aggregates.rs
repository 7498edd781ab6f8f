//! The same rows give the same sketch under every plan of the ordinary aggregate.

use harness::Session;

use crate::{PARALLEL, database};

/// Groups from one row to many thousands, so that they end on both sides of every limit.
fn with_rows() -> Session<'static> {
    let mut db = database();
    db.run(
        "CREATE TABLE t AS
         SELECT i, floor(ln(i) * 2)::int AS g, CASE WHEN i % 97 > 0 THEN i * 7919 % 30011 END AS k, nullif(i % 11 - 4, 6) AS v
         FROM generate_series(1, 120000) i;
         ANALYZE t;
         SET max_parallel_workers_per_gather = 0; SET ams.enable_scan = off",
    );
    db
}

/// Runs the query once the settings have given it a plan that shows `wanted`.
#[track_caller]
fn under(db: &mut Session, settings: &str, wanted: &[&str], query: &str) -> String {
    db.run(&format!("BEGIN; {settings}"));
    let plan = db.text(&format!("EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF) {query}"));
    assert!(wanted.iter().all(|part| plan.contains(part)), "{wanted:?} should be in\n{plan}");
    let result = db.text(query);
    db.run("ROLLBACK");
    result
}

#[test]
fn parallel_plans_give_the_serial_bytes() {
    let mut db = with_rows();
    let calls = "ams_agg(k), ams_agg(k::text, v), ams_agg((k, g), v::numeric, 100, 2, -1), ams_agg(k % 1024), ams_agg(k % 1025, 0),
                 ams_agg(k) FILTER (WHERE g % 2 = 0), ams_agg(k) FILTER (WHERE i = 100000), ams_agg(k) FILTER (WHERE false),
                 ams_skim_agg(k % 5000, v)";
    for query in [format!("SELECT {calls} FROM t"), format!("SELECT g, {calls} FROM t GROUP BY g ORDER BY g")] {
        assert!(under(&mut db, PARALLEL, &["Partial", "Workers Launched: 3"], &query) == db.text(&query), "{query}");
    }
    let skimmed = "SELECT ams_skim_agg(k, v, 512, 3) <-> ams_agg(k, v, 512, 3) = 0 FROM t";
    assert_eq!(under(&mut db, PARALLEL, &["Partial"], skimmed), "t");
}

#[test]
fn a_parallel_sum_gives_the_bytes_of_one_build() {
    let mut db = with_rows();
    db.run("CREATE TABLE parts AS SELECT ams_agg(k, abs(v) + 1) AS s FROM t GROUP BY i / 50; INSERT INTO parts VALUES (NULL); ANALYZE parts");
    let sum = under(&mut db, PARALLEL, &["Partial", "Workers Launched"], "SELECT sum(s) FROM parts");
    assert!(sum == db.text("SELECT ams_agg(k, abs(v) + 1) FROM t"));
}

#[test]
fn hashed_sorted_and_spilled_groups_agree() {
    let mut db = with_rows();
    let query = "SELECT * FROM (SELECT g, ams_agg(k, v), ams_skim_agg(k % 3000, v) FROM t GROUP BY g OFFSET 0) groups ORDER BY -g";
    let expected = db.text("SELECT g, (SELECT ams_agg(k, v) FROM t WHERE t.g = groups.g), (SELECT ams_skim_agg(k % 3000, v) FROM t WHERE t.g = groups.g)
                            FROM (SELECT DISTINCT g FROM t) groups ORDER BY -g");
    for (settings, wanted) in [
        ("SET enable_sort = off; SET work_mem = '1GB'", "Batches: 1 "),
        ("SET enable_sort = off; SET work_mem = '64kB'", "Disk Usage"),
        ("SET enable_hashagg = off", "GroupAggregate"),
    ] {
        assert!(under(&mut db, settings, &[wanted], query) == expected, "{settings}");
    }
}

#[test]
fn grouping_sets_agree_with_filters() {
    let mut db = with_rows();
    for settings in ["SET enable_hashagg = off", "SET enable_hashagg = on; SET enable_sort = off"] {
        db.run(settings);
        db.check(
            "count(*) = 12 AND bool_and(s::bytea IS NOT DISTINCT FROM (SELECT ams_agg(k, v)::bytea FROM t WHERE (g % 2 = a OR a IS NULL) AND (i % 3 = b OR b IS NULL)))
             FROM (SELECT g % 2 AS a, i % 3 AS b, ams_agg(k, v) AS s FROM t GROUP BY CUBE (1, 2)) sets",
        );
    }
}

#[test]
fn windows_equal_recomputation() {
    let mut db = with_rows();
    db.run(
        "DELETE FROM t WHERE i > 400; ALTER TABLE t ADD s ams_sketch; UPDATE t SET s = ams_add(ams_empty(32, 2), k, v)",
    );
    for call in ["ams_agg(k, v, 32, 2)", "ams_skim_agg(k, v, 8, 2)", "sum(s)"] {
        for (frame, reach) in [("UNBOUNDED", 400), ("6", 6), ("100", 100)] {
            db.check(&format!(
                "bool_and(windowed::bytea IS NOT DISTINCT FROM (SELECT {call}::bytea FROM (SELECT * FROM t WHERE i BETWEEN w.i - {reach} AND w.i ORDER BY i) frame))
                 FROM (SELECT i, {call} OVER (ORDER BY i ROWS {frame} PRECEDING) AS windowed FROM t) w"
            ));
        }
    }
}

#[test]
fn every_form_means_the_same() {
    let mut db = with_rows();
    for aggregate in ["ams_agg", "ams_skim_agg"] {
        let forms = [
            "k, 1",
            "k, 1.0",
            "k, 1::real",
            "k, '1'",
            "k, 1, 4096, 3",
            "k, 1.0, 4096, 3",
            "k, 1, 4096, 3, 0",
            "k, 1.0, 4096, 3, 0",
        ];
        let same = forms.map(|arguments| format!("{aggregate}({arguments})::bytea = {aggregate}(k)::bytea"));
        db.check(&format!("{} FROM t", same.join(" AND ")));
    }
}

#[test]
fn numeric_values_round_as_the_cast_does() {
    database().check(
        "bool_and(ams_total(s) IS NOT DISTINCT FROM v::float8) FROM (
             SELECT v, ams_agg(1, v) AS s
             FROM (SELECT round(sin(i)::numeric / 7, i % 90) * ('1e' || i % 61 - 30)::numeric FROM generate_series(1, 20000) i
                   UNION VALUES (9007199254740993), (1e308), (-1e-300), (0), (repeat('9', 200)::numeric)) numbers (v)
             GROUP BY v) sketches",
    );
}

#[test]
fn nulls_are_skipped_and_nothing_gives_the_empty_sketch() {
    let mut db = with_rows();
    db.check("ams_agg(k, v)::bytea = (ams_agg(k, v) FILTER (WHERE k + v IS NOT NULL))::bytea FROM t");
    db.check("ams_agg((k, v))::bytea = (ams_agg((k, v)) FILTER (WHERE k + v IS NOT NULL))::bytea FROM t");
    for nothing in [
        "ams_agg(k, v, 8, 1) FROM t WHERE false",
        "ams_skim_agg(NULL::int) FROM t",
        "ams_agg(k, NULL) FROM t",
        "sum(NULL::ams_sketch) FROM t",
    ] {
        assert_eq!(db.text(&format!("SELECT {nothing}")), db.text("SELECT ams_empty()"));
    }
    assert_eq!(db.text("SELECT * FROM ams_info(ams_empty())"), "NULL|NULL|NULL|NULL|0|t|16");
    db.check("(s + ams_empty())::bytea = s::bytea AND ams_dot(s, ams_empty()) = 0 FROM (SELECT ams_agg(k::text, v, 9, 2, 5) AS s FROM t) built");
}
