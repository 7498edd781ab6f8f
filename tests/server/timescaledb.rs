//! Sketches in TimescaleDB's hypertables, continuous aggregates and compressed chunks.

use std::sync::LazyLock;

use harness::{Server, Session};

use crate::docs::page::sections;
use crate::{MIXED_SKETCHES, PARALLEL, digest};

pub const PAGE: &str = "docs/cookbook/timescaledb.md";

const NODE: &str = "Custom Scan (SketchScan)";
const SERIAL: &str = "SET max_parallel_workers_per_gather = 0";

/// Here `ams` is loaded on first use. It is stopped by the script that ran the tests.
static SERVER: LazyLock<Server> = LazyLock::new(|| start("timescaledb"));

fn start(libraries: &str) -> Server {
    Server::start(&[
        &format!("shared_preload_libraries = '{libraries}'"),
        "timescaledb.telemetry_level = off",
        // No policy may compress or refresh behind a test's back.
        "timescaledb.max_background_workers = 0",
        "max_parallel_workers = 16",
        "max_worker_processes = 24",
        "jit = off",
    ])
}

fn database(server: &Server) -> Session<'_> {
    let mut db = server.database();
    db.run("CREATE EXTENSION timescaledb");
    db
}

/// Makes a table `plain`, and a hypertable `t` with the same rows in four chunks, of which the first is small.
const TABLES: &str = "
    CREATE TABLE plain AS
    SELECT timestamptz '2024-01-01 23:00' + i * interval '10 seconds' AS at, i, i % 3 AS g,
           CASE WHEN i % 997 > 0 THEN i * 7919 % 5003 END AS k, nullif(i % 11 - 4, 6) AS v, 'word ' || i % 7 AS s
    FROM generate_series(1, 24000) i;
    CREATE TABLE t (dropped int, LIKE plain);
    SELECT create_hypertable('t', by_range('at', interval '1 day'), create_default_indexes => false);
    INSERT INTO t SELECT 0, * FROM plain WHERE i < 10000;
    -- Later chunks number their columns differently.
    ALTER TABLE t DROP dropped;
    INSERT INTO t SELECT * FROM plain WHERE i >= 10000;
    ALTER TABLE t SET (timescaledb.compress, timescaledb.compress_segmentby = 'g', timescaledb.compress_orderby = 'at')";

/// Takes `t` through each way of storing its rows, and keeps `plain` the same.
const STAGES: [(&str, &str); 5] = [
    ("uncompressed", ""),
    ("first chunk compressed", "SELECT compress_chunk(show_chunks('t', older_than => timestamptz '2024-01-02'))"),
    (
        "first chunk partly compressed",
        "WITH new AS (INSERT INTO plain SELECT at, -i, g, k + 1, v, s FROM plain WHERE i < 100 RETURNING *) INSERT INTO t TABLE new;
         DELETE FROM t WHERE g = 1 AND i BETWEEN 100 AND 200; DELETE FROM plain WHERE g = 1 AND i BETWEEN 100 AND 200",
    ),
    ("all compressed", "SELECT compress_chunk(show_chunks('t'))"),
    (
        "all partly compressed",
        "WITH new AS (INSERT INTO plain SELECT at, -i, g, k + 2, v, s FROM plain WHERE i % 2 = 0 RETURNING *) INSERT INTO t TABLE new",
    ),
];

#[test]
#[ignore = "needs TimescaleDB"]
fn the_recipe_rolls_up_to_the_bytes_of_a_direct_build() {
    let mut db = SERVER.database();
    db.load_sample_data();
    sections(PAGE).iter().for_each(|section| section.run(&db));
    for (view, bucket) in [("hourly", "hour"), ("daily", "day")] {
        db.check(&format!(
            "bool_and(miles::bytea IS NOT DISTINCT FROM direct::bytea) FROM {view}
             FULL JOIN (SELECT date_trunc('{bucket}', at) AS {bucket}, ams_agg(tailnum, distance) AS direct
                        FROM departures GROUP BY 1) built USING ({bucket})"
        ));
    }
    db.check("bool_and(is_compressed) FROM timescaledb_information.chunks WHERE hypertable_name = 'departures'");
}

