//! The fields at the start of a stored sketch.

use serde::{Deserialize, Serialize};

use crate::sketch::packing::Wire;
use crate::sketch::{Buffer, Error, Host, Result, Scale};

/// Follows the magic byte and the version.
#[derive(Serialize, Deserialize)]
pub struct SketchHeader<'a> {
    /// Width and depth.
    pub shape: Option<(u32, u8)>,
    pub seed: Option<i64>,
    pub key_type: Option<&'a str>,
    pub skimmed: bool,
    pub kept_keys: u32,
    /// The sum of the values in the counters, if there are counters.
    pub counted_total: Option<f64>,
}

/// Follows the header in format 2: one byte, and then the rounding error if there is one.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Extensions {
    pub scale: Scale,
    pub rounding: f64,
    /// Whether marks for the partly kept keys follow the kept values.
    pub has_partial_marks: bool,
}

impl Extensions {
    const SCALE_BITS: u8 = 0x0f;
    const IS_ROUNDED: u8 = 0x10;
    const HAS_PARTIAL_MARKS: u8 = 0x20;

    pub fn put<H: Host>(self, out: &mut Buffer<u8, H>) {
        let is_rounded = self.rounding != 0.0;
        let flags =
            (u8::from(is_rounded) * Self::IS_ROUNDED) | (u8::from(self.has_partial_marks) * Self::HAS_PARTIAL_MARKS);
        out.push(self.scale.places() | flags);
        if is_rounded {
            self.rounding.put(out);
        }
    }

    pub fn take(input: &mut &[u8]) -> Result<Self> {
        let byte = u8::take(input)?;
        let scale = Scale::new((byte & Self::SCALE_BITS).into());
        let scale = scale.ok_or(Error::Malformed("its decimal scale is out of range"))?;
        let rounding = if byte & Self::IS_ROUNDED == 0 { 0.0 } else { f64::take(input)? };
        Ok(Self { scale, rounding, has_partial_marks: byte & Self::HAS_PARTIAL_MARKS != 0 })
    }
}
