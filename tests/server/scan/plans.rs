//! When the planner picks the node, and what it reports.

use harness::Session;

use super::{NODE, assert_served, assert_shows, assert_uses_node, executed_plan, on_and_off, plan, with_rows};
use crate::PARALLEL;

#[test]
fn a_first_query_gets_the_node_unless_it_is_turned_off() {
    let db = with_rows();
    for call in ["ams_agg(k)", "ams_skim_agg(k, v)", "ams_agg(s, 0.5, 64, 3, 1)"] {
        let query = format!("SELECT {call} FROM t");
        assert_uses_node(&mut db.another(), &query);
        let mut fresh = db.another();
        fresh.run("SET ams.enable_scan = off");
        assert!(!plan(&mut fresh, &query).contains(NODE));
    }
}

#[test]
fn explain_counts_the_rows_of_the_ordinary_scan() {
    let mut db = with_rows();
    for filter in ["true", "v > 0", "i > 19990", "i % 5 > 0 AND random() < 2"] {
        let query = format!("SELECT ams_agg(k, 1, 16, 1) FROM t WHERE {filter}");
        let plans = on_and_off(&mut db, |db| executed_plan(db, &query));
        assert_shows(&plans[0], "Rows Read in Batches");
        let [on, off] = plans.map(|plan| {
            let scan = plan[plan.find("Seq Scan").unwrap()..].lines().map(str::trim);
            Vec::from_iter(scan.take_while(|line| !line.starts_with("Buffers") && *line != "Planning:")).join("\n")
        });
        assert_eq!(on, off);
    }
}

#[test]
fn statistics_count_every_row_read() {
    let mut db = with_rows();
    let query = "SELECT ams_agg(k) FROM t WHERE v > 0";
    assert_uses_node(&mut db, query);
    let rows_read =
        |db: &mut Session| db.get::<i64>("SELECT seq_tup_read FROM pg_stat_xact_user_tables WHERE relname = 't'");
    db.run("BEGIN");
    let counts = on_and_off(&mut db, |db| {
        let before = rows_read(db);
        db.run(query);
        rows_read(db) - before
    });
    assert_eq!(counts, [20000; 2]);
}

#[test]
fn an_index_scan_still_wins() {
    let mut db = with_rows();
    db.run("CREATE INDEX ON t (i); ALTER TABLE t ALTER i RESET (n_distinct); ANALYZE t");
    for filter in ["i = 5", "i BETWEEN 100 AND 400"] {
        let plan = plan(&mut db, &format!("SELECT ams_agg(k) FROM t WHERE {filter}"));
        assert!(plan.contains("Index") && !plan.contains(NODE), "{plan}");
    }
    assert_served(&mut db, "SELECT ams_agg(k) FROM t WHERE i > 100");
}

#[test]
fn what_it_does_not_serve_keeps_its_plan() {
    let mut db = with_rows();
    for query in [
        "SELECT sum(k) FROM t",
        "SELECT ams_agg(k), count(*) FROM t",
        "SELECT ams_agg(k), avg(k) FROM t",
        "SELECT ams_agg(DISTINCT k) FROM t",
        "SELECT ams_agg(k ORDER BY i) FROM t",
        "SELECT ams_agg(k) FROM t GROUP BY ROLLUP (g)",
        "SELECT ams_agg(k, random()) FROM t",
        "SELECT ams_agg(k) FILTER (WHERE random() < 0.5) FROM t",
        "SELECT ams_agg(k, 1, g + 16, 1) FROM t GROUP BY g",
        "SELECT ams_agg(a.k) FROM t a JOIN t b USING (i)",
        "SELECT ams_agg(k) FROM t TABLESAMPLE SYSTEM (50)",
    ] {
        let [on, off] = on_and_off(&mut db, |db| plan(db, query));
        assert_eq!(on, off);
    }
}

#[test]
fn any_plan_can_stand_above_it() {
    let mut db = with_rows();
    for query in [
        "SELECT g FROM t GROUP BY g HAVING ams_total(ams_agg(k, g, 16, 1)) > 0",
        "SELECT ams_agg(k, v, 16, 1) FROM t HAVING ams_total(ams_agg(s, 1, 16, 1)) > (SELECT 5)",
        "SELECT s FROM t GROUP BY s ORDER BY ams_norm(ams_agg(k, v, 16, 1)) DESC LIMIT 2",
        "SELECT g, sum(ams_agg(k, v, 16, 1)) OVER (ORDER BY g) FROM t GROUP BY g",
        "SELECT DISTINCT ams_agg(g, 0, 16, 1) FROM t GROUP BY s",
        "SELECT g + 1, g, g, ams_agg(k, 1, 16, 1), -ams_agg(k, 1, 16, 1) FROM t GROUP BY g, g",
        "SELECT generate_series(0, g), ams_agg(k, 1, 16, 1) FROM t GROUP BY g",
        "SELECT (SELECT ams_total(ams_agg(t.k)) + n FROM generate_series(1, 1) n) FROM t",
        "WITH c AS MATERIALIZED (SELECT g, ams_agg(k, 1, 16, 1) s FROM t GROUP BY g) SELECT a.s - b.s FROM c a, c b",
    ] {
        assert_served(&mut db, query);
    }
}

#[test]
fn workers_share_the_pages() {
    let mut db = with_rows();
    db.run(PARALLEL);
    for leader in ["on", "off"] {
        db.run(&format!("SET parallel_leader_participation = {leader}"));
        for query in [
            "SELECT ams_agg(k, v, 64, 3), ams_agg(s, 1, 16, 1) FILTER (WHERE v > (SELECT 1)) FROM t",
            "SELECT s, ams_agg(k, v, (SELECT 16), 1) FROM t WHERE g > 0 GROUP BY s",
        ] {
            assert_shows(&executed_plan(&mut db, query), "Workers Launched");
            assert_served(&mut db, query);
        }
    }
}

#[test]
fn compiled_expressions_give_the_same() {
    let mut db = with_rows();
    db.run("SET jit = on; SET jit_above_cost = 0");
    for filter in ["v > 0", "v > 0 AND random() < 2", "v NOT IN (SELECT generate_series(1, 2))"] {
        assert_served(&mut db, &format!("SELECT i % 2, ams_agg(s || k, v, 16, 1) FROM t WHERE {filter} GROUP BY 1"));
    }
}
