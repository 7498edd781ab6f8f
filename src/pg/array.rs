//! Reading and writing PostgreSQL arrays, laid out as `utils/array.h` describes.

use std::ffi::c_char;
use std::slice;

use pgrx::pg_sys::{self, Datum};

use super::error::Result;
use super::varlena;

/// How a type's values lie in an array.
#[derive(Clone, Copy)]
pub struct Storage {
    /// Negative for a varlena.
    len: i16,
    by_value: bool,
    alignment: usize,
}

impl Storage {
    pub const FLOAT8: Self = Self { len: 8, by_value: true, alignment: 8 };

    pub fn of(type_oid: pg_sys::Oid) -> Self {
        let (mut len, mut by_value, mut code) = (0, false, c_char::default());
        // SAFETY: it only fills in the three, or raises an error.
        unsafe { pg_sys::get_typlenbyvalalign(type_oid, &mut len, &mut by_value, &mut code) };
        // `c_char` is signed on x86 and unsigned on ARM, where a cast would be a lint.
        let alignment = match u8::from_ne_bytes(code.to_ne_bytes()) {
            pg_sys::TYPALIGN_DOUBLE => 8,
            pg_sys::TYPALIGN_INT => 4,
            pg_sys::TYPALIGN_SHORT => 2,
            _ => 1,
        };
        Self { len, by_value, alignment }
    }

    /// The value at `at`, and how far it is to the next.
    unsafe fn read(self, at: *const u8) -> (Datum, usize) {
        // SAFETY: the caller has a value of this type there, aligned.
        unsafe {
            let datum = match (self.by_value, self.len) {
                (true, 1) => at.read().into(),
                (true, 2) => at.cast::<i16>().read().into(),
                (true, 4) => at.cast::<i32>().read().into(),
                (true, _) => at.cast::<i64>().read().into(),
                (false, _) => at.into(),
            };
            let len = usize::try_from(self.len).unwrap_or_else(|_| pgrx::varsize_any(at.cast()));
            (datum, len.next_multiple_of(self.alignment))
        }
    }
}

/// An array argument, detoasted.
pub struct Array(*mut pg_sys::ArrayType);

impl Array {
    /// # Safety
    /// The datum must be an array that outlives this.
    pub unsafe fn new(datum: Datum) -> Self {
        // SAFETY: arrays are varlenas.
        Self(unsafe { pg_sys::pg_detoast_datum(datum.cast_mut_ptr()) }.cast())
    }

    pub fn as_ptr(&self) -> *mut pg_sys::ArrayType {
        self.0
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
                    let (datum, step) = storage.read(at);
                    at = at.add(step);
                    datum
                })
            })
        }
    }
}

/// Makes a `real[]`.
pub fn of_reals(values: &[f32]) -> Result<Datum> {
    let (data_offset, element_type) = (0, pg_sys::FLOAT4OID.to_u32());
    let header: &[u32] = match values.len() {
        0 => &[0, data_offset, element_type],
        len => &[1, data_offset, element_type, len as u32, 1],
    };
    varlena::concat(&[bytemuck::cast_slice(header), bytemuck::cast_slice(values)])
}
