//! Reading a column, safely whatever the bytes are.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x16, u8x64, u64x8};
use fearless_simd_macros::simd;

use super::Layout;
use crate::sketch::format::wire::{CUT_SHORT, Wire};
use crate::sketch::host::scratch;
use crate::sketch::lanes::Mover;
use crate::sketch::{Buffer, Error, Host, Result};

/// Eight fields this short lie within 16 bytes, and every CPU shuffles those cheaply.
const MAX_NARROW_BITS: usize = 15;

/// Each column's outliers are decoded from those of the column below, so two buffers take turns.
pub struct OutlierSpace<H: Host>([Buffer<u64, H>; 2]);

impl<H: Host> OutlierSpace<H> {
    pub fn new(host: H) -> Self {
        Self([Buffer::new_in(host), Buffer::new_in(host)])
    }
}

#[derive(Clone, Copy)]
pub struct Column<'a> {
    layout: Layout,
    len: usize,
    /// These two run on to the end of the sketch, so that loads seldom need padding.
    fields: &'a [u8],
    bitmap: &'a [u8],
    /// What each outlier adds to its field, and then eight spare places.
    excesses: &'a [u64],
}

impl<'a> Column<'a> {
    /// Takes a column of `len` integers off the input, decoding its outliers into `space`.
    #[inline]
    pub fn take<'i: 'a, H: Host>(input: &mut &'i [u8], len: usize, space: &'a mut OutlierSpace<H>) -> Result<Self> {
        let [own, spare] = &mut space.0;
        Self::take_nested(input, len, 0, own, spare)
    }

    fn take_nested<'i: 'a, H: Host>(
        input: &mut &'i [u8],
        len: usize,
        nesting: u8,
        own: &'a mut Buffer<u64, H>,
        spare: &mut Buffer<u64, H>,
    ) -> Result<Self> {
        let layout = Layout::take(input)?;
        if !layout.is_valid(nesting) {
            return Err(Error::Malformed("a column's header is out of range"));
        }
        let fields = *input;
        input.split_off(..layout.field_bytes(len)).ok_or(CUT_SHORT)?;
        if !layout.has_outliers {
            return Ok(Self { layout, len, fields, bitmap: &[], excesses: &[] });
        }

        let bitmap = *input;
        let count = count_ones(input.split_off(..len.div_ceil(8)).ok_or(CUT_SHORT)?);
        let highs = Column::take_nested(input, count, nesting + 1, spare, own)?;
        let excesses = scratch(own, count.next_multiple_of(8) + 8);
        dispatch!(Level::new(), simd => read_excesses(simd, &highs, layout, &mut excesses[..count.next_multiple_of(8)]));
        Ok(Self { layout, len, fields, bitmap, excesses })
    }

    /// A field holds its integer plus this.
    pub fn bias(&self) -> u64 {
        self.layout.bias()
    }

    /// Pairs each item with the next eight integers from `start` on, each plus the bias and plus `base`.
    ///
    /// The low bits of `base` must be clear. Lanes past the column's end hold nothing of meaning.
    #[inline(always)]
    pub fn zip<S: Simd, T>(
        &self,
        simd: S,
        start: usize,
        base: u64,
        items: impl ExactSizeIterator<Item = T>,
        visit: impl FnMut(T, u64x8<S>),
    ) {
        // A loop for each case, since a few more instructions would double its time.
        match (usize::from(self.layout.bits) <= MAX_NARROW_BITS, self.layout.has_outliers) {
            (true, true) => self.zip_as::<S, T, 16, true>(simd, start, base, items, visit),
            (true, false) => self.zip_as::<S, T, 16, false>(simd, start, base, items, visit),
            (false, true) => self.zip_as::<S, T, 64, true>(simd, start, base, items, visit),
            (false, false) => self.zip_as::<S, T, 64, false>(simd, start, base, items, visit),
        }
    }