/// Dictionary compression keeps one of all the values that are `=`.
#[test]
#[ignore = "needs TimescaleDB"]
fn compression_keeps_every_bit() {
    let mut db = database(&SERVER);
    db.run(MIXED_SKETCHES);
    db.run(
        "CREATE TABLE twins AS
         WITH few AS (SELECT ams_agg(i) AS s, ams_agg(i, 0.01) AS decimals FROM generate_series(1, 10) i),
              many AS (SELECT ams_agg(i, 9999 / i) AS s, ams_skim_agg(i, 9999 / i) AS skimmed FROM generate_series(1, 5000) i),
              large AS (SELECT ams_agg(i, 99999 / i, 65536, 3) AS s, ams_skim_agg(i, 99999 / i, 65536, 3) AS skimmed
                        FROM generate_series(1, 50000) i)
         SELECT a, b FROM few, many, large,
         LATERAL (VALUES (few.s, few.s + many.s - many.s), (many.s, many.skimmed), (large.s, large.skimmed),
                         (few.decimals, few.decimals + many.s - many.s)) pairs (a, b);
         INSERT INTO mixed (s) SELECT unnest(ARRAY[a, b]) FROM twins",
    );
    db.check("bool_and(a <-> b = 0 AND a::bytea <> b::bytea) AND max(length(a::bytea)) > 50000 FROM twins");
    // The first segment has each sketch once, and the second repeats them so that a dictionary pays.
    db.run(
        "CREATE TABLE plain AS
         SELECT row_number() OVER (ORDER BY copy, id) AS id, copy > 1 AS repeats, s FROM mixed, generate_series(1, 6) copy;
         CREATE TABLE t (LIKE plain);
         SELECT create_hypertable('t', by_range('id', 1000));
         ALTER TABLE t SET (timescaledb.compress, timescaledb.compress_segmentby = 'repeats');
         INSERT INTO t TABLE plain",
    );
    let expected = digest(&mut db, "plain");
    db.run("SELECT compress_chunk(show_chunks('t'))");
    let compressed = db
        .text("SELECT compress_relid FROM _timescaledb_catalog.compression_settings WHERE compress_relid IS NOT NULL");
    db.check(&format!(
        "algorithm = 'DICTIONARY' FROM {compressed}, _timescaledb_functions.compressed_data_info(s) WHERE repeats"
    ));
    assert_eq!(digest(&mut db, "t"), expected);
    db.check("bool_and((SELECT count(*) FROM t WHERE s = a) = (SELECT count(*) FROM plain WHERE s::bytea = a::bytea)) FROM twins");
    db.run("SELECT decompress_chunk(show_chunks('t'))");
    assert_eq!(digest(&mut db, "t"), expected);
}

/// `{}` stands for the table.
const QUERIES: [&str; 9] = [
    "SELECT ams_agg(k) FROM {}",
    "SELECT ams_agg(k, v), ams_agg((s, g)) FILTER (WHERE v > 0), ams_skim_agg(s, v) FROM {} WHERE i % 5 > 0",
    "SELECT ams_agg(k, v) FROM {} WHERE at >= '2024-01-01 23:10' AND at < '2024-01-03 18:00' AND g < 2",
    // A stable condition, for which TimescaleDB leaves chunks out as the query starts.
    "SELECT ams_agg(k, v) FROM {} WHERE at >= '2024-01-02 12:00'::text::timestamptz",
    "SELECT ams_agg(k, v) FROM {} WHERE at BETWEEN '2024-01-02 01:00' AND '2024-01-02 23:00'",
    "SELECT g, ams_agg(k, v) FROM {} GROUP BY g",
    "SELECT s, ams_agg(rows.*) FROM {} rows GROUP BY s HAVING ams_total(ams_agg(k)) > 0",
    "SELECT time_bucket('12 hours', at), ams_agg(k, v) FROM {} GROUP BY 1",
    // TimescaleDB adds the missing buckets in a node of its own, which ours must not displace.
    "SELECT time_bucket_gapfill('1 day', at, start => '2023-12-30', finish => '2024-01-07'), ams_agg(k) FROM {} GROUP BY 1",
];

