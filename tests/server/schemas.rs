//! What the reference says of queries that do not have the extension's schema on their `search_path`.

use harness::Session;

use crate::SERVER;

/// Three rows, with two different sketches in `a`.
fn with_hidden_extension() -> Session<'static> {
    let mut db = SERVER.bare_database("");
    db.run(
        "CREATE SCHEMA ext; CREATE EXTENSION ams SCHEMA ext;
         CREATE TABLE t AS
         SELECT ext.ams_from_array(ARRAY[n]) AS a, ext.ams_from_array('{10}') AS b FROM unnest(ARRAY[1, 1, 2]) n",
    );
    db
}

#[test]
fn unqualified_names_fail_rather_than_fall_back_on_a_cast() {
    let mut db = with_hidden_extension();
    let operators = ["+", "-", "<->", "<=>", "<#>", "=", "<>", "<", "<=", ">", ">=", "||"].map(|o| format!("a {o} b"));
    let others = [
        "sum(a)",
        "ams_agg(1)",
        "-a",
        "a * 2",
        "a / 2",
        "a = b::bytea",
        "a = b::text",
        "a IN (a, b)",
        "a IN (SELECT b FROM t)",
        "a IS DISTINCT FROM b",
        "nullif(a, b)",
        "CASE a WHEN b THEN 1 END",
        "(SELECT count(*) FROM t x JOIN t y USING (a))",
    ];
    for expression in operators.iter().map(String::as_str).chain(others) {
        assert_eq!(db.error(&format!("SELECT {expression} FROM t")).code().code(), "42883", "{expression}");
    }
}

#[test]
fn what_is_found_by_type_needs_no_schema() {
    let mut db = with_hidden_extension();
    for query in ["SELECT DISTINCT a FROM t", "SELECT a FROM t GROUP BY a", "SELECT a FROM t UNION SELECT a FROM t"] {
        db.check(&format!("count(*) = 2 FROM ({query}) different"));
    }
    db.check("array_agg(a::bytea ORDER BY a) = array_agg(a::bytea ORDER BY a::bytea) FROM t");
    db.run("INSERT INTO t SELECT b::bytea, a::text FROM t");
    db.check("estimate = 20 FROM ext.ams_join_size('SELECT * FROM unnest(ARRAY[1, 1, 1, 1]) k JOIN unnest(ARRAY[1, 1, 1, 1, 1]) l ON k = l')");
}

#[test]
fn qualified_operators_apply_from_left_to_right() {
    let mut db = with_hidden_extension();
    db.check("bool_and(ext.ams_total(b OPERATOR(ext.+) b OPERATOR(ext.*) 2) = (10 + 10) * 2) FROM t");
}
