//! The node can be run again, with other parameters.

use super::{assert_served, assert_uses_node, on_and_off, with_rows};
use crate::PARALLEL;

#[test]
fn generic_plans_follow_their_parameters() {
    let mut db = with_rows();
    db.run(
        "SET plan_cache_mode = force_generic_plan;
         PREPARE q (text, int, int, int8) AS SELECT ams_agg(s || $1, v, $3, 2, $4) FROM t WHERE v > $2",
    );
    let executions = ["('a', 0, 16, 1)", "('b', -9, 64, 2)", "(NULL, 0, 16, 1)", "('a', NULL, 0, 1)"];
    assert_uses_node(&mut db, "EXECUTE q('a', 0, 16, 1)");
    let [on, off] = on_and_off(&mut db, |db| executions.map(|values| db.text(&format!("EXECUTE q{values}"))));
    assert_eq!(on, off);
}

#[test]
fn a_correlated_subquery_follows_the_outer_row() {
    let mut db = with_rows();
    for inner in [
        "SELECT ams_agg(k, v, 16, 1) FROM t WHERE v < n",
        "SELECT ams_agg(k + n, v, 16, 1) FROM t GROUP BY g",
        "SELECT ams_agg(k, v, 16, 1) FILTER (WHERE v = n) FROM t GROUP BY g",
        "SELECT ams_agg(k, v, 16 + n, 1, n) FROM t GROUP BY g",
        "SELECT ams_agg(k, (SELECT n + 1), 16, 1) FROM t",
        "SELECT ams_agg(k, v, 16, 1) FROM t GROUP BY i % (n + 1)",
        "SELECT ams_agg(k, v, 16, 1) FROM t WHERE n <> 2",
        "SELECT ams_agg(k, n, 16, 1) FROM t GROUP BY g ORDER BY g LIMIT 1",
    ] {
        assert_served(&mut db, &format!("SELECT * FROM generate_series(0, 3) n, LATERAL ({inner}) sketches"));
    }
}

#[test]
fn a_nested_loop_can_repeat_it_unchanged() {
    let mut db = with_rows();
    db.run("SET enable_material = off; SET enable_hashagg = off");
    for settings in ["", PARALLEL] {
        db.run(settings);
        assert_served(
            &mut db,
            "SELECT * FROM generate_series(0, 3) n LEFT JOIN (SELECT g, ams_agg(k, v, 16, 1) FROM t GROUP BY g) s ON g < n",
        );
    }
}

#[test]
fn a_cursor_can_scroll_and_outlive_its_transaction() {
    let mut db = with_rows();
    let declare = "DECLARE c SCROLL CURSOR WITH HOLD FOR SELECT s, ams_agg(k, v, 16, 1) FROM t GROUP BY s ORDER BY s";
    assert_uses_node(&mut db, declare);
    let [on, off] = on_and_off(&mut db, |db| {
        db.text(&format!(
            "BEGIN; {declare}; FETCH 3 c; FETCH BACKWARD 2 c; FETCH LAST c; FETCH FIRST c; COMMIT; FETCH ALL c; CLOSE c"
        ))
    });
    assert_eq!(on.lines().count(), 13);
    assert_eq!(on, off);
}
