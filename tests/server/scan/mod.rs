//! The plan node that builds sketches from whole pages gives what the ordinary plan gives.

mod concurrency;
mod differential;
mod errors;
mod expressions;
mod extensions;
mod groups;
mod pages;
mod plans;
mod rescans;
mod security;
mod spilling;
mod storage;
mod tables;

use harness::Session;

use crate::database;

const NODE: &str = "Custom Scan (SketchScan)";
const SERIAL: &str = "SET max_parallel_workers_per_gather = 0; SET jit = off";

/// A database with a table `t`, in which a few keys and values are NULL.
fn with_rows() -> Session<'static> {
    let mut db = database();
    add_rows(&mut db);
    db
}

fn add_rows(db: &mut Session) {
    db.run(&format!(
        "{SERIAL};
         CREATE TABLE t (i int, g int, k bigint, v int, s text) WITH (autovacuum_enabled = off);
         INSERT INTO t
         SELECT i, i % 3, CASE WHEN i % 997 > 0 THEN i * 7919 % 5003 END, nullif(i % 1201 % 11 - 4, 6), 'word ' || i % 7
         FROM generate_series(1, 20000) i"
    ));
    analyze(db);
}

/// Tells the planner that every column has one value, so that it picks the node however many groups there are.
fn analyze(db: &mut Session) {
    let statements = db.text(
        "SELECT format('ALTER TABLE %s ALTER %I SET (n_distinct = 1, n_distinct_inherited = 1);', c.oid::regclass, attname)
         FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
         WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'p') AND attnum > 0 AND NOT attisdropped
         UNION ALL
         SELECT format('ANALYZE %s;', oid::regclass) FROM pg_class
         WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'p')",
    );
    db.run(&statements);
}

#[track_caller]
fn plan(db: &mut Session, query: &str) -> String {
    db.text(&format!("EXPLAIN (VERBOSE, COSTS OFF) {query}"))
}

#[track_caller]
fn executed_plan(db: &mut Session, query: &str) -> String {
    db.text(&format!("EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF, SUMMARY OFF) {query}"))
}

#[track_caller]
fn assert_shows(plan: &str, wanted: &str) {
    assert!(plan.contains(wanted), "{wanted} should be in\n{plan}");
}

#[track_caller]
fn assert_uses_node(db: &mut Session, query: &str) {
    assert_shows(&format!("{query}\n{}", plan(db, query)), NODE);
}

/// What the work gives with the node allowed, and without. Cached plans are dropped, since they ignore the setting.
fn on_and_off<T>(db: &mut Session, mut work: impl FnMut(&mut Session) -> T) -> [T; 2] {
    let on = work(db);
    db.run("SET ams.enable_scan = off; DISCARD PLANS");
    let off = work(db);
    db.run("RESET ams.enable_scan; DISCARD PLANS");
    [on, off]
}

/// Asserts that the setting makes no difference to the rows, in any order, whichever plan the query gets.
#[track_caller]
fn assert_same_rows(db: &mut Session, query: &str) {
    let [on, off] = on_and_off(db, |db| {
        let mut rows = Vec::from_iter(db.text(query).lines().map(String::from));
        rows.sort();
        rows
    });
    assert_eq!(on.len(), off.len(), "{query}");
    for (on, off) in on.iter().zip(&off) {
        assert!(on == off, "{query}\n on: {on:.300}\noff: {off:.300}");
    }
}

/// Asserts that the query gets the node, and gives the ordinary plan's rows.
#[track_caller]
fn assert_served(db: &mut Session, query: &str) {
    assert_uses_node(db, query);
    assert_same_rows(db, query);
}
