//! Keys follow `=`, and depend on nothing else. `tests/regress` freezes their bits.

use std::time::Instant;

use harness::Session;

use crate::{SERVER, database};

/// Both the first row of a group and the later ones, which take another path.
fn sketch_of(db: &mut Session, key: &str) -> String {
    db.text(&format!("SELECT ams_agg({key}) FROM generate_series(1, 3)"))
}

const TYPES: &str = "CREATE DOMAIN positive AS int CHECK (VALUE > 0); CREATE DOMAIN codes AS positive[];
                     CREATE TYPE pair AS (a positive, gone int, b varchar(3)); ALTER TYPE pair DROP ATTRIBUTE gone;
                     CREATE TYPE word AS ENUM ('ab', 'c'); CREATE TYPE other_word AS ENUM ('c', 'ab')";

#[test]
fn equal_values_are_one_key_and_others_are_not() {
    let classes: &[&[&str]] = &[
        &["5::int2", "5", "5::int8", "5.00", "5::float4", "5::float8", "5::positive"],
        &["0", "'-0'::float8", "0.000"],
        &["-70000", "-7e4", "-70000::float4"],
        &["0.1", "0.10", "0.1::float8"],
        &["0.1::float4", "0.10000000149011612"],
        &["1e19", "1e19::float8"],
        &["10000000000000000001"],
        &["1e-100", "1e-100::float8"],
        &["9223372036854775807", "9223372036854775807.0"],
        &["'NaN'::float4", "'NaN'::numeric"],
        &["'Infinity'::float8", "'Infinity'::numeric"],
        &["'-Infinity'::float8", "'-Infinity'::numeric"],
        &["'5'"],
        &[
            "'ab'",
            "'ab'::text",
            "'ab'::varchar",
            "'ab'::name",
            "'ab '::char(5)",
            "'ab' COLLATE \"POSIX\"",
            "'ab'::word",
            "'ab'::other_word",
        ],
        &["'ab '", "'ab '::varchar"],
        &["'ab'::bytea"],
        &["date '1999-05-06'", "timestamp '1999-05-06 00:00'"],
        &["date 'infinity'", "timestamp 'infinity'"],
        &["date '-infinity'", "timestamp '-infinity'"],
        &["date '5000000-01-01'"],
        &["timestamptz '1999-05-06 00:00+00'", "timestamptz '1999-05-06 02:00+02'"],
        &["inet '10.0.0.0/8'", "cidr '10/8'"],
        &["inet '10.0.0.0'"],
        &["inet '::ffff:10.0.0.0'"],
        &["(5, 'ab')", "(5.0, 'ab'::name)", "(5, 'ab')::pair"],
        &["('ab', 5)"],
        &["((5, 'ab'), 1)", "((5, 'ab')::pair, 1.0)"],
        &["ARRAY[1, 2]", "ARRAY[1.0, 2]", "'{1,2}'::int2[]", "'{1,2}'::codes"],
        &["'[0:1]={1,2}'::int[]"],
        &["'{{1,2}}'::int[]"],
        &["'{1,NULL,2}'::int[]", "'{1,NULL,2}'::numeric[]"],
        &["'{1,2,NULL}'::int[]"],
        &["'{}'::int[]"],
        &["ARRAY['a', 'bc']", "'{a,bc}'::name[]", "'{a,bc}'::char(9)[]"],
        &["ARRAY['ab', 'c']", "'{ab,c}'::word[]"],
        &["(5, NULL)::pair"],
        &["(NULL, NULL)::pair"],
        &["interval '1 mon'", "interval '30 days'", "interval '720 hours'", "interval '2 mon -29 days -24 hours'"],
        &["interval '1 year'", "interval '360 days'"],
        &["jsonb '5'", "jsonb '5.0'"],
        &["jsonb '[5]'", "jsonb '[5.00]'"],
        &["ARRAY[(5, 'ab'::text)]", "ARRAY[(5, 'ab')::pair]"],
    ];
    let mut db = database();
    db.run(TYPES);
    let mut seen = Vec::new();
    for class in classes {
        let sketch = sketch_of(&mut db, class[0]);
        class.iter().for_each(|key| assert_eq!(sketch_of(&mut db, key), sketch, "{key} and {}", class[0]));
        assert!(!seen.contains(&sketch), "{}", class[0]);
        assert_eq!(
            db.text(&format!("SELECT kept_keys, ams_get('{sketch}', {}) FROM ams_info('{sketch}')", class[0])),
            "1|3"
        );
        seen.push(sketch);
    }
}

#[test]
fn storage_does_not_matter() {
    let mut db = database();
    let (compressible, random) =
        ("repeat('ab', 5000)", "(SELECT string_agg(md5(i::text), '') FROM generate_series(1, 500) i)");
    for key in [
        compressible,
        random,
        "repeat('12', 4000)::numeric",
        "array_fill(7, ARRAY[9000])",
        "to_jsonb(array_fill(0.5, ARRAY[9000]))",
        r#"jsonb '{"a": [1.5, "b", {"c": 2}]}'"#,
        "(5, 'ab')::pair",
    ] {
        db.run(&format!("BEGIN; {TYPES}; CREATE TABLE t AS SELECT {key} AS k FROM generate_series(1, 3)"));
        assert_eq!(db.text("SELECT ams_agg(k) FROM t"), sketch_of(&mut db, key));
        assert_eq!(db.text("SELECT ams_agg(t) FROM t"), sketch_of(&mut db, &format!("ROW({key})")));
        db.run("ROLLBACK");
    }
}

