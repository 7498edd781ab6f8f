//! Keys from strings in the database's encoding, which are hashed as UTF-8.

use std::ffi::CStr;

use pgrx::pg_sys;

use crate::pg::memory;
use crate::sketch::key;

#[derive(Clone, Copy, PartialEq)]
pub struct Encoding {
    is_utf8: bool,
}

impl Encoding {
    pub fn of_database() -> Self {
        // SAFETY: it only reads a variable.
        let encoding = unsafe { pg_sys::GetDatabaseEncoding() };
        // SQL_ASCII names no encoding to convert from, so its bytes are taken as they are.
        Self { is_utf8: matches!(encoding as u32, pg_sys::pg_enc::PG_UTF8 | pg_sys::pg_enc::PG_SQL_ASCII) }
    }

    /// The key, if the text needs no converting. Never raises an error.
    #[inline(always)]
    pub fn try_key(self, text: &[u8]) -> Option<u64> {
        (self.is_utf8 || text.is_ascii()).then(|| key::bytes(text))
    }

    pub fn key(self, text: &[u8]) -> u64 {
        self.try_key(text).unwrap_or_else(|| converted_key(text))
    }
}

fn converted_key(text: &[u8]) -> u64 {
    // SAFETY: it returns its input if there is nothing to do, and otherwise a new C string.
    unsafe {
        let utf8 = pg_sys::pg_server_to_any(text.as_ptr().cast(), text.len() as i32, pg_sys::pg_enc::PG_UTF8 as i32);
        if utf8.cast_const().cast() == text.as_ptr() {
            return key::bytes(text);
        }
        let key = key::bytes(CStr::from_ptr(utf8).to_bytes());
        // One array or document can hold millions of strings.
        memory::free(utf8);
        key
    }
}
