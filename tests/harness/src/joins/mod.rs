//! A seeded workload of filtered joins, and how near `ams_join_size` and the planner come to their sizes.

mod query;
mod schemas;

use ams::sketch::Bounds;

use self::query::Query;
pub use self::schemas::SCHEMAS;
use crate::Session;
use crate::data::Random;

pub const WIDTH: usize = 4096;
pub const CONFIDENCE: f64 = 0.95;

pub struct Outcome {
    pub schema: &'static str,
    pub sql: String,
    pub truth: f64,
    pub planner: f64,
    pub bounds: Bounds,
}

impl Outcome {
    pub fn is_inexact(&self) -> bool {
        self.bounds.lower < self.bounds.upper
    }

    /// The larger of estimate / truth and its inverse. Less than one row counts as one.
    pub fn q_error(&self, estimate: f64) -> f64 {
        let ratio = estimate.max(1.0) / self.truth.max(1.0);
        ratio.max(ratio.recip())
    }

    /// Sizes beyond 2^53 are rounded, on both sides.
    pub fn is_covered(&self) -> bool {
        self.bounds.lower * (1.0 - 1e-12) <= self.truth && self.truth <= self.bounds.upper * (1.0 + 1e-12)
    }
}

/// Loads the tables into an empty database, and measures joins of 2 to 7 of them. Empty joins are passed over.
pub fn measure(db: &mut Session) -> Vec<Outcome> {
    db.load_sample_data();
    db.psql(include_str!("tables.sql"));
    db.run("SET work_mem = '64MB'; SET jit = off; SET max_parallel_workers_per_gather = 0");
    let mut outcomes = Vec::new();
    for schema in &SCHEMAS {
        let mut random = Random::new(1);
        for number in 0..schema.queries {
            let (sql, truth) = loop {
                let query = Query::random(schema, 2 + number % 6, &mut random);
                db.run("SET enable_nestloop = off; SET enable_mergejoin = off");
                let truth: f64 = db.get(&query.exact_sql());
                db.run("RESET enable_nestloop; RESET enable_mergejoin");
                if truth > 0.0 {
                    break (query.sql(), truth);
                }
            };
            let call = format!("SELECT * FROM ams_join_size($1, {CONFIDENCE}, {WIDTH}, {number})");
            let row = db.client.query_one(&call, &[&sql]).unwrap_or_else(|error| panic!("{sql}\nfailed: {error:?}"));
            let bounds = Bounds { estimate: row.get(0), lower: row.get(1), upper: row.get(2) };
            outcomes.push(Outcome { schema: schema.name, planner: planner_rows(db, &sql), sql, truth, bounds });
        }
    }
    outcomes
}

/// The rows that `EXPLAIN` expects.
pub fn planner_rows(db: &mut Session, sql: &str) -> f64 {
    let plan = db.text(&format!("EXPLAIN {sql}"));
    plan.split_once(" rows=").unwrap().1.split_once(' ').unwrap().0.parse().unwrap()
}

#[derive(Debug)]
pub struct Summary {
    pub queries: usize,
    /// The median q-error, the 95th percentile and the greatest.
    pub ours: [f64; 3],
    pub planner: [f64; 3],
    /// The share of queries whose bounds hold the truth.
    pub covered: f64,
    /// The median of the upper bound over the truth.
    pub upper: f64,
}

impl Summary {
    pub fn of<'a>(outcomes: impl IntoIterator<Item = &'a Outcome>) -> Self {
        let outcomes = Vec::from_iter(outcomes);
        let quantiles = |measure: fn(&Outcome) -> f64| {
            let mut values = Vec::from_iter(outcomes.iter().map(|outcome| measure(outcome)));
            values.sort_by(f64::total_cmp);
            [0.5, 0.95, 1.0].map(|share| values[(share * values.len() as f64).ceil() as usize - 1])
        };
        Self {
            queries: outcomes.len(),
            ours: quantiles(|outcome| outcome.q_error(outcome.bounds.estimate)),
            planner: quantiles(|outcome| outcome.q_error(outcome.planner)),
            covered: outcomes.iter().filter(|outcome| outcome.is_covered()).count() as f64 / outcomes.len() as f64,
            upper: quantiles(|outcome| outcome.bounds.upper / outcome.truth)[0],
        }
    }
}
