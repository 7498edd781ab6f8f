//! The plain sketch of a moving frame, whose parts leave in the order in which they came.
//!
//! Counters are linear, so a part leaves by subtraction. That gives the bytes of a recomputation as long as no sum
//! rounds. What does not subtract is whether the frame has few enough keys to be exact, so keys are tracked apart.

mod headroom;
mod net;
mod recent;

use self::headroom::Headroom;
use self::net::NetSums;
use self::recent::RecentKeys;
use super::builder::Draft;
use super::config::OwnedConfig;
use super::counters::Counters;
use super::hash::{BATCH, mix};
use super::{Buffer, Builder, Config, Entry, Host, Kept, Mode, Result, Scale, Sketch, View};

/// The state of a moving aggregate. Its memory is bounded by the shape, however long the frame is.
///
/// It may refuse to add a part, and then [`Self::into_builder`] carries on. It may refuse to remove one, and then the
/// frame must be computed afresh.
pub struct Window<H: Host> {
    config: OwnedConfig<H>,
    /// The finest scale in the frame, which all the numbers here are at.
    scale: Scale,
    /// Parts are numbered as they come, and those in the frame are `head..end`.
    head: u64,
    end: u64,
    /// The last parts to bring a shape, a seed, a key type and the present scale.
    last_to_bring: [Option<u64>; 4],
    inexact_parts: u64,
    headroom: Headroom,
    keys: Keys<H>,
    /// With `pending`, they hold the whole frame. Once needed they stay, so hovering at the limit costs nothing.
    counters: Option<Counters<H>>,
    pending: Buffer<Entry, H>,
}

/// The keys of the exact parts.
enum Keys<H: Host> {
    OfRows(RecentKeys<H>),
    OfSketches(NetSums<H>),
}

impl<H: Host> Window<H> {
    /// An empty frame of rows, which ends as a builder in [`Mode::Plain`] would.
    pub fn of_rows(host: H) -> Self {
        Self::new(Keys::OfRows(RecentKeys::new(host)), host)
    }

    /// An empty frame of sketches, which ends as a builder in [`Mode::Merge`] would.
    pub fn of_sketches(host: H) -> Self {
        Self::new(Keys::OfSketches(NetSums::new(host)), host)
    }

    fn new(keys: Keys<H>, host: H) -> Self {
        Self {
            config: OwnedConfig::new(Config::default(), host),
            scale: Scale::ZERO,
            head: 0,
            end: 0,
            last_to_bring: [None; 4],
            inexact_parts: 0,
            headroom: Headroom::default(),
            keys,
            counters: None,
            pending: Buffer::new_in(host),
        }
    }

