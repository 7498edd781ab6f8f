//! Keys from values that are neither rows nor arrays.

use std::ffi::CStr;

use pgrx::pg_sys::{self, Datum, Oid};

use super::encoding::Encoding;
use super::{jsonb, label};
use crate::pg::datum::numeric::Numeric;
use crate::pg::datum::varlena::inline_bytes;
use crate::pg::error::{Failure, Result};
use crate::sketch::{key, key_type};

/// How to read a datum.
#[derive(Clone, Copy, PartialEq)]
#[repr(u8)]
pub enum Scalar {
    Int8,
    Int4,
    Int2,
    Bool,
    Float4,
    Float8,
    Numeric,
    Date,
    Uuid,
    Macaddr,
    Inet,
    Bytea,
    Interval,
    Enum,
    Jsonb(Encoding),
    Text(TextForm, Encoding),
}

#[derive(Clone, Copy, PartialEq)]
pub enum TextForm {
    Varlena,
    /// `char(n)`, whose trailing blanks mean nothing.
    Padded,
    NulTerminated,
}

impl Scalar {
    /// How to read a base type, and the name of its key type.
    pub fn of(type_oid: Oid, collation: Oid) -> Result<(Self, &'static str)> {
        Ok(match type_oid {
            pg_sys::INT2OID => (Self::Int2, key_type::NUMBER),
            pg_sys::INT4OID => (Self::Int4, key_type::NUMBER),
            pg_sys::INT8OID => (Self::Int8, key_type::NUMBER),
            pg_sys::FLOAT4OID => (Self::Float4, key_type::NUMBER),
            pg_sys::FLOAT8OID => (Self::Float8, key_type::NUMBER),
            pg_sys::NUMERICOID => (Self::Numeric, key_type::NUMBER),
            pg_sys::TEXTOID | pg_sys::VARCHAROID => Self::text(TextForm::Varlena, collation)?,
            pg_sys::BPCHAROID => Self::text(TextForm::Padded, collation)?,
            pg_sys::NAMEOID | pg_sys::UNKNOWNOID => Self::text(TextForm::NulTerminated, collation)?,
            pg_sys::DATEOID => (Self::Date, key_type::TIMESTAMP),
            pg_sys::TIMESTAMPOID => (Self::Int8, key_type::TIMESTAMP),
            pg_sys::TIMESTAMPTZOID => (Self::Int8, key_type::TIMESTAMPTZ),
            pg_sys::TIMEOID => (Self::Int8, key_type::TIME),
            pg_sys::BOOLOID => (Self::Bool, key_type::BOOL),
            pg_sys::UUIDOID => (Self::Uuid, key_type::UUID),
            pg_sys::BYTEAOID => (Self::Bytea, key_type::BYTEA),
            pg_sys::MACADDROID => (Self::Macaddr, key_type::MACADDR),
            pg_sys::INETOID | pg_sys::CIDROID => (Self::Inet, key_type::INET),
            pg_sys::INTERVALOID => (Self::Interval, key_type::INTERVAL),
            pg_sys::JSONBOID => (Self::Jsonb(Encoding::of_database()), key_type::JSONB),
            // SAFETY: it only looks up a type.
            _ if unsafe { pg_sys::type_is_enum(type_oid) } => (Self::Enum, key_type::TEXT),
            _ => return Err(unsupported(type_oid)),
        })
    }

    fn text(form: TextForm, collation: Oid) -> Result<(Self, &'static str)> {
        // SAFETY: it only looks up a collation.
        if collation != Oid::INVALID && !unsafe { pg_sys::get_collation_isdeterministic(collation) } {
            return Err(Failure::NondeterministicCollation);
        }
        Ok((Self::Text(form, Encoding::of_database()), key_type::TEXT))
    }

    #[inline(always)]
    pub fn integer_key(self, datum: Datum) -> Option<u64> {
        self.integer_reader().map(|read| read(datum))
    }

    /// For the usual integers, a function with no branch that gives the key.
    #[inline(always)]
    pub fn integer_reader(self) -> Option<impl Fn(Datum) -> u64 + Copy> {
        let unused_bits = match self {
            Self::Int8 => 0,
            Self::Int4 => 32,
            _ => return None,
        };
        Some(move |datum: Datum| key::integer((datum.value() as i64) << unused_bits >> unused_bits))
    }

