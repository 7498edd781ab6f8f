//! What is timed, and against what.

/// The tables of stored sketches in `tables.sql`.
pub const STORED: [&str; 8] = ["packed", "flat", "sparse", "skimmed", "fractional", "exact", "tiny", "huge"];

/// What sets apart the sketches in one of those tables.
pub fn describe(table: &str) -> &str {
    match table {
        "packed" => "skewed keys",
        "flat" => "uniform keys",
        "sparse" => "4,000 skewed rows",
        "fractional" => "float8 fractions",
        "tiny" => "shape 32 x 3",
        "huge" => "shape 1048576 x 5",
        other => other,
    }
}

pub struct Case {
    pub name: String,
    pub sql: String,
    pub baseline: &'static str,
    pub baseline_sql: String,
    /// The highest ratio to the baseline that the project aims for.
    pub target: Option<f64>,
}

/// A baseline's name and its SQL.
pub type Baseline = (&'static str, String);

pub fn case(name: &str, sql: &str, (baseline, baseline_sql): Baseline, target: impl Into<Option<f64>>) -> Case {
    Case { name: name.into(), sql: sql.into(), baseline, baseline_sql, target: target.into() }
}

/// Every case. `directory` holds the files that `tables.sql` wrote for `COPY`.
pub fn all(directory: &str) -> Vec<Case> {
    let groups = [crate::building::cases(), searching(), other_functions(), comparing(), input_and_output(directory)];
    groups.into_iter().chain([moving_windows(), sketches_in_turn(), crate::joins::cases()]).flatten().collect()
}

fn reading(table: &str) -> Baseline {
    ("reading", format!("SELECT sum(get_byte(s::bytea, 9)) FROM {table}"))
}

/// `s` is each stored sketch in turn, and `q` is one of them.
fn over_stored(name: &str, expression: &str, table: &str, target: Option<f64>) -> Case {
    let expression = expression.replace('q', &format!("(SELECT s FROM {table} WHERE id = 1)"));
    case(
        &format!("{name}, {}", describe(table)),
        &format!("SELECT count({expression}) FROM {table}"),
        reading(table),
        target,
    )
}

fn searching() -> Vec<Case> {
    let mut cases = Vec::new();
    for table in STORED {
        let target = |ratio| ["packed", "flat", "sparse", "skimmed", "fractional"].contains(&table).then_some(ratio);
        cases.push(over_stored("ams_dot", "ams_dot(s, q)", table, target(if table == "skimmed" { 2.5 } else { 1.5 })));
        cases.push(over_stored("<=>", "s <=> q", table, target(2.5)));
        cases.push(over_stored("<->", "s <-> q", table, target(2.5)));
        cases.push(case(
            &format!("sum, {}", describe(table)),
            &format!("SELECT sum(s) IS NULL FROM {table}"),
            reading(table),
            target(if table == "sparse" { 1.5 } else { 2.0 }),
        ));
    }
    for table in ["packed", "skimmed", "exact"] {
        let sql = format!("SELECT sum(ams_get((SELECT s FROM {table} WHERE id = 1), k)) FROM lookups");
        cases.push(case(
            &format!("ams_get, {}", describe(table)),
            &sql,
            ("scan", "SELECT sum(k) FROM lookups".into()),
            3.0,
        ));
    }
    let pairs =
        "SELECT count(*) FROM basket_sketches a JOIN basket_sketches b ON a.id < b.id WHERE ams_dot(a.s, b.s) > 1";
    let exactly = "SELECT count(*) FROM (SELECT FROM baskets a JOIN baskets b USING (product) WHERE a.id < b.id
                   GROUP BY a.id, b.id HAVING count(*) > 1) pairs";
    cases.push(case("ams_dot, all pairs of sparse vectors", pairs, ("exact query", exactly.into()), None));
    cases
}