#[test]
fn the_database_encoding_does_not_matter() {
    let query = "SELECT ams_agg(w), ams_agg(w::name), ams_agg((w::char(9), ARRAY[w])), ams_agg(repeat(w, 5000))
                 FROM unnest(ARRAY['plain', 'café', 'Ångström', '', 'café']) w";
    let mut latin1 = SERVER.bare_database("ENCODING 'LATIN1'");
    latin1.run("CREATE EXTENSION ams");
    latin1.check("octet_length('é') = 1");
    assert_eq!(latin1.text(query), database().text(query));
}

#[test]
fn a_row_type_may_change_under_a_cached_plan() {
    let mut db = database();
    db.run(
        "CREATE TABLE t (a int); INSERT INTO t VALUES (1);
         CREATE FUNCTION kind(r anyelement) RETURNS text LANGUAGE plpgsql AS 'BEGIN RETURN (ams_info(ams_add(ams_empty(), r))).key_type; END';
         BEGIN",
    );
    assert_eq!(db.text("SELECT kind(t) FROM t"), "(number)");
    db.run("ALTER TABLE t ALTER a TYPE text, ADD b bool DEFAULT true");
    assert_eq!(db.text("SELECT kind(t) FROM t"), "(text,bool)");
}

/// Checks every pair of the values in `k`, on the first row's path and on the later rows'.
fn check_keys_follow_equality(db: &mut Session, values: &str) {
    db.run(&format!("CREATE TABLE v AS SELECT row_number() OVER () AS id, k FROM ({values}) given (k)"));
    db.run(
        "CREATE TABLE s AS SELECT id, k, ams_agg(k)::bytea AS s, (ams_info(ams_agg(k))).kept_keys
            FROM v, generate_series(1, 3) GROUP BY id, k",
    );
    assert_eq!(db.text("SELECT a.k, b.k FROM s a, s b WHERE (a.k = b.k) <> (a.s = b.s) OR a.kept_keys <> 1"), "");
    db.check("count(DISTINCT k) BETWEEN 20 AND count(*) - 5 FROM v");
}

#[test]
fn jsonb_keys_follow_equality() {
    let values = r#"
        WITH simple (j) AS (SELECT unnest(ARRAY[
            'null', 'true', 'false', '0', '-0.0', '1', '1.0', '10e-1', '1.5', '1e30', '"1"', '""', '"a"', '"null"', '[]', '{}',
            '[[]]', '[{}]', '[1, 2]', '[2, 1]', '[[1], 2]', '[1, [2]]', '[[1, 2]]', '["a", 1]', '{"a": 1}', '{"a": 0, "a": 1}',
            '{"a": 1, "b": 2}', '{"b": 2.0, "a": 1}', '{"a": 2, "b": 1}', '{"a": "b"}', '{"b": "a"}', '{"a": null}']::jsonb[]))
        SELECT unnest(ARRAY[j, jsonb_build_array(j), jsonb_build_object('odd', j), jsonb_build_array('x', j, 1),
                            (SELECT jsonb_object_agg(i, CASE i WHEN 40 THEN j ELSE to_jsonb(i) END) FROM generate_series(1, 50) i),
                            (SELECT jsonb_agg(CASE i WHEN 400 THEN j ELSE to_jsonb(i::text) END) FROM generate_series(1, 500) i)])
        FROM simple"#;
    check_keys_follow_equality(&mut database(), values);
}

#[test]
fn interval_keys_follow_equality() {
    let mut db = database();
    let has_infinities = db.get("SELECT current_setting('server_version_num')::int >= 170000");
    let infinities = if has_infinities { "UNION ALL VALUES (interval 'infinity'), ('-infinity')" } else { "" };
    // The last value is 2^64 microseconds, which must not wrap round to zero.
    let values = format!(
        "SELECT make_interval(months => m, days => d, hours => h)
         FROM unnest(ARRAY[0, 1, -1, 2147483646, 2147483647, -2147483648]) m, unnest(ARRAY[0, 1, 30, -30, 2147483647]) d,
              unnest(ARRAY[0, 24, -720]) h
         UNION ALL VALUES (interval '213503982 days 08:01:49.551616') {infinities}"
    );
    check_keys_follow_equality(&mut db, &values);
}

