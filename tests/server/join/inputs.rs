//! The ways to write a join, and what can be joined.

use super::{assert_exact, assert_size, with_tables};
use crate::PARALLEL;

#[test]
fn joins_can_be_written_in_any_way() {
    assert_exact(
        &mut with_tables(),
        &[
            "SELECT",
            "SELECT WHERE false",
            "TABLE a",
            "VALUES (1), (2)",
            "SELECT FROM a NATURAL JOIN b",
            "SELECT FROM a NATURAL LEFT JOIN b NATURAL RIGHT JOIN c",
            "SELECT FROM a JOIN b USING (k) JOIN c USING (k) WHERE k > 2",
            "SELECT FROM a RIGHT JOIN b USING (k) LEFT JOIN c USING (k) WHERE k IS NULL OR k > 4",
            "SELECT FROM a, b, c WHERE a.k = b.k AND b.k = c.k AND c.k = a.k ORDER BY a.i",
            "SELECT FROM a, b WHERE (a.k, a.v) = (b.k, b.w)",
            "SELECT FROM a, b, c WHERE a.k = b.k AND a.v = b.k",
            "SELECT FROM a p JOIN a q ON p.k = q.v CROSS JOIN a r",
            "SELECT FROM (a JOIN b USING (k)) j (key, first) JOIN c ON c.k = j.key WHERE j.first > 9 AND w < 3",
            "SELECT FROM a JOIN b USING (k) AS j WHERE j.k > 1 AND j IS NOT NULL",
            "SELECT FROM c LEFT JOIN (a JOIN (SELECT k::numeric FROM b) n USING (k)) j ON j.k = c.i WHERE j.k IS NULL",
        ],
    );
}

#[test]
fn the_select_list_does_not_count() {
    let mut db = with_tables();
    assert_size(&mut db, "SELECT count(*), sum(1 / (a.i - a.i)) FROM a, b;", "1200");
    assert_size(&mut db, "SELECT rank() OVER (ORDER BY a.i), (SELECT x FROM c) FROM a, b -- all pairs", "1200");
}

#[test]
fn filters_can_be_any_expression_of_one_input() {
    assert_exact(
        &mut with_tables(),
        &[
            "SELECT FROM a JOIN b USING (k) WHERE a.v IN (SELECT x FROM c) AND b.w NOT IN (SELECT x FROM c)",
            "SELECT FROM a JOIN b USING (k) WHERE EXISTS (SELECT FROM c JOIN b d USING (i) WHERE c.i = a.i + d.w)",
            "SELECT FROM a JOIN b USING (k) WHERE (SELECT count(*) FROM generate_series(1, k)) > 2",
            "SELECT FROM a JOIN b ON a.k = (SELECT max(c.k) FROM c WHERE c.i < b.i)",
            "SELECT FROM a, b WHERE EXISTS (SELECT FROM c WHERE x > 9)",
            "SELECT FROM b JOIN a USING (k) WHERE a IS NOT NULL AND b::text LIKE '%2%'",
            "SELECT FROM a LEFT JOIN b USING (k) WHERE b IS NULL",
            "SELECT FROM a LEFT JOIN b USING (k) WHERE to_jsonb(b) IS NULL",
            "SELECT FROM a JOIN b USING (k) WHERE b.ctid < '(0,9)' AND a.tableoid = 'a'::regclass",
            "SELECT FROM a LEFT JOIN b USING (k) WHERE b.ctid IS NULL",
            "SELECT FROM (SELECT a.i, b.w FROM a JOIN b USING (k)) s JOIN c USING (i) WHERE s::text LIKE '%2%'",
            "SELECT FROM (SELECT a.i, (SELECT max(x) FROM c WHERE c.i < b.i) m FROM a JOIN b USING (k)) s
         WHERE EXISTS (SELECT FROM c WHERE c.k = s.m)",
        ],
    );
}

