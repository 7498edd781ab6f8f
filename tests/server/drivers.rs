//! The recipes' calls as a driver makes them: with bound parameters, in binary.

use postgres::types::Type;

use crate::database;

#[test]
fn parameters_need_no_casts_but_for_the_key() {
    let mut db = database();
    db.run("CREATE TABLE t (name text PRIMARY KEY, s ams_sketch(1600, 3) NOT NULL DEFAULT ams_empty())");
    let client = &mut db.client;
    let build =
        "INSERT INTO t SELECT $1, ams_agg(word, $2, ams_width($3), ams_depth($4), $5) FROM unnest($6::text[]) word";
    client.execute(build, &[&"a", &2.0, &0.1, &0.05, &7_i64, &vec!["x", "y", "x"]]).unwrap();
    client.execute("UPDATE t SET s = ams_add(s * $1, $2, $3) / $4", &[&3.0, &"y", &2.0, &2.0]).unwrap();
    let row = client
        .query_one("SELECT ams_get(s, $1), lower FROM t, ams_dot_bounds(s, s, confidence => $2)", &[&"x", &0.9])
        .unwrap();
    assert_eq!((row.get(0), row.get(1)), (6.0, 52.0));

    let number: f64 = client
        .query_typed(
            "SELECT ams_get(ams_from_array($1), $2)",
            &[(&vec![4.0, 5.0], Type::FLOAT8_ARRAY), (&2_i64, Type::INT8)],
        )
        .unwrap()[0]
        .get(0);
    assert_eq!(number, 5.0);
}

#[test]
fn a_sketch_travels_as_bytes() {
    let mut db = database();
    db.run("CREATE TABLE t (s ams_sketch)");
    let bytes: Vec<u8> = db.get("SELECT ams_agg(i)::bytea FROM generate_series(1, 5000) i");
    db.client.execute("INSERT INTO t VALUES ($1::bytea)", &[&bytes]).unwrap();
    let distance: f64 = db.client.query_one("SELECT s <-> $1::bytea::ams_sketch FROM t", &[&bytes]).unwrap().get(0);
    assert_eq!(distance, 0.0);
}
