//! It sees what the caller may see, and changes nothing.

use harness::Session;

use super::{assert_exact, assert_fails, assert_size, size_of, with_tables};

const DENIED: &str = "42501";

/// Roles belong to the whole server, so these are named after the database.
fn with_roles() -> (Session<'static>, String, String) {
    let mut db = with_tables();
    let [reader, owner] = ["reader", "owner"].map(|role| format!("{role}_{}", db.database));
    db.run(&format!(
        "CREATE ROLE {reader}; CREATE ROLE {owner};
         CREATE FUNCTION peek(i int) RETURNS bool STABLE COST 0.0001 LANGUAGE plpgsql
             AS $$ BEGIN IF i > 10 THEN RAISE 'saw row %', i; END IF; RETURN true; END $$"
    ));
    (db, reader, owner)
}

#[test]
fn tables_and_columns_need_privileges() {
    let (mut db, reader, _) = with_roles();
    db.run(&format!("GRANT SELECT ON a TO {reader}; GRANT SELECT (k) ON b TO {reader}; SET ROLE {reader}"));
    assert_exact(&mut db, &["SELECT FROM a LEFT JOIN b USING (k)", "SELECT FROM (SELECT k FROM b JOIN a USING (k)) s"]);
    for query in [
        "SELECT FROM a, c",
        "SELECT FROM a, c WHERE false",
        "SELECT FROM a JOIN b USING (i)",
        "SELECT FROM a JOIN b USING (k) WHERE w > 1",
        "SELECT FROM a JOIN b USING (k) WHERE b IS NULL",
        "SELECT * FROM a JOIN b USING (k)",
        "SELECT FROM (SELECT w FROM a JOIN b USING (k)) s WHERE w > 1",
        "SELECT FROM a WHERE k IN (SELECT k FROM c)",
        "WITH p AS (SELECT FROM a, c) TABLE p",
        "SELECT FROM a, (SELECT FROM c LIMIT 1) s",
    ] {
        assert_fails(&mut db, &size_of(query), DENIED);
    }
}

#[test]
fn a_view_needs_its_own_privilege_and_its_owners() {
    for body in ["SELECT k, w FROM a JOIN b USING (k)", "SELECT k, w FROM b"] {
        let (mut db, reader, owner) = with_roles();
        let query = "SELECT FROM v LEFT JOIN v u USING (k)";
        let change = |db: &mut Session, sql: String| db.run(&format!("RESET ROLE; {sql}; SET ROLE {reader}"));
        change(
            &mut db,
            format!("CREATE VIEW v AS {body}; ALTER VIEW v OWNER TO {owner}; GRANT SELECT ON a, b TO {owner}"),
        );
        assert_fails(&mut db, &size_of(query), DENIED);
        change(&mut db, format!("GRANT SELECT (k) ON v TO {reader}"));
        assert_exact(&mut db, &[query]);
        assert_fails(&mut db, &size_of("SELECT FROM v WHERE w > 1"), DENIED);
        change(&mut db, format!("REVOKE SELECT ON b FROM {owner}"));
        assert_fails(&mut db, &size_of(query), DENIED);

        if db.get("SELECT current_setting('server_version_num')::int >= 150000") {
            change(&mut db, format!("GRANT SELECT ON b TO {owner}; ALTER VIEW v SET (security_invoker)"));
            assert_fails(&mut db, &size_of(query), DENIED);
            change(&mut db, format!("GRANT SELECT ON a, b TO {reader}"));
            assert_exact(&mut db, &[query]);
        }
    }
}

#[test]
fn a_security_barrier_hides_its_rows_from_filters_and_keys() {
    let (mut db, reader, _) = with_roles();
    db.run(&format!(
        "CREATE VIEW v WITH (security_barrier) AS SELECT a.i, a.k FROM a JOIN b USING (i) WHERE b.i + 0 <= 10;
         GRANT SELECT ON v, c TO {reader}; SET ROLE {reader}"
    ));
    assert_exact(
        &mut db,
        &[
            "SELECT FROM v JOIN c USING (k) WHERE peek(v.i)",
            "SELECT FROM c LEFT JOIN v ON peek(v.i) = (c.x = 1)",
            "WITH p AS (SELECT v.i FROM v, c) SELECT FROM p WHERE peek(i)",
        ],
    );
}

#[test]
fn row_security_applies_before_filters_and_keys() {
    let (mut db, reader, owner) = with_roles();
    db.run(&format!(
        "ALTER TABLE a ENABLE ROW LEVEL SECURITY; ALTER TABLE b ENABLE ROW LEVEL SECURITY;
         CREATE POLICY few ON a TO {reader} USING (i + 0 <= 10);
         CREATE POLICY fewer ON a TO {owner} USING (i + 0 <= 5);
         CREATE POLICY listed ON b USING (EXISTS (SELECT FROM c WHERE c.i = b.i * 2));
         CREATE VIEW v AS SELECT a.i, b.i AS j, k FROM b JOIN a USING (k); ALTER VIEW v OWNER TO {owner};
         GRANT SELECT ON a, b, c, v TO {reader}, {owner}; SET ROLE {reader}"
    ));
    assert_size(&mut db, "SELECT FROM a, b", "100");
    assert_exact(
        &mut db,
        &[
            "SELECT FROM c JOIN a USING (k) JOIN b USING (k) WHERE peek(a.i) AND peek(b.i)",
            "SELECT FROM c LEFT JOIN (a JOIN b ON peek(a.i) = peek(b.i)) ON peek(a.i) = (c.x = 1)",
            "SELECT FROM c LEFT JOIN v ON v.k = c.k AND peek(v.i) AND peek(v.j)",
            "SELECT FROM c WHERE i IN (SELECT i FROM b WHERE peek(i))",
        ],
    );
    db.run("SET row_security = off");
    assert_fails(&mut db, &size_of("TABLE a"), DENIED);
}

#[test]
fn a_filter_cannot_write() {
    let mut db = with_tables();
    db.run("CREATE SEQUENCE s; CREATE FUNCTION wipe() RETURNS bool LANGUAGE sql AS 'DELETE FROM c; SELECT true'");
    for filter in ["wipe()", "nextval('s') > 0"] {
        assert_fails(&mut db, &size_of(&format!("SELECT FROM a, b WHERE {filter}")), "25006");
    }
    db.check("count(*) = 20 FROM c");
    // The caller can still write afterwards, whether the call worked or not.
    db.run(
        "DO $$ BEGIN
             PERFORM ams_join_size('TABLE a');
             BEGIN PERFORM ams_join_size('SELECT WHERE wipe()'); EXCEPTION WHEN read_only_sql_transaction THEN END;
             DELETE FROM c;
         END $$",
    );
    db.check("count(*) = 0 FROM c");
}
