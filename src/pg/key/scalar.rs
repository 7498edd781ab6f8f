//! Keys from values that have no parts.

use std::ffi::CStr;

use pgrx::pg_sys::{self, Datum, Oid};

use crate::pg::error::{Failure, Result};
use crate::pg::numeric::Numeric;
use crate::pg::varlena::inline_bytes;
use crate::sketch::key;

/// The key type of every number, array subscripts included.
pub const NUMBER: &str = "number";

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
    Text { form: TextForm, is_utf8: bool },
}

#[derive(Clone, Copy, PartialEq)]
pub enum TextForm {
    Varlena,
    /// `char(n)`, whose trailing blanks mean nothing.
    Padded,
    NulTerminated,
}

impl Scalar {
    /// How to read a base type, and the name of its kind of key.
    pub fn of(type_oid: Oid, collation: Oid) -> Result<(Self, &'static str)> {
        Ok(match type_oid {
            pg_sys::INT2OID => (Self::Int2, NUMBER),
            pg_sys::INT4OID => (Self::Int4, NUMBER),
            pg_sys::INT8OID => (Self::Int8, NUMBER),
            pg_sys::FLOAT4OID => (Self::Float4, NUMBER),
            pg_sys::FLOAT8OID => (Self::Float8, NUMBER),
            pg_sys::NUMERICOID => (Self::Numeric, NUMBER),
            pg_sys::TEXTOID | pg_sys::VARCHAROID => Self::text(TextForm::Varlena, collation)?,
            pg_sys::BPCHAROID => Self::text(TextForm::Padded, collation)?,
            pg_sys::NAMEOID | pg_sys::UNKNOWNOID => Self::text(TextForm::NulTerminated, collation)?,
            pg_sys::DATEOID => (Self::Date, "timestamp"),
            pg_sys::TIMESTAMPOID => (Self::Int8, "timestamp"),
            pg_sys::TIMESTAMPTZOID => (Self::Int8, "timestamptz"),
            pg_sys::TIMEOID => (Self::Int8, "time"),
            pg_sys::BOOLOID => (Self::Bool, "bool"),
            pg_sys::UUIDOID => (Self::Uuid, "uuid"),
            pg_sys::BYTEAOID => (Self::Bytea, "bytea"),
            pg_sys::MACADDROID => (Self::Macaddr, "macaddr"),
            pg_sys::INETOID | pg_sys::CIDROID => (Self::Inet, "inet"),
            _ => return Err(unsupported(type_oid)),
        })
    }

    fn text(form: TextForm, collation: Oid) -> Result<(Self, &'static str)> {
        // SAFETY: both only look something up.
        let (deterministic, encoding) = unsafe {
            (
                collation == Oid::INVALID || pg_sys::get_collation_isdeterministic(collation),
                pg_sys::GetDatabaseEncoding(),
            )
        };
        // SQL_ASCII names no encoding to convert from, so its bytes are taken as they are.
        let is_utf8 = matches!(encoding as u32, pg_sys::pg_enc::PG_UTF8 | pg_sys::pg_enc::PG_SQL_ASCII);
        if deterministic { Ok((Self::Text { form, is_utf8 }, "text")) } else { Err(Failure::NondeterministicCollation) }
    }

    #[inline(always)]
    pub fn integer_key(self, datum: Datum) -> Option<u64> {
        match self {
            Self::Int8 => Some(key::integer(datum.value() as i64)),
            Self::Int4 => Some(key::integer((datum.value() as i32).into())),
            _ => None,
        }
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
                Self::Text { form, is_utf8 } => {
                    key::bytes(form.bytes(datum).filter(|text| is_utf8 || text.is_ascii())?)
                }
            })
        }
    }

    /// # Safety
    /// The datum must be of the type that this was made for.
    #[inline]
    pub unsafe fn key(self, datum: Datum) -> u64 {
        // SAFETY: as the caller promises.
        unsafe { self.try_key(datum).unwrap_or_else(|| self.detoasted_or_converted_key(datum)) }
    }

    #[cold]
    unsafe fn detoasted_or_converted_key(self, mut datum: Datum) -> u64 {
        // SAFETY: `try_key` gives up only on a varlena that needs detoasting, or on text that needs converting.
        unsafe {
            if !matches!(self, Self::Text { form: TextForm::NulTerminated, .. }) {
                datum = pg_sys::pg_detoast_datum_packed(datum.cast_mut_ptr()).into();
            }
            let key = match self {
                Self::Text { form, is_utf8: false } => form.bytes(datum).map(utf8_key),
                _ => self.try_key(datum),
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

fn utf8_key(text: &[u8]) -> u64 {
    // SAFETY: it returns its input if there is nothing to do, and otherwise a C string.
    unsafe {
        let utf8 = pg_sys::pg_server_to_any(text.as_ptr().cast(), text.len() as i32, pg_sys::pg_enc::PG_UTF8 as i32);
        key::bytes(if utf8.cast_const().cast() == text.as_ptr() { text } else { CStr::from_ptr(utf8).to_bytes() })
    }
}

fn unsupported(type_oid: Oid) -> Failure {
    // SAFETY: it returns a C string, or raises an error.
    let name = unsafe { CStr::from_ptr(pg_sys::format_type_be(type_oid)) }.to_string_lossy().into_owned();
    let cast = match type_oid {
        pg_sys::OIDOID => "key::bigint",
        pg_sys::MONEYOID => "key::numeric",
        pg_sys::INTERVALOID => "extract(epoch FROM justify_interval(key))",
        _ if name.ends_with("citext") => "lower(key::text)",
        _ => "key::text",
    };
    Failure::UnsupportedKeyType { name, cast }
}
