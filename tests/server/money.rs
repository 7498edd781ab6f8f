//! `numeric` values add and cancel exactly, by every route.

use crate::database;

#[test]
fn amounts_that_cancel_leave_no_key() {
    let mut db = database();
    db.run("CREATE TABLE t AS SELECT unnest(ARRAY[0.10, 0.20, -0.10, -0.20, 1e-9, 1234.567, -1234.567000001]) AS v");
    for sketch in ["ams_agg(1, v)", "ams_skim_agg(1, v)", "sum(ams_add(ams_empty(), 1, v))"] {
        db.check(&format!("kept_keys = 0 AND is_exact FROM ams_info((SELECT {sketch} FROM t))"));
    }
    db.check("ams_add(ams_add(ams_empty(), 1, 0.1), 1, 0.2) = ams_add(ams_empty(), 1, 0.3)");
    db.check("ams_get(s, 1) = 0.3::float8 AND ams_total(s) = 0.3::float8 AND ams_dot(s, s) = 0.09::float8 FROM (SELECT ams_agg(1, v) AS s FROM (VALUES (0.1), (0.2)) t (v)) built");
    // The declared scale does not count, only the places in use.
    db.check("ams_agg(1, 9007199254740991::numeric(30, 9)) = ams_agg(1, 9007199254740991::float8)");
    db.check("ams_agg(1, 90071992547409.91) * 100 = ams_agg(1, 9007199254740991::float8)");
}

#[test]
fn a_ledger_stays_as_small_as_its_open_accounts() {
    let mut db = database();
    db.run(
        "CREATE TABLE entries AS
         SELECT step, k, (CASE step WHEN 1 THEN a WHEN 2 THEN b ELSE -a - b END)::numeric(10, 2) AS v
         FROM generate_series(1, 30000) k, generate_series(1, 3) step, LATERAL (SELECT k % 997 / 100.0, k % 89 / 10.0 + 1) amounts (a, b)
         WHERE step < 3 OR k > 20;
         CREATE TABLE open AS SELECT ams_agg(k, v) AS s FROM entries WHERE k <= 20;
         DO $$ DECLARE ledger ams_sketch := ams_empty(); entry record; BEGIN
             FOR entry IN SELECT * FROM entries WHERE k <= 3000 ORDER BY k, step LOOP
                 ledger := ams_add(ledger, entry.k, entry.v);
             END LOOP;
             ASSERT ledger = (SELECT s FROM open);
         END $$",
    );
    db.check("(SELECT sum(s ORDER BY step) FROM (SELECT step, ams_agg(k, v) AS s FROM entries GROUP BY step, k / 1000) parts) = (TABLE open)");
}

#[test]
fn cents_take_a_byte_more_than_whole_cents() {
    let mut db = database();
    db.run("CREATE TABLE t AS SELECT i AS k, (i * 7919 % 50000 / 100.0)::numeric(10, 2) AS v FROM generate_series(1, 30000) i");
    for (aggregate, keys) in [("ams_agg", 1), ("ams_agg", 20), ("ams_agg", 30_000), ("ams_skim_agg", 30_000)] {
        db.check(&format!(
            "cents * 100 = whole AND (ams_info(cents)).bytes <= (ams_info(whole)).bytes + 1
             FROM (SELECT {aggregate}(k, v), {aggregate}(k, (v * 100)::int) FROM t WHERE k <= {keys}) built (cents, whole)"
        ));
    }
}

#[test]
fn bounds_include_compacting() {
    database().check(
        "lower <= 50 AND 50 <= upper
         FROM (SELECT ams_agg(k, 1000 + k % 977) AS a, ams_agg(k) FILTER (WHERE k <= 50) AS d FROM generate_series(1, 20000) k) built,
              ams_dot_bounds(ams_compact(a + d) - ams_compact(a), d)",
    );
}
