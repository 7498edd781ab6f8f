//! Sorting two sketches' kept keys by how each enters a measure: exactly, or through the hash functions.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u64x8};
use fearless_simd_macros::simd;

use crate::sketch::host::scratch;
use crate::sketch::lanes::{LaneMover, first_bits, has_avx512, set_bits};
use crate::sketch::{Buffer, Entry, Host, Kept, View};

#[derive(Clone, Copy, PartialEq)]
pub enum Measure {
    /// The kept parts multiply exactly. A kept value also goes with the other side's counters, unless those are
    /// known not to hold its key.
    Product,
    /// Parts of one key may cancel, so only keys that are whole on both sides are taken out of the hash rows.
    Difference,
}

/// One side's kept keys.
#[derive(Clone, Copy, Default)]
pub struct Split<'a> {
    /// The values that pair up, in order, with those of the other side.
    pub shared: &'a [f64],
    /// The keys that go through the hash functions.
    pub keys_to_hash: &'a [Entry],
    /// For a difference, the values of whole keys that the other side surely lacks.
    pub unmatched: &'a [f64],
}

pub struct Splitter<H: Host>([Side<H>; 2]);

struct Side<H: Host> {
    /// A bit for each key, set if the other side keeps it too.
    marks: Buffer<u8, H>,
    /// The same, set if the other side keeps it only in part. Empty if it keeps none so.
    partial_there: Buffer<u8, H>,
    shared: Buffer<f64, H>,
    keys_to_hash: Buffer<Entry, H>,
    unmatched: Buffer<f64, H>,
}

impl<H: Host> Splitter<H> {
    pub fn new(host: H) -> Self {
        Self([(); 2].map(|()| Side {
            marks: Buffer::new_in(host),
            partial_there: Buffer::new_in(host),
            shared: Buffer::new_in(host),
            keys_to_hash: Buffer::new_in(host),
            unmatched: Buffer::new_in(host),
        }))
    }

    #[inline]
    pub fn split(&mut self, sides: [&View; 2], measure: Measure) -> [Split<'_>; 2] {
        if sides.iter().all(|side| side.kept.is_empty()) {
            return Default::default();
        }
        dispatch!(Level::new(), simd => split(simd, &mut self.0, sides, measure))
    }
}

#[simd]
fn split<'a, S: Simd, H: Host>(
    simd: S,
    [side_a, side_b]: &'a mut [Side<H>; 2],
    sides: [&View; 2],
    measure: Measure,
) -> [Split<'a>; 2] {
    let [a, b] = sides.map(|side| side.kept);
    let (marks_a, marks_b) =
        (scratch(&mut side_a.marks, a.len().div_ceil(8)), scratch(&mut side_b.marks, b.len().div_ceil(8)));
    marks_a.fill(0);
    marks_b.fill(0);

    // A merge of eight keys against eight at a time. Which side advances is unpredictable, so it takes no branch.
    let (keys_a, keys_b, mut i, mut j) = (Groups::of(a.keys), Groups::of(b.keys), 0, 0);
    while i < marks_a.len() && j < marks_b.len() {
        let (keys_a, keys_b) = (keys_a.get(i), keys_b.get(j));
        marks_a[i] |= among(simd, keys_a, keys_b);
        marks_b[j] |= among(simd, keys_b, keys_a);
        i += usize::from(keys_a[7] <= keys_b[7]);
        j += usize::from(keys_b[7] <= keys_a[7]);
    }
    mark_partial_there(&mut side_a.partial_there, [(a, marks_a), (b, marks_b)]);
    mark_partial_there(&mut side_b.partial_there, [(b, marks_b), (a, marks_a)]);
    [side_a.sort(simd, a, sides[1].is_exact(), measure), side_b.sort(simd, b, sides[0].is_exact(), measure)]
}

/// Marks those of the first side's keys that the second keeps in part. Each comes with the marks of its shared keys.
#[inline(always)]
fn mark_partial_there<H: Host>(
    out: &mut Buffer<u8, H>,
    [(ours, our_marks), (theirs, their_marks)]: [(Kept, &[u8]); 2],
) {
    out.clear();
    if theirs.partial.is_empty() {
        return;
    }
    out.resize(our_marks.len(), 0);
    let [our_indices, their_indices] = [(ours, our_marks), (theirs, their_marks)].map(|(kept, marks)| {
        let words = marks.chunks(8).map(|bytes| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)));
        let indices = words.enumerate().flat_map(|(word, bits)| set_bits(bits).map(move |bit| 64 * word + bit));
        indices.take_while(move |&index| index < kept.len())
    });
    for (our_index, their_index) in our_indices.zip(their_indices) {
        out[our_index / 8] |= u8::from(theirs.is_partial(their_index)) << (our_index % 8);
    }
}

