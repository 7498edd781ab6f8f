//! Fetching and unpacking a sketch once, when row after row passes the same one, or the same few.

use pgrx::pg_sys;

use crate::pg::call::Call;
use crate::pg::datum::varlena::Varlena;
use crate::pg::error::Result;
use crate::pg::memory::Context;
use crate::sketch::format::{self, Decoder};
use crate::sketch::{Buffer, Unpacked, View, append_zeros};

/// The most sketches that are held, and the most others that are remembered. Both lists are searched in full.
const CAPACITY: usize = 64;

/// Tells most values apart in constant time. An address would not do, as memory is reused.
#[derive(Clone, Copy, PartialEq)]
enum Identity {
    /// A value in a TOAST table never changes.
    Toasted(u128),
    /// Different sketches can be made to share these, so only their bytes can show that two are the same.
    Inline { len: usize, checksum: u64 },
}

impl Identity {
    #[inline]
    fn of(value: &Varlena) -> Self {
        match value.toast_pointer() {
            Some(pointer) => Self::Toasted(pointer),
            None => Self::Inline { len: value.bytes().len(), checksum: format::checksum(value.bytes()) },
        }
    }

    /// Short enough that a list of them is searched in a few vector operations.
    #[inline]
    fn tag(self) -> u32 {
        match self {
            // The third word is the value's number in its table.
            Self::Toasted(pointer) => (pointer >> 64) as u32 ^ ((pointer >> 96) as u32).rotate_left(16),
            Self::Inline { checksum, .. } => checksum as u32,
        }
    }
}

struct Held<'site> {
    identity: Identity,
    /// The bytes that it came from, where its identity is not proof enough.
    source: Option<Buffer<u8, Context<'site>>>,
    sketch: Unpacked<Context<'site>>,
    size: usize,
    last_call: u64,
}

/// The latest values that were read packed. Most come once, and that is cheaper than unpacking them.
struct Sightings {
    tags: [u32; CAPACITY],
    /// Calls are numbered from 1, so 0 marks an empty place.
    calls: [u64; CAPACITY],
    next: usize,
}

impl Sightings {
    /// Notes a value, and returns the call that last passed it.
    fn note(&mut self, tag: u32, call: u64) -> Option<u64> {
        if let Some(index) = places(&self.tags, tag).next() {
            return Some(std::mem::replace(&mut self.calls[index], call)).filter(|&call| call > 0);
        }
        (self.tags[self.next], self.calls[self.next]) = (tag, call);
        self.next = (self.next + 1) % CAPACITY;
        None
    }
}

/// Where a tag is in a list. `contains` runs in vectors, which keeps a miss cheap.
#[inline]
fn places(tags: &[u32], tag: u32) -> impl Iterator<Item = usize> {
    let searched = if tags.contains(&tag) { tags } else { &[] };
    searched.iter().enumerate().filter(move |&(_, &other)| other == tag).map(|(index, _)| index)
}

/// Opens one argument of one call site. It holds what fits in `work_mem`, and always one sketch.
pub struct SketchCache<'site> {
    held: Buffer<Held<'site>, Context<'site>>,
    /// Those of `held`, in the same order.
    tags: Buffer<u32, Context<'site>>,
    sightings: Sightings,
    calls: u64,
    is_constant: bool,
    /// Opens what is not held.
    decoder: Decoder<Context<'site>>,
    context: Context<'site>,
}

impl<'site> SketchCache<'site> {
    pub fn new(call: Call, argument: usize, context: Context<'site>) -> Self {
        Self {
            held: Buffer::new_in(context),
            tags: Buffer::new_in(context),
            sightings: Sightings { tags: [0; CAPACITY], calls: [0; CAPACITY], next: 0 },
            calls: 0,
            is_constant: call.is_constant(argument),
            decoder: Decoder::new(context),
            context,
        }
    }

    #[inline(always)]
    pub fn open<'a>(&'a mut self, value: &'a Varlena) -> Result<View<'a>> {
        match self.find(value) {
            Ok(index) => Ok(self.held[index].sketch.view()),
            Err(identity) => self.open_new(identity, value.bytes()),
        }
    }

    /// The same, for a read so short that moving the view to it would show.
    #[inline(always)]
    pub fn with<T>(&mut self, value: &Varlena, mut read: impl FnMut(&View) -> crate::sketch::Result<T>) -> Result<T> {
        Ok(match self.find(value) {
            Ok(index) => read(&self.held[index].sketch.view()),
            Err(identity) => read(&self.open_new(identity, value.bytes())?),
        }?)
    }

    /// The value's place among those that are held, or else its identity.
    #[inline(always)]
    fn find(&mut self, value: &Varlena) -> std::result::Result<usize, Identity> {
        let identity = Identity::of(value);
        self.calls += 1;
        let is_value = |held: &Held| {
            held.identity == identity && held.source.as_ref().is_none_or(|source| source[..] == *value.bytes())
        };
        let found = match &self.held[..] {
            [only] => is_value(only).then_some(0),
            held => places(&self.tags, identity.tag()).find(|&index| is_value(&held[index])),
        };
        found.inspect(|&index| self.held[index].last_call = self.calls).ok_or(identity)
    }

    fn open_new<'a>(&'a mut self, identity: Identity, bytes: &'a [u8]) -> Result<View<'a>> {
        let packed = self.decoder.open(bytes)?;
        let Some(seen_at) = self.sightings.note(identity.tag(), self.calls) else { return Ok(packed) };

        let compares_bytes = !self.is_constant && matches!(identity, Identity::Inline { .. });
        let size = Unpacked::<Context>::bytes_for(&packed) + if compares_bytes { bytes.len() } else { 0 };
        // SAFETY: it only reads a setting, and a backend has one thread.
        let room = (1024 * unsafe { pg_sys::work_mem } as usize).saturating_sub(size);
        while self.held.len() == CAPACITY || self.held.iter().map(|held| held.size).sum::<usize>() > room {
            // Only a sketch that has been idle for longer gives way. Otherwise a long cycle would unpack every time.
            let idlest = self.held.iter().enumerate().min_by_key(|(_, held)| held.last_call);
            let Some((index, _)) = idlest.filter(|(_, held)| held.last_call < seen_at) else { return Ok(packed) };
            self.held.swap_remove(index);
            self.tags.swap_remove(index);
        }

        let source = compares_bytes.then(|| {
            let mut source = Buffer::new_in(self.context);
            append_zeros(&mut source, bytes.len()).copy_from_slice(bytes);
            source
        });
        let sketch = Unpacked::copy_of(&packed, self.context);
        // Running out of memory between the two pushes would leave the lists out of step.
        self.tags.reserve(1);
        self.held.push(Held { identity, source, sketch, size, last_call: self.calls });
        self.tags.push(identity.tag());
        Ok(self.held[self.held.len() - 1].sketch.view())
    }
}
