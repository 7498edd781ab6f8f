//! Tests of the core, which need no PostgreSQL. All are seeded.

mod accuracy;
mod algebra;
mod bounds;
mod cancelling;
mod decimals;
mod estimates;
mod format;
mod golden;
mod golden_2;
mod hash;
mod join;
mod keys;
mod rounding;
mod skim;
mod small_counters;
mod statistics;
mod strategies;
mod window;
