//! Fetching and unpacking a sketch once, when row after row passes the same one.

use super::error::Result;
use super::memory::Context;
use super::varlena::Varlena;
use crate::sketch::format::{self, Decoder};
use crate::sketch::{Sketch, View};

/// Tells a value from others in constant time.
///
/// An address would not do, as memory is reused, nor would a constant-looking
/// expression, as PL/pgSQL changes its parameters between calls.
#[derive(Clone, Copy, PartialEq)]
enum Identity {
    /// A value in a TOAST table never changes.
    Toasted(u128),
    Inline {
        len: usize,
        checksum: u64,
    },
}

impl Identity {
    #[inline]
    fn of(value: &Varlena) -> Self {
        match value.toast_pointer() {
            Some(pointer) => Self::Toasted(pointer),
            None => Self::Inline { len: value.bytes().len(), checksum: format::checksum(value.bytes()) },
        }
    }
}

/// Opens one argument of one call site.
pub struct SketchCache {
    last: Option<Identity>,
    /// The last value, if it has come twice running. Most come once, and are cheaper to read packed.
    unpacked: Option<Sketch<Context>>,
    decoder: Decoder<Context>,
    context: Context,
}

impl SketchCache {
    pub fn new(context: Context) -> Self {
        Self { last: None, unpacked: None, decoder: Decoder::new(context), context }
    }

    #[inline(always)]
    pub fn open<'a>(&'a mut self, value: &'a Varlena) -> Result<View<'a>> {
        let identity = Some(Identity::of(value));
        if identity != self.last {
            (self.last, self.unpacked) = (identity, None);
            return Ok(self.decoder.open(value.bytes())?);
        }
        let unpacked = match &mut self.unpacked {
            Some(unpacked) => unpacked,
            place => place.insert(Sketch::copy_of(&self.decoder.open(value.bytes())?, self.context)),
        };
        Ok(unpacked.view())
    }
}