fn other_functions() -> Vec<Case> {
    let mut cases = Vec::new();
    for table in ["packed", "skimmed", "exact", "fractional", "tiny", "huge"] {
        cases.push(over_stored("+", "s + q", table, None));
        cases.push(over_stored("ams_add", "ams_add(s, id)", table, None));
    }
    let expressions = [
        ("-", "s - q"),
        ("unary -", "-s"),
        ("*", "s * 2"),
        ("/", "s / 2"),
        ("<#>", "s <#> q"),
        ("=", "s = q"),
        ("ams_hash", "ams_hash(s)"),
        ("ams_cosine", "ams_cosine(s, q)"),
        ("ams_dot_bounds", "ams_dot_bounds(s, q)"),
        ("ams_norm", "ams_norm(s)"),
        ("ams_total", "ams_total(s)"),
        ("ams_info", "ams_info(s)"),
        ("ams_get of one key", "ams_get(s, id)"),
        ("ams_resize", "ams_resize(s, 512, 3)"),
        ("ams_embedding", "ams_embedding(s)"),
    ];
    cases.extend(expressions.map(|(name, expression)| over_stored(name, expression, "packed", None)));
    cases.push(over_stored("ams_compact", "ams_compact(s)", "fractional", None));

    let over_ids = |expression: &str| format!("SELECT count({expression}) FROM packed");
    let vector = "array_fill(id::float8, ARRAY[2000])";
    cases.push(case(
        "ams_from_array",
        &over_ids(&format!("ams_from_array({vector})")),
        ("making the array", over_ids(vector)),
        None,
    ));
    for call in ["ams_empty(id, 3)", "ams_width(1 / sqrt(id))", "ams_depth(0.5::float8 / id)"] {
        cases.push(case(call.split('(').next().unwrap(), &over_ids(call), ("scan", over_ids("sqrt(id)")), None));
    }
    cases
}

fn comparing() -> Vec<Case> {
    let against_bytea =
        |name, sql: &str| case(name, &sql.replace("{}", "small"), ("bytea", sql.replace("{}", "small_bytes")), 1.5);
    vec![
        against_bytea("ANALYZE, small sketches", "ANALYZE {}"),
        against_bytea("count(DISTINCT s), small sketches", "SELECT count(DISTINCT s) FROM {}"),
    ]
}

fn input_and_output(directory: &str) -> Vec<Case> {
    let mut cases = Vec::new();
    for format in ["text", "binary"] {
        let copy_out = |table| format!("COPY {table} TO '/dev/null' (FORMAT {format})");
        let copy_in = |table| format!("TRUNCATE {table}; COPY {table} FROM '{directory}/{format}' (FORMAT {format})");
        cases.push(case(&format!("COPY TO, {format}"), &copy_out("packed"), ("bytea", copy_out("packed_bytes")), None));
        cases.push(case(
            &format!("COPY FROM, {format}"),
            &copy_in("sketch_sink"),
            ("bytea", copy_in("bytea_sink")),
            None,
        ));
    }
    let insert = |table| format!("TRUNCATE {table}; INSERT INTO {table} SELECT * FROM packed_bytes");
    cases.push(case("INSERT with the cast from bytea", &insert("sketch_sink"), ("bytea", insert("bytea_sink")), None));
    for source in ["packed", "fractional WHERE id <= 100"] {
        let insert = |table| format!("TRUNCATE {table}; INSERT INTO {table} SELECT * FROM {source}");
        let name = format!("INSERT with STORAGE extended, {}", describe(source.split(' ').next().unwrap()));
        cases.push(case(&name, &insert("compressing_sink"), ("external", insert("sketch_sink")), None));
    }
    cases
}

fn moving_windows() -> Vec<Case> {
    let cases = [
        ("sum, skewed keys", "sum(s)", "packed WHERE id <= 2000"),
        ("sum, exact parts", "sum(s)", "exact WHERE id <= 2000"),
        ("ams_agg, five keys", "ams_agg(k % 5, v)", "tenth"),
        ("ams_agg, shape 16 x 3", "ams_agg(k, v, 16, 3)", "tenth"),
    ];
    Vec::from(cases.map(|(name, call, source)| {
        let over =
            |rows| format!("SELECT count(s) FROM (SELECT {call} OVER (ROWS {rows} PRECEDING) AS s FROM {source}) w");
        case(&format!("window of 500, {name}"), &over(500), ("window of 5", over(5)), 2.0)
    }))
}

fn sketches_in_turn() -> Vec<Case> {
    Vec::from([("in TOAST", "packed"), ("inline", "inline")].map(|(name, table)| {
        // The lateral subquery keeps the sketches on the inner side of the loop.
        let join = |keys, sketches| {
            format!(
                "WITH few AS MATERIALIZED (SELECT s FROM {table} WHERE id <= {sketches})
                 SELECT sum(ams_get(s, k)) FROM (SELECT k FROM lookups LIMIT {keys}) keys,
                 LATERAL (SELECT s FROM few WHERE k >= 0 OFFSET 0) turn"
            )
        };
        case(
            &format!("ams_get, ten sketches in turn, {name}"),
            &join(10_000, 10),
            ("one sketch", join(100_000, 1)),
            3.0,
        )
    }))
}

/// These run in the database that `latin1.sql` fills.
pub fn in_latin1() -> Vec<Case> {
    let build = |table| format!("SELECT ams_agg(k, v) IS NULL FROM {table}");
    vec![case("ams_agg, accented text in LATIN1", &build("accented"), ("ASCII text", build("unaccented")), 1.3)]
}
