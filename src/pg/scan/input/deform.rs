//! Taking the columns that a query needs out of a page's rows, laid out as `access/htup_details.h` describes.

use pgrx::PgTupleDesc;
use pgrx::pg_sys::{self, HeapTupleHeader, NullableDatum};

use super::Column;
use super::page::PageRows;
use crate::pg::datum::NULL;
use crate::pg::datum::storage::Storage;
use crate::pg::memory::Context;
use crate::sketch::Buffer;

struct Attribute {
    storage: Storage,
    /// Where it starts in a row with no nulls, if all before it have fixed lengths.
    fixed_offset: Option<usize>,
    /// Its value in rows that were stored before it was added.
    missing: NullableDatum,
    /// The column of the batch that it goes to, if it is needed.
    column: Option<usize>,
}

pub struct Deformer<'query> {
    description: pg_sys::TupleDesc,
    /// The table's attributes, up to the last that is needed.
    attributes: Buffer<Attribute, Context<'query>>,
}

impl<'query> Deformer<'query> {
    /// # Safety
    /// The description must be that of the scanned table, and last as long as `memory`.
    pub unsafe fn new(description: pg_sys::TupleDesc, memory: Context<'query>) -> Self {
        Self { description, attributes: Buffer::new_in(memory) }
    }

    /// The batch's column for the attribute of this number, which starts at 1.
    pub fn column_of(&mut self, number: usize, new_column: impl FnOnce() -> usize) -> usize {
        // SAFETY: `new` was promised a description, and this wrapper does not free it.
        let description = unsafe { PgTupleDesc::from_pg_unchecked(self.description) };
        for (index, attribute) in description.iter().enumerate().take(number).skip(self.attributes.len()) {
            let storage = Storage::new(attribute.attlen, attribute.attbyval, attribute.attalign);
            let end =
                self.attributes.last().map_or(Some(0), |last| Some(last.fixed_offset? + last.storage.fixed_len()?));
            // A varlena with a short header is not aligned, so its place is fixed only if it needs no padding.
            let fixed_offset = end.filter(|&end| storage.fixed_len().is_some() || storage.align(end) == end);
            let mut missing = NULL;
            // SAFETY: the table has this attribute.
            missing.value = unsafe { pg_sys::getmissingattr(self.description, index as i32 + 1, &mut missing.isnull) };
            let fixed_offset = fixed_offset.map(|end| storage.align(end));
            self.attributes.push(Attribute { storage, fixed_offset, missing, column: None });
        }
        *self.attributes[number - 1].column.get_or_insert_with(new_column)
    }

    /// # Safety
    /// The rows must be of the table that this was made for.
    pub unsafe fn deform(&self, rows: PageRows, columns: &mut [Column]) {
        let has_fixed_offsets = self.attributes.last().is_none_or(|last| last.fixed_offset.is_some());
        // SAFETY: as the caller promises.
        unsafe {
            if has_fixed_offsets && rows.all_have(self.attributes.len()) {
                for attribute in &self.attributes {
                    if let (Some(column), Some(offset)) = (attribute.column, attribute.fixed_offset) {
                        for (place, &tuple) in columns[column].iter_mut().zip(rows.tuples) {
                            *place =
                                NullableDatum { value: attribute.storage.read(data(tuple).add(offset)), isnull: false };
                        }
                    }
                }
            } else {
                rows.tuples.iter().enumerate().for_each(|(row, &tuple)| self.deform_row(tuple, row, columns));
            }
        }
    }

    #[inline(always)]
    unsafe fn deform_row(&self, tuple: HeapTupleHeader, row: usize, columns: &mut [Column]) {
        // SAFETY: the header tells which attributes are there, and each one's storage tells where the next starts.
        unsafe {
            let stored = usize::from((*tuple).t_infomask2) & pg_sys::HEAP_NATTS_MASK as usize;
            let has_nulls = u32::from((*tuple).t_infomask) & pg_sys::HEAP_HASNULL != 0;
            let (present, data, mut offset) = ((&raw const (*tuple).t_bits).cast::<u8>(), data(tuple), 0);
            for (index, Attribute { storage, missing, column, .. }) in self.attributes.iter().enumerate() {
                let value = if index >= stored {
                    *missing
                } else if has_nulls && *present.add(index / 8) >> (index % 8) & 1 == 0 {
                    NULL
                } else {
                    // Padding is zeros, and a short header is not.
                    if storage.fixed_len().is_some() || *data.add(offset) == 0 {
                        offset = storage.align(offset);
                    }
                    let at = data.add(offset);
                    offset += storage.len_at(at);
                    NullableDatum { value: storage.read(at), isnull: false }
                };
                if let Some(column) = *column {
                    columns[column][row] = value;
                }
            }
        }
    }
}

#[inline(always)]
unsafe fn data(tuple: HeapTupleHeader) -> *const u8 {
    // SAFETY: the caller has a tuple, whose header says how long it is.
    unsafe { tuple.cast::<u8>().add((*tuple).t_hoff.into()) }
}
