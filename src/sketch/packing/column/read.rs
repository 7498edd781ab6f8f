//! Reading a column, safely whatever the bytes are.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u32x16, u64x8};
use fearless_simd_macros::simd;

use super::Layout;
use super::unpack::{BITMAP_SLACK, Packed, count_ones};
use crate::sketch::host::scratch;
use crate::sketch::lanes::Lanes;
use crate::sketch::packing::{CUT_SHORT, Wire};
use crate::sketch::{Buffer, Error, Host, Result};

/// A longer field might straddle five bytes, which a narrow lane cannot take in.
const MAX_NARROW_FIELD: u8 = 25;

/// Added to integers in narrow lanes, so that they widen with no sign. They are smaller than this.
const NARROW_BIAS: u64 = 1 << 31;

/// Each column's outliers are decoded from those of the column below, so two buffers take turns.
pub struct OutlierSpace<H: Host>([Buffer<u64, H>; 2]);

impl<H: Host> OutlierSpace<H> {
    pub fn new(host: H) -> Self {
        Self([Buffer::new_in(host), Buffer::new_in(host)])
    }
}

#[derive(Clone, Copy)]
pub struct Column<'a> {
    packed: Packed<'a>,
    /// Whether its integers fit 32-bit lanes, as nearly all counts do. Those read half again as fast.
    is_narrow: bool,
}

impl<'a> Column<'a> {
    /// Takes a column of `len` integers off the input, decoding its outliers into `space`.
    #[inline]
    pub fn take<'i: 'a, H: Host>(input: &mut &'i [u8], len: usize, space: &'a mut OutlierSpace<H>) -> Result<Self> {
        let [own, spare] = &mut space.0;
        Self::take_nested(input, len, 0, 0, own, spare)
    }

    /// The columns around this one make its integers up to `outer_bits` longer.
    fn take_nested<'i: 'a, H: Host>(
        input: &mut &'i [u8],
        len: usize,
        nesting: u8,
        outer_bits: u32,
        own: &'a mut Buffer<u64, H>,
        spare: &mut Buffer<u64, H>,
    ) -> Result<Self> {
        let layout = Layout::take(input)?;
        if !layout.is_valid(nesting) {
            return Err(Error::Malformed("a column's header is out of range"));
        }
        let bits = if layout.bits <= MAX_NARROW_FIELD { outer_bits + u32::from(layout.bits) + 1 } else { u64::BITS };
        let mut packed = Packed { layout, len, fields: input, bitmap: &[], outlier_addends: &[] };
        input.split_off(..layout.field_bytes(len)).ok_or(CUT_SHORT)?;
        if !layout.has_outliers {
            return Ok(Self { packed, is_narrow: bits <= NARROW_BIAS.ilog2() });
        }

        packed.bitmap = input;
        let count = count_ones(input.split_off(..len.div_ceil(8)).ok_or(CUT_SHORT)?);
        input.get(..BITMAP_SLACK).ok_or(CUT_SHORT)?;
        let highs = Column::take_nested(input, count, nesting + 1, bits, spare, own)?;
        let vectors = count.div_ceil(if highs.is_narrow { 16 } else { 8 });
        let outlier_addends = scratch(own, 8 * (vectors + 1));
        dispatch!(Level::new(), simd => match highs.is_narrow {
            true => read_outlier_addends::<_, u32x16<_>>(simd, &highs, layout, &mut outlier_addends[..8 * vectors]),
            false => read_outlier_addends::<_, u64x8<_>>(simd, &highs, layout, &mut outlier_addends[..8 * vectors]),
        });
        packed.outlier_addends = outlier_addends;
        Ok(Self { packed, is_narrow: highs.is_narrow })
    }

    /// What [`Self::zip`] adds to every integer.
    pub fn bias(&self) -> u64 {
        self.packed.layout.bias() + if self.is_narrow { NARROW_BIAS } else { 0 }
    }

    /// Pairs each item with the next eight integers from `start` on, each plus the bias and plus `base`.
    ///
    /// `base` must be above the integers' bits, and above bit 31. Lanes past the column's end hold nothing of meaning.
    #[inline(always)]
    pub fn zip<S: Simd, T>(
        &self,
        simd: S,
        start: usize,
        base: u64,
        mut items: impl ExactSizeIterator<Item = T>,
        mut visit: impl FnMut(T, u64x8<S>),
    ) {
        let (len, high_halves) = (items.len(), u32x16::repeat(simd, base >> 32));
        // SAFETY: `take` made the outliers' addends for these lanes.
        // There is at least one item for each vector.
        unsafe {
            if self.is_narrow {
                self.packed.unpack(
                    simd,
                    start,
                    len.div_ceil(2),
                    NARROW_BIAS,
                    #[inline(always)]
                    |low_halves: u32x16<S>| {
                        let (first, second) = low_halves.interleave(high_halves);
                        visit(items.next().unwrap_unchecked(), first.bitcast());
                        match items.next() {
                            Some(item) => visit(item, second.bitcast()),
                            None => std::hint::cold_path(),
                        }
                    },
                );
            } else {
                self.packed.unpack(
                    simd,
                    start,
                    len,
                    base,
                    #[inline(always)]
                    |integers| visit(items.next().unwrap_unchecked(), integers),
                );
            }
        }
    }
}

/// Turns high parts into what they add to the fields of the `outer` column.
#[simd]
fn read_outlier_addends<S: Simd, V: Lanes<S>>(simd: S, highs: &Column, outer: Layout, out: &mut [u64]) {
    assert_eq!(highs.is_narrow, V::BITS == u32::BITS);
    let [bias, one, signed] =
        [V::repeat(simd, highs.packed.layout.bias()), V::repeat(simd, 1), V::repeat(simd, outer.signed.into())];
    let mut places = bytemuck::cast_slice_mut(out).chunks_exact_mut(V::LEN);
    // SAFETY: `take` made the addends of the column's own outliers for these lanes.
    unsafe {
        highs.packed.unpack(
            simd,
            0,
            places.len(),
            0,
            #[inline(always)]
            |biased: V| {
                // A high part is never zero, so the positive ones were stored less one.
                let stored = biased - bias;
                let high = stored + one - ((stored >> (V::BITS - 1)) & signed);
                if let Some(place) = places.next() {
                    (high << u32::from(outer.bits)).store_slice(place);
                }
            },
        );
    }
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
