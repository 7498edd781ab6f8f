//! Everything that the core refuses.

use super::Shape;

/// The result of anything that the core may refuse.
pub type Result<T> = std::result::Result<T, Error>;

/// Why the core refused. Each message names the values at fault.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    /// A width or depth outside the limits of [`Shape`].
    #[error("sketch shape {width} x {depth} is out of range")]
    ShapeOutOfRange {
        /// As given.
        width: i64,
        /// As given.
        depth: i64,
    },
    /// Two sketches of different shapes.
    #[error("sketches differ in shape: {0} and {1}")]
    ShapeMismatch(Shape, Shape),
    /// Two sketches with different seeds.
    #[error("sketches differ in seed: {0} and {1}")]
    SeedMismatch(i64, i64),
    /// Two sketches, or a sketch and a key, of different key types.
    #[error("key types differ: {0} and {1}")]
    KeyTypeMismatch(String, String),
    /// Counters that do not fold into the new shape.
    #[error("cannot resize an inexact sketch from {from} to {to}")]
    CannotResize {
        /// The sketch's shape.
        from: Shape,
        /// The shape asked for.
        to: Shape,
    },
    /// An argument that is NaN or infinite.
    #[error("{name} must be finite, not {}", sql_float(*.value))]
    NotFinite {
        /// The argument's name.
        name: &'static str,
        /// As given.
        value: f64,
    },
    /// A confidence or delta that is not between 0 and 1.
    #[error("{name} must be between 0 and 1, not {}", sql_float(*.value))]
    NotAProbability {
        /// The argument's name.
        name: &'static str,
        /// As given.
        value: f64,
    },
    /// An accuracy that no width gives.
    #[error("no sketch width gives epsilon {}", sql_float(*.0))]
    EpsilonOutOfRange(f64),
    /// A probability of failure that no depth gives.
    #[error("no sketch depth gives delta {}", sql_float(*.0))]
    DeltaOutOfRange(f64),
    /// A plain sketch that is not exact keeps no keys to list.
    #[error("this sketch does not keep its keys")]
    NoKeptKeys,
    /// The named result is too large for a float.
    #[error("{0} overflows")]
    Overflow(&'static str),
    /// A sketch divided by zero.
    #[error("division by zero")]
    DivisionByZero,
    /// Bytes in a format that this release does not know.
    #[error("invalid sketch: unknown format version {0}")]
    UnknownVersion(u8),
    /// Bytes that are not a sketch, and what is wrong with them.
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
