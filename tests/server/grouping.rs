//! The ordinary `GROUP BY` stays within `work_mem` at any shape. In each table the groups' rows take turns, so that
//! all the groups are still small when the last one starts.

use harness::Session;

use crate::database;

const LARGE_SHAPE: &str = "ams_width(0.01), ams_depth(0.01)";

/// Asserts how much memory a new session may take to run the query after these statements.
#[track_caller]
fn assert_adds_at_most(megabytes: usize, db: &Session, set_up: &str, query: &str) {
    let mut db = db.another();
    db.run(&format!("SET max_parallel_workers_per_gather = 0; SET jit = off; SET ams.enable_scan = off; {set_up}"));
    let added = db.peak_memory_added(query) >> 20;
    println!("{added} MB: {set_up}; {query}");
    assert!(added < megabytes, "{added} MB: {set_up}; {query}");
}

fn grouped(call: &str, table: &str) -> String {
    format!("SELECT count(s) FROM (SELECT {call} AS s FROM {table} GROUP BY g) groups")
}

#[test]
fn groups_of_a_large_shape_respect_work_mem() {
    let mut db = database();
    // Each group has just too many keys to stay exact.
    db.run(
        "CREATE UNLOGGED TABLE t AS
         SELECT i % 64 AS g, i AS k, ams_width(0.01) AS width FROM generate_series(1, 64 * 43000) i;
         ANALYZE t",
    );
    for aggregate in ["ams_agg", "ams_skim_agg"] {
        let query = grouped(&format!("{aggregate}(k, 1, {LARGE_SHAPE})"), "t");
        assert_adds_at_most(64, &db, "SET enable_sort = on", &query);
        assert_adds_at_most(64, &db, "SET enable_sort = off", &query);
    }

    // The planner cannot know these shapes.
    assert_adds_at_most(64, &db, "SET enable_sort = on", &grouped("ams_agg(k, 1, width, 7)", "t"));
    let generic =
        format!("SET plan_cache_mode = force_generic_plan; PREPARE q AS {}", grouped("ams_agg(k, 1, $1, $2)", "t"));
    assert_adds_at_most(64, &db, &generic, &format!("EXECUTE q({LARGE_SHAPE})"));
}

#[test]
fn sums_of_tiny_sketches_of_a_large_shape_respect_work_mem() {
    let mut db = database();
    db.run(&format!(
        "CREATE UNLOGGED TABLE bare AS
         SELECT part % 64 AS g, (SELECT ams_agg(part * 60 + i, 1, {LARGE_SHAPE}) FROM generate_series(1, 60) i) AS s
         FROM generate_series(1, 64 * 1000) part;
         CREATE UNLOGGED TABLE shaped AS SELECT g, s::ams_sketch(160000, 7) FROM bare;
         ANALYZE bare, shaped"
    ));
    for table in ["bare", "shaped"] {
        assert_adds_at_most(64, &db, "SET enable_sort = on", &grouped("sum(s)", table));
        assert_adds_at_most(64, &db, "SET enable_sort = off", &grouped("sum(s)", table));
    }
}

#[test]
fn each_partition_of_a_partitionwise_aggregate_respects_work_mem() {
    let mut db = database();
    db.run("CREATE TABLE t (g int, k int) PARTITION BY RANGE (g)");
    for first in (0..30).map(|partition| 250 * partition) {
        db.run(&format!(
            "CREATE UNLOGGED TABLE t{first} PARTITION OF t FOR VALUES FROM ({first}) TO ({first} + 250);
             INSERT INTO t{first} SELECT {first} + i % 250, i FROM generate_series(1, 250 * 1100) i"
        ));
    }
    let (settings, query) = ("SET enable_partitionwise_aggregate = on", grouped("ams_agg(k)", "t"));
    db.run(&format!("ANALYZE t; SET max_parallel_workers_per_gather = 0; SET ams.enable_scan = off; {settings}"));
    assert_eq!(db.text(&format!("EXPLAIN {query}")).matches("Group Key").count(), 30);
    assert_adds_at_most(300, &db, settings, &query);
}

#[test]
fn the_planner_reads_the_shape_from_constants_and_modifiers() {
    let mut db = database();
    db.run(
        "CREATE DOMAIN narrow AS ams_sketch(16, 1);
         CREATE TABLE t AS
         SELECT i % 100 AS g, 16 AS width, s AS bare, s::ams_sketch(16, 1) AS shaped, s::narrow AS in_domain
         FROM generate_series(1, 300000) i, ams_empty(16, 1) s;
         ANALYZE t; SET enable_sort = off; SET work_mem = '4MB'; SET hash_mem_multiplier = 1; SET my.width = 16;
         SET max_parallel_workers_per_gather = 0; SET ams.enable_scan = off",
    );
    for (call, expects_to_spill) in [
        ("ams_agg(g)", true),
        ("ams_agg(g, 1, 16, 1)", false),
        ("ams_agg(g, 1, 1024, 1, width)", false),
        ("ams_skim_agg(g, 1, 1024, 1)", true),
        ("ams_skim_agg(g, 0.5, current_setting('my.width')::int, 1)", false),
        ("ams_agg(g, 1, width, 1)", true),
        ("ams_skim_agg(g, 1, 16777216, 2)", true),
        ("sum(shaped)", false),
        ("sum(in_domain)", false),
        ("sum(bare)", true),
    ] {
        let plan = db.text(&format!("EXPLAIN SELECT {call} FROM t GROUP BY g"));
        assert_eq!(plan.contains("Planned Partitions"), expects_to_spill, "{call}\n{plan}");
    }
    // Groups of a few rows are not expected to fill their states. PostgreSQL 18 rounds a state's size up to a power of
    // two, so this takes a number of groups that tells the two apart on every version.
    for (rows, expects_to_spill) in [(250, false), (150_000, true)] {
        db.run(&format!(
            "CREATE TABLE t{rows} AS SELECT i % 50 AS g FROM generate_series(1, {rows}) i; ANALYZE t{rows}"
        ));
        let plan = db.text(&format!("EXPLAIN SELECT ams_agg(g) FROM t{rows} GROUP BY g"));
        assert_eq!(plan.contains("Planned Partitions"), expects_to_spill, "{plan}");
    }
}
