//! A value for each row of a batch.

use pgrx::pg_sys::{Datum, NullableDatum};

use super::MAX_ROWS;

/// The values and their null flags lie apart, so that a loop over either runs in vectors.
pub struct Column {
    pub values: [Datum; MAX_ROWS],
    pub nulls: [bool; MAX_ROWS],
}

impl Column {
    pub fn filled_with(NullableDatum { value, isnull }: NullableDatum) -> Self {
        Self { values: [value; MAX_ROWS], nulls: [isnull; MAX_ROWS] }
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> NullableDatum {
        NullableDatum { value: self.values[row], isnull: self.nulls[row] }
    }

    #[inline(always)]
    pub fn set(&mut self, row: usize, NullableDatum { value, isnull }: NullableDatum) {
        (self.values[row], self.nulls[row]) = (value, isnull);
    }

    /// The values of the first so many rows, if none is null.
    #[inline]
    pub fn without_nulls(&self, len: usize) -> Option<&[Datum]> {
        let has_null = self.nulls[..len].iter().fold(false, |any, &isnull| any | isnull);
        (!has_null).then(|| &self.values[..len])
    }
}
