//! Fetching and unpacking a sketch once, when row after row passes the same one.

use crate::pg::call::Call;
use crate::pg::datum::varlena::Varlena;
use crate::pg::error::Result;
use crate::pg::memory::Context;
use crate::sketch::format::{self, Decoder};
use crate::sketch::{Buffer, Sketch, View, append_zeros};

/// Tells most values apart in constant time. An address would not do, as memory is reused.
#[derive(Clone, Copy, PartialEq)]
enum Identity {
    /// A value in a TOAST table never changes.
    Toasted(u128),
    /// Different sketches can be made to share these, so only their bytes can show that two are the same.
    Inline { len: usize, checksum: u64 },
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
pub struct SketchCache<'site> {
    last: Option<Identity>,
    /// The last value, if it has come twice running. Most come once, and are cheaper to read packed.
    unpacked: Option<Sketch<Context<'site>>>,
    /// The bytes that `unpacked` came from, where its identity is not proof enough.
    unpacked_from: Buffer<u8, Context<'site>>,
    is_constant: bool,
    decoder: Decoder<Context<'site>>,
    context: Context<'site>,
}

impl<'site> SketchCache<'site> {
    pub fn new(call: Call, argument: usize, context: Context<'site>) -> Self {
        Self {
            last: None,
            unpacked: None,
            unpacked_from: Buffer::new_in(context),
            is_constant: call.is_constant(argument),
            decoder: Decoder::new(context),
            context,
        }
    }

    #[inline(always)]
    pub fn open<'a>(&'a mut self, value: &'a Varlena) -> Result<View<'a>> {
        let identity = Some(Identity::of(value));
        let compares_bytes = !self.is_constant && matches!(identity, Some(Identity::Inline { .. }));
        let is_repeat = identity == self.last
            && (!compares_bytes || self.unpacked.is_none() || self.unpacked_from[..] == *value.bytes());
        if !is_repeat {
            (self.last, self.unpacked) = (identity, None);
            return Ok(self.decoder.open(value.bytes())?);
        }
        let unpacked = match &mut self.unpacked {
            Some(unpacked) => unpacked,
            place => {
                let bytes = value.bytes();
                if compares_bytes {
                    self.unpacked_from.clear();
                    append_zeros(&mut self.unpacked_from, bytes.len()).copy_from_slice(bytes);
                }
                place.insert(Sketch::copy_of(&self.decoder.open(bytes)?, self.context))
            }
        };
        Ok(unpacked.view())
    }
}
