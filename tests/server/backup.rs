//! Stored sketches come back bit for bit, by every route.

use std::thread::sleep;
use std::time::Duration;

use harness::{Server, Session};

use crate::{MIXED_SKETCHES, SERVER, database, digest};

/// The extension in a schema of its own, and every kind of object that can depend on it.
fn furnish(db: &mut Session) {
    db.run("CREATE SCHEMA sketches; CREATE EXTENSION ams SCHEMA sketches; SET search_path = public, sketches");
    db.run(MIXED_SKETCHES);
    db.run(
        "CREATE TABLE shaped (
             id serial, vector float8[], s ams_sketch(64, 2) GENERATED ALWAYS AS (ams_from_array(vector, 64, 2) * 2) STORED,
             running ams_sketch(8, 1) NOT NULL DEFAULT ams_empty() CHECK (ams_total(running) >= 0));
         INSERT INTO shaped (vector) SELECT array_agg(i::float8) FROM unnest(ARRAY[2, 300]) n, generate_series(1, n) i GROUP BY n;
         CREATE INDEX ON shaped (ams_norm(s)); CREATE INDEX ON mixed USING hash (s);
         CREATE VIEW rolled AS SELECT 1 AS id, sum(s) - ams_agg(id, 0.5, 64, 2) AS s, min(s <=> -s) FROM shaped;
         CREATE MATERIALIZED VIEW doubled AS SELECT DISTINCT id, s + s AS s FROM mixed;
         SET search_path = ''",
    );
}

fn contents(db: &mut Session) -> Vec<String> {
    db.run("SET search_path = ''; SET enable_seqscan = off");
    let mut contents =
        ["mixed", "shaped", "rolled", "doubled"].map(|table| digest(db, &format!("public.{table}"))).to_vec();
    contents.push(db.text("SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 'public.shaped'::regclass AND attname = 's'"));
    contents.push(
        db.text("SELECT id FROM public.mixed WHERE s OPERATOR(sketches.=) (SELECT s FROM public.mixed WHERE id = 14)"),
    );
    contents
}

#[test]
fn through_dump_and_restore() {
    let mut source = SERVER.bare_database("");
    furnish(&mut source);
    let mut restored = SERVER.bare_database("");
    SERVER.run_as_owner("pg_dump", &["--format=custom", "--file=dump", &source.database]);
    SERVER.run_as_owner("pg_restore", &["--exit-on-error", "--dbname", &restored.database, "dump"]);
    let mut replayed = SERVER.bare_database("");
    replayed.psql(&SERVER.run_as_owner("pg_dump", &["--inserts", &source.database]));

    let expected = contents(&mut source);
    assert_eq!(expected[4..], ["sketches.ams_sketch(64,2)", "14"]);
    assert_eq!(contents(&mut restored), expected);
    assert_eq!(contents(&mut replayed), expected);
}

#[test]
fn through_copy() {
    let mut db = database();
    db.run(&format!("{MIXED_SKETCHES}; CREATE TABLE copied (LIKE mixed, list ams_sketch[])"));
    let file = SERVER.home().join("copy").display().to_string();
    for format in ["text", "csv", "binary"] {
        db.run(&format!("TRUNCATE copied; COPY (SELECT *, ARRAY[s, s] FROM mixed) TO '{file}' (FORMAT {format}); COPY copied FROM '{file}' (FORMAT {format})"));
        assert_eq!(digest(&mut db, "copied"), digest(&mut db, "mixed"));
        db.check("bool_and(list[2]::bytea IS NOT DISTINCT FROM s::bytea) FROM copied");
    }
}

#[test]
fn through_crash_recovery() {
    let server = Server::start(&[]);
    let mut db = server.bare_database("");
    furnish(&mut db);
    let expected = contents(&mut db);
    server.control(&["restart", "--mode=immediate"]);
    assert!(std::fs::read_to_string(server.home().join("log")).unwrap().contains("redo done"));
    assert_eq!(contents(&mut db.another()), expected);
}

