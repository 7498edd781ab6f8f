//! Keys from rows: a table's, a subquery's, or one such as `(a, b)`.

use std::ffi::CStr;

use pgrx::pg_sys::{self, Datum, Oid};
use pgrx::{PgTupleDesc, heap_tuple_header_get_type_id, heap_tuple_header_get_typmod};

use super::citus::WHOLE_ROW_MARK;
use super::{Progress, Reader};
use crate::pg::error::{Failure, Result};
use crate::pg::memory::Context;
use crate::sketch::key::Chain;
use crate::sketch::{Buffer, key_type};

/// `heap_deform_tuple` raises no error for a row that has all its columns, and pgrx's guard would cost as much as it does.
#[inline(always)]
unsafe fn deform_unguarded(
    tuple: pg_sys::HeapTuple,
    description: pg_sys::TupleDesc,
    values: *mut Datum,
    nulls: *mut bool,
) {
    unsafe extern "C" {
        fn heap_deform_tuple(
            tuple: pg_sys::HeapTuple,
            description: pg_sys::TupleDesc,
            values: *mut Datum,
            nulls: *mut bool,
        );
    }
    // SAFETY: the caller meets that function's terms.
    unsafe { heap_deform_tuple(tuple, description, values, nulls) }
}

pub struct RowReader<'memory> {
    /// Unknown for an anonymous record, until the first one comes.
    layout: Option<Layout<'memory>>,
    type_oid: Oid,
    /// The number of the last key that had a row here.
    last_key: u64,
    context: Context<'memory>,
}

impl<'memory> RowReader<'memory> {
    pub fn new(type_oid: Oid, context: Context<'memory>) -> Result<Self> {
        let layout = (type_oid != pg_sys::RECORDOID).then(|| Layout::new((type_oid, -1), context)).transpose()?;
        Ok(Self { layout, type_oid, last_key: 0, context })
    }

    pub fn is_record(&self) -> bool {
        self.type_oid == pg_sys::RECORDOID
    }

    /// The row's key, and whether a null field keeps it from matching anything.
    ///
    /// # Safety
    /// The datum must be a row.
    #[inline]
    pub unsafe fn key(&mut self, datum: Datum, progress: &mut Progress) -> Result<(u64, bool)> {
        self.last_key = progress.key_number;
        // SAFETY: a row is a varlena that, detoasted, is a tuple that names its type.
        unsafe {
            let mut row = datum.cast_mut_ptr::<pg_sys::varlena>();
            if !pgrx::varatt_is_4b_u(row) {
                row = pg_sys::pg_detoast_datum(row);
            }
            self.layout_of(type_of(row), progress)?.key(row, progress)
        }
    }

    /// As [`Reader::note_absent`].
    pub fn note_absent(&mut self, progress: &mut Progress) -> Result<()> {
        if self.is_record() {
            // `key_type` then checks that another part of this key tells the fields.
            progress.renamed = true;
            return Ok(());
        }
        let layout = self.layout_of((self.type_oid, -1), progress)?;
        layout.fields.iter_mut().try_for_each(|(_, field)| field.note_absent(progress))
    }

    #[inline]
    fn layout_of(&mut self, row_type: RowType, progress: &mut Progress) -> Result<&mut Layout<'memory>> {
        if !self.layout.as_ref().is_some_and(|layout| layout.describes(row_type)) {
            progress.renamed = true;
            self.layout = Some(Layout::new(row_type, self.context)?);
        }
        self.layout.as_mut().ok_or(Failure::UnknownFields)
    }

    /// Whether the last row's fields had no names, as when Citus has fetched it from a worker.
    pub fn is_nameless(&self) -> bool {
        self.layout.as_ref().is_some_and(|layout| layout.is_nameless)
    }

    pub fn row_type(&self) -> Option<RowType> {
        self.layout.as_ref().map(|layout| layout.row_type)
    }

    /// The key of a row of this type, if its fields are simple and it is not to be skipped. Never raises an error.
    ///
    /// # Safety
    /// The datum must be a row.
    #[inline(never)]
    pub unsafe fn try_key(&mut self, expected: RowType, datum: Datum) -> Option<u64> {
        let (row, layout) = (datum.cast_mut_ptr(), self.layout.as_mut().filter(|layout| layout.describes(expected))?);
        // SAFETY: a row that is neither packed nor toasted is a tuple, and this one has that layout.
        unsafe {
            if !pgrx::varatt_is_4b_u(row) || type_of(row) != expected || layout.lacks_columns(row) {
                return None;
            }
            layout.deform(row, deform_unguarded);
            let key = layout.fields.iter().try_fold(Chain::new(), |chain, (number, field)| match field {
                _ if layout.nulls[*number] => (layout.nulls_match && !field.needs_value()).then(|| chain.then_null()),
                Reader::Scalar(scalar, _) => Some(chain.then(scalar.try_key(layout.values[*number])?)),
                _ => None,
            });
            key.map(Chain::key)
        }
    }

    pub fn key_type(&self, key_number: u64) -> Result<String> {
        // A record's fields are not taken from an earlier key, or the result would depend on the order of rows.
        let layout = self.layout.as_ref().filter(|_| !self.is_record() || self.last_key == key_number);
        let fields = layout.ok_or(Failure::UnknownFields)?.fields.iter().map(|(_, field)| field.key_type(key_number));
        Ok(key_type::row(&fields.collect::<Result<Vec<_>>>()?))
    }
}

