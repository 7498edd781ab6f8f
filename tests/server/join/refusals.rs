//! What cannot be estimated is refused, by name.

use super::{assert_exact, assert_refused, size_of, with_tables};

fn assert_all_refused(cases: &[(&str, &str)]) {
    let mut db = with_tables();
    db.run("CREATE VIEW locking AS SELECT * FROM a FOR SHARE");
    cases.iter().for_each(|(query, named)| assert_refused(&mut db, query, named));
}

#[test]
fn joins_that_are_not_trees_of_equalities() {
    assert_all_refused(&[
        ("SELECT FROM a, b, c WHERE a.k = b.k AND b.w = c.x AND c.i = a.i", "cycle of join conditions among a, b, c"),
        ("SELECT FROM a JOIN b ON a.k < b.k", "a.k < b.k"),
        ("SELECT FROM a JOIN b ON a.k = b.k OR a.i = b.i", "OR"),
        ("SELECT FROM a JOIN b ON a.k IS NOT DISTINCT FROM b.k", "DISTINCT FROM"),
        ("SELECT FROM a, b, c WHERE a.k + b.k = c.k", "a.k + b.k"),
        ("SELECT FROM a, b WHERE EXISTS (SELECT FROM c WHERE c.i = a.i AND c.k = b.k)", "EXISTS"),
        ("WITH p AS (TABLE c) SELECT FROM a, b WHERE a.i IN (SELECT i FROM p WHERE p.k = b.k)", "p.k = b.k"),
        ("SELECT FROM a FULL JOIN b USING (k)", "FULL JOIN of a, b"),
        ("SELECT FROM a, LATERAL (SELECT FROM b WHERE b.k = a.k) s", "LATERAL reference in s"),
        ("SELECT FROM a, generate_series(1, a.k) g", "LATERAL reference in g"),
        ("SELECT FROM a LEFT JOIN b USING (k) JOIN c ON coalesce(b.w, 0) = c.x", "COALESCE(b.w, 0)"),
        ("SELECT FROM a JOIN b USING (k) LEFT JOIN c ON c.i = a.i AND c.x = b.w", "c.x = b.w"),
    ]);
}

#[test]
fn a_join_that_is_run_instead_gives_a_notice() {
    let mut db = with_tables();
    db.run("CREATE VIEW pairs AS SELECT a.i, b.w FROM a JOIN b USING (k)");
    let notices = db.reconnect_for_notices();

    for (query, reason) in [
        ("TABLE pairs", None),
        ("SELECT FROM pairs WHERE i < w", Some("a.i < b.w")),
        ("SELECT FROM (SELECT FROM a FULL JOIN b USING (k)) s", Some("FULL JOIN of a, b")),
    ] {
        db.run(&size_of(query));
        let messages = Vec::from_iter(notices.try_iter().map(|notice| notice.message().to_owned()));
        assert!(
            messages.len() == reason.iter().len() && reason.is_none_or(|reason| messages[0].contains(reason)),
            "{messages:?}"
        );
    }
}

#[test]
fn the_whole_row_of_a_nullable_join() {
    let mut db = with_tables();
    let query =
        "SELECT FROM c LEFT JOIN (a JOIN (SELECT k FROM b) n USING (k)) j ON j.i = c.i + 30 WHERE j::text IS NULL";
    // Before 16, PostgreSQL itself makes it a row of NULLs.
    if db.get("SELECT current_setting('server_version_num')::int >= 160000") {
        assert_refused(&mut db, query, "whole row of j");
    } else {
        assert_exact(&mut db, &[query]);
    }
    assert_exact(&mut db, &[&format!("SELECT FROM ({query}) s")]);
}

#[test]
fn a_volatile_key() {
    assert_all_refused(&[("SELECT FROM a JOIN b ON a.k = b.k * random()", "calls a volatile function")]);
}

#[test]
fn a_volatile_cte_that_two_inputs_share() {
    let cases = [
        "SELECT FROM r, r s",
        ", q AS (TABLE r) SELECT FROM q, q s",
        "SELECT FROM (SELECT DISTINCT n FROM r) p JOIN (SELECT DISTINCT n FROM r) q USING (n)",
        "SELECT FROM a, b WHERE a.i > (TABLE r) AND b.i > (TABLE r)",
    ];
    let queries = cases.map(|rest| format!("WITH r AS (SELECT random() AS n) {rest}"));
    assert_all_refused(&queries.each_ref().map(|query| (query.as_str(), "volatile and used twice")));
}

#[test]
fn ctes_that_double_without_end() {
    let ctes = String::from_iter((1..=40).map(|n| format!(", c{n} AS (SELECT FROM c{0}, c{0} again)", n - 1)));
    assert_all_refused(&[(&format!("WITH c0 AS (SELECT){ctes} TABLE c40"), "thousands of inputs")]);
}

#[test]
fn clauses_that_change_the_count() {
    assert_all_refused(&[
        ("SELECT k FROM a GROUP BY k", "GROUP BY"),
        ("SELECT FROM a GROUP BY ()", "GROUP BY"),
        ("SELECT FROM a HAVING true", "HAVING"),
        ("SELECT DISTINCT k FROM a", "DISTINCT"),
        ("SELECT DISTINCT ON (k) i FROM a", "DISTINCT"),
        ("TABLE a LIMIT 1", "LIMIT"),
        ("TABLE a OFFSET 1", "OFFSET"),
        ("TABLE a UNION ALL TABLE b", "UNION"),
        ("SELECT generate_series(1, k) FROM a", "set-returning"),
    ]);
}

#[test]
fn anything_but_one_read() {
    assert_all_refused(&[
        (" -- nothing", "empty"),
        ("TABLE a; TABLE b", "several statements"),
        ("TABLE a; DROP TABLE a", "several statements"),
        ("DELETE FROM a RETURNING *", "DELETE, a statement other than SELECT"),
        ("SELECT * INTO d FROM a", "SELECT INTO, a statement other than SELECT"),
        ("EXPLAIN ANALYZE TABLE a", "EXPLAIN, a statement other than SELECT"),
        ("COMMIT", "COMMIT, a statement other than SELECT"),
        ("WITH d AS (DELETE FROM a) TABLE b", "data-modifying"),
        ("TABLE a FOR UPDATE", "FOR UPDATE"),
        ("SELECT FROM b WHERE k IN (SELECT k FROM a FOR KEY SHARE)", "FOR UPDATE"),
        ("TABLE locking", "FOR SHARE"),
    ]);
}
