//! Small fixed structures, such as headers, written and read with `bincode`.

use bincode::config::standard;
use bincode::enc::write::Writer;
use bincode::error::EncodeError;
use serde::{Deserialize, Serialize};

use crate::sketch::{Buffer, Error, Host, Result};

pub const CUT_SHORT: Error = Error::Malformed("it is cut short or garbled");

/// Appending a value to a buffer, and taking one off the front of some bytes.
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
