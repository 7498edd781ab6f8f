//! A group's columns as one string of bytes.
//!
//! Equal values with different bytes, such as 1.0 and 1.00, make two groups here. The final aggregate merges them.

use pgrx::pg_sys::{self, Datum, Node, NullableDatum};

use crate::pg::datum::NULL;
use crate::pg::datum::storage::Storage;
use crate::pg::datum::varlena::{self, Varlena};
use crate::pg::error::Result;
use crate::pg::memory::Context;
use crate::sketch::{Buffer, append_zeros};

/// How one column is written: in words, so that it reads back aligned. The first is a length, or stands for NULL.
#[derive(Clone, Copy)]
pub struct ColumnCodec(Storage);

const NULL_LEN: u64 = u64::MAX;
const WORD: usize = size_of::<u64>();

impl ColumnCodec {
    /// # Safety
    /// It must be an expression.
    pub unsafe fn of(expression: *mut Node) -> Self {
        // SAFETY: as the caller promises.
        Self(Storage::of(unsafe { pg_sys::exprType(expression) }))
    }

    /// # Safety
    /// The value must be of the column's type.
    #[inline(always)]
    pub unsafe fn put(self, NullableDatum { value, isnull }: NullableDatum, key: &mut Buffer<u64, Context>) {
        if isnull {
            return key.push(NULL_LEN);
        }
        // SAFETY: as the caller promises.
        unsafe {
            match self.0.fixed_len() {
                Some(_) if self.0.is_by_value() => key.extend([WORD as u64, value.value() as u64]),
                Some(len) => put_bytes(std::slice::from_raw_parts(value.cast_mut_ptr(), len), key),
                None => put_bytes(Varlena::new(value).bytes(), key),
            }
        }
    }

    /// Takes the column off the front of a key. A value that is passed by reference is made in `memory`.
    pub fn take(self, key: &mut &[u64], memory: Context) -> Result<NullableDatum> {
        let len = *key.split_off_first().expect("the key has this column");
        if len == NULL_LEN {
            return Ok(NULL);
        }
        let words = key.split_off(..(len as usize).div_ceil(WORD)).expect("the key is whole");
        let bytes = &bytemuck::cast_slice(words)[..len as usize];
        let value: Datum = match self.0.fixed_len() {
            Some(_) if self.0.is_by_value() => words[0].into(),
            Some(_) => {
                let mut copy = Buffer::new_in(memory);
                append_zeros(&mut copy, bytes.len()).copy_from_slice(bytes);
                copy.leak().as_ptr().into()
            }
            None => varlena::concat(&[bytes], memory)?.datum(),
        };
        Ok(NullableDatum { value, isnull: false })
    }
}

#[inline(always)]
fn put_bytes(bytes: &[u8], key: &mut Buffer<u64, Context>) {
    let (words, rest) = bytes.as_chunks();
    key.push(bytes.len() as u64);
    words.iter().for_each(|&word| key.push(u64::from_le_bytes(word)));
    if !rest.is_empty() {
        key.push(rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)));
    }
}
