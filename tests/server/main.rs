//! Tests against real servers. `make test` runs them, and `make test-versions` the ignored ones too.

mod aggregates;
mod backup;
mod citus;
mod docs;
mod drivers;
mod errors;
mod functions;
mod grouping;
mod heavy_keys;
mod hostile;
mod join;
mod keys;
mod money;
mod resources;
mod rows;
mod scan;
mod schemas;
mod security;
mod signatures;
mod timescaledb;
mod windows;

use std::sync::LazyLock;

use harness::{Server, Session};

/// Tests that need no server of their own share this one. It is stopped by the script that ran them.
static SERVER: LazyLock<Server> =
    LazyLock::new(|| Server::start(&["max_parallel_workers = 32", "max_worker_processes = 32"]));

fn database() -> Session<'static> {
    SERVER.database()
}

/// Settings under which workers read even a small table.
const PARALLEL: &str =
    "SET max_parallel_workers_per_gather = 3; SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;
                        SET min_parallel_table_scan_size = 0; SET parallel_leader_participation = off";

/// A table of sketches of every kind: shapeless, empty, exact, plain, fractional and skimmed, in several frames.
const MIXED_SKETCHES: &str = "
    CREATE TABLE mixed (id serial PRIMARY KEY, s ams_sketch);
    INSERT INTO mixed (s) VALUES (NULL), (ams_empty()), (ams_empty(16, 1, 5));
    INSERT INTO mixed (s)
    SELECT unnest(ARRAY[ams_agg(i), ams_agg(i, i / 7.0), ams_skim_agg(i::text, 9999 / i), ams_agg((i, true), -1, 50, 2, 9)])
    FROM unnest(ARRAY[3, 500, 20000]) n, generate_series(1, n) i GROUP BY n";

/// What `mixed` holds, bit for bit.
fn digest(db: &mut Session, table: &str) -> String {
    db.text(&format!("SELECT count(*), md5(string_agg(s::bytea, '' ORDER BY id)) FROM {table}"))
}
