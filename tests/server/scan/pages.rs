//! The node moves the scan from page to page, and reads each once, whatever vacuum has done to it.

use harness::{Server, Session};

use super::{add_rows, assert_served, assert_shows, assert_uses_node, executed_plan, on_and_off, with_rows};
use crate::PARALLEL;

const QUERIES: [&str; 3] = [
    "SELECT ams_agg(k, v, 64, 3), ams_agg(i, 1, 64, 3) FROM t",
    "SELECT ams_agg(ctid::text, 1, 64, 3) FROM t",
    "SELECT ams_agg(i, v, 64, 3) FROM t WHERE i % 1000 = 1",
];

fn assert_all_served(db: &mut Session) {
    QUERIES.into_iter().for_each(|query| assert_served(db, query));
}

#[test]
fn all_visible_pages_can_have_gaps_and_lie_among_others() {
    let mut db = with_rows();
    let mut writer = db.another();
    db.run("CREATE INDEX ON t (i)");
    // These leave unused line pointers, empty pages, and then pointers that redirect to updated rows.
    for change in
        ["", "DELETE FROM t WHERE i % 3 = 0 OR i BETWEEN 5000 AND 7000", "UPDATE t SET v = 9 WHERE i % 10 = 1"]
    {
        db.run(change);
        db.run("VACUUM t");
        db.check("(SELECT relallvisible > 0.9 * relpages FROM pg_class WHERE relname = 't')");
        assert_all_served(&mut db);

        writer.run("BEGIN; UPDATE t SET k = -k WHERE i % 400 = 2; DELETE FROM t WHERE i % 700 = 4");
        assert_all_served(&mut db);
        assert_all_served(&mut writer);
        writer.run("COMMIT");
        assert_all_served(&mut db);
    }
}

#[test]
fn workers_that_take_long_runs_read_each_page_once() {
    let mut db = with_rows();
    db.run("INSERT INTO t SELECT i + 20000 * n, g, k, v, s FROM t, generate_series(1, 12) n");
    db.run("VACUUM t");
    db.run(&format!("DELETE FROM t WHERE i % 5000 = 0; {PARALLEL}"));
    for leader in ["on", "off"] {
        db.run(&format!("SET parallel_leader_participation = {leader}"));
        assert_shows(&executed_plan(&mut db, QUERIES[0]), "Workers Launched");
        assert_all_served(&mut db);
    }
}

#[test]
fn a_synchronized_scan_wraps_round_and_leads_others() {
    // Scans are synchronized for tables of over a quarter of shared buffers.
    let server = Server::start(&["shared_buffers = 2MB"]);
    let mut db = server.database();
    add_rows(&mut db);
    db.run("VACUUM t");
    let stops_midway = "SELECT ams_agg(k, 1 / (i - 15000)) FROM t";
    assert_uses_node(&mut db, stops_midway);
    assert_eq!(db.error(stops_midway).code().code(), "22012");
    db.check("(SELECT i FROM t LIMIT 1) BETWEEN 10000 AND 15000");
    assert_all_served(&mut db);
}

#[test]
fn explain_shows_the_buffers_as_the_scans() {
    let mut db = with_rows();
    db.run("VACUUM t");
    db.run("DELETE FROM t WHERE i % 250 = 0; CREATE TABLE other AS SELECT 1 AS g; ANALYZE other");
    for filter in ["true", "(SELECT count(*) FROM other WHERE other.g = t.g) > 0"] {
        let query = format!("{} WHERE {filter}", QUERIES[0]);
        assert_served(&mut db, &query);
        let [on, off] = on_and_off(&mut db, |db| {
            let plan = db.text(&format!("EXPLAIN (ANALYZE, BUFFERS) {query}"));
            let (_, hits) = plan[plan.find("Seq Scan").unwrap()..].split_once("Buffers: shared hit=").unwrap();
            hits.split_whitespace().next().unwrap().parse::<usize>().unwrap()
        });
        // One is the visibility map's.
        assert!((off..=off + 1).contains(&on), "{on} buffers, against {off}, for {filter}");
    }
}

#[test]
fn a_page_that_has_been_read_is_not_kept_from_vacuum() {
    let server = Server::start(&["shared_buffers = 8MB"]);
    let mut db = server.database();
    add_rows(&mut db);
    db.run(
        "CREATE EXTENSION pg_buffercache;
         CREATE FUNCTION first_page_pins() RETURNS float8 STABLE PARALLEL SAFE LANGUAGE plpgsql AS $$ BEGIN
             RETURN (SELECT pinning_backends FROM pg_buffercache
                     WHERE relfilenode = pg_relation_filenode('t') AND relforknumber = 0 AND relblocknumber = 0);
         END $$",
    );
    let query = "SELECT ams_total(ams_agg(i, first_page_pins())) FROM t";
    assert_uses_node(&mut db, query);
    assert_eq!(db.text(query), db.text("SELECT count(*) FROM t WHERE ctid < '(1,0)'"));
}
