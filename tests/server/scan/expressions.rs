//! Expressions are evaluated for the same rows as in the ordinary plan, and give the same values.

use super::{assert_same_rows, assert_served, assert_uses_node, on_and_off, with_rows};

#[test]
fn arguments_can_be_any_expression() {
    let mut db = with_rows();
    // Enough rows that the node pays for handing on both states.
    db.run("INSERT INTO t TABLE t; ANALYZE t");
    db.run(
        "CREATE DOMAIN positive AS int CHECK (VALUE > 0);
         CREATE FUNCTION careful(n int) RETURNS text STABLE COST 1 LANGUAGE plpgsql
         AS 'BEGIN RETURN 10 / n; EXCEPTION WHEN division_by_zero THEN RETURN NULL; END'",
    );
    for arguments in [
        "k",
        "1",
        "NULL::int",
        "k, NULL",
        "t",
        "(k, (s, g)), v",
        "upper(s) || k, v::real",
        "s::varchar COLLATE \"C\", v * 0.25",
        "i::positive, abs(v)::int2",
        "CASE g WHEN 0 THEN s WHEN 1 THEN k::text END",
        "(ARRAY[k, i])[g], greatest(v, g)",
        "current_date + i, length(current_user)",
        "careful(v)",
    ] {
        assert_served(&mut db, &format!("SELECT ams_agg({arguments}), ams_skim_agg({arguments}) FROM t"));
    }
}

#[test]
fn system_columns_are_those_of_each_row() {
    let mut db = with_rows();
    for query in [
        "SELECT ams_agg((ctid::text, xmin::text, tableoid::int8)) FROM t",
        "SELECT ams_agg(k) FROM t WHERE ctid <> '(3,7)'",
        "SELECT ams_agg(hashtid(ctid)) FROM t",
        "SELECT ams_agg(k) FILTER (WHERE coalesce(ctid, '(0,0)') > '(3,7)') FROM t",
        "SELECT ams_agg(k, 1, 16, 1) FROM t GROUP BY ctid > '(3,7)'",
    ] {
        assert_served(&mut db, query);
    }
}

#[test]
fn a_condition_guards_what_follows_it() {
    let mut db = with_rows();
    for query in [
        "SELECT ams_agg(k, 100 / v) FILTER (WHERE v <> 0) FROM t",
        "SELECT ams_agg(k) FILTER (WHERE v <> 0 AND 100 / v > 30) FROM t",
        "SELECT ams_agg(k, CASE WHEN v <> 0 THEN 100 / v END) FROM t",
        "SELECT ams_agg(k, 100 / v, 16, 1) FROM t WHERE v <> 0 AND 100 / v > 0 GROUP BY 2 / v",
        "SELECT ams_agg(k, 1 / (SELECT 0)) FILTER (WHERE i < 0) FROM t",
    ] {
        assert_served(&mut db, query);
    }
}

#[test]
fn a_filter_guards_the_shape() {
    let query = "SELECT ams_agg(k, 1, 16 / (SELECT 0), 1) FILTER (WHERE i < 0) FROM t WHERE v > 0";
    assert_same_rows(&mut with_rows(), query);
}

#[test]
fn the_shape_can_be_a_grouped_expression() {
    let mut db = with_rows();
    db.run("SET my.width = 16");
    let width = "current_setting('my.width')::int";
    assert_served(&mut db, &format!("SELECT ams_agg(k, 1, {width}, 1) FROM t GROUP BY g"));
    assert_same_rows(&mut db, &format!("SELECT ams_agg(k, 1, {width}, 1) FROM t GROUP BY {width}"));
    assert_same_rows(&mut db, &format!("SELECT ams_agg(k, 1, {width} * 2, 1) FROM t GROUP BY g, {width}"));
}

#[test]
fn a_volatile_filter_runs_once_for_each_row_in_order() {
    let mut db = with_rows();
    db.run("CREATE SEQUENCE counter");
    let query = "SELECT ams_agg(k, v) FROM t WHERE nextval('counter') % 3 <> 1";
    assert_uses_node(&mut db, query);
    let [on, off] = on_and_off(&mut db, |db| {
        let sketch = db.text(query);
        db.check("currval('counter') = 20000");
        db.run("ALTER SEQUENCE counter RESTART");
        sketch
    });
    assert!(on == off);
}

#[test]
fn filters_can_hold_subqueries() {
    let mut db = with_rows();
    // Otherwise a subquery costs so much that the planner sees no difference between the plans.
    db.run("SET cpu_operator_cost = 0.00001");
    for filter in [
        "v > (SELECT avg(v) FROM t)",
        "k NOT IN (SELECT i FROM t WHERE g = 0)",
        "s > (SELECT 'word ' || n FROM generate_series(0, 2) n WHERE n = g)",
        "(SELECT true) AND v > 0",
        "(SELECT false)",
    ] {
        assert_served(&mut db, &format!("SELECT ams_agg(k, v, 16, 1) FROM t WHERE {filter}"));
    }
}