#[test]
fn labels_and_json_strings_do_not_depend_on_the_encoding() {
    // `jsonb` puts shorter names first, and "éé" is shorter than "abc" only in LATIN1.
    let query = r#"CREATE TYPE drink AS ENUM ('tea', 'café');
                   SELECT ams_agg(w::drink), ams_agg(to_jsonb(w)), ams_agg(jsonb_build_object('éé', w, 'abc', ARRAY[w]))
                   FROM unnest(ARRAY['tea', 'café', 'tea', 'café']) w"#;
    let expected = database().text(query);
    for encoding in ["LATIN1", "EUC_JP"] {
        let mut db = SERVER.bare_database(&format!("ENCODING '{encoding}'"));
        db.run("CREATE EXTENSION ams");
        assert_eq!(db.text(query), expected);
    }
}

#[test]
fn errors_quote_names_and_input_in_any_encoding() {
    for encoding in ["UTF8", "LATIN1", "EUC_JP", "SQL_ASCII"] {
        let mut db = SERVER.bare_database(&format!("ENCODING '{encoding}'"));
        db.run(r#"CREATE EXTENSION ams; CREATE TYPE "é%s" AS RANGE (subtype = int)"#);
        let error = db.error(r#"SELECT ams_agg('empty'::"é%s")"#);
        assert_eq!((error.code().code(), error.message()), ("0A000", r#"type "é%s" cannot be a sketch's key"#));
        // PostgreSQL raises this one itself, from within a call of ours.
        let error = db.error("DO $$ BEGIN PERFORM NULL::ams_sketch('é', 3); END $$");
        assert_eq!((error.code().code(), error.message()), ("22P02", r#"invalid input syntax for type integer: "é""#));
        assert_eq!(error.where_().unwrap().matches("inline_code_block").count(), 1);
    }
}

#[test]
fn a_renamed_label_is_a_new_key_at_once() {
    let mut db = database();
    db.run("CREATE TYPE mood AS ENUM ('ok'); CREATE TABLE t AS SELECT 'ok'::mood AS k FROM generate_series(1, 3)");
    let is_its_label = "ams_agg(k)::bytea = ams_agg(k::text)::bytea FROM t";
    db.check(is_its_label);
    db.another().run("ALTER TYPE mood RENAME VALUE 'ok' TO 'fine'");
    db.check(is_its_label);
    for change in ["BEGIN; ALTER TYPE mood RENAME VALUE 'fine' TO 'good'", "ROLLBACK"] {
        db.run(change);
        db.check(is_its_label);
    }
}

#[test]
fn an_enum_may_have_more_labels_than_are_cached() {
    let mut db = database();
    let labels = db.text("SELECT string_agg(quote_literal(i), ',') FROM generate_series(1, 3000) i");
    db.run(&format!("CREATE TYPE many AS ENUM ({labels})"));
    db.check(
        "ams_agg(k)::bytea = ams_agg(k::text)::bytea FROM generate_series(1, 2), unnest(enum_range(NULL::many)) k",
    );
}

#[test]
fn a_timeout_stops_work_on_one_huge_key() {
    for key in ["array_fill(0.1::float4, ARRAY[5000000])", "('[' || repeat('0.1,', 2000000) || '1]')::jsonb"] {
        let mut db = database();
        // The plan holds the key as a constant, so that later runs only hash it.
        db.run(&format!("PREPARE huge AS SELECT ams_agg({key}); EXECUTE huge"));
        let whole = (0..3).map(|_| db.time("EXECUTE huge")).min().unwrap();
        db.run(&format!("SET statement_timeout = {}", 1 + whole.as_millis() / 10));
        let stopped = (0..3).map(|_| {
            let start = Instant::now();
            assert_eq!(db.error("EXECUTE huge").code().code(), "57014");
            start.elapsed()
        });
        let stopped = stopped.min().unwrap();
        assert!(stopped < whole / 2, "{key}: stopped after {stopped:?} of {whole:?}");
    }
}

#[test]
fn every_character_of_an_encoding_has_its_utf8_key() {
    for encoding in ["LATIN1", "LATIN9", "WIN1252", "KOI8R", "WIN874", "ISO_8859_7"] {
        let mut db = SERVER.bare_database(&format!("ENCODING '{encoding}'"));
        db.run(&format!(
            "CREATE EXTENSION ams;
             CREATE TABLE t (k text, utf8 bytea);
             DO $$ DECLARE k text; BEGIN
                 FOR byte IN 1..255 LOOP
                     k := convert_from(set_byte('a.bcdefg', 1, byte), '{encoding}');
                     BEGIN
                         INSERT INTO t SELECT repeat(k, n), convert_to(repeat(k, n), 'UTF8') FROM unnest(ARRAY[1, 128, 129]) n;
                     EXCEPTION WHEN untranslatable_character THEN END;
                 END LOOP;
             END $$"
        ));
        // Text and `bytea` hash alike, and differ only in their key type.
        db.check("count(*) > 600 AND ams_embedding(ams_agg(k)) = ams_embedding(ams_agg(utf8)) FROM t");
    }
}

#[test]
fn a_character_that_unicode_lacks_is_an_error() {
    let mut db = SERVER.bare_database("ENCODING 'WIN1252'");
    db.run("CREATE EXTENSION ams");
    let error = db.error(r"SELECT ams_agg(k) FROM unnest(ARRAY['é', 'è', E'\x81']) k");
    assert_eq!(error.code().code(), "22P05");
}
