//! Partitions, inheritance, unions, and tables that are not heaps.

use harness::Session;

use super::{analyze, assert_served, assert_shows, executed_plan, with_rows};
use crate::PARALLEL;

/// Adds `parts`, which has the rows of `t` in partitions that are each laid out differently.
fn with_partitions() -> Session<'static> {
    let mut db = with_rows();
    db.run(
        "CREATE TABLE parts (LIKE t) PARTITION BY LIST (g);
         CREATE TABLE part0 PARTITION OF parts FOR VALUES IN (0);
         CREATE TABLE part1 (s text, gone int2, v int, k bigint, g int, i int);
         ALTER TABLE part1 DROP gone;
         ALTER TABLE parts ATTACH PARTITION part1 FOR VALUES IN (1);
         CREATE TABLE part2 PARTITION OF parts FOR VALUES IN (2) PARTITION BY RANGE (i);
         CREATE TABLE low PARTITION OF part2 FOR VALUES FROM (0) TO (9000);
         CREATE TABLE high PARTITION OF part2 DEFAULT;
         INSERT INTO parts TABLE t",
    );
    analyze(&mut db);
    db
}

#[test]
fn partitions_can_have_their_columns_in_any_order() {
    let mut db = with_partitions();
    for settings in ["", "SET enable_partitionwise_aggregate = on", "SET enable_hashagg = off", PARALLEL] {
        db.run(settings);
        for query in [
            "SELECT ams_agg(k, v, 16, 1), ams_agg(parts, 1, 16, 1) FROM parts WHERE s > 'word 1'",
            "SELECT g, ams_agg(s, v, 16, 1) FROM parts GROUP BY g HAVING ams_total(ams_agg(k, g, 16, 1)) > 0",
            "SELECT tableoid::regclass, i % 2, ams_agg(k, 1, 16, 1) FROM parts GROUP BY tableoid, 2",
            "SELECT ams_agg(k, v, 16, 1) FROM parts WHERE g = 1",
        ] {
            assert_served(&mut db, query);
        }
    }
}

#[test]
fn partitions_are_pruned_at_run_time() {
    let mut db = with_partitions();
    db.run(
        "SET plan_cache_mode = force_generic_plan; PREPARE q AS SELECT ams_agg(k, v, 16, 1) FROM parts WHERE g = $1",
    );
    for (query, wanted) in [
        ("EXECUTE q(1)", "Subplans Removed: 3"),
        ("EXECUTE q(9)", "Subplans Removed: 4"),
        ("SELECT ams_agg(k, v, 16, 1) FROM parts WHERE g = (SELECT 2)", "never executed"),
        ("SELECT (SELECT ams_agg(k, v, 16, 1) FROM parts WHERE g = n % 4) FROM generate_series(0, 7) n", "loops=2"),
    ] {
        assert_served(&mut db, query);
        assert_shows(&executed_plan(&mut db, query), wanted);
    }
}

#[test]
fn children_and_unions_are_read_whole() {
    let mut db = with_rows();
    db.run(
        "CREATE TABLE child (extra text, v int, s text, k bigint, g int, i int);
         ALTER TABLE child INHERIT t;
         INSERT INTO child SELECT 'extra', v, s, k + 1, g, i FROM ONLY t;
         CREATE INDEX ON child (i)",
    );
    analyze(&mut db);
    db.run("SET enable_hashagg = off");
    for rows in [
        "TABLE t",
        "SELECT k, v FROM ONLY t UNION ALL SELECT i::int8, g FROM child",
        "SELECT k, v FROM t UNION ALL SELECT k, -v FROM child WHERE i < 50 UNION ALL VALUES (1::int8, 2), (3, 4)",
        "SELECT k, v FROM t UNION ALL (SELECT k, v FROM child LIMIT 10)",
        "SELECT k, v FROM t UNION ALL (SELECT k, v FROM child WHERE i % 50 = 0 OFFSET 0)",
        "SELECT k, v FROM t UNION ALL SELECT k, (SELECT v + 1) FROM child WHERE i % 50 = 0",
    ] {
        assert_served(&mut db, &format!("SELECT v, ams_agg(k, v, 16, 1) FROM ({rows}) rows GROUP BY v"));
    }
}

#[test]
fn a_partition_can_be_foreign() {
    let mut db = with_partitions();
    let (host, name) = (db.server.home().display(), &db.database);
    db.run(&format!(
        "CREATE EXTENSION postgres_fdw;
         CREATE SERVER here FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '{host}', dbname '{name}');
         CREATE USER MAPPING FOR postgres SERVER here OPTIONS (user 'postgres');
         CREATE TABLE remote AS SELECT i, 3 AS g, k, v, s FROM t LIMIT 300;
         CREATE FOREIGN TABLE part3 PARTITION OF parts FOR VALUES IN (3) SERVER here OPTIONS (table_name 'remote')"
    ));
    db.run("ANALYZE part3");
    let query = "SELECT g, ams_agg(k, v, 16, 1) FROM parts GROUP BY g";
    assert_served(&mut db, query);
    db.run("ALTER SERVER here OPTIONS (async_capable 'true')");
    assert_shows(&executed_plan(&mut db, query), "Async Foreign Scan");
    assert_served(&mut db, query);
}

#[test]
fn temporary_tables_and_materialized_views_are_served() {
    let mut db = with_rows();
    db.run("CREATE TEMP TABLE local AS TABLE t; CREATE MATERIALIZED VIEW kept AS TABLE t; ANALYZE local, kept");
    assert_served(&mut db, "SELECT ams_agg(k, v) FROM local");
    assert_served(&mut db, "SELECT ams_agg(k, v) FROM kept");
}
