//! What the functions need PostgreSQL for. Their plain results are in `tests/regress`, which runs from here too.

use std::env;

use crate::{MIXED_SKETCHES, SERVER, database};

#[test]
fn installcheck_passes() {
    let mut make = SERVER.command("make");
    let output =
        make.arg("installcheck").envs(env::var_os("PG_CONFIG").map(|path| ("PG_CONFIG", path))).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
}

#[test]
fn a_modifier_holds_on_every_way_in() {
    let mut db = database();
    db.run("CREATE TABLE t (s ams_sketch(8, 2) NOT NULL DEFAULT ams_empty()); INSERT INTO t DEFAULT VALUES");
    assert_eq!(db.text("SELECT (ams_info(s)).* FROM t"), "8|2|NULL|NULL|0|t|18");
    db.run("UPDATE t SET s = s + (SELECT ams_agg('a', 2, 8, 2, 77))");
    assert_eq!(db.text("SELECT seed, key_type FROM t, ams_info(s)"), "77|text");

    let file = SERVER.home().join("wrong-shape").display().to_string();
    let copy = |format| {
        format!("COPY (SELECT ams_empty(9, 2)) TO '{file}' (FORMAT {format}); COPY t FROM '{file}' (FORMAT {format})")
    };
    let inserts = ["ams_empty(9, 2)", "ams_empty(9, 2)::bytea"].map(|value| format!("INSERT INTO t VALUES ({value})"));
    for statement in inserts.into_iter().chain(["text", "csv", "binary"].map(copy)) {
        let error = db.error(&statement);
        assert_eq!(error.code().code(), "22023", "{statement}");
        assert_eq!(error.message(), "expected a sketch of shape 8 x 2, not 9 x 2", "{statement}");
    }
}

#[test]
fn text_is_read_as_people_write_it_and_always_written_as_hex() {
    let mut db = database();
    db.run(&format!("{MIXED_SKETCHES}; SET bytea_output = 'escape'"));
    db.check(r"bool_and(s::text IS NOT DISTINCT FROM '\x' || encode(s::bytea, 'hex')) FROM mixed");
    db.check(
        r"bool_and((E' \t' || upper(s::text) || E' \r\n')::ams_sketch::bytea IS NOT DISTINCT FROM s::bytea) FROM mixed",
    );
}

#[test]
fn text_may_be_broken_between_pairs_of_digits() {
    let mut db = database();
    db.run(MIXED_SKETCHES);
    for gap in [" ", r"\n", r"\r\n\t"] {
        let broken = format!(r"regexp_replace(s::text, '(.{{6}})', E'\\1{gap}', 'g')");
        db.check(&format!(
            "bool_and(({broken} <> s::text AND {broken}::ams_sketch = s) IS TRUE) FROM mixed WHERE s IS NOT NULL"
        ));
    }
    assert_eq!(
        db.error("SELECT overlay(ams_empty()::text PLACING ' ' FROM 4 FOR 0)::ams_sketch").code().code(),
        "22P02"
    );
}

#[test]
fn a_string_can_be_assigned_to_a_sketch_column() {
    let mut db = database();
    db.run("CREATE TABLE t (s ams_sketch(8, 2))");
    let [right, wrong] = [8, 9].map(|width| db.text(&format!("SELECT ams_agg(1, 1, {width}, 2)")));
    for string in ["text", "varchar"] {
        let insert = format!("INSERT INTO t VALUES ($1::{string})");
        db.client.execute(&insert, &[&right]).unwrap();
        for (text, sqlstate) in [(&wrong[..], "22023"), (&right[..right.len() - 2], "22P02")] {
            assert_eq!(db.client.execute(&insert, &[&text]).unwrap_err().code().unwrap().code(), sqlstate);
        }
    }
    assert_eq!(db.text("TABLE t"), format!("{right}\n{right}"));
}

