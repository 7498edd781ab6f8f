//! Whole rows as keys: NULL fields, added columns, and records whose fields are not known in advance.

use crate::database;

const TABLE: &str = "CREATE TABLE t (id int, amount int, note text);
                     INSERT INTO t VALUES (1, 100, NULL), (1, 999, NULL), (1, 100, NULL), (NULL, NULL, NULL), (2, 5, 'x')";

#[test]
fn null_fields_count_in_every_kind_of_whole_row() {
    let mut db = database();
    db.run(&format!(
        "{TABLE}; CREATE VIEW v AS TABLE t; CREATE DOMAIN checked AS t;
         CREATE FUNCTION all_rows() RETURNS TABLE (a int, b int, c text) LANGUAGE sql AS 'TABLE t';
         CREATE TABLE p (LIKE t) PARTITION BY LIST (id); CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1);
         CREATE TABLE p2 (note text, amount int, id int); ALTER TABLE p ATTACH PARTITION p2 DEFAULT; INSERT INTO p TABLE t"
    ));
    assert_eq!(
        db.text("SELECT ams_total(s), kept_keys, ams_get(s, (1, 100, NULL)::t) FROM (SELECT ams_agg(t) s FROM t) _, ams_info(s)"),
        "5|4|2"
    );
    let expected = db.text("SELECT ams_agg(t) FROM t");
    for query in [
        "ams_agg(t.*) FROM t",
        "ams_agg(t ORDER BY amount) FROM t",
        "ams_agg(t) OVER () FROM t LIMIT 1",
        "ams_agg(t::checked) FROM t",
        "ams_agg((id, amount, note)::t) FROM t",
        "sum(ams_add(ams_empty(), t)) FROM t",
        "ams_agg(v) FROM v",
        "ams_agg(p) FROM p",
        "ams_agg(r) FROM all_rows() r",
        "ams_agg(r) FROM (TABLE t) r",
        "ams_agg(r) FROM (TABLE t OFFSET 0) r",
        "ams_agg(r) FROM (SELECT id + 0, amount + 0, note FROM t) r",
        "ams_agg(r) FROM (TABLE p1 UNION ALL SELECT id, amount, note FROM p2) r",
        "ams_agg(r) FROM (t CROSS JOIN (SELECT) nothing) r",
        "ams_agg(r) FROM (VALUES (true), (false)) o (matched) LEFT JOIN (TABLE t) r ON matched",
        "(WITH r AS MATERIALIZED (TABLE t) SELECT ams_agg(r) FROM r)",
        "(WITH r AS NOT MATERIALIZED (TABLE t) SELECT ams_agg(r) FROM r)",
    ] {
        assert_eq!(db.text(&format!("SELECT {query}")), expected, "{query}");
    }
    db.run("SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0");
    for query in ["ams_agg(p) FROM p", "ams_agg(r) FROM (TABLE p) r", "ams_agg(r) FROM (TABLE p OFFSET 0) r"] {
        assert_eq!(db.text(&format!("SELECT {query}")), expected, "{query}");
    }
}

#[test]
fn a_null_field_skips_only_a_constructed_row() {
    let mut db = database();
    db.run(&format!("{TABLE}; CREATE TYPE named AS (f1 int, f2 text); INSERT INTO t TABLE t"));
    for (key, total) in [
        ("(id, note)", "2"),
        ("ROW(t.*)", "2"),
        ("(id, note)::named", "10"),
        ("(1, t)", "10"),
        ("(1, (id, note))", "10"),
        ("ARRAY[t, NULL]", "10"),
        ("ARRAY[(id, note)]", "10"),
    ] {
        for query in
            [format!("ams_agg({key})) FROM t"), format!("ams_agg(k)) FROM (SELECT {key} AS k FROM t OFFSET 0) _")]
        {
            assert_eq!(db.text(&format!("SELECT ams_total({query}")), total, "{query}");
        }
    }
}