#[test]
#[ignore = "needs a second, older PostgreSQL"]
fn through_pg_upgrade() {
    let (old, new) = (Server::create("AMS_OLD_BIN", &[]), Server::create("AMS_BIN", &[]));
    old.control(&["start"]);
    let mut db = old.bare_database("");
    furnish(&mut db);
    let (expected, old_version) = (contents(&mut db), db.text("SHOW server_version_num"));
    old.control(&["stop"]);

    new.run_as_owner(
        "pg_upgrade",
        &["-U", "postgres", "-b", old.bin().to_str().unwrap(), "-d", old.data().to_str().unwrap(), "-D", "data"],
    );
    new.control(&["start"]);
    let mut db = new.connect(&db.database);
    assert!(db.text("SHOW server_version_num")[..2] > old_version[..2]);
    assert_eq!(contents(&mut db), expected);
}

#[test]
fn through_logical_replication() {
    let server = Server::start(&["wal_level = logical"]);
    let mut publisher = server.database();
    publisher.run(MIXED_SKETCHES);
    // With no key, the subscriber finds rows by comparing sketches.
    publisher.run("ALTER TABLE mixed DROP CONSTRAINT mixed_pkey, REPLICA IDENTITY FULL; CREATE PUBLICATION everything FOR ALL TABLES");

    for (name, binary) in [("as_text", false), ("as_binary", true)] {
        let mut subscriber = database();
        subscriber.run("CREATE TABLE mixed (id int, s ams_sketch)");
        let connection = format!("host={} dbname={} user=postgres", server.home().display(), publisher.database);
        subscriber.run(&format!(
            "CREATE SUBSCRIPTION {name} CONNECTION '{connection}' PUBLICATION everything WITH (binary = {binary})"
        ));
        for change in [
            "SELECT",
            "UPDATE mixed SET s = s * 3; DELETE FROM mixed WHERE id = (SELECT max(id) FROM mixed)",
            "INSERT INTO mixed (s) SELECT -s FROM mixed",
        ] {
            publisher.run(change);
            let expected = digest(&mut publisher, "mixed");
            assert!(eventually(|| digest(&mut subscriber, "mixed") == expected), "{name}, after {change}");
        }
        subscriber.run(&format!("DROP SUBSCRIPTION {name}"));
    }
}

#[test]
fn a_subscriber_deletes_the_right_one_of_two_sketches_of_the_same_rows() {
    let server = Server::start(&["wal_level = logical"]);
    let (mut publisher, mut subscriber) = (server.database(), database());
    publisher.run(
        "CREATE TABLE twins AS SELECT unnest(ARRAY[ams_agg(i), ams_skim_agg(i)]) AS s FROM generate_series(1, 5000) i;
         ALTER TABLE twins REPLICA IDENTITY FULL; CREATE PUBLICATION everything FOR ALL TABLES",
    );
    let connection = format!("host={} dbname={} user=postgres", server.home().display(), publisher.database);
    subscriber.run("CREATE TABLE twins (s ams_sketch)");
    subscriber.run(&format!("CREATE SUBSCRIPTION twins CONNECTION '{connection}' PUBLICATION everything"));
    assert!(eventually(|| subscriber.text("SELECT count(*) FROM twins") == "2"));

    // The skimmed one is second, so a search that took it for the plain one would stop too early.
    publisher.run("DELETE FROM twins WHERE (ams_info(s)).kept_keys > 0");
    assert!(eventually(|| subscriber.text("SELECT count(*) FROM twins") == "1"));
    assert!(subscriber.text("TABLE twins") == publisher.text("TABLE twins"));
    subscriber.run("DROP SUBSCRIPTION twins");
}

/// Whether the condition comes true within a minute.
fn eventually(mut condition: impl FnMut() -> bool) -> bool {
    (0..1200).any(|_| {
        sleep(Duration::from_millis(50));
        condition()
    })
}
