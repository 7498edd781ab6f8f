//! Reading `numeric` from its stored form, which `pg_upgrade` keeps the same in every version.
//!
//! PostgreSQL's own cast to `float8` goes through text, and takes longer than scanning the row.

use std::io::Write;

use crate::sketch::{Error, Result, Scale, key};

// From `src/backend/utils/adt/numeric.c`.
const KIND: u16 = 0xC000;
const LONG_NEGATIVE: u16 = 0x4000;
const SHORT: u16 = 0x8000;
const SPECIAL: u16 = 0xC000;
const SHORT_NEGATIVE: u16 = 0x2000;
const INFINITY: u16 = 0xD000;
const NEGATIVE_INFINITY: u16 = 0xF000;

/// Powers of 10,000 that a float holds exactly.
const POWERS: [f64; 6] = [1e0, 1e4, 1e8, 1e12, 1e16, 1e20];

pub enum Numeric<'a> {
    /// NaN or an infinity.
    Special(f64),
    Finite(Decimal<'a>),
}

/// An integer in groups of four digits, times 10,000 to the `exponent`.
pub struct Decimal<'a> {
    negative: bool,
    groups: &'a [[u8; 2]],
    exponent: i32,
}

impl<'a> Numeric<'a> {
    #[inline(always)]
    pub fn parse(bytes: &'a [u8]) -> Self {
        let [header, rest @ ..] = bytes.as_chunks().0 else { return Self::Special(f64::NAN) };
        let header = u16::from_ne_bytes(*header);
        let (negative, weight, groups) = match (header & KIND, rest) {
            // The weight is the low seven bits, with a sign.
            (SHORT, groups) => (header & SHORT_NEGATIVE != 0, (header << 9) as i16 >> 9, groups),
            (SPECIAL, _) if header == INFINITY => return Self::Special(f64::INFINITY),
            (SPECIAL, _) if header == NEGATIVE_INFINITY => return Self::Special(f64::NEG_INFINITY),
            (SPECIAL, _) | (_, []) => return Self::Special(f64::NAN),
            (kind, [weight, groups @ ..]) => (kind == LONG_NEGATIVE, i16::from_ne_bytes(*weight), groups),
        };
        Self::Finite(Decimal { negative, groups, exponent: i32::from(weight) + 1 - groups.len() as i32 })
    }

    #[inline]
    pub fn key(&self) -> u64 {
        match self {
            Self::Special(value) => key::float(*value),
            Self::Finite(decimal) => decimal.key(),
        }
    }

    /// The value as [`Self::value`] gives it, if that takes little work.
    #[inline(always)]
    pub fn try_value(&self) -> Option<(f64, Scale)> {
        match self {
            Self::Special(value) => Some((*value, Scale::ZERO)),
            Self::Finite(decimal) if let Some(exact) = decimal.exact_fraction() => Some(exact),
            Self::Finite(decimal) => Some((decimal.simple_float()?, Scale::ZERO)),
        }
    }

    /// A whole number of the smallest decimal unit that it uses, or else the nearest float.
    pub fn value(&self) -> Result<(f64, Scale)> {
        let parsed = || match self {
            Self::Special(_) => None,
            Self::Finite(decimal) => Some((decimal.parsed_float()?, Scale::ZERO)),
        };
        self.try_value().or_else(parsed).ok_or(Error::Overflow("value"))
    }
}

impl Decimal<'_> {
    /// The integer, if it is short.
    #[inline]
    fn coefficient(&self) -> Option<i64> {
        let magnitude = short_integer(self.groups)?;
        Some(if self.negative { -magnitude } else { magnitude })
    }

    /// The units and the scale of a number with decimal places, if a float holds them exactly.
    #[inline(always)]
    fn exact_fraction(&self) -> Option<(f64, Scale)> {
        let (&last, leading) = self.groups.split_last().filter(|_| self.exponent < 0)?;
        // The declared scale would not do: its padding zeros could take the units past 2^53.
        let (zeros, last) = without_trailing_zeros(u16::from_ne_bytes(last));
        let scale = Scale::new(4 * self.exponent.unsigned_abs() - zeros as u32)?;
        static SHIFTS: [f64; 4] = [1e4, 1e3, 1e2, 1e1];
        let units = short_integer(leading)? as f64 * SHIFTS[zeros] + last as f64;
        (units < (1_u64 << 53) as f64)
            .then_some((f64::from_bits(units.to_bits() | u64::from(self.negative) << 63), scale))
    }

    #[inline]
    fn key(&self) -> u64 {
        match self.coefficient() {
            Some(whole) if self.exponent == 0 => key::integer(whole),
            _ => self.with_digits(|text, len| key::decimal(self.negative, &text[..len], 4 * self.exponent)),
        }
    }

    /// With both operands exact, one multiplication or division rounds correctly.
    #[inline(always)]
    fn simple_float(&self) -> Option<f64> {
        let coefficient = self.coefficient().filter(|coefficient| coefficient.abs() < 1 << 53)? as f64;
        let power = POWERS.get(self.exponent.unsigned_abs() as usize)?;
        Some(if self.exponent < 0 { coefficient / power } else { coefficient * power })
    }

    fn parsed_float(&self) -> Option<f64> {
        let magnitude: f64 = self.with_digits(|text, len| {
            let mut unused = &mut text[len..];
            write!(unused, "e{}", 4 * self.exponent).ok()?;
            let unused = unused.len();
            str::from_utf8(&text[..text.len() - unused]).ok()?.parse().ok()
        })?;
        magnitude.is_finite().then_some(if self.negative { -magnitude } else { magnitude })
    }

    /// Gives `read` a buffer that starts with so many ASCII digits, and has room for an exponent.
    fn with_digits<T>(&self, read: impl FnOnce(&mut [u8], usize) -> T) -> T {
        const EXPONENT: usize = "e-131072".len();
        let len = 4 * self.groups.len();
        let (mut short, mut long) = ([0; 64], Vec::new());
        let text = short.get_mut(..len + EXPONENT).unwrap_or_else(|| {
            long.resize(len + EXPONENT, 0);
            &mut long
        });
        for (digits, &group) in text.as_chunks_mut().0.iter_mut().zip(self.groups) {
            *digits = [1000, 100, 10, 1].map(|place| b'0' + (u16::from_ne_bytes(group) / place % 10) as u8);
        }
        read(text, len)
    }
}

/// The integer that up to four groups spell.
#[inline]
fn short_integer(groups: &[[u8; 2]]) -> Option<i64> {
    let append = |sum, &group| sum * 10_000 + i64::from(u16::from_ne_bytes(group));
    (groups.len() <= 4).then(|| groups.iter().fold(0, append))
}

/// How many zeros a nonzero group ends in, and the digits before them.
#[inline(always)]
fn without_trailing_zeros(group: u16) -> (usize, i64) {
    // A lookup takes a third of the time of three divisions. Each entry is the digits times four, plus the zeros.
    static STRIPPED: [u16; 10_000] = {
        let (mut table, mut group) = ([0; 10_000], 1);
        while group < table.len() {
            table[group] = if group % 10 == 0 { table[group / 10] + 1 } else { 4 * group as u16 };
            group += 1;
        }
        table
    };
    let stripped = STRIPPED.get(usize::from(group)).copied().unwrap_or(0);
    (usize::from(stripped % 4), i64::from(stripped / 4))
}
