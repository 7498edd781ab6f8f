//! Compressing columns of numbers, and reading them back in SIMD vectors. It knows nothing of sketches.

pub mod column;
pub mod numbers;
pub mod small;
mod wire;

pub use numbers::Numbers;
pub use wire::{CUT_SHORT, Wire};
