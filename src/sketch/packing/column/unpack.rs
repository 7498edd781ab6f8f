//! The loop that every read of a column runs: fields into lanes, plus what the outliers add to theirs.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x16, u8x64};
use fearless_simd_macros::simd;

use super::Layout;
use crate::sketch::lanes::{LaneMover, Lanes};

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
    /// Visits so many vectors of integers from `start` on, each plus the bias and plus `base`.
    ///
    /// `base` must have no bit in common with a field. Lanes past the column's end hold nothing of meaning.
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
        // Every CPU shuffles cheaply within 16 bytes, so short fields use no more.
        let bits = usize::from(self.layout.bits);
        let is_short = V::LEN * bits + start * bits % 8 <= 128;
        // SAFETY: as the caller promises.
        unsafe {
            // A loop for each case, since a few more instructions would double its time.
            match (is_short, self.layout.has_outliers) {
                (true, true) if bits == 0 => self.run::<S, V, 0, true>(simd, start, vectors, base, visit),
                (true, true) => self.run::<S, V, 16, true>(simd, start, vectors, base, visit),
                (true, false) => self.run::<S, V, 16, false>(simd, start, vectors, base, visit),
                (false, true) => self.run::<S, V, 64, true>(simd, start, vectors, base, visit),
                (false, false) => self.run::<S, V, 64, false>(simd, start, vectors, base, visit),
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

        // A vector's fields take whole bytes, so each lane finds its field at the same place every time.
        let (bits, mask, base) =
            (usize::from(self.layout.bits), V::repeat(simd, self.layout.mask()), V::repeat(simd, base));
        let (step, offsets) = (
            bits * V::LEN / 8,
            V::indices(simd) * V::repeat(simd, bits as u64) + V::repeat(simd, (start * bits % 8) as u64),
        );
        let (first_bytes, shifts) = (offsets >> 3, offsets & V::repeat(simd, 7));
        let lane_bytes =
            (first_bytes * V::repeat(simd, 0x0101_0101_0101_0101) + V::repeat(simd, 0x0706_0504_0302_0100)).to_bytes();

        let (mover, outlier_addends) = (LaneMover::new(simd), bytemuck::cast_slice(self.outlier_addends));
        let (mut next_marks, mut passed) =
            (self.bitmap.as_ptr().wrapping_add(start / 8), if OUTLIERS { self.outliers_before(start) } else { 0 });

        // Windows that would reach past the end of the sketch come from a padded copy.
        let mut fields = &self.fields[start * bits / 8..];
        let mut padded;
        loop {
            let whole = whole_windows::<WINDOW>(fields, step).min(vectors);
            for index in 0..whole {
                // SAFETY: `fields` holds that many whole windows.
                let window = unsafe { fields.get_unchecked(index * step..index * step + WINDOW) };
                let words = match WINDOW {
                    0 => u8x64::splat(simd, 0),
                    16 => u8x64::block_splat(u8x16::from_slice(simd, window)).swizzle_dyn_within_blocks(lane_bytes),
                    _ => u8x64::from_slice(simd, window).swizzle_dyn(lane_bytes),
                };
                let mut integers = ((V::from_bytes(words) >> shifts) & mask) | base;
                if OUTLIERS {
                    // SAFETY: by the assertions this load starts within the bitmap and ends within its slack.
                    // Only marks in the bitmap were passed.
                    let (marks, next_addends) = unsafe {
                        let marks = next_marks.cast::<u64>().read_unaligned();
                        (
                            marks >> (start % 8) & ((1 << V::LEN) - 1),
                            outlier_addends.get_unchecked(passed..passed + V::LEN),
                        )
                    };
                    integers += mover.expand(V::from_slice(simd, next_addends), marks);
                    passed += marks.count_ones() as usize;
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
