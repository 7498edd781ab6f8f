//! Rows are read correctly however they are stored.

use super::{analyze, assert_served, with_rows};

#[test]
fn values_can_be_short_long_compressed_or_out_of_line() {
    let mut db = with_rows();
    db.run(
        "ALTER TABLE t ADD body text, ADD amount numeric, ADD last int8;
         UPDATE t SET last = i, amount = CASE WHEN i % 500 = 0 THEN round(v, 9000) ELSE v END, body = CASE i % 400
             WHEN 0 THEN (SELECT string_agg(md5(n::text), '') FROM generate_series(g, 400) n)
             WHEN 1 THEN repeat('compressed' || g, 1000)
             WHEN 2 THEN repeat('compressed and moved' || g, 20000)
             WHEN 3 THEN repeat('x', 125 + g)
             ELSE s END;
         ALTER TABLE t ALTER body SET STORAGE EXTERNAL;
         UPDATE t SET body = body || '' WHERE i % 800 = 1",
    );
    analyze(&mut db);
    for query in [
        "SELECT ams_agg(body, last), ams_agg(last, amount), ams_agg((body, last)) FROM t",
        "SELECT ams_agg(last, length(body)) FROM t WHERE body <> 'word 1'",
        "SELECT md5(body), ams_agg(last, 1, 16, 1) FROM t GROUP BY body",
    ] {
        assert_served(&mut db, query);
    }
}

#[test]
fn columns_can_be_added_dropped_and_generated() {
    let mut db = with_rows();
    for change in [
        "ALTER TABLE t ADD a text DEFAULT 'old', ADD b int8 DEFAULT 7, ADD c int",
        "INSERT INTO t SELECT i, g, k, v, s, s, NULL, i FROM t WHERE i < 300",
        "ALTER TABLE t ALTER a SET DEFAULT 'new', DROP s, DROP g",
        "INSERT INTO t (k) SELECT k FROM t WHERE i < 300",
        "ALTER TABLE t DROP c, ADD c int GENERATED ALWAYS AS (v * 2) STORED",
    ] {
        db.run(change);
        assert_served(&mut db, "SELECT ams_agg(a, b), ams_agg(k, c), ams_agg(to_json(t)::text) FROM t");
    }
    if db.get("SELECT current_setting('server_version_num')::int >= 180000") {
        db.run("ALTER TABLE t ADD d int GENERATED ALWAYS AS (v * 3) VIRTUAL");
        assert_served(&mut db, "SELECT ams_agg(k, d) FROM t WHERE d > 0");
    }
}

#[test]
fn a_page_can_hold_the_most_rows() {
    let mut db = with_rows();
    db.run("CREATE TABLE bare (); INSERT INTO bare SELECT FROM t; ALTER TABLE bare ADD k int DEFAULT 5; ANALYZE bare");
    assert_served(&mut db, "SELECT ams_agg(k), ams_agg(1) FROM bare");
}
