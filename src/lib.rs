//! Mergeable sketches that estimate inner products, as a PostgreSQL extension.
//!
//! [`sketch`] holds the mathematics and the stored form, and [`join`] estimates joins of many inputs. Neither knows
//! anything of PostgreSQL. `pg` is the glue, and is built only with a `pgNN` feature.

#[cfg(not(all(target_endian = "little", target_pointer_width = "64")))]
compile_error!("ams needs a 64-bit little-endian machine");

pub mod join;
#[cfg(feature = "pg")]
mod pg;
pub mod sketch;
