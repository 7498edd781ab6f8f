//! Keys from rows, such as `(a, b)`.

use pgrx::pg_sys::{self, Datum, Oid};
use pgrx::{PgTupleDesc, heap_tuple_header_get_type_id, heap_tuple_header_get_typmod};

use super::{Name, Reader};
use crate::pg::error::{Failure, Result};
use crate::pg::memory::{self, Context};
use crate::sketch::Buffer;
use crate::sketch::key::Chain;

// It raises no error, and pgrx's guard would cost as much as it does.
unsafe extern "C" {
    fn heap_deform_tuple(
        tuple: pg_sys::HeapTuple,
        description: pg_sys::TupleDesc,
        values: *mut Datum,
        nulls: *mut bool,
    );
}

pub struct RowReader {
    /// Unknown for an anonymous record, until the first one comes.
    layout: Option<Layout>,
    context: Context,
}

impl RowReader {
    pub fn new(type_oid: Oid, context: Context) -> Result<Self> {
        let layout = (type_oid != pg_sys::RECORDOID).then(|| Layout::new((type_oid, -1), context)).transpose()?;
        Ok(Self { layout, context })
    }

    /// The row's key, and whether a field of it is null. Sets `renamed` if its fields may be of new kinds.
    ///
    /// # Safety
    /// The datum must be a row.
    #[inline]
    pub unsafe fn key(&mut self, datum: Datum, renamed: &mut bool) -> Result<(u64, bool)> {
        // SAFETY: a row is a varlena that, detoasted, is a tuple that names its type.
        unsafe {
            let mut row = datum.cast_mut_ptr::<pg_sys::varlena>();
            if !pgrx::varatt_is_4b_u(row) {
                row = pg_sys::pg_detoast_datum(row);
            }
            let row_type = type_of(row);
            let layout = match &mut self.layout {
                Some(layout) if layout.describes(row_type) => layout,
                stale => {
                    *renamed = true;
                    stale.insert(Layout::new(row_type, self.context)?)
                }
            };
            layout.key(row, renamed)
        }
    }

    pub fn row_type(&self) -> Option<RowType> {
        self.layout.as_ref().map(|layout| layout.row_type)
    }

    /// The key of a row of this type, if its fields are simple and none is null. Never raises an error.
    ///
    /// # Safety
    /// The datum must be a row.
    #[inline(never)]
    pub unsafe fn try_key(&mut self, expected: RowType, datum: Datum) -> Option<u64> {
        let (row, layout) = (datum.cast_mut_ptr(), self.layout.as_mut().filter(|layout| layout.describes(expected))?);
        // SAFETY: a row that is neither packed nor toasted is a tuple, and this one has that layout.
        unsafe {
            if !pgrx::varatt_is_4b_u(row) || type_of(row) != expected {
                return None;
            }
            layout.deform(row);
            let key = layout.fields.iter().try_fold(Chain::new(), |chain, (number, field)| match field {
                Reader::Scalar(scalar, _) if !layout.nulls[*number] => {
                    Some(chain.then(scalar.try_key(layout.values[*number])?))
                }
                _ => None,
            });
            key.map(Chain::key)
        }
    }

    pub fn write_name(&self, name: &mut Name) -> Result<()> {
        name.push(b'(');
        for (index, (_, field)) in self.layout.as_ref().ok_or(Failure::UnknownFields)?.fields.iter().enumerate() {
            name.extend((index > 0).then_some(b','));
            field.write_name(name)?;
        }
        name.push(b')');
        Ok(())
    }
}

/// A type, and for an anonymous record the number under which its fields are registered.
pub type RowType = (Oid, i32);

#[inline]
unsafe fn type_of(row: *mut pg_sys::varlena) -> RowType {
    // SAFETY: the caller has a detoasted row.
    unsafe { (heap_tuple_header_get_type_id(row.cast()), heap_tuple_header_get_typmod(row.cast())) }
}

struct Layout {
    row_type: RowType,
    /// The type cache's entry for a named type, and the version of it that this describes.
    version: Option<(*const pg_sys::TypeCacheEntry, u64)>,
    description: pg_sys::TupleDesc,
    /// The columns that have not been dropped, by number.
    fields: Buffer<(usize, Reader), Context>,
    values: Buffer<Datum, Context>,
    nulls: Buffer<bool, Context>,
}

impl Layout {
    #[cold]
    fn new(row_type @ (type_oid, typmod): RowType, context: Context) -> Result<Self> {
        // SAFETY: these look up a row type or raise an error. Entries of the type cache last forever.
        let (version, description) = unsafe {
            let entry = (type_oid != pg_sys::RECORDOID)
                .then(|| pg_sys::lookup_type_cache(type_oid, pg_sys::TYPECACHE_TUPDESC as i32));
            let version = entry.map(|entry| (entry.cast_const(), (*entry).tupDesc_identifier));
            let shared = PgTupleDesc::from_pg(pg_sys::lookup_rowtype_tupdesc(type_oid, typmod));
            (version, context.enter(|| pg_sys::CreateTupleDescCopy(shared.as_ptr())))
        };
        let (fields, values, nulls) = (Buffer::new_in(context), Buffer::new_in(context), Buffer::new_in(context));
        let mut layout = Self { row_type, version, description, fields, values, nulls };

        // SAFETY: the copy is live, and this wrapper does not free it.
        for (number, column) in unsafe { PgTupleDesc::from_pg_unchecked(description) }.iter().enumerate() {
            layout.values.push(Datum::null());
            layout.nulls.push(true);
            if !column.attisdropped {
                layout.fields.push((number, Reader::new(column.atttypid, column.attcollation, context)?));
            }
        }
        Ok(layout)
    }

    /// A named type can be altered while PL/pgSQL holds on to a call site.
    #[inline]
    fn describes(&self, row_type: RowType) -> bool {
        // SAFETY: entries of the type cache last forever.
        self.row_type == row_type
            && self.version.is_none_or(|(entry, version)| unsafe { (*entry).tupDesc_identifier } == version)
    }

    #[inline]
    unsafe fn deform(&mut self, row: *mut pg_sys::varlena) {
        // SAFETY: the caller has a row of this layout, and the buffers have a place for each column.
        unsafe {
            let mut tuple =
                pg_sys::HeapTupleData { t_len: pgrx::varsize_4b(row) as u32, t_data: row.cast(), ..Default::default() };
            heap_deform_tuple(&mut tuple, self.description, self.values.as_mut_ptr(), self.nulls.as_mut_ptr());
        }
    }

    unsafe fn key(&mut self, row: *mut pg_sys::varlena, renamed: &mut bool) -> Result<(u64, bool)> {
        let (mut chain, mut has_null) = (Chain::new(), false);
        // SAFETY: the caller has a row of this layout.
        unsafe {
            self.deform(row);
            for (number, field) in &mut self.fields {
                has_null |= self.nulls[*number];
                chain = field.extend(chain, (!self.nulls[*number]).then_some(self.values[*number]), renamed)?;
            }
        }
        Ok((chain.key(), has_null))
    }
}

impl Drop for Layout {
    fn drop(&mut self) {
        // SAFETY: a description copied without its constraints is a single chunk, and this one is ours.
        unsafe { memory::free(self.description) }
    }
}
