//! Moving frames give the bytes that aggregating each frame gives.

use harness::Session;

use crate::database;

const FRAMES: [&str; 6] = [
    "ROWS 1 PRECEDING",
    "ROWS 40 PRECEDING",
    "ROWS BETWEEN 9 PRECEDING AND 3 PRECEDING",
    "ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING",
    "RANGE BETWEEN 4 PRECEDING AND 2 FOLLOWING",
    "ROWS 20 PRECEDING EXCLUDE CURRENT ROW",
];

/// PostgreSQL recomputes every frame of an aggregate whose filter is volatile.
fn check_frames(db: &mut Session, call: &str) {
    for frame in FRAMES {
        let differing = db.text(&format!(
            "SELECT count(*), count(*) FILTER (WHERE moved IS DISTINCT FROM recomputed) FROM (
                 SELECT {call} FILTER (WHERE i % 11 > 0) OVER w AS moved,
                        {call} FILTER (WHERE i % 11 > 0 AND random() >= 0) OVER w AS recomputed
                 FROM t WINDOW w AS (PARTITION BY i / 300 ORDER BY i / 3 {frame})) frames"
        ));
        assert_eq!(differing, "500|0", "{call} OVER ({frame})");
    }
}

#[test]
fn a_moving_ams_agg_matches_a_recomputation() {
    let mut db = database();
    db.run(
        "SELECT setseed(0.1);
         CREATE TABLE t AS
         SELECT i, CASE WHEN i % 100 > 14 THEN (random() * (2 + i % 150 / 4))::int END AS k,
                round((random() * 4 - 2)::numeric, CASE WHEN i % 37 = 0 THEN 3 ELSE 0 END) AS v
         FROM generate_series(1, 500) i",
    );
    for arguments in [
        "k",
        "k::text, v, 32, 3",
        "(k, true), nullif(v, 1), 16, 2, 5",
        // These leave the window for a builder, and come back.
        "k, CASE WHEN i % 90 = 20 THEN 2 ^ 52 ELSE round(v) END::float8, 32, 3",
        "(k, i % 2), CASE WHEN i % 90 = 20 THEN 2 ^ -20 ELSE round(v) END::float8, 32, 3",
    ] {
        check_frames(&mut db, &format!("ams_agg({arguments})"));
    }
}

#[test]
fn a_moving_sum_matches_a_recomputation() {
    let mut db = database();
    db.run(
        "SELECT setseed(0.2);
         CREATE TABLE t AS
         SELECT i, CASE WHEN i % 100 < 8 THEN NULL WHEN i % 100 < 16 THEN ams_empty() WHEN i % 17 = 0 THEN ams_empty(32, 3)
                   ELSE ams_agg((random() * (4 + i % 130 / 5))::int, round((random() * 4 - 2)::numeric, i % 50 / 47 * 2), 32, 3)
                   END AS s, ams_skim_agg(j, i, 32, 3) AS skimmed
         FROM generate_series(1, 500) i, generate_series(1, CASE WHEN i % 70 = 0 THEN 60 ELSE 2 END) j GROUP BY i",
    );
    for part in ["s", "skimmed", "CASE WHEN i % 90 = 20 THEN s / 2 ^ 20 ELSE s END"] {
        check_frames(&mut db, &format!("sum({part})"));
    }
}

#[test]
fn only_the_parts_in_a_frame_must_agree() {
    let mut db = database();
    let widths = |frame| {
        format!(
            "SELECT (ams_info(ams_agg(k, 1, width, 1) OVER w)).width, (ams_info(sum(s) OVER w)).width
             FROM (VALUES (1, 1, 8), (2, NULL, 8), (3, 1, 16)) t (i, k, width), ams_empty(k * width, 1) s
             WINDOW w AS (ORDER BY i ROWS {frame} PRECEDING)"
        )
    };
    assert_eq!(db.text(&widths(1)), "8|8\n8|8\n16|16");
    assert!(db.error(&widths(2)).message().contains("shape"));
}

#[test]
fn a_long_frame_takes_little_memory() {
    let mut db = database();
    db.run("SET work_mem = '1MB'; CREATE TABLE t AS SELECT i, ams_add(ams_empty(16, 1), i) AS s FROM generate_series(1, 300000) i");
    let sql = "SELECT ams_agg(i, 1, 16, 1) OVER w, sum(s) OVER w FROM t
               WINDOW w AS (ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) LIMIT 1000";
    assert!(db.peak_memory_added(sql) < 6 << 20);
}
