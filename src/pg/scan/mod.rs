//! A plan node that builds sketches from whole heap pages, in place of an aggregate that is called for each row.
//!
//! It sits on top of the plan that PostgreSQL chose for reading the table, and yields partial states:
//!
//! ```text
//! Finalize Aggregate
//!   -> [Gather]
//!     -> Custom Scan (SketchScan)
//!       -> [Append]
//!         -> Seq Scan
//! ```
//!
//! It fetches a row from that plan as any node would. If the row came from a sequential scan of a heap, it then takes
//! the rest of that scan, a page at a time. So row security, partition pruning, predicate locks and starting
//! workers stay PostgreSQL's business. So does which rows are visible, except on pages where it has marked them all so.

mod aggregate;
mod groups;
mod input;
mod node;
mod plan;
mod planner;

use pgrx::{GucContext, GucFlags, GucRegistry, GucSetting};

pub use self::input::{Batch, Input, Request};

static ENABLE_SCAN: GucSetting<bool> = GucSetting::<bool>::new(true);

/// Called once, when the library is loaded. Costing one of our aggregates loads it in time for a session's first query.
pub fn install() {
    GucRegistry::define_bool_guc(
        c"ams.enable_scan",
        c"Enables the planner's use of scans that build sketches a page at a time.",
        c"",
        &ENABLE_SCAN,
        GucContext::Userset,
        GucFlags::EXPLAIN,
    );
    plan::register();
    planner::install_hook();
}
