//! The value of a row: a `float8` or a `numeric`.

use pgrx::pg_sys::{self, Datum, Oid};

use super::numeric::Numeric;
use super::varlena::{Varlena, inline_bytes};
use crate::sketch::{Result, Scale};

#[derive(Clone, Copy, PartialEq)]
pub enum ValueType {
    Float8,
    Numeric,
}

impl ValueType {
    pub fn of(type_oid: Oid) -> Option<Self> {
        // SAFETY: it only looks up a type.
        match unsafe { pg_sys::getBaseType(type_oid) } {
            pg_sys::FLOAT8OID => Some(Self::Float8),
            pg_sys::NUMERICOID => Some(Self::Numeric),
            _ => None,
        }
    }

    /// As [`Self::read`], if that needs no help from PostgreSQL. Never raises an error.
    ///
    /// # Safety
    /// The datum must be of this type.
    #[inline(always)]
    pub unsafe fn try_read(self, datum: Datum) -> Option<(f64, Scale)> {
        match self {
            Self::Float8 => Some((f64::from_bits(datum.value() as u64), Scale::ZERO)),
            // SAFETY: as the caller promises.
            Self::Numeric => Numeric::parse(unsafe { inline_bytes(datum) }?).try_value(),
        }
    }

    /// The value as a number of units, and their scale.
    ///
    /// # Safety
    /// The datum must be of this type.
    #[inline(always)]
    pub unsafe fn read(self, datum: Datum) -> Result<(f64, Scale)> {
        #[cold]
        fn unusual(numeric: Varlena) -> Result<(f64, Scale)> {
            Numeric::parse(numeric.bytes()).value()
        }
        // SAFETY: as the caller promises. Only a `numeric` can be hard to read.
        unsafe {
            match self.try_read(datum) {
                Some(value) => Ok(value),
                None => unusual(Varlena::new(datum)),
            }
        }
    }
}
