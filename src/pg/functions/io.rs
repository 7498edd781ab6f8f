//! Sketches from and to text and bytes. Whatever comes in passes the one validator.

use std::ffi::CStr;

use const_hex::FromHexError;
use pgrx::pg_sys::{self, Datum};

use super::modifier::conform;
use crate::pg::call::export;
use crate::pg::error::{Failure, Result};
use crate::pg::memory::Context;
use crate::pg::varlena::{self, Varlena};
use crate::sketch::{Buffer, append_zeros, format};

const PREFIX: &[u8] = br"\x";

fn ams_in(text: &CStr, _type: Datum, modifier: i32) -> Result<Option<Datum>> {
    let text = text.to_bytes();
    let [b'\\', b'x' | b'X', digits @ ..] = text.trim_ascii() else { return Err(Failure::NoHexPrefix) };
    let sketch = varlena::build(digits.len() / 2, |out| {
        let bytes = append_zeros(out, digits.len() / 2);
        const_hex::decode_to_slice(digits, bytes).map_err(|error| match error {
            FromHexError::InvalidHexCharacter { index, .. } => {
                Failure::NotHex(text.trim_ascii_end().len() - digits.len() + index + 1)
            }
            _ => Failure::OddHex,
        })?;
        format::validate(bytes, Context::current()).map_err(Failure::Text)
    })?;
    // SAFETY: it was just built.
    conform(&unsafe { Varlena::new(sketch) }, modifier)
}

/// Always hex, whatever `bytea_output` says.
fn ams_out(sketch: Varlena) -> Result<Datum> {
    let bytes = sketch.bytes();
    let len = PREFIX.len() + 2 * bytes.len();
    let mut text = Buffer::with_capacity_in(len + 1, Context::current());
    text.extend_from_slice(PREFIX);
    text.resize(len + 1, 0);
    const_hex::encode_to_slice(bytes, &mut text[PREFIX.len()..len]).expect("there are two digits for each byte");
    Ok(text.leak().as_ptr().into())
}

fn ams_receive(message: pg_sys::StringInfo, _type: Datum, modifier: i32) -> Result<Option<Datum>> {
    // SAFETY: the message holds this one value, and that many of its bytes are unread.
    let bytes = unsafe {
        let len = (*message).len - (*message).cursor;
        std::slice::from_raw_parts(pg_sys::pq_getmsgbytes(message, len).cast(), len as usize)
    };
    // SAFETY: it was just built.
    conform(&unsafe { Varlena::new(validated_copy(bytes)?) }, modifier)
}

fn ams_from_bytea(bytes: Varlena) -> Result<Datum> {
    validated_copy(bytes.bytes())
}

fn validated_copy(bytes: &[u8]) -> Result<Datum> {
    format::validate(bytes, Context::current())?;
    varlena::concat(&[bytes])
}

export!(ams_in, ams_out, ams_receive, ams_from_bytea);
