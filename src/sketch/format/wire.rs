//! The headers of the stored form and of worker states: all that goes through `bincode`.

use bincode::config::standard;
use bincode::enc::write::Writer;
use bincode::error::EncodeError;
use serde::{Deserialize, Serialize};

use crate::sketch::{Buffer, Error, Host, Mode, Result, Scale};

pub const CUT_SHORT: Error = Error::Malformed("it is cut short or garbled");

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
}

impl Extensions {
    const SCALE_BITS: u8 = 0x0f;
    const IS_ROUNDED: u8 = 0x10;

    pub fn put<H: Host>(self, out: &mut Buffer<u8, H>) {
        let is_rounded = self.rounding != 0.0;
        out.push(self.scale.places() | if is_rounded { Self::IS_ROUNDED } else { 0 });
        if is_rounded {
            self.rounding.put(out);
        }
    }

    pub fn take(input: &mut &[u8]) -> Result<Self> {
        let byte = u8::take(input)?;
        let scale = Scale::new((byte & Self::SCALE_BITS).into());
        let scale = scale.ok_or(Error::Malformed("its decimal scale is out of range"))?;
        Ok(Self { scale, rounding: if byte & Self::IS_ROUNDED == 0 { 0.0 } else { f64::take(input)? } })
    }
}

/// Precedes a column of numbers: the power of two that they are multiples of, or none for raw floats.
#[derive(Serialize, Deserialize)]
pub struct Exponent(pub Option<i16>);

/// Precedes the untrimmed sketch that a worker sends. It is never stored.
#[derive(Serialize, Deserialize)]
pub struct WorkerState<'a> {
    pub mode: Mode,
    pub skimmed: bool,
    /// The filter of spilled keys, and how many they are.
    #[serde(borrow)]
    pub spilled: Option<(&'a [u8], usize)>,
    /// The cells of the table that can list the spilled keys.
    #[serde(borrow)]
    pub recovery: Option<&'a [u8]>,
}

/// Reading and writing a header.
pub trait Wire<'a>: Serialize + Deserialize<'a> {
    #[inline]
    fn put<H: Host>(&self, out: &mut Buffer<u8, H>) {
        bincode::serde::encode_into_writer(self, Appender(out), standard()).expect("appending cannot fail");
    }

    #[inline]
    fn take(input: &mut &'a [u8]) -> Result<Self> {
        let (value, len) = bincode::serde::borrow_decode_from_slice(input, standard()).map_err(|_| CUT_SHORT)?;
        *input = &input[len..];
        Ok(value)
    }
}

impl<'a, T: Serialize + Deserialize<'a>> Wire<'a> for T {}

struct Appender<'a, H: Host>(&'a mut Buffer<u8, H>);

impl<H: Host> Writer for Appender<'_, H> {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> std::result::Result<(), EncodeError> {
        self.0.extend_from_slice(bytes);
        Ok(())
    }
}