#[test]
fn an_input_can_be_anything_in_from() {
    assert_exact(
        &mut with_tables(),
        &[
            "SELECT FROM a JOIN generate_series(1, (SELECT max(k) FROM c)) k USING (k)",
            "SELECT FROM a LEFT JOIN unnest(ARRAY[1, 1, 2], ARRAY[3]) WITH ORDINALITY u (k, l, n) USING (k) WHERE l IS NULL",
            "SELECT FROM a JOIN (VALUES (1), (1), (NULL), ((SELECT 2))) v (k) USING (k)",
            r#"SELECT FROM a JOIN json_to_recordset('[{"k": 1}, {"k": 2}]') r (k int) USING (k)"#,
            "SELECT FROM a LEFT JOIN (SELECT k FROM b UNION ALL SELECT x FROM c) u USING (k)",
            "SELECT FROM a JOIN (SELECT k, count(*) FROM b GROUP BY k) g USING (k) WHERE count > 3",
            "SELECT FROM a JOIN (SELECT k FROM b JOIN c USING (k) ORDER BY k LIMIT 9) l USING (k)",
            "SELECT FROM a JOIN (SELECT k FROM b FULL JOIN c USING (k)) f USING (k)",
            "SELECT FROM a JOIN (SELECT b.k FROM b JOIN c ON b.k < c.k) n USING (k)",
            "SELECT FROM a JOIN (SELECT k FROM b, generate_series(1, w)) l USING (k)",
            "SELECT FROM a LEFT JOIN (SELECT k, 1 AS one FROM b JOIN c USING (k)) s USING (k) WHERE one IS NULL",
            "SELECT FROM a TABLESAMPLE BERNOULLI (50) REPEATABLE (1) LEFT JOIN b TABLESAMPLE BERNOULLI (50) REPEATABLE (2) USING (k)",
        ],
    );
}

#[test]
fn ctes_can_be_used_anywhere() {
    assert_exact(
        &mut with_tables(),
        &[
            "WITH RECURSIVE r (k) AS (SELECT 1 UNION ALL SELECT k + 1 FROM r WHERE k < 5)
         SELECT FROM a JOIN r USING (k) LEFT JOIN r s ON s.k = a.v",
            "WITH p AS (SELECT k, w FROM a JOIN b USING (k)), q AS (SELECT k FROM p JOIN c USING (k))
         SELECT FROM q JOIN p USING (k) WHERE w IN (SELECT k FROM q)",
            "WITH p AS (TABLE a) SELECT FROM p JOIN (WITH p AS (TABLE b) SELECT k FROM p JOIN c USING (k)) s USING (k)",
            "WITH p AS (TABLE a) SELECT FROM (WITH p AS (SELECT DISTINCT k FROM p), q AS (TABLE p) SELECT FROM p JOIN q USING (k)) s",
            "SELECT FROM a JOIN (WITH RECURSIVE r (k) AS (SELECT 1 UNION SELECT k + 1 FROM r WHERE k < 5)
                                 SELECT k FROM r JOIN b USING (k) WHERE w IN (TABLE r)) s USING (k)",
            "SELECT FROM a, (WITH r AS (SELECT random() AS n) SELECT FROM r JOIN r s USING (n)) s",
            "WITH p AS (SELECT k, random() FROM a) SELECT FROM b LEFT JOIN p USING (k)",
            "WITH p AS (TABLE c) SELECT FROM a LEFT JOIN b USING (k) WHERE NOT EXISTS (SELECT FROM p WHERE p.k = b.w)",
        ],
    );
}

#[test]
fn a_materialized_cte_keeps_filters_out() {
    assert_exact(
        &mut with_tables(),
        &[
            "WITH p AS MATERIALIZED (SELECT * FROM a WHERE v::text::numeric > 0) SELECT FROM p JOIN b USING (k) WHERE 6 / v > 2",
        ],
    );
}

