//! From a datum of any supported type to a key, and to the name of its kind.

mod encoding;
mod jsonb;
mod label;
mod row;
mod scalar;

use allocator_api2::boxed::Box;
use pgrx::pg_sys::{self, Datum, NullableDatum, Oid};
pub use scalar::NUMBER;

use self::row::{RowReader, RowType};
use self::scalar::Scalar;
use super::array::{Array, Storage};
use super::call::{Call, Parameter, Site};
use super::error::Result;
use super::memory::Context;
use crate::sketch::key::Chain;
use crate::sketch::{Buffer, Host};

/// The key follows a sketch or an aggregate's state in every function that takes one.
pub const KEY_ARGUMENT: usize = 1;

type Name = Buffer<u8, Context>;

/// The argument that a [`KeyReader`] reads.
pub struct KeyArgument(NullableDatum);

impl Parameter for KeyArgument {
    #[inline(always)]
    unsafe fn take(call: Call, next: &mut usize) -> Result<Self> {
        *next += 1;
        Ok(Self(call.arguments()[KEY_ARGUMENT]))
    }
}

pub struct Key<'a> {
    pub key: u64,
    pub key_type: &'a str,
}

/// Reads a call's key argument. Its type is looked up once.
pub struct KeyReader {
    reader: Reader,
    name: Name,
    progress: Progress,
}

/// What the readers of a key's parts share.
pub struct Progress {
    /// Counts the keys read, to tell what this one holds from what an earlier one did.
    key_number: u64,
    /// Whether the name of the key type must be worked out again.
    renamed: bool,
}

impl Site for KeyReader {
    fn new(call: Call, context: Context) -> Result<Self> {
        let reader = Reader::new(call.argument_type(KEY_ARGUMENT), call.collation(), context)?;
        Ok(Self { reader, name: Name::new_in(context), progress: Progress { key_number: 0, renamed: true } })
    }
}

impl KeyReader {
    /// A way to read keys of the same type as the last, which stays valid as long as this site does.
    pub fn shortcut(&mut self) -> Option<KeyShortcut> {
        match &mut self.reader {
            Reader::Scalar(scalar, _) => Some(KeyShortcut::Scalar(*scalar)),
            Reader::Row(row) => Some(KeyShortcut::Row(row.row_type()?, &raw mut **row)),
            Reader::Array(..) => None,
        }
    }

    /// None for a key that no join would match: null, or a row such as `(a, b)` with a null field.
    #[inline]
    pub fn read(&mut self, KeyArgument(argument): KeyArgument) -> Result<Option<Key<'_>>> {
        if argument.isnull {
            return Ok(None);
        }
        self.progress.key_number += 1;
        // SAFETY: a site serves one place in a query, where the argument's type is fixed.
        let key = unsafe {
            match &mut self.reader {
                Reader::Scalar(scalar, key_type) => return Ok(Some(Key { key: scalar.key(argument.value), key_type })),
                Reader::Row(row) => match row.key(argument.value, &mut self.progress)? {
                    (_, true) => return Ok(None),
                    (key, false) => key,
                },
                array => array.key(argument.value, &mut self.progress)?,
            }
        };
        if self.progress.renamed {
            self.name.clear();
            self.reader.write_name(&mut self.name, self.progress.key_number)?;
            self.progress.renamed = false;
        }
        // SAFETY: `write_name` writes only ASCII.
        Ok(Some(Key { key, key_type: unsafe { str::from_utf8_unchecked(&self.name) } }))
    }
}

#[derive(Clone, Copy)]
pub enum KeyShortcut {
    Scalar(Scalar),
    Row(RowType, *mut RowReader),
}

impl KeyShortcut {
    /// The key, if it is simple to read. Never raises an error.
    ///
    /// # Safety
    /// The datum must be the key argument at the site that this came from.
    #[inline(always)]
    pub unsafe fn try_key(self, datum: Datum) -> Option<u64> {
        // SAFETY: as the caller promises. A site serves one call at a time.
        unsafe {
            match self {
                Self::Scalar(scalar) => scalar.try_key(datum),
                Self::Row(row_type, reader) => (*reader).try_key(row_type, datum),
            }
        }
    }
}

enum Reader {
    Scalar(Scalar, &'static str),
    Array(Storage, Box<Reader, Context>),
    Row(Box<RowReader, Context>),
}

impl Reader {
    fn new(type_oid: Oid, collation: Oid, context: Context) -> Result<Self> {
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
                        Context::current().check_interrupts();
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

    fn write_name(&self, name: &mut Name, key_number: u64) -> Result<()> {
        match self {
            Self::Scalar(_, kind) => name.extend(kind.bytes()),
            Self::Row(row) => row.write_name(name, key_number)?,
            Self::Array(_, element) => {
                element.write_name(name, key_number)?;
                name.extend(*b"[]");
            }
        }
        Ok(())
    }
}