    /// The shape, seed and key type of the parts in the frame.
    pub fn config(&self) -> Config<'_> {
        self.config.get()
    }

    /// How many parts are in the frame.
    pub fn parts(&self) -> u64 {
        self.end - self.head
    }

    /// Adds a row whose value is a number of the scale's units, as [`Self::add_sketch`] does a sketch.
    pub fn add_row(&mut self, config: Config, entry: Entry, scale: Scale) -> Result<bool> {
        self.add_sketch(&row_view(config, &entry, scale))
    }

    /// Removes the oldest row, as [`Self::remove_sketch`] does a sketch.
    pub fn remove_row(&mut self, config: Config, entry: Entry, scale: Scale) -> Result<bool> {
        self.remove_sketch(&row_view(config, &entry, scale))
    }

    /// Adds a part. False, with nothing added, if it is skimmed or compacted, or if a sum might round.
    pub fn add_sketch(&mut self, part: &View) -> Result<bool> {
        let (config, host) = (self.config().combine(part.config)?, self.host());
        let scale = self.scale.max(part.scale);
        let [growth, factor] = [self.scale, part.scale].map(|from| from.factor_to(scale).expect("it is the finer"));
        if part.skimmed || part.rounding() != 0.0 {
            return Ok(false);
        }
        let Some(headroom) = self.headroom.with(growth, part, factor, self.parts() + 1) else { return Ok(false) };

        if config != self.config() {
            self.config = OwnedConfig::new(config, host);
        }
        if scale != self.scale {
            self.multiply(growth);
        }
        (self.scale, self.headroom) = (scale, headroom);
        let Config { shape, seed, key_type } = part.config;
        let brings = [shape.is_some(), seed.is_some(), key_type.is_some(), part.scale == scale && scale != Scale::ZERO];
        for (last, brings) in self.last_to_bring.iter_mut().zip(brings) {
            *last = if brings { Some(self.end) } else { *last };
        }

        let (config, entries) = (self.config.get(), scaled(part, factor));
        match &mut self.keys {
            Keys::OfRows(keys) => entries.for_each(|entry| keys.add(entry, self.end, config.shape())),
            Keys::OfSketches(sums) => sums.add(entries, config, scale)?,
        }
        self.end += 1;
        self.inexact_parts += u64::from(!part.is_exact());
        self.update_counters(part, factor);
        Ok(true)
    }

    /// Removes the oldest part, which must be this one. False if the frame must be computed afresh instead.
    pub fn remove_sketch(&mut self, part: &View) -> Result<bool> {
        // Each of these happens at most once in the length of a frame, so starting again is cheap on average.
        let outlives_a_setting = self.last_to_bring.contains(&Some(self.head));
        let is_stale = matches!(&self.keys, Keys::OfSketches(sums) if sums.is_stale()) && self.head >= self.parts();
        // A function that is wrongly declared stable can pass a part that never came.
        let could_have_come = self.parts() > 0
            && self.config().combine(part.config).is_ok_and(|config| config == self.config())
            && (part.is_exact() || self.inexact_parts > 0);
        let Some(factor) = part.scale.factor_to(self.scale) else { return Ok(false) };
        if outlives_a_setting || is_stale || !could_have_come {
            return Ok(false);
        }

        let entries = scaled(part, -factor);
        match &mut self.keys {
            Keys::OfRows(keys) => entries.for_each(|entry| keys.cancel(entry, self.head)),
            Keys::OfSketches(sums) => sums.add(entries, self.config.get(), self.scale)?,
        }
        self.head += 1;
        self.inexact_parts -= u64::from(!part.is_exact());
        self.update_counters(part, -factor);
        Ok(true)
    }

    /// The sketch of the frame.
    pub fn finish<O: Host>(&mut self, host: O) -> Sketch<O> {
        self.flush();
        if let (Keys::OfSketches(sums), Some(counters), 0) = (&mut self.keys, &self.counters, self.inexact_parts) {
            sums.recover(counters, self.scale);
        }
        self.draft(self.config().shape().kept_limit(), host).trim()
    }

    /// A builder that holds the frame, and takes any part.
    pub fn into_builder(mut self) -> Result<Builder<H>> {
        self.flush();
        let (mode, most_keys) = match &mut self.keys {
            Keys::OfRows(_) => (Mode::Plain, self.config.get().shape().kept_limit()),
            Keys::OfSketches(sums) => match sums.take_overflow().filter(|_| self.inexact_parts == 0) {
                Some(builder) => return Ok(builder),
                None => (Mode::Merge, usize::MAX),
            },
        };
        let mut builder = Builder::new(mode, self.config(), self.host());
        if self.parts() > 0 {
            builder.add_sketch(&self.draft(most_keys, self.host()).untrimmed().view())?;
        }
        Ok(builder)
    }

    /// The frame as its keys, if all are known and there are at most so many, and otherwise as its counters.
    fn draft<O: Host>(&self, most_keys: usize, host: O) -> Draft<'_, O> {
        let config = self.config();
        let is_exact = self.inexact_parts == 0 && self.keys.count().is_some_and(|count| count <= most_keys);
        let entries = if is_exact { self.keys.entries(host) } else { Buffer::new_in(host) };
        let counters = self.counters.as_ref().filter(|_| !is_exact);
        let counters = counters.map(|counters| Counters::copy_of(&counters.view(), config, host));
        Draft { config, skimmed: false, scale: self.scale, entries, partial: Buffer::new_in(host), counters }
    }

    /// Adds a multiple of a part that the keys have taken in already. Starts the counters if it is time to.
    fn update_counters(&mut self, part: &View, factor: f64) {
        let (config, host) = (self.config.get(), self.host());
        if self.counters.is_some() {
            self.pending.extend(scaled(part, factor));
        } else if !part.is_exact() || self.keys.count().is_none_or(|count| count > config.shape().kept_limit()) {
            self.counters = Some(Counters::zeroed(config, host));
            self.pending = self.keys.entries(host);
        }
        if let (Some(ours), Some(theirs)) = (&mut self.counters, &part.counters) {
            ours.add_counters(theirs, factor);
        }
        if self.pending.len() >= BATCH {
            self.flush();
        }
    }

    fn flush(&mut self) {
        if let Some(counters) = &mut self.counters {
            counters.add_entries(&self.pending);
        }
        self.pending.clear();
    }

    fn multiply(&mut self, factor: f64) {
        self.flush();
        self.counters.iter_mut().for_each(|counters| counters.map(|value| value * factor));
        match &mut self.keys {
            Keys::OfRows(keys) => keys.multiply(factor),
            Keys::OfSketches(sums) => sums.multiply(factor),
        }
    }

    fn host(&self) -> H {
        *self.pending.allocator()
    }
}

impl<H: Host> Keys<H> {
    /// None if there are too many to tell. Past the limit of an exact sketch, it may be too low.
    fn count(&self) -> Option<usize> {
        match self {
            Self::OfRows(keys) => Some(keys.count()),
            Self::OfSketches(sums) => sums.count(),
        }
    }

    /// They are complete up to and including the part that first takes them past the limit, and whenever within it.
    fn entries<O: Host>(&self, host: O) -> Buffer<Entry, O> {
        match self {
            Self::OfRows(keys) => keys.entries(host),
            Self::OfSketches(sums) => sums.entries(host),
        }
    }
}

/// Hashes a table's items again when it grows, which for the largest takes seconds.
fn rehasher<T, H: Host>(key: impl Fn(&T) -> u64, host: H) -> impl Fn(&T) -> u64 {
    move |item| {
        host.check_interrupts();
        mix(key(item))
    }
}

fn row_view<'a>(config: Config<'a>, entry: &'a Entry, scale: Scale) -> View<'a> {
    let kept =
        Kept { keys: std::slice::from_ref(&entry.key), values: std::slice::from_ref(&entry.value), partial: &[] };
    View { config, skimmed: false, scale, kept, counters: None, counter_norm: None }
}

fn scaled(part: &View, factor: f64) -> impl Iterator<Item = Entry> {
    part.kept.entries().map(move |Entry { key, value }| Entry { key, value: value * factor })
}
