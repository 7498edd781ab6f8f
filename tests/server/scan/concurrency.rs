//! The node sees what its snapshot sees, whatever other transactions do.

use std::thread;

use harness::{Server, Session};

use super::{add_rows, assert_served, assert_uses_node, with_rows};

const QUERY: &str = "SELECT ams_agg(k, v, 64, 3) FROM t";
const CHANGES: &str =
    "DELETE FROM t WHERE i % 5 = 0; UPDATE t SET v = v + 1 WHERE i % 7 = 0; INSERT INTO t SELECT * FROM t LIMIT 999";

/// Asks in separate statements, since one long snapshot would hold up a standby.
fn wait_until(db: &mut Session, condition: &str) {
    let query = format!("SELECT {condition} FROM pg_sleep(0.01)");
    assert!((0..6000).any(|_| db.text(&query) == "t"), "{condition} never came true");
}

#[test]
fn changes_are_seen_only_by_the_snapshots_that_should() {
    let mut db = with_rows();
    let (before, mut writer) = (db.text(QUERY), db.another());
    db.run("BEGIN ISOLATION LEVEL REPEATABLE READ");
    writer.run(&format!("BEGIN; {CHANGES}; SAVEPOINT undone; DELETE FROM t WHERE g = 1; ROLLBACK TO undone"));
    assert_served(&mut writer, QUERY);
    let after = writer.text(QUERY);
    assert_ne!(before, after);
    for step in ["", "COMMIT", "VACUUM t"] {
        writer.run(step);
        assert_uses_node(&mut db, QUERY);
        assert_eq!(db.text(QUERY), before, "{step}");
    }
    db.run("COMMIT");
    assert_eq!(db.text(QUERY), after);
}

#[test]
fn serializable_transactions_conflict() {
    let mut first = with_rows();
    let mut second = first.another();
    // The conflict is found by the write if the read came first, and otherwise by the read.
    for statements in [[QUERY, "INSERT INTO t VALUES (0)"], ["INSERT INTO t VALUES (0)", QUERY]] {
        for db in [&mut first, &mut second] {
            db.run("BEGIN ISOLATION LEVEL SERIALIZABLE");
            assert_uses_node(db, QUERY);
        }
        for statement in statements {
            first.run(statement);
            second.run(statement);
        }
        first.run("COMMIT");
        assert_eq!(second.error("COMMIT").code().code(), "40001");
    }
}

#[test]
fn an_update_rechecks_its_subquery_after_a_concurrent_update() {
    let mut db = with_rows();
    let mut other = db.another();
    db.run("CREATE TABLE totals AS SELECT 0 AS lowest, NULL::ams_sketch AS sketch");
    let update = format!("UPDATE totals SET sketch = ({QUERY} WHERE v >= lowest)");
    assert_uses_node(&mut db, &update);
    other.run("BEGIN; UPDATE totals SET lowest = 2");
    let pid = db.text("SELECT pg_backend_pid()");
    thread::scope(|scope| {
        scope.spawn(|| db.run(&update));
        wait_until(&mut other, &format!("pg_blocking_pids({pid}) <> '{{}}'"));
        other.run("COMMIT");
    });
    db.run("SET ams.enable_scan = off");
    assert_eq!(db.text("SELECT sketch FROM totals"), db.text(&format!("{QUERY} WHERE v >= 2")));
}

#[test]
fn a_standby_gives_the_primarys_sketch() {
    let (primary, standby) = (Server::start(&[]), Server::create("AMS_BIN", &[]));
    let mut db = primary.database();
    add_rows(&mut db);
    db.run("VACUUM t");
    std::fs::remove_dir_all(standby.data()).unwrap();
    let source = primary.home().to_str().unwrap();
    standby.run_as_owner("pg_basebackup", &["-h", source, "-D", "data", "-R", "--checkpoint=fast", "--no-sync"]);
    standby.control(&["start", "-o", &format!("-k {}", standby.home().display())]);

    db.run(CHANGES);
    let expected = db.text(QUERY);
    db.run("BEGIN; DELETE FROM t WHERE g = 1");
    // A commit sends the uncommitted changes too.
    let mut other = db.another();
    other.run("CREATE TABLE marker ()");
    let position = other.text("SELECT pg_current_wal_flush_lsn()");
    let mut replica = standby.connect(&db.database);
    wait_until(&mut replica, &format!("pg_last_wal_replay_lsn() >= '{position}'"));
    assert_served(&mut replica, QUERY);
    assert_eq!(replica.text(QUERY), expected);
}
