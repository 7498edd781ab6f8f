//! Building sketches, mostly beside `hll` on the same query.

use crate::cases::{Case, case};

/// Cases with this in their name run last, on a server whose shared buffers are smaller than their tables.
pub const SMALL_BUFFERS: &str = "larger than shared buffers";

const BIGINT: &str = "hll_hash_bigint(k)";
const TEXT: &str = "hll_hash_text(k)";
const UUID: &str = "hll_hash_bytea(uuid_send(k))";
const TWO_WORKERS: &str =
    "SET LOCAL max_parallel_workers_per_gather = 2; SET LOCAL parallel_leader_participation = off;";
const WITHOUT_SCAN: &str = "SET LOCAL ams.enable_scan = off;";

fn query(call: &str, rows: &str) -> String {
    format!("SELECT count(s) FROM (SELECT {call} AS s FROM {rows}) built")
}

/// `speed` is how many times as fast as `hll` it should be.
fn beside_hll(name: &str, call: &str, hash: &str, rows: &str, speed: impl Into<Option<f64>>) -> Case {
    let peer = ("hll", query(&format!("hll_add_agg({hash})"), rows));
    case(name, &query(call, rows), peer, speed.into().map(f64::recip))
}

fn in_parallel(case: Case) -> Case {
    let [sql, baseline_sql] = [case.sql, case.baseline_sql].map(|sql| format!("{TWO_WORKERS} {sql}"));
    Case { sql, baseline_sql, ..case }
}

pub fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for (aggregate, speed) in [("ams_agg", 3.0), ("ams_skim_agg", 2.0)] {
        let call = format!("{aggregate}(k, v)");
        let case = |what, table| beside_hll(&format!("{aggregate}, {what}"), &call, BIGINT, table, speed);
        cases.extend([
            case("skewed keys", "skewed"),
            case("all distinct keys", "serial"),
            case("uniform keys", "uniform"),
            case("500 strided keys", "few"),
            case("keys at a Fibonacci stride", "fibonacci"),
            case("integer values", "integers"),
            case("30 partitions", "partitioned"),
            in_parallel(case("two workers", "skewed")),
            in_parallel(case("two workers, uniform keys", "uniform")),
            in_parallel(case("two workers, integer values", "integers")),
        ]);
    }
    let plain =
        |what: &str, hash, rows, speed| beside_hll(&format!("ams_agg, {what}"), "ams_agg(k, v)", hash, rows, speed);
    cases.extend([
        plain("wide table", BIGINT, "wide", Some(2.0)),
        plain("text keys", TEXT, "texts", Some(2.0)),
        plain("uuid keys", UUID, "uuids", Some(2.0)),
        plain("WHERE keeps most rows", BIGINT, "skewed WHERE v > 1", Some(1.5)),
        plain("WHERE keeps few rows", BIGINT, "uniform WHERE k < 1000", None),
        plain("30 days", BIGINT, "dated GROUP BY day", Some(2.0)),
        plain("30 categories", BIGINT, "dated GROUP BY category", Some(2.0)),
        in_parallel(plain("two workers, wide table", BIGINT, "wide", Some(2.0))),
        in_parallel(plain("two workers, text keys", TEXT, "texts", Some(2.0))),
        in_parallel(plain("two workers, uuid keys", UUID, "uuids", Some(2.0))),
        in_parallel(plain("two workers, WHERE keeps most rows", BIGINT, "skewed WHERE v > 1", Some(1.5))),
        in_parallel(plain("two workers, 30 days", BIGINT, "dated GROUP BY day", Some(2.0))),
        in_parallel(plain("two workers, shuffled buffers", BIGINT, "shuffled", None)),
        plain("shuffled buffers", BIGINT, "shuffled", None),
        plain("numeric values", BIGINT, "numerics", None),
        plain("unvacuumed", BIGINT, "unvacuumed", None),
        plain(SMALL_BUFFERS, BIGINT, "skewed", None),
        plain("10,000 rows", BIGINT, "short", None),
        beside_hll("ams_skim_agg, 30 days", "ams_skim_agg(k, v)", BIGINT, "dated GROUP BY day", None),
        beside_hll("ams_skim_agg, 500,000 rows", "ams_skim_agg(k, v)", BIGINT, "tenth", None),
        beside_hll("ams_agg, shape 32 x 3", "ams_agg(k, v, 32, 3)", BIGINT, "uniform", None),
        beside_hll("ams_agg, shape 1048576 x 5", "ams_agg(k, v, 1048576, 5)", BIGINT, "uniform", None),
        beside_hll("ams_agg, row keys", "ams_agg((a, b))", "hll_hash_bigint(b, a)", "pairs", None),
        beside_hll("ams_agg, 1,000 large groups", "ams_agg(k)", BIGINT, "large_groups GROUP BY g", 1.0),
        beside_hll("ams_agg, 1M groups of three", "ams_agg(k)", BIGINT, "tiny_groups GROUP BY g", 1.0),
        beside_hll("ams_agg, Bible words", "ams_agg(word)", "hll_hash_text(word)", "bible", None),
        beside_hll("ams_agg, flights' tail numbers", "ams_agg(tailnum)", "hll_hash_text(tailnum)", "flights", None),
    ]);

    // The scan must never lose to the plan that it replaces.
    let without_scan =
        Vec::from_iter(cases.iter().filter(|case| case.target.is_none() || case.name.contains("groups")).map(|with| {
            let baseline = ("scan off", format!("{WITHOUT_SCAN} {}", with.sql));
            case(&format!("{}, scan on and off", with.name), &with.sql, baseline, None)
        }));
    cases.extend(without_scan);

    let (sketch, count) = (query("ams_agg(k, v)", "skewed"), ("count(*)", query("count(*)", "skewed")));
    cases.push(case("ams_agg, beside counting", &sketch, count, 1.0));
    let peer = ("hll", query(&format!("hll_add_agg({BIGINT})"), "skewed"));
    cases.push(case("ams_agg, scan off", &format!("{WITHOUT_SCAN} {sketch}"), peer, 1.0));

    let planning =
        |settings| format!("{settings} {}", "EXPLAIN SELECT count(*), avg(k) FROM short GROUP BY v;".repeat(200));
    let baseline = ("scan off", planning(WITHOUT_SCAN));
    cases.push(case("planning 200 other queries", &planning("SET LOCAL ams.enable_scan = on;"), baseline, None));
    cases
}
