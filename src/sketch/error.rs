//! Everything that the core refuses.

use super::Shape;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("sketch shape {width} x {depth} is out of range")]
    ShapeOutOfRange { width: i64, depth: i64 },
    #[error("sketches differ in shape: {0} and {1}")]
    ShapeMismatch(Shape, Shape),
    #[error("sketches differ in seed: {0} and {1}")]
    SeedMismatch(i64, i64),
    #[error("key types differ: {0} and {1}")]
    KeyTypeMismatch(String, String),
    #[error("cannot resize an inexact sketch from {from} to {to}")]
    CannotResize { from: Shape, to: Shape },
    #[error("{name} must be finite, not {}", sql_float(*.value))]
    NotFinite { name: &'static str, value: f64 },
    #[error("{name} must be between 0 and 1, not {}", sql_float(*.value))]
    NotAProbability { name: &'static str, value: f64 },
    #[error("no sketch width gives epsilon {}", sql_float(*.0))]
    EpsilonOutOfRange(f64),
    #[error("no sketch depth gives delta {}", sql_float(*.0))]
    DeltaOutOfRange(f64),
    #[error("{0} overflows")]
    Overflow(&'static str),
    #[error("division by zero")]
    DivisionByZero,
    #[error("invalid sketch: unknown format version {0}")]
    UnknownVersion(u8),
    #[error("invalid sketch: {0}")]
    Malformed(&'static str),
}

/// Spells a number as SQL users know it.
fn sql_float(value: f64) -> String {
    format!("{value:?}").trim_end_matches(".0").replace("inf", "Infinity")
}

/// Passes on an argument that is neither NaN nor infinite.
pub(super) fn finite_input(name: &'static str, value: f64) -> Result<f64> {
    if value.is_finite() { Ok(value) } else { Err(Error::NotFinite { name, value }) }
}

/// Passes on a result that did not overflow, with -0 made 0.
pub(super) fn finite_result(name: &'static str, value: f64) -> Result<f64> {
    if value.is_finite() { Ok(value + 0.0) } else { Err(Error::Overflow(name)) }
}
