//! The stored form, which `docs/format.md` specifies byte by byte:
//! a header, the kept keys, their values, which are partly kept, the counters, and a checksum.

mod header;

use fearless_simd::{Level, dispatch};
use xxhash_rust::xxh3::xxh3_64;

use self::header::{Extensions, SketchHeader};
use super::counters::{Cells, CounterView};
use super::error::finite_result;
use super::host::scratch;
use super::kept::KeptBuffers;
use super::packing::column::{self, Column, OutlierSpace};
use super::packing::{CUT_SHORT, Numbers, Wire, numbers};
use super::{Buffer, Config, Error, Host, Kept, Result, Shape, Sketch, View};

const MAGIC: u8 = b'A';

/// Appends the one stored form of this sketch to `out`. Taking the sketch lets it pack in place.
pub fn encode<H: Host>(mut sketch: Sketch<H>, out: &mut Buffer<u8, H>) -> Result<()> {
    sketch.reduce_scale();
    encode_at_own_scale(sketch, out)
}

pub(super) fn encode_at_own_scale<H: Host>(sketch: Sketch<H>, out: &mut Buffer<u8, H>) -> Result<()> {
    let rounding = finite_result("rounding error", sketch.view().rounding().abs())?;
    let Sketch { config, skimmed, scale, mut kept, counters, .. } = sketch;
    let (config, start) = (config.get(), out.len());
    // Format 1 has no skimmed sketch whose keys have all cancelled, so one is written with its marks, of which it has none.
    let has_only_counters = counters.is_some() && kept.keys.is_empty();
    let skimmed = skimmed && (!has_only_counters || config.shape().keeps_partial_keys());
    let has_partial_marks = (skimmed && has_only_counters) || kept.all().partial_entries().next().is_some();
    // A sketch that can do without format 2 does, so that it has the bytes that every release gives it.
    let extensions = Some(Extensions { scale, rounding, has_partial_marks })
        .filter(|&extensions| extensions != Extensions::default());
    out.extend([MAGIC, if extensions.is_some() { 2 } else { 1 }]);
    SketchHeader {
        shape: config.shape.map(|shape| (shape.width() as u32, shape.depth() as u8)),
        seed: config.seed,
        key_type: config.key_type,
        skimmed,
        kept_keys: kept.keys.len() as u32,
        counted_total: counters.as_ref().map(|counters| finite_result("total", counters.total)).transpose()?,
    }
    .put(out);
    if let Some(extensions) = extensions {
        extensions.put(out);
    }

    if !kept.keys.is_empty() {
        column::put_ascending(&mut kept.keys, out);
        numbers::put(&mut kept.values, out)?;
    }
    if has_partial_marks {
        out.extend_from_slice(&kept.partial);
    }
    if let Some(mut counters) = counters {
        numbers::put(&mut counters.cells, out)?;
    }
    let checksum = xxh3_64(&out[start..]);
    out.extend(checksum.to_le_bytes());
    Ok(())
}

/// The checksum that a stored sketch ends with. It tells most sketches apart without reading them.
#[inline]
pub fn checksum(bytes: &[u8]) -> u64 {
    bytes.last_chunk().map_or(0, |&checksum| u64::from_le_bytes(checksum))
}

/// What the header alone tells.
pub struct Summary<'a> {
    /// The shape, seed and key type.
    pub config: Config<'a>,
    /// Whether it keeps its heaviest keys.
    pub skimmed: bool,
    /// How many keys it keeps.
    pub kept_keys: usize,
    counted_total: Option<f64>,
    extensions: Extensions,
}

impl<'a> Summary<'a> {
    /// Reads the header of a stored sketch.
    pub fn of(mut bytes: &'a [u8]) -> Result<Self> {
        Self::take(&mut bytes)
    }

    /// Whether it has no counters.
    pub fn is_exact(&self) -> bool {
        self.counted_total.is_none()
    }

    #[inline]
    fn take(input: &mut &'a [u8]) -> Result<Self> {
        let version;
        (version, *input) = match *input {
            [MAGIC, version @ (1 | 2), rest @ ..] => (*version, rest),
            [MAGIC, version, ..] => return Err(Error::UnknownVersion(*version)),
            _ => return Err(Error::Malformed("it does not start as a sketch does")),
        };
        let SketchHeader { shape, seed, key_type, skimmed, kept_keys, counted_total } = SketchHeader::take(input)?;
        let shape = shape.map(|(width, depth)| Shape::new(width.into(), depth.into())).transpose();
        let shape = shape.map_err(|_| Error::Malformed("its shape is out of range"))?;
        let extensions = if version == 2 { Extensions::take(input)? } else { Extensions::default() };
        let (config, kept_keys) = (Config { shape, seed, key_type }, kept_keys as usize);
        Ok(Self { config, skimmed, kept_keys, counted_total, extensions })
    }
}

