//! A column of integers: a few low bits of each, and the rest of the outliers apart.
//!
//! The outliers' positions and high parts are two more columns, which may have
//! outliers of their own. That comes close to the entropy of heavy-tailed counts,
//! while the bulk still unpacks with a few SIMD instructions.

use super::bits::{Field, MAX_PARTIAL_BITS, OVERREAD};
use super::wire::{CUT_SHORT, ColumnHeader, Wire};
use crate::sketch::host::{scratch, zeroed};
use crate::sketch::{Buffer, Error, Host, Result};

/// Columns nested this deep have no outliers.
const MAX_NESTING: u8 = 2;

/// Nor have columns shorter than this.
const MIN_LEN_FOR_OUTLIERS: usize = 16;

/// What outliers are charged, in bits, beyond their measured lengths: once, and each.
const OUTLIERS_OVERHEAD: usize = 64;
const OUTLIER_OVERHEAD: usize = 4;

/// A column to read. Integers are `u64`, in two's complement if the column is signed.
#[derive(Clone, Copy)]
pub struct Column<'a> {
    pub(super) field: Field,
    pub(super) packed: &'a [u8],
    positions: &'a [u64],
    /// What each outlier adds to its field.
    excesses: &'a [u64],
}

impl<'a> Column<'a> {
    /// Takes a column of `len` integers off the input, decoding its outliers into `space`.
    #[inline]
    pub fn take<H: Host>(input: &mut &'a [u8], len: usize, space: &'a mut Buffer<u64, H>) -> Result<Self> {
        let (column, outliers) = Self::take_fields(input, len)?;
        if outliers == 0 {
            return Ok(column);
        }
        column.take_outliers(input, outliers, 1, scratch(space, 2 * usize::from(MAX_NESTING) * outliers))
    }

    #[inline]
    fn take_fields(input: &mut &'a [u8], len: usize) -> Result<(Self, usize)> {
        let ColumnHeader { bits, signed, outliers } = ColumnHeader::take(input)?;
        if !matches!(bits, 1..=MAX_PARTIAL_BITS | 64) || outliers as usize > len {
            return Err(Error::Malformed("a column's header is out of range"));
        }
        let (field, packed) = (Field::new(bits, signed), *input);
        *input = packed.get(field.bytes_for(len)..).filter(|rest| rest.len() >= OVERREAD).ok_or(CUT_SHORT)?;
        Ok((Self { field, packed, positions: &[], excesses: &[] }, outliers as usize))
    }

    fn take_outliers(self, input: &mut &'a [u8], count: usize, nesting: u8, space: &'a mut [u64]) -> Result<Self> {
        if count == 0 {
            return Ok(self);
        }
        if nesting > MAX_NESTING {
            return Err(Error::Malformed("outliers nest too deeply"));
        }
        let (positions, space) = space.split_at_mut(count);
        let (excesses, space) = space.split_at_mut(count);
        for out in [&mut *positions, &mut *excesses] {
            let (column, outliers) = Column::take_fields(input, count)?;
            let mut rest = *input;
            column.take_outliers(&mut rest, outliers, nesting + 1, space)?.read(out);
            *input = &input[input.len() - rest.len()..];
        }
        accumulate_gaps(positions);
        for high in &mut *excesses {
            *high = high.wrapping_add(u64::from(*high as i64 >= 0)).unbounded_shl(self.field.bits as u32);
        }
        Ok(Self { positions, excesses, ..self })
    }

    /// Reads the whole column.
    #[inline]
    pub fn read(&self, out: &mut [u64]) {
        self.field.unpack(self.packed, 0, None, out);
        self.patch(0, out, |value, excess| *value = value.wrapping_add(excess));
    }

    /// Visits the outliers among `out`, which holds the column from `start` on.
    #[inline]
    pub(super) fn patch<T>(&self, start: usize, out: &mut [T], add: impl Fn(&mut T, u64)) {
        let first = self.positions.partition_point(|&position| position < start as u64);
        for (&position, &excess) in self.positions[first..].iter().zip(&self.excesses[first..]) {
            let Some(value) = out.get_mut((position as usize).wrapping_sub(start)) else { break };
            add(value, excess);
        }
    }
}

