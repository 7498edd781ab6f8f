//! Sorting two sketches' kept keys into those they share and those they don't.

use crate::sketch::host::scratch;
use crate::sketch::kept::KeptBuffers;
use crate::sketch::{Buffer, Host, Kept};

#[derive(Default)]
pub struct Split<'a> {
    /// Each side's values for the keys that both keep.
    pub shared: [&'a [f64]; 2],
    /// The keys that only this side keeps.
    pub own: [Kept<'a>; 2],
}

pub struct Splitter<H: Host> {
    shared: [Buffer<f64, H>; 2],
    own: [KeptBuffers<H>; 2],
}

impl<H: Host> Splitter<H> {
    pub fn new(host: H) -> Self {
        Self { shared: [(); 2].map(|()| Buffer::new_in(host)), own: [(); 2].map(|()| KeptBuffers::new(host)) }
    }

    pub fn split<'a>(&'a mut self, a: Kept<'a>, b: Kept<'a>) -> Split<'a> {
        if a.is_empty() || b.is_empty() {
            return Split { own: [a, b], ..Split::default() };
        }
        let ([shared_a, shared_b], [own_a, own_b]) = (&mut self.shared, &mut self.own);
        let (mut side_a, mut side_b) = (Side::new(a, shared_a, own_a), Side::new(b, shared_b, own_b));

        // Which key is smaller is a coin toss, so this loop has no branch that depends on it.
        let mut shared = 0;
        while let (Some(&key_a), Some(&key_b)) = (a.keys.get(side_a.next), b.keys.get(side_b.next)) {
            side_a.note(shared);
            side_b.note(shared);
            side_a.next += usize::from(key_a <= key_b);
            side_b.next += usize::from(key_b <= key_a);
            shared += usize::from(key_a == key_b);
        }
        let ((shared_a, own_a), (shared_b, own_b)) = (side_a.finish(shared), side_b.finish(shared));
        Split { shared: [shared_a, shared_b], own: [own_a, own_b] }
    }
}

struct Side<'a> {
    kept: Kept<'a>,
    next: usize,
    shared: &'a mut [f64],
    own_keys: &'a mut [u64],
    own_values: &'a mut [f64],
}

impl<'a> Side<'a> {
    #[inline(always)]
    fn new<H: Host>(kept: Kept<'a>, shared: &'a mut Buffer<f64, H>, own: &'a mut KeptBuffers<H>) -> Self {
        let len = kept.len();
        let kept = Kept { values: &kept.values[..len], ..kept };
        let (own_keys, own_values) = (scratch(&mut own.keys, len), scratch(&mut own.values, len));
        Self { kept, next: 0, shared: scratch(shared, len), own_keys, own_values }
    }

    /// Writes the next key down both as shared and as its own. The wrong one is overwritten later.
    #[inline(always)]
    fn note(&mut self, shared: usize) {
        let (key, value) = (self.kept.keys[self.next], self.kept.values[self.next]);
        self.shared[shared] = value;
        self.own_keys[self.next - shared] = key;
        self.own_values[self.next - shared] = value;
    }

    #[inline(always)]
    fn finish(self, shared: usize) -> (&'a [f64], Kept<'a>) {
        let (done, len) = (self.next - shared, self.kept.len() - shared);
        self.own_keys[done..len].copy_from_slice(&self.kept.keys[self.next..]);
        self.own_values[done..len].copy_from_slice(&self.kept.values[self.next..]);
        (&self.shared[..shared], Kept { keys: &self.own_keys[..len], values: &self.own_values[..len] })
    }
}
