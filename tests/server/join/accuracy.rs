//! What `ams_join_size` promises at a narrow width, on real and generated joins.

use harness::joins::{self, CONFIDENCE, Summary};

use crate::database;

#[test]
fn the_workload_meets_the_targets_with_and_without_its_exact_answers() {
    let outcomes = joins::measure(&mut database());
    let (inexact, exact): (Vec<_>, Vec<_>) = outcomes.iter().partition(|outcome| outcome.is_inexact());
    assert!(outcomes.len() >= 100 && inexact.len() >= 40, "{} of {} are inexact", inexact.len(), outcomes.len());
    for outcome in exact {
        assert!(outcome.is_covered(), "{}\nhas {} rows, not {:?}", outcome.sql, outcome.truth, outcome.bounds);
    }
    for summary in [Summary::of(&outcomes), Summary::of(inexact)] {
        let [median, percentile_95, _] = summary.ours;
        assert!(median <= 1.02 && percentile_95 <= 2.0, "{summary:?}");
        assert!(summary.covered >= CONFIDENCE && summary.upper <= 1.25, "{summary:?}");
    }
}

#[test]
fn an_input_that_differs_between_reads_is_not_underestimated() {
    let mut db = database();
    db.run("CREATE TABLE numbers AS SELECT generate_series(1, 100000) AS n; ANALYZE numbers; SELECT setseed(0)");
    db.check(
        "estimate BETWEEN 45000 AND 55000
         FROM ams_join_size('SELECT 1 FROM numbers a JOIN numbers b USING (n) WHERE a.n * random() < a.n / 2.0', width => 4096)",
    );
}