fn sorted_rows(db: &mut Session, query: &str) -> Vec<String> {
    let mut rows = Vec::from_iter(db.text(query).lines().map(String::from));
    rows.sort();
    rows
}

/// Compares the hypertable's answers, with the node and without, to those of the plain table without it.
fn check_scans(server: &Server) {
    let mut setup = database(server);
    setup.run(TABLES);
    for (stage, change) in STAGES {
        setup.run(&format!("{change}; ANALYZE t, plain; SET ams.enable_scan = off"));
        let expected = QUERIES.map(|query| sorted_rows(&mut setup, &query.replace("{}", "plain")));
        for workers in [SERIAL, PARALLEL] {
            // In a new session, which has loaded only what the server preloads.
            let mut db = setup.another();
            db.run(workers);
            let mut plans = Vec::new();
            // TimescaleDB's own aggregation by chunk can push our node out.
            for (node, by_chunk) in [("on", "on"), ("on", "off"), ("off", "on")] {
                db.run(&format!(
                    "SET ams.enable_scan = {node}; SET timescaledb.enable_chunkwise_aggregation = {by_chunk}"
                ));
                for (query, expected) in QUERIES.iter().zip(&expected) {
                    let query = query.replace("{}", "t");
                    let plan = db.text(&format!("EXPLAIN (COSTS OFF) {query}"));
                    assert!(sorted_rows(&mut db, &query) == *expected, "{stage}: {query}\n{plan}");
                    plans.push(plan);
                }
            }
            // A comparison proves nothing unless the node ran. The planner passes it over if most rows are compressed.
            plans.retain(|plan| plan.contains(NODE) && plan.contains("Gather") == (workers == PARALLEL));
            if !stage.starts_with("all") {
                plans.retain(|plan| plan.contains("ColumnarScan") == (stage != "uncompressed"));
                for is_grouped in [false, true] {
                    let ran = plans.iter().any(|plan| plan.contains("Group Key") == is_grouped);
                    assert!(ran, "{stage}: no plan had the node, with grouped = {is_grouped}, after {workers}");
                }
            }
        }
    }
}

#[test]
#[ignore = "needs TimescaleDB"]
fn scans_are_right_when_loaded_on_first_use() {
    check_scans(&SERVER);
}

#[test]
#[ignore = "needs TimescaleDB"]
fn scans_are_right_when_preloaded_first() {
    check_scans(&start("ams, timescaledb"));
}

#[test]
#[ignore = "needs TimescaleDB"]
fn scans_are_right_when_preloaded_last() {
    check_scans(&start("timescaledb, ams"));
}

#[test]
#[ignore = "needs TimescaleDB"]
fn join_sizes_are_right() {
    let mut db = database(&SERVER);
    db.run(TABLES);
    db.run("CREATE TABLE other AS SELECT i % 700 AS k, 'word ' || i % 9 AS s FROM generate_series(1, 900) i; ANALYZE other");
    for (stage, change) in STAGES {
        db.run(&format!("{change}; ANALYZE t, plain"));
        for join in [
            "{} JOIN other USING (k)",
            "other LEFT JOIN {} USING (k, s)",
            "{} a JOIN {} b USING (k) WHERE a.g = 1 AND b.at < '2024-01-02 12:00'",
            "other JOIN {} a USING (k) JOIN {} b USING (i) WHERE a.at > '2024-01-02 12:00'::text::timestamptz",
            "other WHERE EXISTS (SELECT FROM {} rows WHERE rows.k = other.k AND v = 1 AND g = 0)",
        ] {
            let size = db.text(&format!("SELECT count(*) FROM {}", join.replace("{}", "plain")));
            for workers in [SERIAL, PARALLEL] {
                db.run(workers);
                let query = format!("$$SELECT FROM {}$$", join.replace("{}", "t"));
                // The first width keeps every key, so its answer is exact. The second has to estimate.
                db.check(&format!(
                    "lower = {size} AND upper = {size} FROM ams_join_size({query}, width => 262144) -- {stage}"
                ));
                db.check(&format!(
                    "{size} BETWEEN lower AND upper FROM ams_join_size({query}, 0.9999, 1024) -- {stage}"
                ));
            }
        }
    }
}
