//! Generated joins against `count(*)`.

use harness::Session;
use harness::data::Random;

use super::generator::{Generator, TABLE_COUNT};
use crate::database;

fn with_random_tables(seed: u64, rows: [usize; TABLE_COUNT], keys: usize) -> Session<'static> {
    let (mut db, mut random) = (database(), Random::new(seed));
    db.run("SET jit = off");
    for (table, rows) in rows.into_iter().enumerate() {
        db.run(&format!("CREATE TABLE t{table} (x int, y bigint, z smallint)"));
        let mut value = || if random.below(6) == 0 { "NULL".into() } else { random.below(keys).to_string() };
        let rows = (0..rows).map(|_| format!("INSERT INTO t{table} VALUES ({}, {}, {});", value(), value(), value()));
        db.run(&format!("{} ANALYZE t{table}", String::from_iter(rows)));
    }
    db
}

struct Outcome {
    sql: String,
    count: f64,
    /// The estimate and its bounds, unless the query was refused.
    size: Option<[f64; 3]>,
}

fn try_next(db: &mut Session, generator: &mut Generator, most_inputs: usize, width: Option<i32>) -> Outcome {
    let (views, query) = generator.query(most_inputs);
    db.run(&views);
    let sql = format!("{views};\n{query}");
    let size = match db.client.query_one("SELECT * FROM ams_join_size($1, width => $2)", &[&query, &width]) {
        Ok(row) => Some([0, 1, 2].map(|column| row.get(column))),
        Err(error) => {
            assert_eq!(error.code().map(|code| code.code()), Some("0A000"), "{sql}\n{error:?}");
            None
        }
    };
    Outcome { sql, count: db.get(&format!("SELECT count(*)::float8 FROM ({query}) counted")), size }
}

#[test]
fn plain_joins_are_never_refused() {
    let (mut db, mut generator) = (with_random_tables(1, [9, 7, 12, 5, 0], 4), Generator::new(1, true));
    for _ in 0..600 {
        let Outcome { sql, count, size } = try_next(&mut db, &mut generator, 5, None);
        assert_eq!(size, Some([count; 3]), "{sql}");
    }
}

#[test]
fn any_join_is_exact_or_refused() {
    let (mut db, mut generator) = (with_random_tables(2, [9, 7, 12, 5, 0], 4), Generator::new(2, false));
    let mut with_rows = 0;
    for _ in 0..1500 {
        if let Outcome { sql, count, size: Some(size) } = try_next(&mut db, &mut generator, 5, None) {
            assert_eq!(size, [count; 3], "{sql}");
            with_rows += usize::from(count > 0.0);
        }
    }
    assert!(with_rows > 600, "{with_rows}");
}

#[test]
fn bounds_cover_at_a_tiny_width() {
    let (mut db, mut generator) = (with_random_tables(3, [90, 70, 120, 60, 80], 60), Generator::new(3, false));
    let (mut sketched, mut missed) = (0, Vec::new());
    for _ in 0..500 {
        let Outcome { sql, count, size } = try_next(&mut db, &mut generator, 3, Some(4));
        let Some([estimate, lower, upper]) = size else { continue };
        assert!(0.0 <= lower && lower <= estimate && estimate <= upper, "{size:?}\n{sql}");
        sketched += usize::from(lower < upper);
        missed.extend((count < lower || upper < count).then(|| format!("{count} is outside {size:?}: {sql}")));
    }
    assert!(sketched > 150, "{sketched}");
    assert!(missed.len() * 20 <= sketched, "of {sketched}: {missed:#?}");
}
