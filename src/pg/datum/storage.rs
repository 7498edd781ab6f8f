//! How the values of a type lie one after another, in an array or in a row.

use std::ffi::c_char;

use pgrx::pg_sys::{self, Datum};

#[derive(Clone, Copy, PartialEq)]
pub struct Storage {
    /// Negative for a varlena.
    len: i16,
    by_value: bool,
    alignment: u8,
}

impl Storage {
    pub const FLOAT8: Self = Self { len: 8, by_value: true, alignment: 8 };

    /// Takes the three as the catalog has them.
    pub fn new(len: i16, by_value: bool, alignment_code: c_char) -> Self {
        // `c_char` is signed on x86 and unsigned on ARM, where a cast would be a lint.
        let alignment = match u8::from_ne_bytes(alignment_code.to_ne_bytes()) {
            pg_sys::TYPALIGN_DOUBLE => 8,
            pg_sys::TYPALIGN_INT => 4,
            pg_sys::TYPALIGN_SHORT => 2,
            _ => 1,
        };
        Self { len, by_value, alignment }
    }

    pub fn of(type_oid: pg_sys::Oid) -> Self {
        let (mut len, mut by_value, mut code) = (0, false, 0);
        // SAFETY: it only fills in the three, or raises an error.
        unsafe { pg_sys::get_typlenbyvalalign(type_oid, &mut len, &mut by_value, &mut code) };
        Self::new(len, by_value, code)
    }

    /// None for a varlena.
    #[inline(always)]
    pub fn fixed_len(self) -> Option<usize> {
        self.len.try_into().ok()
    }

    #[inline(always)]
    pub fn is_by_value(self) -> bool {
        self.by_value
    }

    /// Calls `work` with this storage as a constant if it is a common one, so that a loop in it need not test it.
    #[inline(always)]
    pub fn specialize(self, work: impl FnOnce(Self)) {
        const INT4: Storage = Storage { len: 4, by_value: true, alignment: 4 };
        const TEXT: Storage = Storage { len: -1, by_value: false, alignment: 4 };
        match self {
            Self::FLOAT8 => work(Self::FLOAT8),
            INT4 => work(INT4),
            TEXT => work(TEXT),
            other => work(other),
        }
    }

    /// The first aligned offset from this one on.
    #[inline(always)]
    pub fn align(self, offset: usize) -> usize {
        let slack = usize::from(self.alignment) - 1;
        (offset + slack) & !slack
    }

    /// # Safety
    /// There must be a value of this type at `at`, aligned unless it is a varlena with a short header.
    #[inline(always)]
    pub unsafe fn read(self, at: *const u8) -> Datum {
        // SAFETY: as the caller promises.
        unsafe {
            match (self.by_value, self.len) {
                (false, _) => at.into(),
                (true, 8) => at.cast::<Datum>().read(),
                (true, 4) => at.cast::<i32>().read().into(),
                (true, 2) => at.cast::<i16>().read().into(),
                (true, _) => at.cast::<c_char>().read().into(),
            }
        }
    }

    /// # Safety
    /// As for [`Self::read`].
    #[inline(always)]
    pub unsafe fn len_at(self, at: *const u8) -> usize {
        match self.fixed_len() {
            Some(len) => len,
            // SAFETY: as the caller promises.
            None => unsafe { pgrx::varsize_any(at.cast()) },
        }
    }
}
