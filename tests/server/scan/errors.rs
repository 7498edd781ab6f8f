//! The node raises the ordinary plan's errors, and no others.

use super::{assert_served, assert_uses_node, on_and_off, with_rows};

/// The planner takes a bad shape for a large one, which needs a filter to be worth the node.
const ROWS: &str = "t WHERE i > 10000";

const BAD_ARGUMENTS: [&str; 10] = [
    "k, CASE WHEN i = 15000 THEN 'NaN' ELSE 1::float8 END, 16, 1",
    "k, CASE WHEN i = 15000 THEN 'Infinity' ELSE 1::float8 END, 16, 1",
    "k, CASE WHEN i = 15000 THEN 'NaN' ELSE 1.5 END, 16, 1",
    "g, 1e308::float8, 16, 1",
    "k, 1 / (i - 15000), 16, 1",
    "k, 1, 0, 1",
    "k, 1, 16, 1000",
    "k, 1, NULL, 1",
    "k, 1, 16, 1, NULL",
    "point(i, i), 1, 16, 1",
];

#[test]
fn bad_arguments_give_the_same_errors() {
    let mut db = with_rows();
    db.run("SET enable_hashagg = off");
    for arguments in BAD_ARGUMENTS {
        for (aggregate, grouping) in [("ams_agg", ""), ("ams_skim_agg", ""), ("ams_agg", "GROUP BY g")] {
            let query = format!("SELECT {aggregate}({arguments}) FROM {ROWS} {grouping}");
            assert_uses_node(&mut db, &query);
            let [on, off] = on_and_off(&mut db, |db| {
                let error = db.error(&query);
                (error.code().clone(), error.to_string())
            });
            assert_eq!(on, off, "{query}");
        }
    }
}

#[test]
fn bad_arguments_are_no_error_if_no_row_counts() {
    let mut db = with_rows();
    for arguments in BAD_ARGUMENTS {
        assert_served(&mut db, &format!("SELECT ams_agg({arguments}) FILTER (WHERE i < 0) FROM {ROWS}"));
    }
    assert_served(&mut db, &format!("SELECT ams_agg(nullif(k, k), 'NaN'::float8, 0, NULL) FROM {ROWS}"));
}
