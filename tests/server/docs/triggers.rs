//! The cookbook's sketch that follows its table stays right, or the change that would break it fails.

use std::thread;
use std::time::{Duration, Instant};

use harness::{Server, Session};

use super::{TRIGGERS, recipe, with_sample_data};
use crate::database;

const IS_CURRENT: &str = "(SELECT sum(s) FROM tailnum_parts) <-> (SELECT ams_agg(tailnum) FROM flights) = 0";
const FLIGHTS: &str = "CREATE TABLE flights (id int PRIMARY KEY, tailnum text)";
const ROWS: &str = "INSERT INTO flights VALUES (1, 'N1'), (2, 'N2'), (3, NULL)";
const CHANGES: [&str; 5] = [
    "INSERT INTO flights VALUES (4, 'N4'), (5, NULL)",
    "UPDATE flights SET tailnum = nullif('M' || id, 'M2')",
    "DELETE FROM flights WHERE id < 3",
    "TRUNCATE flights",
    ROWS,
];

/// The recipe up to its `BEGIN`, and then its transaction.
fn set_up() -> [String; 2] {
    let sql = recipe(TRIGGERS).sql();
    let [start, begin, end] = ["CREATE TABLE", "BEGIN ISOLATION", "\\echo"].map(|text| sql.find(text).unwrap());
    [sql[start..begin].into(), sql[begin..end].into()]
}

fn follow(db: &mut Session) {
    set_up().iter().for_each(|sql| db.run(sql));
}

fn followed_table() -> Session<'static> {
    let mut db = database();
    db.run(&format!("{FLIGHTS}; {ROWS}"));
    follow(&mut db);
    db
}

