//! The sketch, free of PostgreSQL.
//!
//! A sketch stands for a vector, which is given as rows of a key and a value. It has two parts:
//!
//! - *Kept keys* are stored by name, each with its value. A sketch that keeps all its keys is *exact*.
//! - *Counters* hold the rest. There are `depth` *hash rows* of `width` counters, and a key's value is added, with
//!   a random sign, to one counter in each. To *spill* a key is to move it there.
//!
//! Past a limit, a *plain* sketch spills all its keys, and a *skimmed* one keeps the heaviest. The vector is the sum of
//! the two parts. A kept key is *whole* if none of it is in the counters, and otherwise *partly kept*.
//!
//! Rows go into a [`Builder`], which yields a [`Sketch`]. [`format`](mod@format) turns that into bytes, and opens bytes
//! as a [`View`], which is what [`algebra`] and the [`Estimator`] read. A [`Window`] is for rows that also leave.
//!
//! ```
//! use ams::sketch::{Builder, Config, Entry, Estimator, Heap, Mode, Shape, Sketch, key, key_type};
//!
//! let mut builder = Builder::new(Mode::Plain, Config::new(Shape::default(), 0, key_type::TEXT), Heap);
//! for (word, value) in [("apple", 3.0), ("pear", 4.0)] {
//!     builder.add(Entry { key: key::bytes(word.as_bytes()), value })?;
//! }
//! let bytes = builder.into_sketch().into_bytes()?;
//!
//! // SELECT ams_agg(word, value) FROM (VALUES ('apple', 3), ('pear', 4)) t (word, value)
//! assert_eq!(const_hex::encode(&bytes), "410101fb00100301000104746578740002004000000dc63e65357f9505f2c3e069d8c3e44b01000300001c87607414297c4313");
//!
//! let sketch = Sketch::from_bytes(&bytes, Heap)?;
//! assert_eq!(Estimator::new(Heap).norm(&sketch.view())?, 5.0);
//! # Ok::<(), ams::sketch::Error>(())
//! ```

#![warn(missing_docs)]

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
pub mod key_type;
mod lanes;
mod packing;
mod scale;
mod shape;
pub mod sizing;
mod unpacked;
mod view;
mod window;

pub(crate) use builder::BloomFilter;
pub use builder::{Builder, Mode};
pub use config::Config;
pub use error::{Error, Result};
pub use estimate::{Bounds, Estimator};
pub use host::{Buffer, Heap, Host, append_zeros, collect, prefetch, zeroed};
pub use kept::{Entry, Kept};
pub use scale::Scale;
pub use shape::Shape;
pub use unpacked::Unpacked;
pub use view::{Sketch, View};
pub use window::Window;