/// Turns the gaps that [`put_ascending`] wrote back into the integers.
#[inline]
pub fn accumulate_gaps(gaps: &mut [u64]) {
    let mut last = u64::MAX;
    for gap in gaps {
        last = last.wrapping_add(gap.wrapping_add(1));
        *gap = last;
    }
}

/// Writes strictly ascending integers as the gaps between them.
pub fn put_ascending<H: Host>(values: &[u64], nesting: u8, out: &mut Buffer<u8, H>) {
    let mut gaps = zeroed(values.len(), *out.allocator());
    let mut next = 0;
    for (gap, &value) in gaps.iter_mut().zip(values) {
        *gap = value.wrapping_sub(next);
        next = value.wrapping_add(1);
    }
    put(&gaps, false, nesting, out);
}

/// Writes `i64`s, with a sign only if one needs it.
pub fn put_integers<H: Host>(values: &[u64], nesting: u8, out: &mut Buffer<u8, H>) {
    put(values, (values.iter().fold(0, |any, value| any | value) as i64) < 0, nesting, out);
}

/// Writes 64-bit words as they are.
pub fn put_words<H: Host>(values: &[u64], out: &mut Buffer<u8, H>) {
    put_as(ColumnHeader { bits: 64, signed: false, outliers: 0 }, values, 0, out);
}

fn put<H: Host>(values: &[u64], signed: bool, nesting: u8, out: &mut Buffer<u8, H>) {
    put_as(cheapest_header(values, signed, nesting), values, nesting, out);
}

fn put_as<H: Host>(header: ColumnHeader, values: &[u64], nesting: u8, out: &mut Buffer<u8, H>) {
    let (field, host) = (Field::new(header.bits, header.signed), *out.allocator());
    header.put(out);
    field.pack(values, out);
    host.check_interrupts();
    if header.outliers == 0 {
        return;
    }

    // Every value is written down and only outliers move on, which needs one spare place and no branch.
    let high = |value: u64| match header.signed {
        true => (value.wrapping_add(field.bias) as i64 >> field.bits) as u64,
        false => value >> field.bits,
    };
    let mut positions = zeroed(header.outliers as usize + 1, host);
    let mut count = 0;
    for (position, &value) in values.iter().enumerate() {
        positions[count] = position as u64;
        count += usize::from(high(value) != 0);
    }
    positions.truncate(count);
    put_ascending(&positions, nesting + 1, out);

    // A high part is never zero, so positive ones step down to use that code.
    let mut highs = positions;
    for place in &mut highs {
        let high = high(values[*place as usize]);
        *place = high - u64::from(high as i64 > 0);
    }
    put_integers(&highs, nesting + 1, out);
}

/// Picks the field length by a fixed rule, which makes the stored form canonical.
fn cheapest_header(values: &[u64], signed: bool, nesting: u8) -> ColumnHeader {
    let magnitude = |value: u64| if signed { (value << 1) ^ (value as i64 >> 63) as u64 } else { value };
    let length = |magnitude: u64| (magnitude | 1).ilog2() as u8 + 1;
    let longest = length(values.iter().fold(0, |any, &value| any | magnitude(value)));
    let mut best = ColumnHeader { bits: if longest > MAX_PARTIAL_BITS { 64 } else { longest }, signed, outliers: 0 };
    if nesting == MAX_NESTING || values.len() < MIN_LEN_FOR_OUTLIERS {
        return best;
    }

    // Neighbours often have the same length, so they take turns among several tallies.
    let mut tallies = [[0_u32; 65]; 4];
    for (index, &value) in values.iter().enumerate() {
        tallies[index % 4][usize::from(length(magnitude(value)))] += 1;
    }

    let mut least_cost = values.len() * usize::from(best.bits);
    let (mut outliers, mut high_bits) = (0, 0);
    for bits in (1..longest).rev() {
        outliers += tallies.iter().map(|tally| tally[usize::from(bits) + 1] as usize).sum::<usize>();
        high_bits += outliers;
        let each = (values.len() / outliers).ilog2() as usize + OUTLIER_OVERHEAD;
        let cost = values.len() * usize::from(bits) + OUTLIERS_OVERHEAD + outliers * each + high_bits;
        if cost < least_cost && bits <= MAX_PARTIAL_BITS {
            least_cost = cost;
            best = ColumnHeader { bits, signed, outliers: outliers as u32 };
        }
    }
    best
}
