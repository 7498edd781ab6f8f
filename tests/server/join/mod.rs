//! `ams_join_size` counts what `count(*)` does, or says why it cannot.

mod accuracy;
mod calls;
mod differential;
mod generator;
mod inputs;
mod keys;
mod refusals;
mod security;

use harness::Session;

use crate::database;

/// Tables `a`, `b` and `c`, with duplicates, NULLs and keys that match nothing.
const TABLES: &str = "
    SET jit = off;
    CREATE TABLE a AS SELECT i, nullif(i % 7, 3) AS k, i % 4 AS v FROM generate_series(1, 40) i;
    CREATE TABLE b AS SELECT i, nullif(i % 9, 1) AS k, nullif(i % 5, 0) AS w FROM generate_series(1, 30) i;
    CREATE TABLE c AS SELECT i, i % 5 + 2 AS k, i % 3 AS x FROM generate_series(1, 20) i";

fn with_tables() -> Session<'static> {
    let mut db = database();
    db.run(TABLES);
    db
}

fn size_of(query: &str) -> String {
    format!("SELECT * FROM ams_join_size($query${query}$query$)")
}

#[track_caller]
fn assert_size(db: &mut Session, query: &str, size: &str) {
    assert_eq!(db.text(&size_of(query)), [size; 3].join("|"), "{query}");
}

#[track_caller]
fn assert_exact(db: &mut Session, queries: &[&str]) {
    for query in queries {
        let count = db.text(&format!("SELECT count(*) FROM ({query}) counted"));
        assert_size(db, query, &count);
    }
}

#[track_caller]
fn assert_fails(db: &mut Session, sql: &str, sqlstate: &str) {
    let error = db.error(sql);
    assert_eq!(error.code().code(), sqlstate, "{sql}\n{error}");
}

#[track_caller]
fn assert_refused(db: &mut Session, query: &str, named: &str) {
    let error = db.error(&size_of(query));
    assert_eq!(error.code().code(), "0A000", "{query}\n{error}");
    assert!(error.message().contains(named), "{query}\n{error}");
    assert!(error.hint().is_some_and(|hint| !hint.is_empty()), "{query}\n{error}");
}
