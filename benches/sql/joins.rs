//! The size of a join, beside the exact queries.

use crate::cases::{Case, case};

const THREE_TABLES: &str = "customers c JOIN orders o ON o.customer = c.id JOIN items i ON i.order_id = o.id";
const FILTERS: &str = "c.region < 8 AND i.quantity > 0";
const FLIGHTS: &str = "flights f JOIN planes p USING (tailnum) JOIN flights g USING (tailnum)
                       WHERE f.origin = 'JFK' AND p.seats > 100";

fn estimate(rows: &str) -> String {
    format!("SELECT estimate FROM ams_join_size($$ SELECT * FROM {rows} $$)")
}

pub fn of_three_tables() -> String {
    estimate(&format!("{THREE_TABLES} WHERE {FILTERS}"))
}

pub fn cases() -> Vec<Case> {
    let summing = |sql: &str| ("summing by key", sql.to_owned());
    let joining = |rows: &str| ("running the join", format!("SELECT count(*) FROM {rows}"));

    let [x, y] = ["skewed", "uniform"].map(|table| format!("(SELECT k, sum(v) AS v FROM {table} GROUP BY k)"));
    let two_exactly = format!("SELECT sum(x.v * y.v) FROM {x} x JOIN {y} y USING (k)");
    let two = "SELECT ams_dot((SELECT ams_agg(k, v) FROM skewed), (SELECT ams_agg(k, v) FROM uniform))";
    let three_exactly = "
        SELECT sum(n) FROM customers c JOIN (
            SELECT customer, sum(n) AS n FROM orders o
            JOIN (SELECT order_id, count(*) AS n FROM items WHERE quantity > 0 GROUP BY 1) i ON i.order_id = o.id
            GROUP BY 1
        ) o ON o.customer = c.id WHERE c.region < 8";
    let flights_exactly = "
        SELECT sum(f.n * g.n) FROM planes p
        JOIN (SELECT tailnum, count(*) AS n FROM flights WHERE origin = 'JFK' GROUP BY 1) f USING (tailnum)
        JOIN (SELECT tailnum, count(*) AS n FROM flights GROUP BY 1) g USING (tailnum) WHERE p.seats > 100";
    let tiny = "airlines a JOIN airlines b USING (carrier)";
    vec![
        case("ams_dot of two ams_agg", two, summing(&two_exactly), 1.0 / 6.0),
        case("ams_join_size, 10M rows", &of_three_tables(), summing(three_exactly), 1.0 / 4.0),
        case(
            "ams_join_size, 10M rows, beside the join",
            &of_three_tables(),
            joining(&format!("{THREE_TABLES} WHERE {FILTERS}")),
            None,
        ),
        case("ams_join_size, flights", &estimate(FLIGHTS), summing(flights_exactly), None),
        case("ams_join_size, flights, beside the join", &estimate(FLIGHTS), joining(FLIGHTS), None),
        case("ams_join_size, 16 rows", &estimate(tiny), joining(tiny), None),
    ]
}