/// Words in groups of eight. The last word is repeated to fill the last group.
struct Groups<'a> {
    whole: &'a [[u64; 8]],
    last: [u64; 8],
}

impl<'a> Groups<'a> {
    #[inline(always)]
    fn of(words: &'a [u64]) -> Self {
        let (whole, rest) = words.as_chunks();
        Self { whole, last: std::array::from_fn(|lane| rest.get(lane).or(rest.last()).copied().unwrap_or(0)) }
    }

    #[inline(always)]
    fn get(&self, index: usize) -> &[u64; 8] {
        self.whole.get(index).unwrap_or(&self.last)
    }
}

/// Marks the keys that are also among the others.
#[inline(always)]
fn among<S: Simd>(simd: S, keys: &[u64; 8], others: &[u64; 8]) -> u8 {
    let keys = u64x8::load_array_ref(simd, keys);
    if !has_avx512::<S>() {
        let mut found = keys.simd_eq(others[0]);
        for &other in &others[1..] {
            found |= keys.simd_eq(other);
        }
        return found.to_bitmask() as u8;
    }
    // With AVX-512, a minimum is faster than a comparison. Other CPUs have none for 64-bit lanes.
    let mut least = keys ^ others[0];
    for &other in &others[1..] {
        least = least.min(keys ^ other);
    }
    least.simd_eq(0).to_bitmask() as u8
}

impl<H: Host> Side<H> {
    #[inline(always)]
    fn sort<S: Simd>(&mut self, simd: S, kept: Kept, other_is_exact: bool, measure: Measure) -> Split<'_> {
        let room = kept.len() + 8;
        let (shared, unmatched) = (scratch(&mut self.shared, room), scratch(&mut self.unmatched, room));
        let (keys_to_hash, mover) = (scratch(&mut self.keys_to_hash, room), LaneMover::new(simd));
        let (mut shared_len, mut hashed_len, mut unmatched_len) = (0, 0, 0);
        let (keys, values) = (Groups::of(kept.keys), Groups::of(bytemuck::cast_slice(kept.values)));
        let other_has_counters = if other_is_exact { 0 } else { u8::MAX };
        for (index, &is_shared) in self.marks[..kept.len().div_ceil(8)].iter().enumerate() {
            let [partial, partial_there] =
                [kept.partial, &self.partial_there].map(|marks| marks.get(index).map_or(0, |&marks| marks));
            let (to_share, to_hash) = match measure {
                Measure::Product => (is_shared, (!is_shared | partial_there) & other_has_counters),
                Measure::Difference => {
                    let to_share = is_shared & !partial & !partial_there;
                    (to_share, !to_share & (other_has_counters | partial | is_shared))
                }
            };
            let real = first_bits((kept.len() - 8 * index).min(8)) as u8;
            let (keys, values) =
                (u64x8::load_array_ref(simd, keys.get(index)), u64x8::load_array_ref(simd, values.get(index)));

            mover.compress(values, to_share).store_slice(bytemuck::cast_slice_mut(&mut shared[shared_len..][..8]));
            shared_len += (to_share & real).count_ones() as usize;

            let (first, second) = mover.compress(keys, to_hash).interleave(mover.compress(values, to_hash));
            first.store_slice(bytemuck::cast_slice_mut(&mut keys_to_hash[hashed_len..][..4]));
            second.store_slice(bytemuck::cast_slice_mut(&mut keys_to_hash[hashed_len + 4..][..4]));
            hashed_len += (to_hash & real).count_ones() as usize;

            if other_is_exact && measure == Measure::Difference {
                let rest = !to_share & !to_hash & real;
                mover
                    .compress(values, rest)
                    .store_slice(bytemuck::cast_slice_mut(&mut unmatched[unmatched_len..][..8]));
                unmatched_len += rest.count_ones() as usize;
            }
        }
        Split {
            shared: &shared[..shared_len],
            keys_to_hash: &keys_to_hash[..hashed_len],
            unmatched: &unmatched[..unmatched_len],
        }
    }
}
