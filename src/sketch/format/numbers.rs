//! A column of floats, stored without loss: as integers times one power of two
//! where that is possible, which covers counts, halves and compacted sketches.

use std::ops::RangeInclusive;

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;

use super::column::{self, Column};
use super::wire::{Scale, Wire};
use crate::sketch::host::zeroed;
use crate::sketch::{Buffer, Error, Host, Result};

/// The integers stay below 2^51 in magnitude, so that with a sign they fit in a mantissa.
const INTEGER_BITS: i16 = 51;

/// The exponents of the largest magnitude for which no step below over- or underflows.
const TOP_EXPONENTS: RangeInclusive<i16> = -900..=900;

#[derive(Clone, Copy)]
pub struct Numbers<'a> {
    column: Column<'a>,
    unit: Option<f64>,
}

impl<'a> Numbers<'a> {
    #[inline]
    pub(super) fn take<H: Host>(input: &mut &'a [u8], len: usize, space: &'a mut Buffer<u64, H>) -> Result<Self> {
        let Scale(exponent) = Scale::take(input)?;
        let exponents = TOP_EXPONENTS.start() - INTEGER_BITS..=*TOP_EXPONENTS.end();
        if exponent.is_some_and(|exponent| !exponents.contains(&exponent)) {
            return Err(Error::Malformed("a column's scale is out of range"));
        }
        Ok(Self { column: Column::take(input, len, space)?, unit: exponent.map(power_of_two) })
    }

    /// Fills `out` from number `start` on.
    #[inline]
    pub fn read(&self, start: usize, out: &mut [f64]) {
        self.column.field.unpack(self.column.packed, start, self.unit, bytemuck::cast_slice_mut(out));
        if let Some(unit) = self.unit {
            self.column.patch(start, out, |number, excess| *number += excess as i64 as f64 * unit);
        }
    }
}

/// Fails if a number is not finite, which is how every overflow in a sketch comes to light.
pub fn put<H: Host>(numbers: &[f64], out: &mut Buffer<u8, H>) -> Result<()> {
    let mut words = zeroed(numbers.len(), *out.allocator());
    let exponent = dispatch!(Level::new(), simd => to_words(simd, numbers, &mut words))?;
    Scale(exponent).put(out);
    match exponent {
        Some(_) => column::put_integers(&words, 0, out),
        None => column::put_words(&words, out),
    }
    Ok(())
}

/// Gives integers and the largest exponent that makes them so, or else the floats' bits.
#[simd]
fn to_words<S: Simd>(_: S, numbers: &[f64], words: &mut [u64]) -> Result<Option<i16>> {
    let largest = numbers.iter().fold(0, |largest, number| number.abs().to_bits().max(largest));
    if largest >= f64::INFINITY.to_bits() {
        return Err(Error::Overflow("a value in the sketch"));
    }
    if largest == 0 {
        return Ok(Some(0));
    }

    let top_exponent = (largest >> 52) as i16 - 1023;
    if TOP_EXPONENTS.contains(&top_exponent) {
        // Adding the carrier rounds to the finest unit that fits, and leaves the integer in the mantissa.
        let finest = top_exponent + 1 - INTEGER_BITS;
        let carrier = 1.5 * power_of_two(finest + 52);
        let (mut exact, mut any) = (true, 0);
        for (word, &number) in words.iter_mut().zip(numbers) {
            let carried = number + carrier;
            *word = carried.to_bits().wrapping_sub(carrier.to_bits());
            exact &= carried - carrier == number;
            any |= *word;
        }
        if exact {
            let zeros = any.trailing_zeros();
            words.iter_mut().for_each(|word| *word = (*word as i64 >> zeros) as u64);
            return Ok(Some(finest + zeros as i16));
        }
    }

    // Adding zero makes -0 into 0.
    words.iter_mut().zip(numbers).for_each(|(word, number)| *word = (number + 0.0).to_bits());
    Ok(None)
}

fn power_of_two(exponent: i16) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}