#[test]
fn a_column_of_mixed_shapes_sorts_hashes_and_refreshes() {
    let mut db = database();
    db.run(MIXED_SKETCHES);
    db.run(
        "INSERT INTO mixed (s) SELECT s FROM mixed;
         INSERT INTO mixed (s) SELECT ams_skim_agg(i) FROM generate_series(1, 20000) i;
         ANALYZE mixed;
         CREATE INDEX ON mixed USING hash (s);
         CREATE MATERIALIZED VIEW kept AS SELECT * FROM mixed; CREATE UNIQUE INDEX ON kept (id);
         UPDATE mixed SET s = s * 2 WHERE id % 14 = 0;
         REFRESH MATERIALIZED VIEW CONCURRENTLY kept;",
    );
    assert_eq!(crate::digest(&mut db, "kept"), crate::digest(&mut db, "mixed"));
    // NULL, two empty ones, twelve others, the skimmed twin of one, and the two that were doubled.
    for plan in ["SET enable_hashagg = off; SET enable_sort = on", "SET enable_hashagg = on; SET enable_sort = off"] {
        db.run(plan);
        assert_eq!(db.text("SELECT count(*) FROM (SELECT DISTINCT s FROM mixed) d"), "18");
        assert_eq!(db.text("SELECT count(*) FROM (SELECT s FROM mixed UNION SELECT s FROM kept) u"), "18");
    }
    db.check("s = ams_empty() FROM mixed ORDER BY s LIMIT 1");
    db.check("bool_and(((a.s < b.s) = (b.s > a.s) AND (a.s <= b.s) = (a.s < b.s OR a.s = b.s) AND (a.s <> b.s) = NOT (a.s >= b.s AND b.s >= a.s)) IS TRUE) FROM mixed a, mixed b WHERE (a.s, b.s) IS NOT NULL");
}

#[test]
fn sketches_compare_and_hash_as_their_bytes_do() {
    let mut db = database();
    db.run(MIXED_SKETCHES);
    // The first two have the same counters, and so have the last two.
    db.run(
        "INSERT INTO mixed (s) VALUES (ams_add(ams_empty(), 348781)), (ams_add(ams_empty(), 450311));
         INSERT INTO mixed (s) SELECT unnest(ARRAY[ams_agg(i), ams_skim_agg(i)]) FROM generate_series(1, 5000) i",
    );
    db.check(
        "bool_and((a.s = b.s) IS NOT DISTINCT FROM (a.id = b.id)) FROM mixed a, mixed b WHERE (a.s, b.s) IS NOT NULL",
    );
    for operator in ["=", "<>", "<", "<=", ">", ">="] {
        db.check(&format!("bool_and((a.s {operator} b.s) IS NOT DISTINCT FROM (a.s::bytea {operator} b.s::bytea)) FROM mixed a, mixed b"));
    }
    db.check("array_agg(id ORDER BY s) = array_agg(id ORDER BY s::bytea) FROM mixed");
    db.check(
        "count(DISTINCT ams_hash(s)) = count(s) AND count(DISTINCT ams_hash_extended(s, 1)) = count(s) FROM mixed",
    );
}

#[test]
fn a_changed_argument_is_never_served_stale() {
    let mut db = database();
    // Alike in length and header, each three times running, both inline and in TOAST.
    db.run(
        "CREATE TABLE t AS SELECT row_number() OVER () AS id, ams_agg(i, c::float8 / 7) AS s
         FROM unnest(ARRAY[3, 2000]) n, generate_series(1, 6) c, generate_series(1, n) i GROUP BY n, c;
         CREATE FUNCTION uncached(call text, a ams_sketch, b ams_sketch, OUT result float8) LANGUAGE plpgsql
         AS 'BEGIN EXECUTE ''SELECT '' || call || '' FROM (SELECT $1 AS a, $2 AS b) pair'' INTO result USING a, b; END';
         CREATE VIEW pairs AS SELECT x.s AS a, y.s AS b FROM t x, t y, generate_series(1, 3) ORDER BY x.id, y.id",
    );
    for call in ["ams_dot(a, b)", "a <-> b", "a <=> b", "ams_norm(a)", "ams_get(b, 2)", "(ams_dot_bounds(a, b)).upper"]
    {
        db.check(&format!("bool_and((({call}) = uncached('{call}', a, b)) IS TRUE) FROM pairs"));
    }
    db.run(
        "DO $$ DECLARE sketch ams_sketch := ams_empty(); BEGIN
             FOR i IN 1..60 LOOP
                 IF i % 3 = 0 THEN sketch := ams_add(sketch, 1); UPDATE t SET s = ams_add(s, 1, 1e6) WHERE id = 12; END IF;
                 ASSERT ams_get(sketch, 1) = i / 3;
                 ASSERT round(ams_get((SELECT s FROM t WHERE id = 12), 1) / 1e6) = i / 3;
             END LOOP;
         END $$",
    );
}

