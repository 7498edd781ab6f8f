//! Far more groups than the planner expected go to temporary files.

use harness::Session;

use super::{SERIAL, analyze, assert_served, assert_shows, assert_uses_node, executed_plan, with_rows};
use crate::database;

fn with_little_memory() -> Session<'static> {
    let mut db = with_rows();
    db.run("INSERT INTO t SELECT i, g, k + n, v, s FROM t, generate_series(1, 4) n; SET work_mem = '64kB'");
    analyze(&mut db);
    db
}

fn temporary_files(db: &mut Session) -> i64 {
    db.get("SELECT count(*) FROM pg_ls_tmpdir() WHERE name LIKE 'pgsql_tmp' || pg_backend_pid() || '.%'")
}

#[test]
fn spilled_groups_keep_their_bytes() {
    let mut db = with_little_memory();
    for query in [
        "SELECT i % 100, ams_skim_agg(k, v, 16, 2), ams_agg(s, v * 0.01, 16, 1) FILTER (WHERE g = 1) FROM t GROUP BY 1",
        "SELECT s, k, ams_agg(i, v, 16, 1) FROM t GROUP BY s, k",
    ] {
        assert_shows(&executed_plan(&mut db, query), "Rows Spilled");
        assert_served(&mut db, query);
    }
}

#[test]
fn memory_stays_bounded() {
    let mut db = database();
    // Held all at once, these groups' states would take over 100 MB.
    db.run("CREATE UNLOGGED TABLE t AS SELECT i % 1200 AS g, i AS k FROM generate_series(1, 1200 * 1100) i");
    analyze(&mut db);
    for (aggregate, grouped) in [("ams_agg", "g"), ("ams_skim_agg", "g"), ("ams_agg", "k / 4")] {
        let mut db = db.another();
        db.run(&format!("{SERIAL}; SET work_mem = '4MB'; SET hash_mem_multiplier = 1"));
        let query = format!("SELECT count(s) FROM (SELECT {aggregate}(k) AS s FROM t GROUP BY {grouped}) groups");
        assert_uses_node(&mut db, &query);
        let added = db.peak_memory_added(&query) >> 20;
        assert!(added < 32, "{added} MB: {query}");
    }
}

#[test]
fn cancelling_removes_the_files() {
    let mut db = with_little_memory();
    db.run(
        "CREATE FUNCTION cancel_once_spilled() RETURNS bool COST 1 LANGUAGE sql AS $$
             SELECT count(pg_cancel_backend(pg_backend_pid())) >= 0
             FROM pg_ls_tmpdir() WHERE name LIKE 'pgsql_tmp' || pg_backend_pid() || '.%' $$",
    );
    let query = "SELECT ams_agg(k, v, 16, 1) FROM t WHERE i > 1 OR cancel_once_spilled() GROUP BY i";
    assert_uses_node(&mut db, query);
    assert_eq!(db.error(query).code().code(), "57014");
    assert_eq!(temporary_files(&mut db), 0);
    assert_served(&mut db, "SELECT ams_agg(k) FROM t");
}

#[test]
fn rescans_leave_no_files_behind() {
    let mut db = with_little_memory();
    let query = "SELECT * FROM generate_series(1, 4) n,
                 LATERAL (SELECT ams_agg(k, n, 16, 1) FROM t GROUP BY i % 500 ORDER BY i % 500 LIMIT 1) first";
    assert_shows(&executed_plan(&mut db, query), "Rows Spilled");
    assert_served(&mut db, query);
    db.run(&format!("BEGIN; DECLARE c NO SCROLL CURSOR FOR {query}; FETCH c"));
    let after_one = temporary_files(&mut db);
    db.run("FETCH 3 c");
    assert_eq!(temporary_files(&mut db), after_one);
    db.run("CLOSE c");
    assert_eq!(temporary_files(&mut db), 0);
}
