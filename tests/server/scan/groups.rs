//! `GROUP BY` over columns of every kind.

use super::{analyze, assert_served, assert_shows, executed_plan, with_rows};

#[test]
fn any_type_can_be_grouped() {
    let mut db = with_rows();
    for hashing in ["on", "off"] {
        db.run(&format!("SET enable_hashagg = {hashing}"));
        for grouped in [
            "s",
            "s::varchar",
            "s::name",
            "repeat('x', v + 4)",
            "v",
            "v::int2, g",
            "v > 0",
            "v / 4.0",
            "md5(v::text)::uuid",
            "make_interval(days => v)",
            "ARRAY[g, v]",
            "int4range(g, 5)",
            "ROW(g, s)::text, v",
            "nullif(s, 'word 1'), nullif(g, 1)",
        ] {
            assert_served(&mut db, &format!("SELECT {grouped}, ams_agg(k, v, 16, 1) FROM t GROUP BY {grouped}"));
        }
    }
}

#[test]
fn equal_values_with_different_bytes_make_one_group() {
    let mut db = with_rows();
    // Either spelling may stand for the group.
    for grouped in ["round(g, i % 4)", "0::float8 * v", "rpad(g::text, 1 + i % 4)::bpchar"] {
        assert_served(&mut db, &format!("SELECT ams_agg(k, v, 16, 1) FROM t GROUP BY {grouped}"));
    }
}

#[test]
fn using_a_grouped_expression_makes_no_more_groups() {
    let mut db = with_rows();
    for query in [
        "SELECT (i % 3)::text, ams_skim_agg(k, v, 16, 1) FROM t GROUP BY i % 3",
        "SELECT ams_skim_agg(k, v, 16, 1) FROM t GROUP BY i % 3 HAVING ams_total(ams_agg(k, 1, 16, 1)) > i % 3",
        "SELECT rank() OVER (ORDER BY -(i % 3)), ams_skim_agg(k, v, 16, 1) FROM t GROUP BY i % 3",
        "SELECT GROUPING(i % 3), ams_skim_agg(k, v, 16, 1) FROM t GROUP BY i % 3",
    ] {
        assert_served(&mut db, query);
        assert_shows(&executed_plan(&mut db, query), "(SketchScan) (actual rows=3");
    }
}

#[test]
fn grouped_columns_can_be_constant() {
    let mut db = with_rows();
    for query in [
        "SELECT 'all', ams_agg(k) FROM t GROUP BY 1",
        "SELECT NULL::int, g, ams_agg(k) FROM t GROUP BY 1, 2",
        "SELECT g, ams_agg(k) FROM t WHERE g = 1 GROUP BY g",
        "SELECT i % 2, s, ams_agg(k, 1, 16, 1) FROM t WHERE i % 2 = 1 AND g >= 0 GROUP BY 1, 2",
        "SELECT current_date, ams_agg(k) FROM t GROUP BY 1",
    ] {
        assert_served(&mut db, query);
    }
}

#[test]
fn columns_that_depend_on_the_primary_key_are_carried() {
    let mut db = with_rows();
    db.run("ALTER TABLE t ADD PRIMARY KEY (g, i), ADD doc json DEFAULT '{}'; SET enable_indexscan = off");
    analyze(&mut db);
    assert_served(&mut db, "SELECT i, s, doc, ams_agg(k, v, 16, 1) FROM t GROUP BY g, i, v");
}

#[test]
fn no_rows_give_the_empty_sketch_or_no_groups() {
    let mut db = with_rows();
    // The planner still expects the rows that it last saw.
    db.run("DELETE FROM t; CREATE TABLE never_filled (LIKE t)");
    for table in ["t", "never_filled"] {
        assert_served(&mut db, &format!("SELECT ams_agg(k, 1, 16, 1) FROM {table}"));
        assert_served(&mut db, &format!("SELECT 1, ams_agg(k, 1, 16, 1) FROM {table} GROUP BY 1"));
    }
    assert_served(&mut db, "SELECT g, ams_agg(k) FROM t GROUP BY g");
}
