//! Sketches from and to text and bytes. Whatever comes in passes the one validator.

use std::ffi::CStr;

use pgrx::pg_sys::{self, Datum};
use pgrx::{PgSqlErrorCode, PgTryBuilder};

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
        let start = out.len();
        let len = decode_hex(digits, append_zeros(out, digits.len() / 2)).ok_or_else(|| {
            let stray = digits.iter().position(|byte| !byte.is_ascii_hexdigit() && !b" \t\r\n".contains(byte));
            let skipped = text.trim_ascii_end().len() - digits.len();
            stray.map_or(Failure::OddHex, |index| Failure::NotHex(skipped + index + 1))
        })?;
        out.truncate(start + len);
        format::validate(&out[start..], Context::current()).map_err(Failure::Text)
    })?;
    // SAFETY: it was just built.
    conform(&unsafe { Varlena::new(sketch) }, modifier)
}

/// Reads digits as `bytea` does, with white space between the pairs. Returns how many bytes they made.
fn decode_hex(digits: &[u8], out: &mut [u8]) -> Option<usize> {
    assert_eq!(out.len(), digits.len() / 2);
    // Unbroken digits, which is all that a dump holds, are read in vectors.
    if const_hex::decode_to_slice(digits, out).is_ok() {
        return Some(out.len());
    }
    let out = out.as_mut_ptr();
    // SAFETY: it writes a byte for each whole pair of digits. It holds no lock or other resource, so its
    // error can be caught without a subtransaction, to be reported as ours are: softly, if the caller asks.
    PgTryBuilder::new(|| Some(unsafe { pg_sys::hex_decode(digits.as_ptr().cast(), digits.len(), out.cast()) } as usize))
        .catch_when(PgSqlErrorCode::ERRCODE_INVALID_PARAMETER_VALUE, |_| None)
        .execute()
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
