//! From a datum of any supported type to a key, and to the name of its key type.

mod citus;
mod conversion;
mod encoding;
mod jsonb;
mod label;
mod row;
mod scalar;

use allocator_api2::boxed::Box;
use pgrx::pg_sys::{self, Datum, NullableDatum, Oid};

pub use self::citus::mark_keys_of_aggregates;
use self::row::{RowReader, RowType};
pub use self::scalar::Scalar;
use super::datum::array::Array;
use super::datum::storage::Storage;
use super::error::{Failure, Result};
use super::memory::{Context, check_interrupts};
use crate::sketch::key::Chain;
use crate::sketch::{Buffer, key_type};

/// The key follows the state in a transition function.
pub const KEY_ARGUMENT: usize = 1;

pub struct Key<'a> {
    pub key: u64,
    pub key_type: &'a str,
}

/// Reads keys of one SQL type.
pub struct KeyReader<'memory> {
    reader: Reader<'memory>,
    /// The key type of the last row or array.
    name: Buffer<u8, Context<'memory>>,
    progress: Progress,
}

/// What the readers of a key's parts share.
pub struct Progress {
    /// Counts the keys read, to tell what this one holds from what an earlier one did.
    key_number: u64,
    /// Whether the name of the key type must be worked out again.
    renamed: bool,
}

/// What tells a fast path how to read keys of the same key type as an earlier one.
#[derive(Clone, Copy)]
pub enum KeyFormat {
    Scalar(Scalar),
    Row(RowType),
}

impl<'memory> KeyReader<'memory> {
    pub fn new(type_oid: Oid, collation: Oid, memory: Context<'memory>) -> Result<Self> {
        let reader = Reader::new(type_oid, collation, memory)?;
        Ok(Self { reader, name: Buffer::new_in(memory), progress: Progress { key_number: 0, renamed: true } })
    }

    /// The key type of a SQL type, unless only its values can tell.
    pub fn key_type_of(type_oid: Oid, collation: Oid, memory: Context<'memory>) -> Result<String> {
        Reader::new(type_oid, collation, memory)?.key_type(u64::MAX)
    }

    /// The format of the last key, if a fast path can read such keys.
    pub fn format(&self) -> Option<KeyFormat> {
        match &self.reader {
            Reader::Scalar(scalar, _) => Some(KeyFormat::Scalar(*scalar)),
            Reader::Row(row) => row.row_type().map(KeyFormat::Row),
            Reader::Array(..) => None,
        }
    }

    /// None for a key that no join would match: a row such as `(a, b)` with a null field.
    ///
    /// # Safety
    /// The datum must be of the type that this was made for.
    #[inline]
    pub unsafe fn read(&mut self, datum: Datum) -> Result<Option<Key<'_>>> {
        self.progress.key_number += 1;
        // SAFETY: as the caller promises.
        let key = unsafe {
            match &mut self.reader {
                Reader::Scalar(scalar, key_type) => return Ok(Some(Key { key: scalar.key(datum), key_type })),
                Reader::Row(row) => match row.key(datum, &mut self.progress)? {
                    (_, true) if row.is_nameless() => return Err(Failure::NamelessFields),
                    (_, true) => return Ok(None),
                    (key, false) => key,
                },
                array => array.key(datum, &mut self.progress)?,
            }
        };
        if self.progress.renamed {
            self.name.clear();
            self.name.extend(self.reader.key_type(self.progress.key_number)?.bytes());
            self.progress.renamed = false;
        }
        Ok(Some(Key { key, key_type: self.last_key_type() }))
    }

    /// Appends the key of each value, or none for one that no join would match.
    ///
    /// # Safety
    /// As for [`Self::read`].
    #[inline]
    pub unsafe fn read_all(
        &mut self,
        values: impl Iterator<Item = NullableDatum>,
        keys: &mut Vec<Option<u64>>,
    ) -> Result<()> {
        let values = values.map(|value| (!value.isnull).then_some(value.value));
        // SAFETY: as the caller promises.
        unsafe {
            match self.reader {
                Reader::Scalar(scalar, _) => keys.extend(values.map(|value| value.map(|value| scalar.key(value)))),
                _ => {
                    for value in values {
                        keys.push(value.map_or(Ok(None), |value| self.read(value))?.map(|key| key.key));
                    }
                }
            }
        }
        Ok(())
    }

    /// The key type of the last key that was read.
    pub fn last_key_type(&self) -> &str {
        match self.reader {
            Reader::Scalar(_, key_type) => key_type,
            // SAFETY: `read` copied these bytes from a `String`.
            _ => unsafe { str::from_utf8_unchecked(&self.name) },
        }
    }

    /// The key of a row of this type, if it is simple to read. Never raises an error.
    ///
    /// # Safety
    /// As for [`Self::read`].
    #[inline(always)]
    pub unsafe fn try_row_key(&mut self, row_type: RowType, datum: Datum) -> Option<u64> {
        let Reader::Row(row) = &mut self.reader else { return None };
        // SAFETY: as the caller promises.
        unsafe { row.try_key(row_type, datum) }
    }
}

