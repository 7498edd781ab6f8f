//! The node shows a user no more than the ordinary plan does.

use harness::Session;

use super::{assert_same_rows, assert_served, with_rows};

/// Adds a role, which it names, and a cheap function that fails if it sees a row that the role may not.
fn with_reader() -> (Session<'static>, String) {
    let mut db = with_rows();
    let role = format!("reader_of_{}", db.database);
    db.run(&format!(
        "CREATE ROLE {role};
         CREATE FUNCTION leak(g int) RETURNS bool STABLE STRICT COST 0.001 LANGUAGE plpgsql
         AS 'BEGIN ASSERT g <> 1, ''saw a hidden row''; RETURN true; END'"
    ));
    (db, role)
}

/// Each would fail on a row with `g = 1`.
const LEAKS: [&str; 3] = ["leak(g)", "1 / (g - 1) < 5", "leak(g) AND random() < 2"];

#[test]
fn row_security_comes_before_the_users_expressions() {
    let (mut db, role) = with_reader();
    let visible = db.text("SELECT ams_agg(k) FROM t WHERE g <> 1");
    db.run(&format!("GRANT SELECT ON t TO {role}; ALTER TABLE t ENABLE ROW LEVEL SECURITY"));
    for policy in ["g + 0 + 0 <> 1", "g NOT IN (SELECT generate_series(1, 1))"] {
        db.run(&format!("CREATE POLICY hide ON t USING ({policy}); SET ROLE {role}"));
        for leak in LEAKS {
            let query = format!("SELECT ams_agg(k) FILTER (WHERE leak(g)) FROM t WHERE {leak}");
            assert_served(&mut db, &query);
            assert!(db.text(&query) == visible, "{query}");
        }
        db.run("RESET ROLE; DROP POLICY hide ON t");
    }
}

#[test]
fn a_security_barrier_comes_before_the_users_expressions() {
    let (mut db, role) = with_reader();
    db.run(&format!(
        "CREATE VIEW shown WITH (security_barrier) AS SELECT * FROM t WHERE g + 0 + 0 <> 1 AND i < 900;
         CREATE VIEW sketched WITH (security_barrier) AS SELECT g, ams_agg(k) FROM t WHERE g + 0 + 0 <> 1 AND i > 0 GROUP BY g;
         CREATE TABLE open AS SELECT * FROM t WHERE g <> 1;
         ANALYZE open;
         GRANT SELECT ON shown, sketched, open TO {role};
         SET ROLE {role}; SET enable_hashagg = off"
    ));
    for leak in LEAKS {
        assert_same_rows(&mut db, &format!("SELECT ams_agg(k) FROM shown WHERE {leak}"));
        assert_served(&mut db, &format!("SELECT * FROM sketched WHERE {leak}"));
    }
    assert_served(&mut db, "SELECT ams_agg(k) FILTER (WHERE leak(g)) FROM (TABLE open UNION ALL TABLE shown) rows");
}

#[test]
fn privileges_are_checked() {
    let (mut db, role) = with_reader();
    db.run(&format!(
        "GRANT SELECT (k, g) ON t TO {role};
         REVOKE EXECUTE ON FUNCTION abs(bigint), ams_skim_agg(anycompatible) FROM PUBLIC;
         SET ROLE {role}"
    ));
    assert_served(&mut db, "SELECT ams_agg(k, g) FROM t");
    for denied in [
        "ams_agg(k, v) FROM t",
        "ams_agg(k) FILTER (WHERE v > 0) FROM t",
        "ams_agg(t) FROM t",
        "ams_agg(abs(k)) FROM t",
        "ams_agg(k) FROM t WHERE abs(k) > 0",
        "ams_skim_agg(k) FROM t",
    ] {
        assert_eq!(db.error(&format!("SELECT {denied}")).code().code(), "42501", "{denied}");
    }
}
