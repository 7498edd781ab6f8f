//! Reading `numeric` from its stored form, which `pg_upgrade` keeps the same in every version.
//!
//! PostgreSQL's own cast to `float8` goes through text, and takes longer than scanning the row.

use std::io::Write;

use crate::sketch::{Error, Result, key};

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
    #[inline]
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

    /// The nearest float, if one operation gives it.
    #[inline]
    pub fn simple_float(&self) -> Option<f64> {
        match self {
            Self::Special(value) => Some(*value),
            Self::Finite(decimal) => decimal.simple_float(),
        }
    }

    pub fn float(&self) -> Result<f64> {
        match self {
            Self::Special(value) => Ok(*value),
            Self::Finite(decimal) => {
                decimal.simple_float().or_else(|| decimal.parsed_float()).ok_or(Error::Overflow("value"))
            }
        }
    }
}

impl Decimal<'_> {
    /// The integer, if it is short.
    #[inline]
    fn coefficient(&self) -> Option<i64> {
        let append = |sum, &group| sum * 10_000 + i64::from(u16::from_ne_bytes(group));
        let magnitude = (self.groups.len() <= 4).then(|| self.groups.iter().fold(0, append))?;
        Some(if self.negative { -magnitude } else { magnitude })
    }

    #[inline]
    fn key(&self) -> u64 {
        match self.coefficient() {
            Some(whole) if self.exponent == 0 => key::integer(whole),
            _ => self.with_digits(|text, len| key::decimal(self.negative, &text[..len], 4 * self.exponent)),
        }
    }

    /// With both operands exact, one multiplication or division rounds correctly.
    #[inline]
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