#[test]
fn a_sample_is_the_same_each_time_that_it_is_read() {
    let mut db = with_tables();
    db.run("CREATE TABLE u AS SELECT generate_series(1, 2000) AS i");
    for _ in 0..5 {
        assert_size(&mut db, "SELECT FROM u LEFT JOIN u s TABLESAMPLE BERNOULLI (50) USING (i)", "2000");
    }
}

#[test]
fn partitions_children_and_foreign_tables_are_read() {
    let mut db = with_tables();
    let (host, name) = (db.server.home().display().to_string(), db.database.clone());
    db.run(&format!(
        "CREATE TABLE parts (LIKE a) PARTITION BY LIST (v);
         CREATE TABLE part0 PARTITION OF parts FOR VALUES IN (0);
         CREATE TABLE others (v int, k int, i int);
         ALTER TABLE parts ATTACH PARTITION others DEFAULT;
         INSERT INTO parts TABLE a;
         CREATE TABLE child (extra text) INHERITS (c);
         INSERT INTO child TABLE b;
         CREATE EXTENSION postgres_fdw;
         CREATE SERVER here FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '{host}', dbname '{name}');
         CREATE USER MAPPING FOR postgres SERVER here;
         CREATE FOREIGN TABLE far (i int, k int, w int) SERVER here OPTIONS (table_name 'b')"
    ));
    let queries = [
        "SELECT FROM b LEFT JOIN parts USING (k)",
        "SELECT FROM b JOIN parts USING (k) WHERE v = 0",
        "SELECT FROM b JOIN parts USING (k) WHERE parts::text LIKE '%1)'",
        "SELECT FROM b LEFT JOIN ONLY parts USING (k)",
        "SELECT FROM a JOIN c USING (k) JOIN ONLY c d USING (k)",
        "SELECT FROM a LEFT JOIN (far JOIN far f USING (w)) ON a.k = f.k WHERE far.i IS DISTINCT FROM 4",
    ];
    assert_exact(&mut db, &queries);
    db.run(PARALLEL);
    assert_exact(&mut db, &queries);
}

#[test]
fn workers_can_read_the_inputs() {
    let mut db = with_tables();
    db.run(&format!(
        "{PARALLEL};
         CREATE FUNCTION is_worker(leader int) RETURNS bool PARALLEL SAFE LANGUAGE plpgsql
             AS 'BEGIN RETURN EXISTS (SELECT FROM pg_stat_get_activity(NULL) WHERE leader_pid = leader); END'"
    ));
    let leader = db.text("SELECT pg_backend_pid()");
    assert_size(&mut db, &format!("SELECT FROM a LEFT JOIN b USING (i) WHERE is_worker({leader})"), "40");
}

#[test]
fn joins_in_views_are_opened_and_not_run() {
    let mut db = with_tables();
    db.run(
        "CREATE TABLE big AS SELECT 1 AS k, i FROM generate_series(1, 10000) i;
         CREATE VIEW huge AS SELECT k, p.i FROM big p JOIN big q USING (k) JOIN big r USING (k);
         CREATE VIEW over_huge AS SELECT k + 0 AS k, i FROM huge ORDER BY i;
         CREATE VIEW with_cte AS WITH h AS (TABLE huge) TABLE h;
         SET statement_timeout = '1min'",
    );
    for query in [
        "TABLE huge",
        "WITH h AS (VALUES (1)) SELECT FROM with_cte, h",
        "SELECT FROM over_huge JOIN (VALUES (1)) v (k) USING (k)",
        "SELECT FROM (VALUES (1)) v (k) LEFT JOIN huge USING (k)",
        "WITH h AS (TABLE huge), g AS (TABLE h) SELECT FROM (SELECT * FROM g) s WHERE i > 0",
        "WITH h AS MATERIALIZED (TABLE huge) TABLE h",
    ] {
        assert_size(&mut db, query, "1000000000000");
    }
}
