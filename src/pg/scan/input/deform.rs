//! Taking the columns that a query needs out of a page's rows, laid out as `access/htup_details.h` describes.

use std::hint::select_unpredictable;

use pgrx::PgTupleDesc;
use pgrx::pg_sys::{self, NullableDatum};

use super::page::{PageRows, present_bits};
use super::{Column, MAX_ROWS};
use crate::pg::datum::NULL;
use crate::pg::datum::storage::Storage;
use crate::pg::memory::Context;
use crate::sketch::{Buffer, collect};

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
    /// How far each row has been read.
    cursors: Buffer<*const u8, Context<'query>>,
    /// One column, for the attributes that are only stepped over.
    unused: Buffer<Column, Context<'query>>,
}

impl<'query> Deformer<'query> {
    /// # Safety
    /// The description must be that of the scanned table, and last as long as `memory`.
    pub unsafe fn new(description: pg_sys::TupleDesc, memory: Context<'query>) -> Self {
        let (cursors, unused) =
            (collect([std::ptr::null(); MAX_ROWS], memory), collect([Column::filled_with(NULL)], memory));
        Self { description, attributes: Buffer::new_in(memory), cursors, unused }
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

    /// Goes through one attribute of all the rows at a time, so that each loop knows its type and has no branch.
    ///
    /// # Safety
    /// The rows must be of the table that this was made for.
    pub unsafe fn deform(&mut self, rows: PageRows, columns: &mut [Column]) {
        let known = self
            .attributes
            .iter()
            .enumerate()
            .take_while(|(index, a)| a.fixed_offset.is_some() && rows.all_have(*index));
        let known = known.count();
        // The last attribute whose place is known is read with the others, to find where the next one starts.
        let (fixed, others) =
            self.attributes.split_at(if known == self.attributes.len() { known } else { known.saturating_sub(1) });
        // SAFETY: as the caller promises.
        unsafe {
            for attribute in fixed {
                if let (Some(column), Some(offset)) = (attribute.column, attribute.fixed_offset) {
                    rows.prefetch_more();
                    attribute.storage.specialize(
                        #[inline(always)]
                        |storage| {
                            rows.zip_data(&mut columns[column].values, |place, data| {
                                *place = storage.read(data.add(offset))
                            });
                        },
                    );
                    columns[column].nulls[..rows.tuples.len()].fill(false);
                }
            }
            let Some(first) = others.first() else { return };
            let (cursors, start) = (&mut self.cursors[..rows.tuples.len()], first.fixed_offset.unwrap_or(0));
            rows.zip_data(cursors, |cursor, data| *cursor = data.add(start));
            for (index, attribute) in (fixed.len()..).zip(others) {
                rows.prefetch_more();
                let out = attribute.column.map_or(&mut self.unused[0], |column| &mut columns[column]);
                attribute.storage.specialize(
                    #[inline(always)]
                    |storage| {
                        let places = (0..MAX_ROWS).zip(&mut *cursors);
                        if rows.all_have(index) {
                            places.for_each(|(row, cursor)| out.set(row, next_value(storage, false, cursor)));
                            return;
                        }
                        for ((row, cursor), &tuple) in places.zip(rows.tuples) {
                            if index < usize::from((*tuple).t_infomask2) & pg_sys::HEAP_NATTS_MASK as usize {
                                let isnull = present_bits(tuple, index / 8) >> (index % 8) & 1 == 0;
                                out.set(row, next_value(storage, isnull, cursor));
                            } else {
                                out.set(row, attribute.missing);
                            }
                        }
                    },
                );
            }
        }
    }
}

/// Reads the attribute that the cursor has come to, and moves past it.
#[inline(always)]
unsafe fn next_value(storage: Storage, isnull: bool, cursor: &mut *const u8) -> NullableDatum {
    /// Read in place of a null, which takes no space.
    static NOTHING: u64 = 0;
    // SAFETY: the caller has such an attribute there. A row's data is aligned, so its addresses align as offsets do.
    unsafe {
        let mut at = select_unpredictable(isnull, (&raw const NOTHING).cast(), *cursor);
        // Padding is zeros, and a varlena's short header is not.
        if storage.fixed_len().is_some() || *at == 0 {
            at = at.map_addr(|address| storage.align(address));
        }
        *cursor = select_unpredictable(isnull, *cursor, at.wrapping_add(storage.len_at(at)));
        NullableDatum { value: storage.read(at), isnull }
    }
}
