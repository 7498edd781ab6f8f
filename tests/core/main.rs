//! Tests of the core, which need no PostgreSQL. All are seeded.

mod accuracy;
mod algebra;
mod bounds;
mod estimates;
mod format;
mod golden;
mod hash;
mod keys;
mod skim;
mod statistics;
mod strategies;
