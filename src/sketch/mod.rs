//! The sketch, free of PostgreSQL.
//!
//! A sketch is *kept keys* with their exact values, plus *counters* that are
//! absent until needed. Every operation holds one invariant: a key is wholly
//! kept, or wholly in the counters.
//!
//! Rows go into a [`Builder`], which yields a [`Sketch`]. [`format`] turns that
//! into bytes, and opens bytes as a [`View`], which is what [`algebra`]
//! and the [`Estimator`] read.

pub mod algebra;
mod builder;
mod config;
mod counters;
mod error;
mod estimate;
pub mod format;
pub mod hash;
mod host;
mod kept;
pub mod key;
mod lanes;
mod packing;
mod scale;
mod shape;
pub mod sizing;
mod view;

pub use builder::{Builder, Mode};
pub use config::Config;
pub use error::{Error, Result};
pub use estimate::{Bounds, Estimator};
pub use host::{Buffer, Heap, Host, append_zeros};
pub use kept::{Entry, Kept};
pub use scale::Scale;
pub use shape::Shape;
pub use view::{Sketch, View};
