//! The arguments, and the places that it can be called from.

use harness::Server;

use super::{TABLES, assert_exact, assert_fails, assert_refused, assert_size, size_of, with_tables};
use crate::{SERVER, database};

const OUTER_JOIN: &str = "SELECT FROM a LEFT JOIN b USING (k)";

#[test]
fn null_arguments_give_null_but_for_the_width() {
    let mut db = with_tables();
    for arguments in ["NULL", "'TABLE a', NULL", "'TABLE a', seed => NULL"] {
        assert_eq!(db.text(&format!("SELECT ams_join_size({arguments})")), "NULL");
    }
    assert_eq!(db.text("SELECT ams_join_size('TABLE a', width => NULL)"), "(40,40,40)");
}

#[test]
fn bad_arguments_are_errors() {
    let mut db = with_tables();
    for argument in ["0", "1", "-1", "'NaN'", "width => 0", "width => -1", "width => 2147483647"] {
        assert_fails(&mut db, &format!("SELECT ams_join_size('TABLE a', {argument})"), "22023");
    }
    for (query, sqlstate) in [("SELEC", "42601"), ("TABLE d", "42P01"), ("SELECT FROM a WHERE k = $1", "42P02")] {
        assert_fails(&mut db, &size_of(query), sqlstate);
    }
}

#[test]
fn names_and_literals_can_be_odd() {
    let mut db = database();
    db.run(r#"CREATE TABLE "t""; --%s" AS SELECT unnest(ARRAY['''; --', '\', '%n', '\']) AS "k' %n""#);
    let join = r#"SELECT FROM "t""; --%s" LEFT JOIN "t""; --%s" input1"#;
    assert_exact(&mut db, &[&format!(r#"{join} USING ("k' %n") WHERE "k' %n" <> '''; --'"#)]);
    assert_refused(&mut db, &format!(r#"{join} ON input1."k' %n" < "t""; --%s"."k' %n""#), r#""t""; --%s"."k' %n""#);
}

#[test]
fn the_database_can_have_another_encoding() {
    for encoding in ["LATIN1", "SQL_ASCII"] {
        let mut db = SERVER.bare_database(&format!("ENCODING '{encoding}'"));
        db.run("CREATE EXTENSION ams; CREATE TABLE café AS SELECT unnest(ARRAY['é', 'é', 'ü', 'x']) AS clé");
        assert_size(&mut db, "SELECT FROM café LEFT JOIN café b USING (clé) WHERE clé <> 'ü'", "5");
        assert_refused(&mut db, "SELECT FROM café JOIN café b ON café.clé < b.clé", r#""café"."clé""#);
    }
}

#[test]
fn the_schema_need_not_be_on_the_search_path() {
    let mut db = SERVER.bare_database("");
    db.run(&format!(
        "CREATE SCHEMA hidden; CREATE EXTENSION ams SCHEMA hidden; {TABLES};
         CREATE FUNCTION ams_key(int) RETURNS bigint RETURN 0"
    ));
    db.check(&format!("estimate = (SELECT count(*) FROM ({OUTER_JOIN}) j) FROM hidden.ams_join_size('{OUTER_JOIN}')"));
}

#[test]
fn it_works_on_a_standby() {
    let server = Server::start(&[]);
    let mut db = server.database();
    db.run(TABLES);
    let name = db.database.clone();
    drop(db);
    std::fs::write(server.data().join("standby.signal"), "").unwrap();
    server.control(&["restart"]);
    let mut db = server.connect(&name);
    db.check("pg_is_in_recovery()");
    assert_exact(&mut db, &[OUTER_JOIN]);
}

#[test]
fn every_input_is_read_in_one_snapshot() {
    let mut db = with_tables();
    let mut writer = db.another();
    db.run(
        "CREATE FUNCTION wait() RETURNS bool STABLE LANGUAGE plpgsql
             AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN true; END'",
    );
    let count = db.text(&format!("SELECT count(*) FROM ({OUTER_JOIN}) j"));
    writer.run("SELECT pg_advisory_lock(1)");
    std::thread::scope(|scope| {
        let reader = scope.spawn(|| assert_size(&mut db, &format!("{OUTER_JOIN} WHERE wait()"), &count));
        let is_waiting = "SELECT EXISTS (SELECT FROM pg_locks JOIN pg_database d ON d.oid = database
                                         WHERE datname = current_database() AND NOT granted)";
        while !writer.get::<bool>(is_waiting) && !reader.is_finished() {}
        writer.run("INSERT INTO a TABLE a; DELETE FROM b");
        writer.run("SELECT pg_advisory_unlock(1)");
    });
    assert_size(&mut db, OUTER_JOIN, "80");
}

#[test]
fn it_can_be_cancelled() {
    let mut db = with_tables();
    let query = format!("{OUTER_JOIN} WHERE a.i <> 20 OR pg_cancel_backend(pg_backend_pid())");
    assert_fails(&mut db, &size_of(&query), "57014");
    assert_exact(&mut db, &[OUTER_JOIN]);
}

#[test]
fn a_filter_can_call_it_too() {
    assert_exact(
        &mut with_tables(),
        &[
            "SELECT FROM a JOIN b USING (k) WHERE (ams_join_size('SELECT FROM c, c d WHERE c.i < ' || a.i)).estimate > 99",
        ],
    );
}

#[test]
fn many_calls_in_one_query_add_no_memory() {
    let mut db = with_tables();
    let calls = |count| {
        format!("SELECT sum((ams_join_size('{OUTER_JOIN}', seed => n)).estimate) FROM generate_series(1, {count}) n")
    };
    db.run(&calls(100));
    let added = db.peak_memory_added(&calls(4000));
    assert!(added < 1_000_000, "{added}");
}
