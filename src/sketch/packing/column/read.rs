//! Reading a column, safely whatever the bytes are.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, i16x32, u16x32, u32x16, u64x8};
use fearless_simd_macros::simd;

use super::Layout;
use super::bound::{Bound, LaneWidth};
use super::unpack::{BITMAP_SLACK, Packed, count_ones};
use crate::sketch::host::scratch;
use crate::sketch::lanes::Lanes;
use crate::sketch::packing::{CUT_SHORT, Wire};
use crate::sketch::{Buffer, Error, Host, Result};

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
    /// That of the outliers' addends too.
    lanes: LaneWidth,
    largest_magnitude: u64,
}

impl<'a> Column<'a> {
    /// Takes a column of `len` integers off the input, decoding its outliers into `space`.
    #[inline]
    pub fn take<'i: 'a, H: Host>(input: &mut &'i [u8], len: usize, space: &'a mut OutlierSpace<H>) -> Result<Self> {
        let [own, spare] = &mut space.0;
        Self::take_nested(input, len, 0, Bound::BEFORE_HEADERS, own, spare)
    }

    /// A nested column gets the lanes and the bound of the outermost.
    fn take_nested<'i: 'a, H: Host>(
        input: &mut &'i [u8],
        len: usize,
        nesting: u8,
        outer_bound: Bound,
        own: &'a mut Buffer<u64, H>,
        spare: &mut Buffer<u64, H>,
    ) -> Result<Self> {
        let layout = Layout::take(input)?;
        if !layout.is_valid(nesting) {
            return Err(Error::Malformed("a column's header is out of range"));
        }
        let bound = outer_bound.with(layout);
        let mut packed = Packed { layout, len, fields: input, bitmap: &[], outlier_addends: &[] };
        input.split_off(..layout.field_bytes(len)).ok_or(CUT_SHORT)?;
        if !layout.has_outliers {
            return Ok(Self { packed, lanes: bound.lane_width(), largest_magnitude: bound.largest_magnitude });
        }

        packed.bitmap = input;
        let count = count_ones(input.split_off(..len.div_ceil(8)).ok_or(CUT_SHORT)?);
        input.get(..BITMAP_SLACK).ok_or(CUT_SHORT)?;
        let highs = Column::take_nested(input, count, nesting + 1, bound, spare, own)?;
        let vectors = (count * highs.lanes as usize).div_ceil(512);
        let outlier_addends = scratch(own, 8 * (vectors + 1));
        let out = &mut outlier_addends[..8 * vectors];
        dispatch!(Level::new(), simd => match highs.lanes {
            LaneWidth::Bits16 => read_outlier_addends::<_, u16x32<_>>(simd, &highs, layout, out),
            LaneWidth::Bits32 => read_outlier_addends::<_, u32x16<_>>(simd, &highs, layout, out),
            LaneWidth::Bits64 => read_outlier_addends::<_, u64x8<_>>(simd, &highs, layout, out),
        });
        packed.outlier_addends = outlier_addends;
        Ok(Self { packed, lanes: highs.lanes, largest_magnitude: highs.largest_magnitude })
    }

    /// If [`Self::zip_small`] can read it, a bound on its integers' magnitudes.
    #[inline]
    pub fn small_bound(&self) -> Option<i16> {
        (self.lanes == LaneWidth::Bits16).then_some(self.largest_magnitude as i16)
    }

    /// Pairs each item with the next 32 integers from `start` on.
    #[inline(always)]
    pub fn zip_small<S: Simd, T>(
        &self,
        simd: S,
        start: usize,
        items: impl ExactSizeIterator<Item = T>,
        mut visit: impl FnMut(T, i16x32<S>),
    ) {
        self.zip_lanes(
            simd,
            start,
            items,
            #[inline(always)]
            |item, integers: u16x32<S>| visit(item, integers.bitcast()),
        );
    }

    /// Pairs each item with the next vector of integers from `start` on, in the column's own lanes.
    #[inline(always)]
    fn zip_lanes<S: Simd, V: Lanes<S>, T>(
        &self,
        simd: S,
        start: usize,
        mut items: impl ExactSizeIterator<Item = T>,
        mut visit: impl FnMut(T, V),
    ) {
        assert_eq!(self.lanes as u32, V::BITS);
        // SAFETY: `take` made the outliers' addends for these lanes. There is an item for each vector.
        unsafe {
            self.packed.unpack(
                simd,
                start,
                items.len(),
                0,
                #[inline(always)]
                |integers: V| visit(items.next().unwrap_unchecked(), integers),
            );
        }
    }

