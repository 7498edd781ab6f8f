//! Which of the cases `docs/performance.md` shows.

/// The title of each section, and the names of the cases in its table.
pub const TABLES: [(&str, &[&str]); 4] = [
    (
        "Building",
        &[
            "ams_agg, skewed keys",
            "ams_agg, uniform keys",
            "ams_skim_agg, skewed keys",
            "hll, skewed keys",
            "ams_agg, text keys",
            "ams_agg, numeric values",
            "ams_agg, row keys",
            "ams_skim_agg, 500,000 rows",
            "ams_agg, shape 1048576 x 5",
            "ams_agg, 1,000 large groups",
            "ams_agg, 1M groups of three",
            "ams_agg(k, v), two workers",
            "join size of two tables",
        ],
    ),
    (
        "Searching and rolling up",
        &[
            "ams_dot, skewed keys",
            "ams_dot, uniform keys",
            "ams_dot, skimmed",
            "ams_dot, float8 fractions",
            "ams_dot, exact",
            "ams_dot, shape 32 x 3",
            "ams_dot, shape 1048576 x 5",
            "<=>, skewed keys",
            "<=>, skimmed",
            "sum, skewed keys",
            "sum, skimmed",
            "ams_get, skewed keys",
        ],
    ),
    ("Changing", &["+, skewed keys", "+, skimmed", "ams_add, skewed keys", "ams_compact, float8 fractions"]),
    ("Input and output", &["COPY TO, text", "COPY FROM, text", "COPY TO, binary", "COPY FROM, binary"]),
];
