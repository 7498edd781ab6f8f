//! The loop that every read of a column runs: fields into lanes, plus what the outliers add to theirs.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use fearless_simd_macros::simd;

use super::Layout;
use super::fields::FieldReader;
use crate::sketch::lanes::{BLOCK_BYTES, LaneMover, Lanes, VECTOR_BYTES};

/// Marks are loaded eight bytes at a time, from any byte of the bitmap. A sketch has that much after each: its checksum.
pub const BITMAP_SLACK: usize = size_of::<u64>() - 1;

#[derive(Clone, Copy)]
pub struct Packed<'a> {
    pub layout: Layout,
    pub len: usize,
    /// It runs on to the end of the sketch, so that loads seldom need padding.
    pub fields: &'a [u8],
    /// If there are outliers, this goes on for at least [`BITMAP_SLACK`] bytes past the bitmap.
    pub bitmap: &'a [u8],
    /// What each mark in the bitmap adds to its field, a lane each, and then a spare vector.
    pub outlier_addends: &'a [u64],
}

impl Packed<'_> {
    /// Visits so many vectors of integers from `start` on, each plus `base`.
    ///
    /// Lanes past the column's end hold nothing of meaning.
    ///
    /// # Safety
    /// `outlier_addends` must be as long as its comment says, for lanes of this length.
    #[inline(always)]
    pub unsafe fn unpack<S: Simd, V: Lanes<S>>(
        &self,
        simd: S,
        start: usize,
        vectors: usize,
        base: u64,
        visit: impl FnMut(V),
    ) {
        // Every CPU shuffles cheaply within a block, so short fields use no more.
        let bits = usize::from(self.layout.bits);
        let is_short = V::LEN * bits + start * bits % 8 <= 8 * BLOCK_BYTES;
        // SAFETY: as the caller promises.
        unsafe {
            // A loop for each case, since a few more instructions would double its time.
            match (is_short, self.layout.has_outliers) {
                (true, true) if bits == 0 => self.run::<S, V, 0, true>(simd, start, vectors, base, visit),
                (true, true) => self.run::<S, V, BLOCK_BYTES, true>(simd, start, vectors, base, visit),
                (true, false) => self.run::<S, V, BLOCK_BYTES, false>(simd, start, vectors, base, visit),
                (false, true) => self.run::<S, V, VECTOR_BYTES, true>(simd, start, vectors, base, visit),
                (false, false) => self.run::<S, V, VECTOR_BYTES, false>(simd, start, vectors, base, visit),
            }
        }
    }

    #[inline(always)]
    unsafe fn run<S: Simd, V: Lanes<S>, const WINDOW: usize, const OUTLIERS: bool>(
        &self,
        simd: S,
        start: usize,
        mut vectors: usize,
        base: u64,
        mut visit: impl FnMut(V),
    ) {
        let Some(last) = vectors.checked_sub(1) else { return };
        assert!(start + last * V::LEN < self.len);
        assert!(!OUTLIERS || self.len.div_ceil(8) + BITMAP_SLACK <= self.bitmap.len());

        // Told that an empty window means zeros, the compiler drops a step from the loop.
        let (bits, bias) = if WINDOW == 0 { (0, 0) } else { (usize::from(self.layout.bits), self.layout.bias()) };
        let base_less_bias = V::repeat(simd, base.wrapping_sub(bias));
        let (reader, mover) =
            (FieldReader::<S, V, WINDOW>::new(simd, self.layout, start), LaneMover::<S, V>::new(simd));
        let step = bits * V::LEN / 8;
        let mut next_marks = self.bitmap.as_ptr().wrapping_add(start / 8);
        let passed = if OUTLIERS { self.outliers_before(start) } else { 0 };
        let mut next_addend = self.outlier_addends.as_ptr().cast::<V::Element>().wrapping_add(passed);

        // Windows that would reach past the end of the sketch come from a padded copy.
        let mut fields = &self.fields[start * bits / 8..];
        let mut padded;
        loop {
            let whole = whole_windows::<WINDOW>(fields, step).min(vectors);
            for index in 0..whole {
                // SAFETY: `fields` holds that many whole windows.
                let mut integers = reader.read(unsafe { &*fields.as_ptr().add(index * step).cast() }) + base_less_bias;
                if OUTLIERS {
                    // SAFETY: by the assertions the marks start within the bitmap and end within its slack.
                    // Only marks in the bitmap were passed, so the addends have at least their spare vector left.
                    integers += unsafe {
                        mover.expand(&mut next_addend, next_marks.cast::<u64>().read_unaligned() >> (start % 8))
                    };
                    next_marks = next_marks.wrapping_add(V::LEN / 8);
                }
                visit(integers);
            }
            vectors -= whole;
            if vectors == 0 {
                return;
            }
            padded = pad::<WINDOW>(&fields[whole * step..]);
            fields = padded.as_flattened();
        }
    }

    fn outliers_before(&self, index: usize) -> usize {
        let partial_byte = self.bitmap[index / 8] & !(u8::MAX << (index % 8));
        count_ones(&self.bitmap[..index / 8]) + partial_byte.count_ones() as usize
    }
}

/// How many windows, `step` bytes apart, lie wholly within the bytes.
#[inline(always)]
fn whole_windows<const WINDOW: usize>(bytes: &[u8], step: usize) -> usize {
    bytes.len().checked_sub(WINDOW).map_or(0, |last| last.checked_div(step).map_or(usize::MAX, |steps| steps + 1))
}

/// Takes less than a window, and gives room for a window at every byte of it.
#[inline(always)]
fn pad<const WINDOW: usize>(bytes: &[u8]) -> [[u8; WINDOW]; 2] {
    let mut padded = [[0; WINDOW]; 2];
    padded[0][..bytes.len()].copy_from_slice(bytes);
    padded
}

pub fn count_ones(bytes: &[u8]) -> usize {
    #[simd]
    fn count<S: Simd>(_: S, bytes: &[u8]) -> usize {
        let (words, rest) = bytes.as_chunks();
        let whole: usize = words.iter().map(|&word| u64::from_le_bytes(word).count_ones() as usize).sum();
        whole + rest.iter().map(|byte| byte.count_ones() as usize).sum::<usize>()
    }
    dispatch!(Level::new(), simd => count(simd, bytes))
}