    /// What [`Self::zip`] adds to every integer.
    pub fn sign_offset(&self) -> u64 {
        self.lanes.sign_offset()
    }

    /// Pairs each item with the next eight integers from `start` on, each plus the sign offset and plus `base`.
    ///
    /// `base` must be above the integers' bits, and above bit 31. Lanes past the column's end hold nothing of meaning.
    #[inline(always)]
    pub fn zip<S: Simd, T>(
        &self,
        simd: S,
        start: usize,
        base: u64,
        items: impl ExactSizeIterator<Item = T>,
        visit: impl FnMut(T, u64x8<S>),
    ) {
        match self.lanes {
            LaneWidth::Bits16 => self.zip_widened::<S, u16x32<S>, T>(simd, start, base, items, visit),
            LaneWidth::Bits32 => self.zip_widened::<S, u32x16<S>, T>(simd, start, base, items, visit),
            LaneWidth::Bits64 => self.zip_widened::<S, u64x8<S>, T>(simd, start, base, items, visit),
        }
    }

    #[inline(always)]
    fn zip_widened<S: Simd, V: Lanes<S>, T>(
        &self,
        simd: S,
        start: usize,
        base: u64,
        mut items: impl ExactSizeIterator<Item = T>,
        mut visit: impl FnMut(T, u64x8<S>),
    ) {
        assert_eq!(self.lanes as u32, V::BITS);
        // What fits a lane is added with the fields, and the rest as the lanes widen.
        let (lane_base, groups) = (base | self.lanes.sign_offset(), V::LEN / 8);
        // SAFETY: `take` made the outliers' addends for these lanes. There is at least one item for each vector.
        unsafe {
            self.packed.unpack(
                simd,
                start,
                items.len().div_ceil(groups),
                lane_base,
                #[inline(always)]
                |integers: V| {
                    visit(items.next().unwrap_unchecked(), integers.widen_group(simd, 0, base));
                    for group in 1..groups {
                        match items.next() {
                            Some(item) => visit(item, integers.widen_group(simd, group, base)),
                            None => std::hint::cold_path(),
                        }
                    }
                },
            );
        }
    }
}

/// Turns high parts into what they add to the fields of the `outer` column.
#[simd]
fn read_outlier_addends<S: Simd, V: Lanes<S>>(simd: S, highs: &Column, outer: Layout, out: &mut [u64]) {
    let [one, signed] = [V::repeat(simd, 1), V::repeat(simd, outer.signed.into())];
    highs.zip_lanes(
        simd,
        0,
        bytemuck::cast_slice_mut(out).chunks_exact_mut(V::LEN),
        #[inline(always)]
        |place, stored: V| {
            // A high part is never zero, so the positive ones were stored less one.
            let top_bit = stored >> (V::BITS - 1);
            // Narrow lanes have room for a sign, so there the top bit is set only in negative integers.
            let high = stored + one - if V::BITS == 64 { top_bit & signed } else { top_bit };
            (high << u32::from(outer.bits)).store_slice(place);
        },
    );
}

/// Turns a column of gaps back into ascending integers. `out` is rounded up to whole groups.
#[simd]
pub fn accumulate_gaps<S: Simd>(simd: S, gaps: &Column, out: &mut [u64]) {
    let (zero, step, mut last) =
        (u64x8::splat(simd, 0), 1_u64.wrapping_sub(gaps.sign_offset()), u64x8::splat(simd, u64::MAX));
    gaps.zip(
        simd,
        0,
        0,
        out.as_chunks_mut().0.iter_mut(),
        #[inline(always)]
        |group, gaps| {
            // A prefix sum in three steps, each adding the lanes 1, 2 and 4 places before.
            let mut sums = gaps + step;
            sums += zero.slide::<7>(sums);
            sums += zero.slide::<6>(sums);
            sums += zero.slide::<4>(sums);
            (sums + last).store_array(group);
            last += sums[7];
        },
    );
}
