//! Reading and writing PostgreSQL arrays, laid out as `utils/array.h` describes.

use std::marker::PhantomData;
use std::slice;

use pgrx::pg_sys::{self, Datum};

use super::storage::Storage;
use super::varlena::{self, Varlena};
use crate::pg::error::Result;
use crate::pg::memory::Context;

/// An array of any type, detoasted.
pub struct Array<'a>(*mut pg_sys::ArrayType, PhantomData<&'a [u8]>);

impl Array<'_> {
    /// # Safety
    /// The datum must be an array. It and the current memory context must outlive this.
    pub unsafe fn new(datum: Datum) -> Self {
        // SAFETY: arrays are varlenas.
        Self(unsafe { pg_sys::pg_detoast_datum(datum.cast_mut_ptr()) }.cast(), PhantomData)
    }

    /// The length and lower bound of each dimension.
    pub fn dimensions(&self) -> impl ExactSizeIterator<Item = (i32, i32)> {
        let (lengths, lower_bounds) = self.bounds().split_at(self.bounds().len() / 2);
        lengths.iter().copied().zip(lower_bounds.iter().copied())
    }

    fn bounds(&self) -> &[i32] {
        // SAFETY: the lengths and then the lower bounds follow the header.
        unsafe { slice::from_raw_parts(self.0.add(1).cast(), 2 * (*self.0).ndim as usize) }
    }

    /// # Safety
    /// `storage` must be that of the element type.
    pub unsafe fn elements(&self, storage: Storage) -> impl Iterator<Item = Option<Datum>> {
        let count = self.dimensions().map(|(len, _)| len as usize).reduce(|a, b| a * b).unwrap_or(0);
        let after_bounds = self.bounds().as_ptr_range().end.cast::<u8>();
        // SAFETY: a data offset means that a bitmap of the elements that are present follows the bounds.
        // Without one, the elements do, at an offset that is a multiple of eight.
        unsafe {
            let (present, mut at) = match (*self.0).dataoffset {
                0 => (None, after_bounds),
                offset => (Some(after_bounds), self.0.cast::<u8>().cast_const().add(offset as usize)),
            };
            (0..count).map(move |index| {
                present.is_none_or(|bitmap| *bitmap.add(index / 8) >> (index % 8) & 1 == 1).then(|| {
                    let datum = storage.read(at);
                    at = at.add(storage.align(storage.len_at(at)));
                    datum
                })
            })
        }
    }
}

/// A `float8[]`.
pub struct FloatArray<'a>(Array<'a>);

impl<'a> FloatArray<'a> {
    /// # Safety
    /// The array must be of that type.
    pub unsafe fn new(array: Array<'a>) -> Self {
        Self(array)
    }

    pub fn dimensions(&self) -> impl ExactSizeIterator<Item = (i32, i32)> {
        self.0.dimensions()
    }

    pub fn elements(&self) -> impl Iterator<Item = Option<f64>> {
        // SAFETY: `new` was promised a `float8[]`.
        unsafe { self.0.elements(Storage::FLOAT8) }.map(|element| Some(f64::from_bits(element?.value() as u64)))
    }
}

/// The `cstring[]` of what follows a type's name in parentheses.
pub struct TypeModifiers<'a>(Array<'a>);

impl<'a> TypeModifiers<'a> {
    /// # Safety
    /// The array must be of that type.
    pub unsafe fn new(array: Array<'a>) -> Self {
        Self(array)
    }

    pub fn integers(&self) -> Vec<i32> {
        let mut count = 0;
        // SAFETY: it returns that many integers, or raises an error.
        unsafe {
            let first = pg_sys::ArrayGetIntegerTypmods(self.0.0, &mut count);
            slice::from_raw_parts(first, count as usize).to_vec()
        }
    }
}

/// A `real[]`.
pub struct RealArray<'a>(Varlena<'a>);

impl<'a> RealArray<'a> {
    pub fn new(values: &[f32], memory: Context<'a>) -> Result<Self> {
        let (data_offset, element_type) = (0, pg_sys::FLOAT4OID.to_u32());
        let header: &[u32] = match values.len() {
            0 => &[0, data_offset, element_type],
            len => &[1, data_offset, element_type, len as u32, 1],
        };
        varlena::concat(&[bytemuck::cast_slice(header), bytemuck::cast_slice(values)], memory).map(Self)
    }

    pub fn datum(&self) -> Datum {
        self.0.datum()
    }
}
