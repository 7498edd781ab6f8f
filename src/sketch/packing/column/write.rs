//! Writing a column. These functions use their input as working space.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, i64x8, u64x8};
use fearless_simd_macros::simd;

use super::Layout;
use super::layout::{MIN_LEN_FOR_OUTLIERS, length, longer_than};
use crate::sketch::host::{append_zeros, zeroed};
use crate::sketch::lanes::LaneMover;
use crate::sketch::packing::Wire;
use crate::sketch::{Buffer, Host};

/// Four fields this short are joined in a vector before they are written.
const MAX_JOINED_BITS: u8 = 14;

/// Writes strictly ascending integers as the gaps between them.
pub fn put_ascending<H: Host>(values: &mut [u64], out: &mut Buffer<u8, H>) {
    let mut next = 0;
    for value in &mut *values {
        (*value, next) = (value.wrapping_sub(next), value.wrapping_add(1));
    }
    put(values, false, out);
}

/// Writes `i64`s, with a sign only if one of them needs it.
pub fn put_integers<H: Host>(values: &mut [u64], out: &mut Buffer<u8, H>) {
    put(values, has_negative(values), out);
}

/// Writes 64-bit words as they are.
pub fn put_words<H: Host>(words: &[u64], out: &mut Buffer<u8, H>) {
    Layout::without_outliers(64, false).put(out);
    // Room for the checksum too, or the buffer would double for it.
    out.reserve(size_of_val(words) + size_of::<u64>());
    append_zeros(out, size_of_val(words)).copy_from_slice(bytemuck::cast_slice(words));
}

fn has_negative(values: &[u64]) -> bool {
    values.iter().any(|&value| (value as i64) < 0)
}

fn put<H: Host>(values: &mut [u64], signed: bool, out: &mut Buffer<u8, H>) {
    dispatch!(Level::new(), simd => put_nested(simd, values, signed, out));
}

#[simd]
fn put_nested<S: Simd, H: Host>(simd: S, mut values: &mut [u64], mut signed: bool, out: &mut Buffer<u8, H>) {
    let host = *out.allocator();
    for nesting in 0.. {
        if values.len() < MIN_LEN_FOR_OUTLIERS {
            let longest = values.iter().fold(0, |longest, &value| length(value, signed).max(longest));
            return put_fields(simd, Layout::without_outliers(longest, signed), values, out);
        }

        let mut lengths = zeroed(values.len().next_multiple_of(64), host);
        for (place, &value) in lengths.iter_mut().zip(&*values) {
            *place = length(value, signed);
        }
        let lengths = lengths.as_chunks().0;
        let layout = Layout::cheapest(simd, lengths, values.len(), signed, nesting);
        put_fields(simd, layout, values, out);
        host.check_interrupts();
        if !layout.has_outliers {
            return;
        }

        let start = out.len();
        for (word, lengths) in append_zeros(out, 8 * lengths.len()).as_chunks_mut().0.iter_mut().zip(lengths) {
            *word = longer_than(simd, lengths, layout.bits).to_le_bytes();
        }
        out.truncate(start + values.len().div_ceil(8));
        let count = gather_high_parts(simd, layout, values, &out[start..]);
        values = &mut values[..count];
        signed = signed && has_negative(values);
    }
}

/// Appends the header and the low bits of each value.
#[inline(always)]
fn put_fields<S: Simd, H: Host>(simd: S, layout: Layout, mut values: &[u64], out: &mut Buffer<u8, H>) {
    layout.put(out);
    let (start, len, bits) = (out.len(), layout.field_bytes(values.len()), usize::from(layout.bits));
    if len == 0 {
        return;
    }
    let mut writer = BitWriter { out: append_zeros(out, len + size_of::<u64>()), at: 0, word: 0, filled: 0 };
    if layout.bits <= MAX_JOINED_BITS {
        let shifts = u64x8::simd_from(simd, [0, 1, 2, 3, 0, 1, 2, 3]) * bits as u64;
        let (groups, rest) = values.as_chunks();
        for group in groups {
            let (first, second) =
                (((u64x8::load_array_ref(simd, group) + layout.bias()) & layout.mask()) << shifts).split();
            writer.push(first.reduce_sum(), 4 * bits);
            writer.push(second.reduce_sum(), 4 * bits);
        }
        values = rest;
    }
    for value in values {
        writer.push(value.wrapping_add(layout.bias()) & layout.mask(), bits);
    }
    out.truncate(start + len);
}

/// `word` holds the `filled` bits from byte `at` on.
struct BitWriter<'a> {
    out: &'a mut [u8],
    at: usize,
    word: u64,
    filled: usize,
}

impl BitWriter<'_> {
    /// Storing the whole word each time saves a branch.
    #[inline(always)]
    fn push(&mut self, field: u64, bits: usize) {
        self.word |= field << self.filled;
        self.out[self.at..self.at + 8].copy_from_slice(&self.word.to_le_bytes());
        self.filled += bits;
        self.at += self.filled / 8;
        self.word = self.word.unbounded_shr(self.filled as u32 & !7);
        self.filled %= 8;
    }
}

/// Moves the marked values' high parts to the front, and counts them.
#[inline(always)]
fn gather_high_parts<S: Simd>(simd: S, layout: Layout, values: &mut [u64], bitmap: &[u8]) -> usize {
    let (mover, mut count) = (LaneMover::new(simd), 0);
    for (start, &marks) in (0..).step_by(8).zip(bitmap) {
        let group = match values.get(start..start + 8) {
            Some(group) => u64x8::from_slice(simd, group),
            None => u64x8::from_fn(simd, |lane| values.get(start + lane).copied().unwrap_or(0)),
        };
        let biased = group + layout.bias();
        // A high part is never zero, so the positive ones step down to use that code.
        let stored = if layout.signed {
            let high = biased.bitcast::<i64x8<S>>() >> u32::from(layout.bits);
            (high - 1 - (high >> 63)).bitcast()
        } else {
            (biased >> u32::from(layout.bits)) - 1
        };
        let gathered = mover.compress(stored, marks);
        let found = marks.count_ones() as usize;
        match values.get_mut(count..count + 8) {
            Some(places) => gathered.store_slice(places),
            None => values[count..count + found].copy_from_slice(&gathered.as_slice()[..found]),
        }
        count += found;
    }
    count
}
