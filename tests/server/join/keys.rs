//! Keys match just when `=` says so.

use super::{assert_exact, assert_refused, with_tables};
use crate::database;

const NUMBERS: &str = "'0', '1', '1', '2', '-7', '16777217', NULL";
const FRACTIONS: &str =
    "'0', '-0', '1.0', '1.00', '0.1', '0.5', 'NaN', 'Infinity', '16777217', '9007199254740993', NULL";
const WORDS: &str = "'a', 'a ', 'A', '', ' ', 'é', NULL";
const TIMES: &str =
    "'2020-01-01', '2020-01-01 05:00', '2020-01-01 00:00+00', '2020-03-08 02:30', '2020-03-08 03:30', 'infinity'";
const PAIRS: &str = "'(1,a)', '(1,a)', '(1,)', '(,)', '(2,b)', NULL";

/// Joins each of the types to each, with these values.
fn assert_join_exactly(types: &[(&str, &str)]) {
    let mut db = database();
    db.run(
        "SET timezone = 'America/New_York';
         CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE TYPE pair AS (n int, s text);
         CREATE DOMAIN whole AS int; CREATE DOMAIN word AS varchar(9); CREATE DOMAIN day AS date;
         CREATE DOMAIN list AS int[]; CREATE DOMAIN couple AS pair",
    );
    for (table, (name, values)) in types.iter().enumerate() {
        db.run(&format!("CREATE TABLE t{table} AS SELECT unnest(ARRAY[{values}]::{name}[]) AS k"));
    }
    for (a, b) in (0..types.len()).flat_map(|a| (0..types.len()).map(move |b| (a, b))) {
        assert_exact(
            &mut db,
            &[
                &format!("SELECT FROM t{a} a JOIN t{b} b ON a.k = b.k"),
                &format!("SELECT FROM t{a} a LEFT JOIN (t{b} b JOIN t{a} c ON b.k = c.k) ON a.k = b.k"),
            ],
        );
    }
}

#[test]
fn numbers() {
    let (whole, other) = (["int", "bigint", "whole"], ["numeric", "real", "float8"]);
    assert_join_exactly(&[whole.map(|name| (name, NUMBERS)), other.map(|name| (name, FRACTIONS))].concat());
}

#[test]
fn strings() {
    assert_join_exactly(&["text", "varchar(5)", "char(3)", "name", "word"].map(|name| (name, WORDS)));
}

#[test]
fn dates_and_times() {
    assert_join_exactly(&["date", "timestamp", "timestamptz", "day"].map(|name| (name, TIMES)));
}

#[test]
fn object_identifiers() {
    assert_join_exactly(&["oid", "regclass", "int"].map(|name| (name, "'1259', '1259', '1247', NULL")));
}

#[test]
fn enums() {
    assert_join_exactly(&[("mood", "'sad', 'sad', 'glad', NULL")]);
}

#[test]
fn arrays() {
    assert_join_exactly(&[("list", "'{1,2}', '{1,2}', '[0:1]={1,2}', '{{1,2}}', '{}', '{1,NULL}', NULL")]);
}

#[test]
fn composites() {
    assert_join_exactly(&[("pair", PAIRS), ("couple", PAIRS)]);
}

#[test]
fn an_equality_that_keys_do_not_follow_is_refused() {
    let mut db = database();
    db.run(
        "CREATE TABLE t (n int, area box);
         CREATE FUNCTION is_near(int, int) RETURNS bool IMMUTABLE RETURN abs($1 - $2) < 2;
         CREATE OPERATOR public.= (LEFTARG = int, RIGHTARG = int, FUNCTION = is_near)",
    );
    assert_refused(&mut db, "SELECT FROM t a JOIN t b USING (area)", "a.area = b.area");
    assert_refused(&mut db, "SELECT FROM t a JOIN t b ON a.n OPERATOR(public.=) b.n", "b.n");
    assert_refused(
        &mut db,
        "SELECT FROM (SELECT (n, n) r FROM t) a JOIN (SELECT (n, n) r FROM t) b USING (r)",
        "a.r = b.r",
    );
}

#[test]
fn an_outer_join_takes_equal_keys_from_one_input() {
    assert_exact(
        &mut with_tables(),
        &[
            "SELECT FROM a JOIN b USING (k) LEFT JOIN (SELECT k, x AS w FROM c) c USING (k, w)",
            "SELECT FROM a JOIN b USING (k) LEFT JOIN c ON c.k = a.k AND b.w > 2",
            "SELECT FROM c RIGHT JOIN (a JOIN a d USING (k) JOIN b ON b.k = d.k) ON c.k = a.k AND c.x = b.w WHERE c.i IS NULL",
        ],
    );
}
