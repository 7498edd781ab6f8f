//! Sorting two sketches' kept keys into those they share and those they don't.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u64x8};
use fearless_simd_macros::simd;

use crate::sketch::host::scratch;
use crate::sketch::lanes::LaneMover;
use crate::sketch::{Buffer, Entry, Host, Kept};

/// One side's kept keys.
#[derive(Clone, Copy, Default)]
pub struct Split<'a> {
    /// Its values for the keys that both keep.
    pub shared: &'a [f64],
    /// The keys that only it keeps.
    pub unshared: &'a [Entry],
}

pub struct Splitter<H: Host>([Side<H>; 2]);

struct Side<H: Host> {
    /// A bit for each key, set if it is shared.
    marks: Buffer<u8, H>,
    shared: Buffer<f64, H>,
    unshared: Buffer<Entry, H>,
}

impl<H: Host> Splitter<H> {
    pub fn new(host: H) -> Self {
        Self([(); 2].map(|()| Side {
            marks: Buffer::new_in(host),
            shared: Buffer::new_in(host),
            unshared: Buffer::new_in(host),
        }))
    }

    #[inline]
    pub fn split(&mut self, a: Kept, b: Kept) -> [Split<'_>; 2] {
        if a.is_empty() && b.is_empty() {
            return Default::default();
        }
        dispatch!(Level::new(), simd => split(simd, &mut self.0, a, b))
    }
}

#[simd]
fn split<'a, S: Simd, H: Host>(simd: S, [side_a, side_b]: &'a mut [Side<H>; 2], a: Kept, b: Kept) -> [Split<'a>; 2] {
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
    [side_a.sort(simd, a), side_b.sort(simd, b)]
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
    let mut least = keys ^ others[0];
    for &other in &others[1..] {
        least = least.min(keys ^ other);
    }
    least.simd_eq(0).to_bitmask() as u8
}

impl<H: Host> Side<H> {
    #[inline(always)]
    fn sort<S: Simd>(&mut self, simd: S, kept: Kept) -> Split<'_> {
        let room = kept.len() + 8;
        let (shared, unshared) = (scratch(&mut self.shared, room), scratch(&mut self.unshared, room));
        let (mover, mut shared_len, mut unshared_len) = (LaneMover::new(simd), 0, 0);
        let (keys, values) = (Groups::of(kept.keys), Groups::of(bytemuck::cast_slice(kept.values)));
        for (index, &marks) in self.marks[..kept.len().div_ceil(8)].iter().enumerate() {
            let (keys, values) =
                (u64x8::load_array_ref(simd, keys.get(index)), u64x8::load_array_ref(simd, values.get(index)));
            mover
                .compress(values, marks)
                .store_slice(bytemuck::cast_slice_mut(&mut shared[shared_len..shared_len + 8]));
            let (first, second) = mover.compress(keys, !marks).interleave(mover.compress(values, !marks));
            first.store_slice(bytemuck::cast_slice_mut(&mut unshared[unshared_len..unshared_len + 4]));
            second.store_slice(bytemuck::cast_slice_mut(&mut unshared[unshared_len + 4..unshared_len + 8]));

            let real = !u8::MAX.unbounded_shl((kept.len() - 8 * index).min(8) as u32);
            shared_len += (marks & real).count_ones() as usize;
            unshared_len += (!marks & real).count_ones() as usize;
        }
        Split { shared: &shared[..shared_len], unshared: &unshared[..unshared_len] }
    }
}
