//! Variable-length datums, in and out.

use std::cell::OnceCell;
use std::marker::PhantomData;
use std::ops::Deref;
use std::{ptr, slice};

use pgrx::pg_sys::{self, Datum};
use pgrx::{varatt_is_1b, varatt_is_1b_e, varatt_is_4b_u, varsize_1b, varsize_4b, vartag_external};

use crate::pg::error::{Failure, Result};
use crate::pg::memory::{self, Context};
use crate::sketch::{Buffer, Sketch, append_zeros, format};

const HEADER: usize = pg_sys::VARHDRSZ;
const SHORT_HEADER: usize = 1;
const POINTER_HEADER: usize = 2;
const MAX_SIZE: usize = (1 << 30) - 1;

/// The content of a value that is neither compressed nor stored elsewhere.
///
/// # Safety
/// The datum must be a varlena that outlives `'a`.
#[inline(always)]
pub unsafe fn inline_bytes<'a>(datum: Datum) -> Option<&'a [u8]> {
    let value = datum.cast_mut_ptr::<pg_sys::varlena>();
    // SAFETY: the header says how many bytes follow it.
    unsafe {
        let (header, size) = if varatt_is_1b(value) && !varatt_is_1b_e(value) {
            (SHORT_HEADER, varsize_1b(value))
        } else if varatt_is_4b_u(value) {
            (HEADER, varsize_4b(value))
        } else {
            return None;
        };
        Some(slice::from_raw_parts(value.cast::<u8>().add(header), size - header))
    }
}

/// A value that is fetched from TOAST only if its bytes are asked for.
pub struct Varlena<'a> {
    datum: Datum,
    fetched: OnceCell<Datum>,
    borrow: PhantomData<&'a [u8]>,
}

impl Varlena<'_> {
    /// # Safety
    /// The datum must be a varlena that outlives this.
    pub unsafe fn new(datum: Datum) -> Self {
        Self { datum, fetched: OnceCell::new(), borrow: PhantomData }
    }

    /// The value as it came.
    pub fn datum(&self) -> Datum {
        self.datum
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: `new` was promised a varlena, and a fetched copy lives until `drop`.
        unsafe {
            inline_bytes(self.datum).unwrap_or_else(|| {
                let fetch = || pg_sys::pg_detoast_datum_packed(self.datum.cast_mut_ptr()).into();
                inline_bytes(*self.fetched.get_or_init(fetch)).expect("a detoasted value is inline")
            })
        }
    }

    /// The pointer to a value in a TOAST table: its sizes, its table and its number there.
    #[inline]
    pub fn toast_pointer(&self) -> Option<u128> {
        const _: () = assert!(size_of::<pg_sys::varatt_external>() == size_of::<u128>());
        let value = self.datum.cast_mut_ptr::<pg_sys::varlena>();
        // SAFETY: that tag means that a `varatt_external` follows the header, unaligned.
        unsafe {
            let on_disk =
                varatt_is_1b_e(value) && u32::from(vartag_external(value)) == pg_sys::vartag_external::VARTAG_ONDISK;
            on_disk.then(|| ptr::read_unaligned(value.byte_add(POINTER_HEADER).cast()))
        }
    }
}

impl Drop for Varlena<'_> {
    /// A caller may pass many large values before it resets its memory context.
    fn drop(&mut self) {
        if let Some(copy) = self.fetched.get() {
            // SAFETY: detoasting allocated it, and no borrow of it outlives `self`.
            unsafe { memory::free(copy.cast_mut_ptr::<u8>()) }
        }
    }
}

/// Makes a varlena of what `write` appends. `expected` is a guess at its length.
pub fn build<'a>(
    expected: usize,
    memory: Context<'a>,
    write: impl FnOnce(&mut Buffer<u8, Context<'a>>) -> Result<()>,
) -> Result<Varlena<'a>> {
    let mut out = Buffer::with_capacity_in(HEADER + expected, memory);
    out.extend([0; HEADER]);
    write(&mut out)?;
    let size = out.len();
    if size > MAX_SIZE {
        return Err(Failure::TooLarge(size));
    }
    let value = out.leak().as_mut_ptr().cast::<pg_sys::varlena>();
    // SAFETY: the buffer starts with room for the header, at the start of its chunk.
    unsafe {
        pgrx::set_varsize_4b(value, size as i32);
        Ok(Varlena::new(value.into()))
    }
}

/// Makes a varlena of these parts, end to end.
pub fn concat<'a>(parts: &[&[u8]], memory: Context<'a>) -> Result<Varlena<'a>> {
    build(parts.iter().map(|part| part.len()).sum(), memory, |out| {
        parts.iter().for_each(|part| append_zeros(out, part.len()).copy_from_slice(part));
        Ok(())
    })
}

/// Declares types that tell apart the SQL types which are all varlenas.
macro_rules! typed_varlenas {
    ($($name:ident),*) => {$(
        pub struct $name<'a>(pub Varlena<'a>);

        impl<'a> Deref for $name<'a> {
            type Target = Varlena<'a>;

            #[inline(always)]
            fn deref(&self) -> &Varlena<'a> {
                &self.0
            }
        }
    )*};
}
typed_varlenas!(StoredSketch, Bytea, NumericDatum, Text);

impl<'a> StoredSketch<'a> {
    pub fn encode(sketch: Sketch<Context<'a>>, memory: Context<'a>) -> Result<Self> {
        /// Bytes enough for a sketch of a few keys.
        const SMALL_SKETCH: usize = 120;
        build(SMALL_SKETCH, memory, |out| Ok(format::encode(sketch, out)?)).map(Self)
    }
}
