//! What two sketches must agree on before they can meet.

use super::host::collect;
use super::{Buffer, Error, Host, Result, Shape};

/// Shape, seed and key type. An empty sketch may leave any of them open, and
/// takes them from whatever it meets.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Frame<'a> {
    pub shape: Option<Shape>,
    pub seed: Option<i64>,
    pub key_type: Option<&'a str>,
}

impl<'a> Frame<'a> {
    pub fn new(shape: Shape, seed: i64, key_type: &'a str) -> Self {
        Self { shape: Some(shape), seed: Some(seed), key_type: Some(key_type) }
    }

    /// The frame of a result to which both sides contribute.
    #[inline(always)]
    pub fn meet(self, other: Self) -> Result<Self> {
        Ok(Self {
            shape: agree(self.shape, other.shape, Error::ShapeMismatch)?,
            seed: agree(self.seed, other.seed, Error::SeedMismatch)?,
            key_type: agree(self.key_type, other.key_type, |a, b| Error::KeyTypeMismatch(a.into(), b.into()))?,
        })
    }

    /// The frame in which to add or look up a key, with defaults for what is open.
    #[inline(always)]
    pub fn for_key(self, key_type: &'a str) -> Result<Self> {
        self.meet(Self::new(self.shape(), self.seed(), key_type))
    }

    pub fn shape(self) -> Shape {
        self.shape.unwrap_or_default()
    }

    pub fn seed(self) -> i64 {
        self.seed.unwrap_or_default()
    }
}

#[inline(always)]
fn agree<T: PartialEq + Copy>(a: Option<T>, b: Option<T>, mismatch: impl Fn(T, T) -> Error) -> Result<Option<T>> {
    match (a, b) {
        (Some(a), Some(b)) if a != b => Err(mismatch(a, b)),
        _ => Ok(a.or(b)),
    }
}

/// A [`Frame`] that holds its key type in the host's memory.
pub(super) struct OwnedFrame<H: Host> {
    shape: Option<Shape>,
    seed: Option<i64>,
    key_type: Option<Buffer<u8, H>>,
}

impl<H: Host> OwnedFrame<H> {
    pub fn new(frame: Frame, host: H) -> Self {
        let key_type = frame.key_type.map(|name| collect(name.bytes(), host));
        Self { shape: frame.shape, seed: frame.seed, key_type }
    }

    #[inline]
    pub fn get(&self) -> Frame<'_> {
        // SAFETY: `new` copied these bytes from a `str`, and nothing changes them.
        let key_type = self.key_type.as_deref().map(|name| unsafe { str::from_utf8_unchecked(name) });
        Frame { shape: self.shape, seed: self.seed, key_type }
    }
}
