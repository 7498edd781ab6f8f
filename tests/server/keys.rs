//! Keys follow `=`, and depend on nothing else. `tests/regress/sql/keys.sql` freezes their bits.

use harness::Session;

use crate::{SERVER, database};

/// Both the first row of a group and the later ones, which take another path.
fn sketch_of(db: &mut Session, key: &str) -> String {
    db.text(&format!("SELECT ams_agg({key}) FROM generate_series(1, 3)"))
}

const TYPES: &str = "CREATE DOMAIN positive AS int CHECK (VALUE > 0); CREATE DOMAIN codes AS positive[];
                     CREATE TYPE pair AS (a positive, gone int, b varchar(3)); ALTER TYPE pair DROP ATTRIBUTE gone";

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
        &["'ab'", "'ab'::text", "'ab'::varchar", "'ab'::name", "'ab '::char(5)", "'ab' COLLATE \"POSIX\""],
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
        &["ARRAY['ab', 'c']"],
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
    for key in [compressible, random, "repeat('12', 4000)::numeric", "array_fill(7, ARRAY[9000])", "(5, 'ab')::pair"] {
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
