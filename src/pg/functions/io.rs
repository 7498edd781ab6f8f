//! Sketches from and to text and bytes. Whatever comes in passes the one validator.

use std::ffi::CStr;

use pgrx::pg_sys::{self, Oid};
use pgrx::{PgSqlErrorCode, PgTryBuilder};

use super::modifier::ams_conform;
use crate::pg::call::{CText, Internal, export};
use crate::pg::datum::varlena::{self, Bytea, StoredSketch};
use crate::pg::error::{Failure, Result};
use crate::pg::memory::Context;
use crate::sketch::{Buffer, append_zeros, format};

const PREFIX: &[u8] = br"\x";

fn ams_in<'call>(memory: Context<'call>, text: &CStr, _type: Oid, modifier: i32) -> Result<StoredSketch<'call>> {
    let text = text.to_bytes();
    let [b'\\', b'x' | b'X', digits @ ..] = text.trim_ascii() else { return Err(Failure::NoHexPrefix) };
    let sketch = varlena::build(digits.len() / 2, memory, |out| {
        let start = out.len();
        let len = decode_hex(digits, append_zeros(out, digits.len() / 2)).ok_or_else(|| {
            let stray = digits.iter().position(|byte| !byte.is_ascii_hexdigit() && !b" \t\r\n".contains(byte));
            let skipped = text.trim_ascii_end().len() - digits.len();
            stray.map_or(Failure::OddHex, |index| Failure::NotHex(skipped + index + 1))
        })?;
        out.truncate(start + len);
        format::validate(&out[start..], memory).map_err(Failure::Text)
    })?;
    ams_conform(memory, StoredSketch(sketch), modifier)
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
fn ams_out<'call>(memory: Context<'call>, sketch: StoredSketch) -> Result<CText<'call>> {
    let bytes = sketch.bytes();
    let len = PREFIX.len() + 2 * bytes.len();
    let mut text = Buffer::with_capacity_in(len + 1, memory);
    text.extend_from_slice(PREFIX);
    text.resize(len, 0);
    const_hex::encode_to_slice(bytes, &mut text[PREFIX.len()..len]).expect("there are two digits for each byte");
    Ok(CText(text))
}

fn ams_receive<'call>(
    memory: Context<'call>,
    message: Internal,
    _type: Oid,
    modifier: i32,
) -> Result<StoredSketch<'call>> {
    let message = message.0.cast_mut_ptr::<pg_sys::StringInfoData>();
    // SAFETY: a receive function is passed a message that holds this one value, with that many bytes unread.
    let bytes = unsafe {
        let len = (*message).len - (*message).cursor;
        std::slice::from_raw_parts(pg_sys::pq_getmsgbytes(message, len).cast(), len as usize)
    };
    ams_conform(memory, validated_copy(bytes, memory)?, modifier)
}

fn ams_from_bytea<'call>(memory: Context<'call>, bytes: Bytea) -> Result<StoredSketch<'call>> {
    validated_copy(bytes.bytes(), memory)
}

fn validated_copy<'call>(bytes: &[u8], memory: Context<'call>) -> Result<StoredSketch<'call>> {
    format::validate(bytes, memory)?;
    varlena::concat(&[bytes], memory).map(StoredSketch)
}

export!(ams_in, ams_out, ams_receive, ams_from_bytea);