    #[inline(always)]
    fn zip_as<S: Simd, T, const WINDOW: usize, const OUTLIERS: bool>(
        &self,
        simd: S,
        start: usize,
        base: u64,
        mut items: impl ExactSizeIterator<Item = T>,
        mut visit: impl FnMut(T, u64x8<S>),
    ) {
        let Some(last_group) = items.len().checked_sub(1) else { return };
        assert!(start + 8 * last_group < self.len);

        // Eight fields take `bits` bytes, so every group has the same layout.
        let (bits, mask) = (usize::from(self.layout.bits), self.layout.mask());
        let offsets = u64x8::simd_from(simd, [0, 1, 2, 3, 4, 5, 6, 7]) * bits as u64 + (start * bits % 8) as u64;
        let lane_bytes: u8x64<S> = ((offsets >> 3) * 0x0101_0101_0101_0101 + 0x0706_0504_0302_0100).bitcast();
        let (mut mark, mut outliers_passed) = (start / 8, if OUTLIERS { self.outliers_before(start) } else { 0 });

        let mover = Mover::new(simd);

        // Windows that would reach past the end of the sketch come from a padded copy.
        let mut fields = &self.fields[start * bits / 8..];
        let mut padded;
        loop {
            let groups = whole_windows::<WINDOW>(fields, bits).min(items.len());
            for index in 0..groups {
                // SAFETY: at least that many items are left.
                let item = unsafe { items.next().unwrap_unchecked() };
                // SAFETY: `fields` holds that many whole windows.
                let window = unsafe { fields.get_unchecked(index * bits..index * bits + WINDOW) };
                let words = match WINDOW {
                    16 => u8x64::block_splat(u8x16::from_slice(simd, window)).swizzle_dyn_within_blocks(lane_bytes),
                    _ => u8x64::from_slice(simd, window).swizzle_dyn(lane_bytes),
                };
                let mut integers = ((words.bitcast::<u64x8<S>>() >> (offsets & 7)) & mask) | base;
                if OUTLIERS {
                    // SAFETY: by the assertion this group starts within the bitmap, which a header follows.
                    // So only marks that `take` counted have been passed, and it left eight places to spare.
                    let (marks, excesses) = unsafe {
                        let marks = self.bitmap.as_ptr().add(mark).cast::<u16>().read_unaligned() >> (start % 8);
                        (marks as u8, self.excesses.get_unchecked(outliers_passed..outliers_passed + 8))
                    };
                    integers += mover.expand(u64x8::from_slice(simd, excesses), marks);
                    outliers_passed += marks.count_ones() as usize;
                    mark += 1;
                }
                visit(item, integers);
            }
            if items.len() == 0 {
                return;
            }
            padded = pad::<WINDOW>(&fields[groups * bits..]);
            fields = padded.as_flattened();
        }
    }

    fn outliers_before(&self, index: usize) -> usize {
        count_ones(&self.bitmap[..index / 8])
            + (self.bitmap[index / 8] & !(u8::MAX << (index % 8))).count_ones() as usize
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

#[simd]
fn read_excesses<S: Simd>(simd: S, highs: &Column, layout: Layout, out: &mut [u64]) {
    let bias = highs.bias();
    highs.zip(
        simd,
        0,
        0,
        out.as_chunks_mut().0.iter_mut(),
        #[inline(always)]
        |group, biased| {
            // A high part is never zero, so the positive ones were stored less one.
            let stored = biased - bias;
            let is_negative = (stored >> 63) & u64::from(layout.signed);
            ((stored + 1 - is_negative) << u32::from(layout.bits)).store_array(group);
        },
    );
}

fn count_ones(bytes: &[u8]) -> usize {
    #[simd]
    fn count<S: Simd>(_: S, bytes: &[u8]) -> usize {
        let (words, rest) = bytes.as_chunks();
        let whole: usize = words.iter().map(|&word| u64::from_le_bytes(word).count_ones() as usize).sum();
        whole + rest.iter().map(|byte| byte.count_ones() as usize).sum::<usize>()
    }
    dispatch!(Level::new(), simd => count(simd, bytes))
}

/// Turns a column of gaps back into ascending integers. `out` is rounded up to whole groups.
#[simd]
pub fn accumulate_gaps<S: Simd>(simd: S, gaps: &Column, out: &mut [u64]) {
    let (zero, step, mut last) = (u64x8::splat(simd, 0), 1_u64.wrapping_sub(gaps.bias()), u64x8::splat(simd, u64::MAX));
    gaps.zip(
        simd,
        0,
        0,
        out.as_chunks_mut().0.iter_mut(),
        #[inline(always)]
        |group, biased| {
            // A prefix sum in three steps, each adding the lanes 1, 2 and 4 places before.
            let mut sums = biased + step;
            sums += zero.slide::<7>(sums);
            sums += zero.slide::<6>(sums);
            sums += zero.slide::<4>(sums);
            (sums + last).store_array(group);
            last += sums[7];
        },
    );
}