#[test]
fn triggers_see_the_default_of_a_column_added_later() {
    let mut db = database();
    db.run(&format!(
        "{TABLE}; CREATE TABLE kept (by_row ams_sketch, nested ams_sketch, by_statement ams_sketch); INSERT INTO kept DEFAULT VALUES;
         CREATE FUNCTION track() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
             IF TG_LEVEL = 'ROW' THEN
                 UPDATE kept SET by_row = ams_add(ams_add(by_row, OLD, -1), NEW),
                                 nested = nested + (SELECT ams_agg(ARRAY[r], v) FROM (VALUES (OLD, -1), (NEW, 1)) _ (r, v));
             ELSE
                 UPDATE kept SET by_statement = by_statement + (SELECT ams_agg(a) FROM added a) - (SELECT ams_agg(r) FROM removed r);
             END IF;
             RETURN NULL;
         END $$;
         CREATE TRIGGER by_row AFTER UPDATE ON t FOR EACH ROW EXECUTE FUNCTION track();
         CREATE TRIGGER by_statement AFTER UPDATE ON t REFERENCING OLD TABLE removed NEW TABLE added EXECUTE FUNCTION track()"
    ));
    for column in ["b int DEFAULT 5", "c text DEFAULT 'five'", "d int"] {
        db.run(&format!(
            "ALTER TABLE t ADD {column};
             UPDATE kept SET (by_row, nested, by_statement) = (SELECT ams_agg(t), ams_agg(ARRAY[t]), ams_agg(t) FROM t);
             UPDATE t SET amount = coalesce(amount, 0) + 1"
        ));
        let distances = "SELECT by_row <-> s, nested <-> arrays, by_statement <-> s
                         FROM kept, (SELECT ams_agg(t) AS s, ams_agg(ARRAY[t]) AS arrays FROM t) fresh";
        assert_eq!(db.text(distances), "0|0|0", "{column}");
    }
}

#[test]
fn a_stored_value_may_lack_an_added_field() {
    let mut db = database();
    db.run(
        "CREATE TYPE item AS (a int); CREATE TABLE t AS SELECT ROW(1)::item AS k FROM generate_series(1, 3);
         ALTER TYPE item ADD ATTRIBUTE b text",
    );
    db.check("ams_get(ams_agg(k), (1, NULL)::item) = 3 FROM t");
}

#[test]
fn a_null_field_has_its_present_type_under_a_cached_plan() {
    let mut db = database();
    db.run(
        "CREATE TYPE item AS (a int); CREATE TYPE holder AS (i item);
         CREATE FUNCTION kind(r holder) RETURNS text LANGUAGE plpgsql AS 'BEGIN RETURN (ams_info(ams_add(ams_empty(), r))).key_type; END';
         BEGIN",
    );
    assert_eq!(db.text("SELECT kind(ROW(NULL))"), "((number))");
    db.run("ALTER TYPE item ADD ATTRIBUTE b bool");
    assert_eq!(db.text("SELECT kind(ROW(NULL))"), "((number,bool))");
}

#[test]
fn an_absent_record_is_an_error_in_any_order_of_rows() {
    let mut db = database();
    for key in [
        "CASE i WHEN 1 THEN '{}'::record[] ELSE ARRAY[(i, i)] END",
        "ARRAY[CASE WHEN i > 1 THEN (i, i) END]",
        "(1, ROW(CASE WHEN i > 1 THEN (i, i) END))",
        "(SELECT r FROM (SELECT CASE WHEN i > 1 THEN (i, i) END AS nested) r)",
        "(SELECT r FROM (SELECT CASE WHEN i > 1 THEN ARRAY[(i, i)] END AS nested) r)",
    ] {
        for (series, call) in ["1, 3", "3, 1, -1"]
            .into_iter()
            .flat_map(|series| [(series, "ams_agg("), (series, "ams_add(ams_empty(), ")])
        {
            let query = format!("SELECT {call}{key}) FROM generate_series({series}) i");
            assert_eq!(db.error(&query).code().code(), "42P18", "{query}");
        }
    }
    // Another element of the same array tells the fields.
    db.check("ams_total(ams_agg(ARRAY[NULL, (i, i), NULL])) = 3 FROM generate_series(1, 3) i");
}