fn wait_for(db: &mut Session, condition: &str) {
    let start = Instant::now();
    while db.text(&format!("SELECT {condition}")) != "t" {
        assert!(start.elapsed() < Duration::from_secs(60), "{condition}");
        thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn concurrent_writers_are_followed() {
    let mut db = with_sample_data();
    recipe(TRIGGERS).run(&db);
    db.run("CREATE INDEX ON flights (flight)");
    thread::scope(|scope| {
        for (writer, isolation) in ["READ COMMITTED", "READ COMMITTED", "REPEATABLE READ"].into_iter().enumerate() {
            let mut db = db.another();
            scope.spawn(move || {
                for round in 0..40 {
                    let (flight, end) = (100 * writer + round, if round % 5 == 0 { "ROLLBACK" } else { "COMMIT" });
                    db.run(&format!(
                        "BEGIN ISOLATION LEVEL {isolation};
                         INSERT INTO flights SELECT * FROM flights WHERE flight = {flight};
                         UPDATE flights SET tailnum = nullif('T' || arr_delay, 'T0') WHERE flight = {flight};
                         DELETE FROM flights WHERE flight = {flight} AND origin = 'JFK';
                         {end}"
                    ));
                }
            });
        }
        for _ in 0..10 {
            db.run("WITH parts AS (DELETE FROM tailnum_parts RETURNING s) INSERT INTO tailnum_parts SELECT sum(s) FROM parts");
            db.check(IS_CURRENT);
        }
    });
    db.check(IS_CURRENT);
    db.run("CREATE ROLE writer; GRANT ALL ON flights TO writer; SET ROLE writer; SET search_path = ''");
    db.run(
        "TRUNCATE public.flights; INSERT INTO public.flights (tailnum) VALUES ('N2'); RESET ROLE; RESET search_path",
    );
    db.check(IS_CURRENT);
}

#[test]
fn set_up_sees_a_writer_that_it_waits_for() {
    for isolation in ["repeatable read", "serializable"] {
        let mut db = database();
        db.run(FLIGHTS);
        db.run(&format!("SET default_transaction_isolation = '{isolation}'"));
        let mut writer = db.another();
        writer.run(&format!("BEGIN; {ROWS}"));
        thread::scope(|scope| {
            scope.spawn(|| follow(&mut db));
            wait_for(
                &mut writer,
                "count(*) > 0 FROM pg_locks WHERE relation = 'flights'::regclass AND NOT granted
                                   AND database = (SELECT oid FROM pg_database WHERE datname = current_database())",
            );
            writer.run("COMMIT");
        });
        db.check(IS_CURRENT);
        db.check("ams_total(sum(s)) = 2 FROM tailnum_parts");
    }
}

#[test]
fn set_up_fails_inside_a_transaction_with_an_old_snapshot() {
    let (mut db, [function, transaction]) = (database(), set_up());
    db.run(FLIGHTS);
    db.run(&format!("BEGIN ISOLATION LEVEL REPEATABLE READ; {function}"));
    assert_eq!(db.error(&transaction).code().code(), "25001");
}

/// So no INSERT into, TRUNCATE, ATTACH or DETACH of a partition can be missed.
#[test]
fn set_up_fails_on_partitions_and_inheritance() {
    for (tables, sqlstate, message) in [
        (format!("{FLIGHTS} PARTITION BY RANGE (id); CREATE TABLE part PARTITION OF flights DEFAULT"), "0A000", "partitioned table"),
        ("CREATE TABLE p (id int, tailnum text) PARTITION BY RANGE (id); CREATE TABLE flights PARTITION OF p DEFAULT".into(), "0A000", "on partitions"),
        (format!("CREATE TABLE p (); {FLIGHTS} INHERITS (p)"), "0A000", "on inheritance children"),
        (format!("{FLIGHTS}; CREATE TABLE child () INHERITS (flights); INSERT INTO child VALUES (9, 'N9')"), "23514", "track_no_children"),
    ] {
        let (mut db, [function, transaction]) = (database(), set_up());
        db.run(&format!("{tables}; {function}"));
        let error = db.error(&transaction);
        assert!(error.code().code() == sqlstate && error.message().contains(message), "{tables}\ngave {error:?}");
        db.run("ROLLBACK");
        db.check("NOT EXISTS (TABLE tailnum_parts) AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgname LIKE 'track%')");
    }
}

#[test]
fn the_table_cannot_gain_a_parent_or_inherited_rows() {
    let mut db = followed_table();
    db.run(
        "CREATE TABLE partitioned (LIKE flights) PARTITION BY RANGE (id);
         CREATE TABLE other (LIKE flights); INSERT INTO other VALUES (9, 'N9')",
    );
    for (change, sqlstate, message) in [
        ("ALTER TABLE partitioned ATTACH PARTITION flights DEFAULT", "0A000", "track_no_parent"),
        ("ALTER TABLE flights INHERIT other", "0A000", "track_no_parent"),
        ("ALTER TABLE other INHERIT flights", "42804", "track_no_children"),
        ("CREATE TABLE child () INHERITS (flights); INSERT INTO child VALUES (9, 'N9')", "23514", "track_no_children"),
    ] {
        let error = db.error(change);
        assert!(error.code().code() == sqlstate && error.message().contains(message), "{change}\ngave {error:?}");
    }
    db.check(IS_CURRENT);
}

#[test]
fn every_replication_role_is_followed() {
    let mut db = followed_table();
    for role in ["origin", "replica", "local"] {
        for change in CHANGES {
            db.run(&format!("SET session_replication_role = {role}; {change}"));
            db.check(IS_CURRENT);
        }
    }
}

#[test]
fn a_subscriber_is_followed() {
    let server = Server::start(&["wal_level = logical"]);
    let (mut publisher, mut subscriber) = (server.database(), server.database());
    publisher.run(&format!("{FLIGHTS}; {ROWS}; CREATE PUBLICATION changes FOR TABLE flights"));
    // A subscription would wait for itself if it made a slot in its own cluster.
    publisher.run("SELECT pg_create_logical_replication_slot('changes', 'pgoutput')");
    subscriber.run(FLIGHTS);
    follow(&mut subscriber);
    subscriber.run(&format!(
        "CREATE SUBSCRIPTION changes CONNECTION 'host={} dbname={} user=postgres' PUBLICATION changes WITH (create_slot = false)",
        server.home().display(),
        publisher.database
    ));
    let rows = "coalesce(string_agg(flights::text, '' ORDER BY id), '')";
    for change in ["SELECT"].into_iter().chain(CHANGES) {
        publisher.run(change);
        let published = publisher.text(&format!("SELECT {rows} FROM flights"));
        wait_for(&mut subscriber, &format!("{rows} = '{published}' FROM flights"));
        subscriber.check(IS_CURRENT);
    }
}
