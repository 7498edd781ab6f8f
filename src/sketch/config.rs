//! What two sketches must agree on before they can be combined.

use super::host::collect;
use super::{Buffer, Error, Host, Result, Shape};

/// Shape, seed and key type. An empty sketch may leave any of them open, and
/// takes them from whatever it is combined with.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Config<'a> {
    /// The width and depth.
    pub shape: Option<Shape>,
    /// Picks the hash functions.
    pub seed: Option<i64>,
    /// One of the names in [`key_type`](super::key_type).
    pub key_type: Option<&'a str>,
}

impl<'a> Config<'a> {
    /// A config that leaves nothing open.
    pub fn new(shape: Shape, seed: i64, key_type: &'a str) -> Self {
        Self { shape: Some(shape), seed: Some(seed), key_type: Some(key_type) }
    }

    /// The config of a result to which both sides contribute.
    #[inline(always)]
    pub fn combine(self, other: Self) -> Result<Self> {
        Ok(Self {
            shape: agree(self.shape, other.shape, Error::ShapeMismatch)?,
            seed: agree(self.seed, other.seed, Error::SeedMismatch)?,
            key_type: agree(self.key_type, other.key_type, |a, b| Error::KeyTypeMismatch(a.into(), b.into()))?,
        })
    }

    /// The config in which to add or look up a key, with defaults for what is open.
    #[inline(always)]
    pub fn for_key(self, key_type: &'a str) -> Result<Self> {
        self.combine(Self::new(self.shape(), self.seed(), key_type))
    }

    /// The shape, or the default if it is open.
    pub fn shape(self) -> Shape {
        self.shape.unwrap_or_default()
    }

    /// The seed, or 0 if it is open.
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

/// A [`Config`] that holds its key type in the host's memory.
pub(super) struct OwnedConfig<H: Host> {
    shape: Option<Shape>,
    seed: Option<i64>,
    key_type: Option<Buffer<u8, H>>,
}

impl<H: Host> OwnedConfig<H> {
    pub fn new(config: Config, host: H) -> Self {
        let key_type = config.key_type.map(|name| collect(name.bytes(), host));
        Self { shape: config.shape, seed: config.seed, key_type }
    }

    #[inline]
    pub fn get(&self) -> Config<'_> {
        // SAFETY: `new` copied these bytes from a `str`, and nothing changes them.
        let key_type = self.key_type.as_deref().map(|name| unsafe { str::from_utf8_unchecked(name) });
        Config { shape: self.shape, seed: self.seed, key_type }
    }
}