    /// The key, if it can be had without PostgreSQL's help. Never raises an error.
    ///
    /// # Safety
    /// The datum must be of the type that this was made for.
    #[inline(always)]
    pub unsafe fn try_key(self, datum: Datum) -> Option<u64> {
        // SAFETY: as the caller promises.
        self.integer_key(datum).or_else(|| unsafe { self.try_other_key(datum) })
    }

    #[inline(never)]
    unsafe fn try_other_key(self, datum: Datum) -> Option<u64> {
        let word = datum.value();
        // SAFETY: each arm reads the datum as its type is stored.
        unsafe {
            Some(match self {
                Self::Int8 | Self::Int4 => self.integer_key(datum)?,
                Self::Int2 => key::integer((word as i16).into()),
                Self::Bool => key::integer((word as u8 != 0).into()),
                Self::Float4 => key::float(f32::from_bits(word as u32).into()),
                Self::Float8 => key::float(f64::from_bits(word as u64)),
                Self::Numeric => Numeric::parse(inline_bytes(datum)?).key(),
                Self::Date => key::date(word as i32),
                Self::Uuid => key::bytes(&*datum.cast_mut_ptr::<[u8; 16]>()),
                Self::Macaddr => key::macaddr(*datum.cast_mut_ptr()),
                Self::Inet => {
                    let [_family, mask_bits, address @ ..] = inline_bytes(datum)? else { return None };
                    key::inet(address, *mask_bits)
                }
                Self::Bytea => key::bytes(inline_bytes(datum)?),
                Self::Interval => {
                    let pg_sys::Interval { month, day, time } = *datum.cast_mut_ptr();
                    key::interval(month, day, time)
                }
                Self::Enum => label::try_key(datum)?,
                Self::Jsonb(encoding) => jsonb::try_key(inline_bytes(datum)?, encoding)?,
                Self::Text(form, encoding) => encoding.try_key(form.bytes(datum)?)?,
            })
        }
    }

    /// # Safety
    /// The datum must be of the type that this was made for.
    #[inline]
    pub unsafe fn key(self, datum: Datum) -> u64 {
        // SAFETY: as the caller promises.
        unsafe { self.try_key(datum).unwrap_or_else(|| self.guarded_key(datum)) }
    }

    #[cold]
    unsafe fn guarded_key(self, datum: Datum) -> u64 {
        // SAFETY: `try_key` gives up only on an enum, on a name that needs converting, or on a varlena.
        unsafe {
            let detoasted = || pg_sys::pg_detoast_datum_packed(datum.cast_mut_ptr()).into();
            let key = match self {
                Self::Enum => Some(label::key(datum)),
                Self::Jsonb(encoding) => inline_bytes(detoasted()).map(|bytes| jsonb::key(bytes, encoding)),
                Self::Text(form, encoding) => {
                    let text = form.bytes(if form == TextForm::NulTerminated { datum } else { detoasted() });
                    text.map(|text| encoding.key(text))
                }
                _ => self.try_key(detoasted()),
            };
            key.expect("a detoasted value is inline")
        }
    }
}

impl TextForm {
    #[inline(always)]
    unsafe fn bytes<'a>(self, datum: Datum) -> Option<&'a [u8]> {
        // SAFETY: the caller has text of this form.
        let mut text = unsafe {
            if self == Self::NulTerminated {
                CStr::from_ptr(datum.cast_mut_ptr()).to_bytes()
            } else {
                inline_bytes(datum)?
            }
        };
        while let (Self::Padded, [rest @ .., b' ']) = (self, text) {
            text = rest;
        }
        Some(text)
    }
}

fn unsupported(type_oid: Oid) -> Failure {
    // SAFETY: it returns a C string, or raises an error.
    let name = unsafe { CStr::from_ptr(pg_sys::format_type_be(type_oid)) }.to_owned();
    let cast = match type_oid {
        pg_sys::OIDOID => "key::bigint",
        pg_sys::MONEYOID => "key::numeric",
        pg_sys::JSONOID => "key::jsonb",
        _ if name.to_bytes().ends_with(b"citext") => "lower(key::text)",
        _ => "key::text",
    };
    Failure::UnsupportedKeyType { name, cast }
}