#[test]
fn sketches_with_the_same_length_and_checksum_are_told_apart() {
    let mut db = database();
    // XXH3 multiplies a short input's last two words, each xored with a constant. With this value in the first
    // of them, the product is zero whatever the last value is.
    let cancelling = f64::from_bits(0xdb97_9083_e96d_d4de);
    db.run(&format!(
        "CREATE TABLE t AS SELECT id, v, ams_from_array(ARRAY[1, '{cancelling:e}', v]::float8[]) AS s
         FROM unnest(ARRAY[5, 5, 5, 7, 7, 7, 5, 7, 5, 5, 7]) WITH ORDINALITY AS run (v, id)"
    ));
    db.check(
        "count(DISTINCT s) = 2 AND count(DISTINCT (length(bytes), substr(bytes, length(bytes) - 7))) = 1
         FROM t, CAST(s AS bytea) bytes",
    );
    let third = "ams_from_array('{0, 0, 1}')";
    for call in ["ams_get(s, 3)".into(), format!("ams_dot(s, {third})"), format!("-({third} <#> s)")] {
        db.check(&format!("bool_and(({call} = v) IS TRUE) FROM t"));
    }
    db.run("DO $$ DECLARE s ams_sketch; v int; BEGIN FOR s, v IN SELECT t.s, t.v FROM t LOOP ASSERT ams_get(s, 3) = v; END LOOP; END $$");
}

#[test]
fn a_repeated_argument_is_not_fetched_again() {
    let mut db = database();
    db.run("CREATE TABLE t AS SELECT ams_agg(i) AS s FROM generate_series(1, 50000) i; BEGIN");
    let toast_reads = "SELECT pg_stat_get_xact_blocks_fetched(reltoastrelid) FROM pg_class WHERE relname = 't'";
    let before: i64 = db.get(toast_reads);
    db.run("SELECT sum(ams_get(s, i) + ams_dot(s, ams_add(ams_empty(), i))) FROM t, generate_series(1, 1000) i");
    assert!((1..30).contains(&(db.get::<i64>(toast_reads) - before)));
}

#[test]
fn the_rust_example_shows_the_bytes_that_the_server_gives() {
    let source = include_str!("../../src/sketch/mod.rs");
    let (query, rest) = source.split_once("//! // SELECT").unwrap().1.split_once('\n').unwrap();
    assert_eq!(database().text(&format!("SELECT {query}")), format!(r"\x{}", rest.split('"').nth(1).unwrap()));
}

#[test]
fn sketches_that_take_turns_are_cached_within_work_mem() {
    let mut db = database();
    db.run(
        "CREATE TABLE t AS SELECT id, ams_agg(k, id * k) AS toasted, ams_agg(k, id) FILTER (WHERE k < 9) AS inline
         FROM generate_series(1, 100) id, generate_series(1, 3000) k GROUP BY id;
         CREATE TABLE expected AS SELECT id, ams_get(toasted, 5) AS value FROM t",
    );
    // The TOAST index is searched once for each fetch.
    let mut fetches = |work_mem: &str, id: &str| {
        db.run(&format!("BEGIN; SET LOCAL work_mem = '{work_mem}'"));
        let count =
            "SELECT pg_stat_get_xact_numscans(indexrelid) FROM pg_index JOIN pg_class c ON indrelid = reltoastrelid
                     WHERE c.oid = 't'::regclass";
        let before: i64 = db.get(count);
        db.check(&format!(
            "bool_and(ams_get(toasted, 5) = value AND ams_get(inline, 5) = id) FROM generate_series(0, 999) i,
             LATERAL (SELECT * FROM t JOIN expected USING (id) WHERE id = 1 + {id} OFFSET 0) turn"
        ));
        let after: i64 = db.get(count);
        db.run("COMMIT");
        after - before
    };
    assert_eq!(fetches("4MB", "i % 10"), 20);
    // Each new ten take the places of the last.
    assert_eq!(fetches("1MB", "i % 10 + i / 100 * 10"), 200);
    // There is room for just one, which keeps its place in a cycle and gives it up to a run.
    assert_eq!(fetches("64kB", "i % 10"), 902);
    assert_eq!(fetches("64kB", "i / 10"), 200);
}
