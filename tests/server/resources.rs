//! Memory stays bounded, errors leak nothing, and work can be stopped.

use std::time::{Duration, Instant};

use harness::{Server, Session};

use crate::database;

/// Lets the backend allocate only so much more. The server sets the limit itself, which needs no privilege.
pub fn cap_memory(db: &mut Session, more: usize) {
    let (pid, limit) = (db.text("SELECT pg_backend_pid()"), db.memory("VmData") + more);
    db.run(&format!("COPY (SELECT WHERE false) TO PROGRAM 'prlimit --pid {pid} --data={limit}'"));
}

#[test]
fn grouping_respects_work_mem() {
    let mut db = database();
    // The groups' rows take turns, so that all of them are still small when the last one starts.
    db.run(
        "CREATE UNLOGGED TABLE tiny AS SELECT i % 1000000 AS g, i AS k FROM generate_series(1, 2000000) i;
         CREATE UNLOGGED TABLE large AS SELECT i % 4000 AS g, i AS k FROM generate_series(1, 4400000) i;
         CREATE UNLOGGED TABLE skimming AS SELECT i % 150 AS g, i AS k FROM generate_series(1, 3300000) i;
         ANALYZE",
    );
    for (table, aggregate) in [
        ("tiny", "ams_agg"),
        ("tiny", "ams_skim_agg"),
        ("large", "ams_agg"),
        ("large", "ams_skim_agg"),
        ("skimming", "ams_skim_agg"),
    ] {
        for planner in ["on", "off"] {
            let mut db = db.another();
            db.run(&format!(
                "SET work_mem = '4MB'; SET max_parallel_workers_per_gather = 0; SET enable_sort = {planner}"
            ));
            let added = db.peak_memory_added(&format!(
                "SELECT count(s) FROM (SELECT {aggregate}(k) AS s FROM {table} GROUP BY g) groups"
            ));
            println!("{aggregate} over {table} groups, enable_sort = {planner}: {} MB", added >> 20);
            assert!(added <= 64 << 20);
        }
    }
}

#[test]
fn failed_and_cancelled_statements_leak_nothing() {
    let server = Server::start(&["log_min_messages = fatal"]);
    let mut db = server.database();
    db.run("CREATE TABLE t AS SELECT generate_series(1, 100) AS i");
    let failures = [
        ("ams_agg(i, CASE WHEN i < 99 THEN 1 ELSE 'NaN'::float8 END, 64, 3)", "22023"),
        ("ams_skim_agg((i, i::text), 1 / (99 - i), 8, 3)", "22012"),
        ("sum(ams_add(ams_empty(8 + i / 9, 3), i))", "22023"),
        ("ams_agg(i, CASE WHEN i < 99 THEN 1 ELSE pg_cancel_backend(pg_backend_pid())::int END, 64, 3)", "57014"),
    ];
    let statements = failures
        .map(|(call, sqlstate)| (db.client.prepare(&format!("SELECT {call} IS NULL FROM t")).unwrap(), sqlstate));
    let mut memory_after = |count| {
        for (statement, sqlstate) in statements.iter().cycle().take(count) {
            assert_eq!(db.client.execute(statement, &[]).unwrap_err().code().unwrap().code(), *sqlstate);
        }
        db.memory("RssAnon")
    };
    let (before, after) = (memory_after(2000), memory_after(100_000));
    println!("{before} bytes before, {after} after");
    // The smallest possible leak, in just one kind of statement, would add 800 kB.
    assert!(after <= before + 400_000);
}

#[test]
fn running_out_of_memory_is_an_error() {
    let mut db = database();
    db.run("SELECT ams_empty()");
    cap_memory(&mut db, 40 << 20);
    for query in [
        "ams_embedding(ams_empty(16777216, 2))",
        "ams_agg(i, 1, 16777216, 2) FROM (SELECT generate_series(1, 9000000) i) rows",
    ] {
        assert_eq!(db.error(&format!("SELECT {query}")).code().code(), "53200");
    }
    db.check("ams_total(ams_agg(1)) = 1");
}

#[test]
fn a_timeout_stops_work_on_the_largest_shape_within_a_second() {
    let mut db = database();
    db.run(
        "CREATE UNLOGGED TABLE t AS SELECT ams_skim_agg(i, i, 16777216, 2) AS s FROM (SELECT generate_series(1, 5000000) i) rows;
         SET jit = off; SET max_parallel_workers_per_gather = 0",
    );
    let calls = [
        "s + s",
        "s * 0.1",
        "ams_compact(s)",
        "ams_resize(s, 8388608, 2)",
        "ams_add(s, 1)",
        "ams_embedding(s)",
        "ams_hash(s)",
        "s < -s",
    ];
    let calls = calls.into_iter().chain(["ams_dot_bounds(s, s)", "s <=> s", "s::text::ams_sketch"]);
    let endless = "generate_series(1, 1000000000)";
    let queries = calls.map(|call| format!("SELECT count({call}) FROM (SELECT s, {endless} FROM t) repeated"));
    let aggregates = [
        format!("SELECT sum(s) FROM (SELECT s, {endless} FROM t) repeated"),
        format!("SELECT ams_agg(i, 1, 16777216, 2) FROM (SELECT {endless} i) rows"),
    ];
    for (query, timeout) in queries.chain(aggregates).flat_map(|query| [(query.clone(), 100), (query, 700)]) {
        db.run(&format!("SET statement_timeout = {timeout}"));
        let start = Instant::now();
        assert_eq!(db.error(&query).code().code(), "57014");
        let late = start.elapsed().saturating_sub(Duration::from_millis(timeout));
        println!("{late:.0?} late: {query}");
        assert!(late < Duration::from_secs(1));
    }
}