enum Reader<'memory> {
    Scalar(Scalar, &'static str),
    Array(Storage, Box<Self, Context<'memory>>),
    Row(Box<RowReader<'memory>, Context<'memory>>),
}

impl<'memory> Reader<'memory> {
    fn new(type_oid: Oid, collation: Oid, context: Context<'memory>) -> Result<Self> {
        // SAFETY: these only look up a type, or raise an error.
        let (base, element, is_row) = unsafe {
            pg_sys::check_stack_depth();
            let base = pg_sys::getBaseType(type_oid);
            (base, pg_sys::get_element_type(base), pg_sys::type_is_rowtype(base))
        };
        Ok(if is_row {
            Self::Row(Box::new_in(RowReader::new(base, context)?, context))
        } else if element != Oid::INVALID {
            Self::Array(Storage::of(element), Box::new_in(Self::new(element, collation, context)?, context))
        } else {
            let (scalar, name) = Scalar::of(base, collation)?;
            Self::Scalar(scalar, name)
        })
    }

    /// # Safety
    /// The datum must be of the type that this was made for.
    unsafe fn key(&mut self, datum: Datum, progress: &mut Progress) -> Result<u64> {
        // SAFETY: as the caller promises.
        unsafe {
            // Anonymous records can nest as deeply as a query likes.
            pg_sys::check_stack_depth();
            match self {
                Self::Scalar(scalar, _) => Ok(scalar.key(datum)),
                Self::Row(row) => Ok(row.key(datum, progress)?.0),
                Self::Array(storage, element) => {
                    let array = Array::new(datum);
                    if array.dimensions().len() == 0 {
                        element.note_absent(progress)?;
                    }
                    let mut chain = Chain::array(array.dimensions());
                    for part in array.elements(*storage) {
                        check_interrupts();
                        chain = element.extend(chain, part, progress)?;
                    }
                    Ok(chain.key())
                }
            }
        }
    }

    /// Adds a field or an element to the key of what holds it.
    ///
    /// # Safety
    /// As for [`Self::key`].
    #[inline(always)]
    unsafe fn extend(&mut self, chain: Chain, part: Option<Datum>, progress: &mut Progress) -> Result<Chain> {
        // SAFETY: as the caller promises.
        unsafe {
            Ok(match (self, part) {
                (reader, None) => {
                    reader.note_absent(progress)?;
                    chain.then_null()
                }
                (Self::Scalar(scalar, _), Some(datum)) => chain.then(scalar.key(datum)),
                (nested, Some(datum)) => chain.then(nested.key(datum, progress)?),
            })
        }
    }

    /// Keeps the key type right when there is no value to read: a null, or the elements of an empty array.
    fn note_absent(&mut self, progress: &mut Progress) -> Result<()> {
        match self {
            Self::Scalar(..) => Ok(()),
            Self::Array(_, element) => element.note_absent(progress),
            Self::Row(row) => row.note_absent(progress),
        }
    }

    /// Whether only a value can tell the key type, as for `record` and `record[]`.
    fn needs_value(&self) -> bool {
        match self {
            Self::Scalar(..) => false,
            Self::Array(_, element) => element.needs_value(),
            Self::Row(row) => row.is_record(),
        }
    }

    fn key_type(&self, key_number: u64) -> Result<String> {
        match self {
            Self::Scalar(_, name) => Ok(String::from(*name)),
            Self::Row(row) => row.key_type(key_number),
            Self::Array(_, element) => Ok(key_type::array(&element.key_type(key_number)?)),
        }
    }
}
