//! Keys from strings in the database's encoding, which are hashed as UTF-8.

use pgrx::pg_sys;

use super::conversion;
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

    /// The key, if that needs no help from PostgreSQL. Never raises an error.
    #[inline(always)]
    pub fn try_key(self, text: &[u8]) -> Option<u64> {
        if self.is_utf8 || text.is_ascii() { Some(key::bytes(text)) } else { conversion::try_key(text) }
    }

    pub fn key(self, text: &[u8]) -> u64 {
        self.try_key(text).unwrap_or_else(|| conversion::key(text))
    }
}