/// Opens stored sketches, reusing its memory from one to the next.
pub struct Decoder<H: Host> {
    kept: KeptBuffers<H>,
    outliers: OutlierSpace<H>,
}

impl<H: Host> Decoder<H> {
    /// A decoder with no memory yet.
    pub fn new(host: H) -> Self {
        Self { kept: KeptBuffers::new(host), outliers: OutlierSpace::new(host) }
    }

    /// Decodes the kept keys and leaves the counters packed.
    ///
    /// It is safe on any bytes, but only those that [`validate`] passes give a meaningful sketch.
    pub fn open<'a>(&'a mut self, mut bytes: &'a [u8]) -> Result<View<'a>> {
        let Summary { config, skimmed, kept_keys, counted_total, extensions } = Summary::take(&mut bytes)?;
        let Extensions { scale, rounding, has_partial_marks } = extensions;
        if kept_keys > 0 {
            // Rounding up to whole groups spares the readers a last, partial one.
            let room = kept_keys.next_multiple_of(8);
            let gaps = Column::take(&mut bytes, kept_keys, &mut self.outliers)?;
            let keys = scratch(&mut self.kept.keys, room);
            dispatch!(Level::new(), simd => column::accumulate_gaps(simd, &gaps, keys));
            Numbers::take(&mut bytes, kept_keys, &mut self.outliers)?.read(0, scratch(&mut self.kept.values, room));
        }
        let partial = bytes.split_off(..if has_partial_marks { kept_keys.div_ceil(8) } else { 0 }).ok_or(CUT_SHORT)?;
        let kept = Kept { keys: &self.kept.keys[..kept_keys], values: &self.kept.values[..kept_keys], partial };
        let mut counters = None;
        if let Some(total) = counted_total {
            let numbers = Numbers::take(&mut bytes, config.shape().cells(), &mut self.outliers)?;
            counters = Some(CounterView { cells: Cells::Packed(numbers), total, rounding });
        }
        Ok(View { config, skimmed, scale, kept, counters, counter_norm: None })
    }
}

/// The one check on bytes from outside: they must be just what [`encode`] writes for some sketch.
///
/// Every key and counter takes at least a bit, so the work is in proportion to the input.
pub fn validate<H: Host>(bytes: &[u8], host: H) -> Result<()> {
    let require = |holds: bool, otherwise| if holds { Ok(()) } else { Err(Error::Malformed(otherwise)) };
    let summary = Summary::of(bytes)?;
    let (content, _) = bytes.split_last_chunk::<8>().ok_or(CUT_SHORT)?;
    require(xxh3_64(content) == checksum(bytes), "its checksum does not match")?;

    let Config { shape, seed, key_type } = summary.config;
    let has_content = summary.kept_keys > 0 || !summary.is_exact() || summary.skimmed;
    let each_needs_the_next = [has_content, key_type.is_some(), seed.is_some(), shape.is_some()];
    require(each_needs_the_next.is_sorted(), "it lacks a shape, seed or key type")?;
    require(key_type.is_none_or(super::key_type::is_valid), "its key type is not one")?;
    require(summary.kept_keys <= summary.config.shape().kept_limit(), "it keeps too many keys")?;
    require(summary.skimmed || summary.is_exact() || summary.kept_keys == 0, "it keeps keys but is not skimmed")?;

    let mut decoder = Decoder::new(host);
    let sketch = decoder.open(bytes)?;
    require(sketch.kept.keys.is_sorted_by(|a, b| a < b), "its keys are out of order")?;
    require(!sketch.kept.values.contains(&0.0), "it keeps a key whose value is zero")?;
    let marks = sketch.kept.partial.iter().map(|marks| marks.count_ones() as usize).sum::<usize>();
    require(marks == sketch.kept.partial_entries().count(), "it marks a key that it does not keep")?;
    let may_have_partial_keys = !summary.is_exact() && summary.config.shape().keeps_partial_keys();
    require(marks == 0 || may_have_partial_keys, "it cannot keep keys in part")?;

    let mut canonical = Buffer::with_capacity_in(bytes.len() + size_of::<u64>(), host);
    require(encode(Sketch::copy_of(&sketch, host), &mut canonical).is_ok(), "it holds a number that is not finite")?;
    require(canonical[..] == *bytes, "it is not in canonical form")
}

impl<H: Host> Sketch<H> {
    /// The stored form, which is what casting an `ams_sketch` to `bytea` gives.
    pub fn into_bytes(self) -> Result<Buffer<u8, H>> {
        let mut bytes = Buffer::new_in(*self.kept.keys.allocator());
        encode(self, &mut bytes).map(|()| bytes)
    }

    /// Checks a stored sketch and unpacks it. A [`Decoder`] is faster for bytes that are known to be good.
    pub fn from_bytes(bytes: &[u8], host: H) -> Result<Self> {
        validate(bytes, host)?;
        Ok(Self::copy_of(&Decoder::new(host).open(bytes)?, host))
    }
}
