//! From SQL values to 64-bit keys. This is part of the stored format.
//!
//! A value that fits in 64 bits is its own key, so such keys never collide and
//! pack well. Anything longer is hashed with XXH3.

use xxhash_rust::xxh3::xxh3_64;

const MICROSECONDS_A_DAY: i64 = 86_400_000_000;

/// Whole numbers, booleans, and times in microseconds.
#[inline]
pub fn integer(value: i64) -> u64 {
    value as u64
}

/// Text and enum labels as UTF-8, `bytea` and `uuid`.
#[inline]
pub fn bytes(value: &[u8]) -> u64 {
    xxh3_64(value)
}

/// The same key as the integer or the shortest decimal that `value` stands for.
#[inline]
pub fn float(value: f64) -> u64 {
    let whole = value as i64;
    // The cast saturates, and the largest `i64` rounds back up to 2^63.
    if whole as f64 == value && whole != i64::MAX { integer(whole) } else { other_float(value) }
}

fn other_float(value: f64) -> u64 {
    match value {
        f64::INFINITY => return bytes(b"Infinity"),
        f64::NEG_INFINITY => return bytes(b"-Infinity"),
        _ if value.is_nan() => return bytes(b"NaN"),
        _ => {}
    }
    let mut buffer = zmij::Buffer::new();
    let text = buffer.format_finite(value.abs());
    let (mantissa, exponent) = text.split_once('e').map_or((text, 0), |(m, e)| (m, e.parse().unwrap_or(0)));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let mut digits = [0; 32];
    for (place, digit) in digits.iter_mut().zip(whole.bytes().chain(fraction.bytes())) {
        *place = digit;
    }
    decimal(value < 0.0, &digits[..whole.len() + fraction.len()], exponent - fraction.len() as i32)
}

/// The number with these ASCII digits, times ten to the `exponent`.
pub fn decimal(negative: bool, digits: &[u8], exponent: i32) -> u64 {
    let significant = |&digit: &u8| digit != b'0';
    let (Some(first), Some(last)) = (digits.iter().position(significant), digits.iter().rposition(significant)) else {
        return integer(0);
    };
    let exponent = exponent + (digits.len() - 1 - last) as i32;
    let digits = &digits[first..=last];
    match as_integer(negative, digits, exponent) {
        Some(whole) => integer(whole),
        None => Chain::new().then(negative.into()).then(bytes(digits)).then(integer(exponent.into())).key(),
    }
}

fn as_integer(negative: bool, digits: &[u8], exponent: i32) -> Option<i64> {
    let scale = 10_i64.checked_pow(exponent.try_into().ok()?)?;
    let sign = if negative { -1 } else { 1 };
    let append = |sum: i64, digit: &u8| sum.checked_mul(10)?.checked_add(sign * i64::from(digit - b'0'));
    digits.iter().try_fold(0, append)?.checked_mul(scale)
}

/// A date, in days from 2000-01-01, as the timestamp of its midnight.
pub fn date(days: i32) -> u64 {
    match (days, i64::from(days).checked_mul(MICROSECONDS_A_DAY)) {
        (i32::MIN, _) => integer(i64::MIN),
        (i32::MAX, _) => integer(i64::MAX),
        (_, Some(midnight)) => integer(midnight),
        // Dates reach further than timestamps do.
        (_, None) => Chain::new().then(integer(days.into())).key(),
    }
}

/// An interval by its length, with 30 days to a month and 24 hours to a day, as its `=` has it.
///
/// The infinities have all three parts at their limits, so no other interval is as long.
#[inline]
pub fn interval(months: i32, days: i32, microseconds: i64) -> u64 {
    let length =
        (30 * i128::from(months) + i128::from(days)) * i128::from(MICROSECONDS_A_DAY) + i128::from(microseconds);
    i64::try_from(length).map_or_else(|_| Chain::new().then(length as u64).then((length >> 64) as u64).key(), integer)
}

/// A hardware address, as a big-endian integer.
pub fn macaddr(address: [u8; 6]) -> u64 {
    address.iter().fold(0, |key, &byte| key << 8 | u64::from(byte))
}

/// An IPv4 or IPv6 address in network order, with the length of its netmask.
pub fn inet(address: &[u8], mask_bits: u8) -> u64 {
    Chain::new().then(bytes(address)).then(mask_bits.into()).key()
}

/// A JSON value whose parts are already keys.
#[derive(Debug, Clone, Copy)]
pub enum Json {
    /// `null`.
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// A number's key.
    Number(u64),
    /// A string's key.
    String(u64),
    /// The chain of its elements.
    Array(Chain),
    /// Its members.
    Object(Members),
}

impl Json {
    /// The key of the value.
    #[inline]
    pub fn key(self) -> u64 {
        let (kind, content) = match self {
            Self::Null => (0, 0),
            Self::Bool(value) => (1, value.into()),
            Self::Number(key) => (2, key),
            Self::String(key) => (3, key),
            Self::Array(elements) => (4, elements.key()),
            Self::Object(Members(sum)) => (5, sum),
        };
        Chain::new().then(kind).then(content).key()
    }
}

/// The members of a JSON object, in any order: `jsonb` sorts them by bytes that depend on the database's encoding.
#[derive(Debug, Clone, Copy, Default)]
#[must_use]
pub struct Members(u64);

impl Members {
    /// Adds a member by the keys of its name and its value.
    #[inline]
    pub fn with(self, name: u64, value: u64) -> Self {
        Self(self.0.wrapping_add(Chain::new().then(name).then(value).key()))
    }
}

/// The key of a value that has parts: a row's fields, or an array's bounds and elements.
#[derive(Debug, Clone, Copy, Default)]
#[must_use]
pub struct Chain(u64);

impl Chain {
    /// A chain of no parts.
    pub fn new() -> Self {
        Self::default()
    }

    /// Starts an array from the length and lower bound of each dimension.
    pub fn array(dimensions: impl ExactSizeIterator<Item = (i32, i32)>) -> Self {
        let start = Self::new().then(dimensions.len() as u64);
        dimensions.fold(start, |chain, (len, lower)| chain.then(integer(len.into())).then(integer(lower.into())))
    }

    /// Appends a part by its key.
    #[inline]
    pub fn then(self, key: u64) -> Self {
        Self(bytes(&(u128::from(key) << 64 | u128::from(self.0)).to_le_bytes()))
    }

    /// Appends a part that is null.
    #[inline]
    pub fn then_null(self) -> Self {
        Self(bytes(&self.0.to_le_bytes()))
    }

    /// The key of the parts so far.
    pub fn key(self) -> u64 {
        self.0
    }
}