/// A type, and for an anonymous record the number under which its fields are registered.
pub type RowType = (Oid, i32);

#[inline]
unsafe fn type_of(row: *mut pg_sys::varlena) -> RowType {
    // SAFETY: the caller has a detoasted row.
    unsafe { (heap_tuple_header_get_type_id(row.cast()), heap_tuple_header_get_typmod(row.cast())) }
}

/// Whether the column is called `f1`, `f2` and so on, as in a row constructor.
///
/// Only names tell `(a, b)` from the whole row of a subquery, CTE or transition table under every plan: both are of
/// type `record`, and the planner rewrites the second as a constructor that keeps the columns' names.
fn has_constructor_name(column: &pg_sys::FormData_pg_attribute, number: usize) -> bool {
    // SAFETY: a name ends in a zero byte.
    let name = unsafe { CStr::from_ptr(column.attname.data.as_ptr()) };
    name.to_bytes() == constructor_name(number).as_bytes()
}

pub fn constructor_name(number: usize) -> String {
    format!("f{}", number + 1)
}

struct Layout<'memory> {
    row_type: RowType,
    /// The type cache's entry for a named type, and the version of it that this describes.
    version: Option<(*const pg_sys::TypeCacheEntry, u64)>,
    description: pg_sys::TupleDesc,
    /// Null fields equal each other in a composite value, but not in what a row constructor makes.
    nulls_match: bool,
    /// With no names it could be either, so a null field is an error.
    is_nameless: bool,
    /// The columns that have not been dropped, by number.
    fields: Buffer<(usize, Reader<'memory>), Context<'memory>>,
    values: Buffer<Datum, Context<'memory>>,
    nulls: Buffer<bool, Context<'memory>>,
}

impl<'memory> Layout<'memory> {
    #[cold]
    fn new(row_type @ (type_oid, typmod): RowType, context: Context<'memory>) -> Result<Self> {
        // SAFETY: these look up a row type or raise an error. Entries of the type cache last forever.
        let (version, description) = unsafe {
            let entry = (type_oid != pg_sys::RECORDOID)
                .then(|| pg_sys::lookup_type_cache(type_oid, pg_sys::TYPECACHE_TUPDESC as i32));
            let version = entry.map(|entry| (entry.cast_const(), (*entry).tupDesc_identifier));
            let shared = PgTupleDesc::from_pg(pg_sys::lookup_rowtype_tupdesc(type_oid, typmod));
            // The constraints hold the values of columns that were added after a row was stored.
            (version, context.enter(|| pg_sys::CreateTupleDescCopyConstr(shared.as_ptr())))
        };
        let (fields, values, nulls) = (Buffer::new_in(context), Buffer::new_in(context), Buffer::new_in(context));
        let nulls_match = type_oid != pg_sys::RECORDOID;
        let mut layout = Self { row_type, version, description, nulls_match, is_nameless: true, fields, values, nulls };

        // SAFETY: the copy is live, and this wrapper does not free it.
        for (number, column) in unsafe { PgTupleDesc::from_pg_unchecked(description) }.iter().enumerate() {
            layout.values.push(Datum::null());
            layout.nulls.push(true);
            layout.is_nameless &= column.attname.data[0] == 0;
            layout.nulls_match |= !layout.is_nameless && !has_constructor_name(column, number);
            if (column.atttypid, column.atttypmod) == WHOLE_ROW_MARK {
                layout.nulls_match = true;
            } else if !column.attisdropped {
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

    /// Whether the row was stored before a column was added, as a trigger's `OLD` can be.
    #[inline]
    unsafe fn lacks_columns(&self, row: *mut pg_sys::varlena) -> bool {
        // SAFETY: the caller has a detoasted row.
        let flags = unsafe { (*row.cast::<pg_sys::HeapTupleHeaderData>()).t_infomask2 };
        ((u32::from(flags) & pg_sys::HEAP_NATTS_MASK) as usize) < self.values.len()
    }

    #[inline]
    unsafe fn deform(
        &mut self,
        row: *mut pg_sys::varlena,
        with: unsafe fn(pg_sys::HeapTuple, pg_sys::TupleDesc, *mut Datum, *mut bool),
    ) {
        // SAFETY: the caller has a row of this layout, and the buffers have a place for each column.
        unsafe {
            let mut tuple =
                pg_sys::HeapTupleData { t_len: pgrx::varsize_4b(row) as u32, t_data: row.cast(), ..Default::default() };
            with(&mut tuple, self.description, self.values.as_mut_ptr(), self.nulls.as_mut_ptr());
        }
    }

    unsafe fn key(&mut self, row: *mut pg_sys::varlena, progress: &mut Progress) -> Result<(u64, bool)> {
        let (mut chain, mut has_null) = (Chain::new(), false);
        // SAFETY: the caller has a row of this layout.
        unsafe {
            // Fetching the value of an added column can allocate, and so fail.
            self.deform(row, if self.lacks_columns(row) { pg_sys::heap_deform_tuple } else { deform_unguarded });
            for (number, field) in &mut self.fields {
                has_null |= self.nulls[*number];
                chain = field.extend(chain, (!self.nulls[*number]).then_some(self.values[*number]), progress)?;
            }
        }
        Ok((chain.key(), has_null && !self.nulls_match))
    }
}

impl Drop for Layout<'_> {
    fn drop(&mut self) {
        // SAFETY: this copy is ours.
        unsafe { pg_sys::FreeTupleDesc(self.description) }
    }
}
