//! A column of floats, stored without loss: as integers times one power of two
//! where that is possible, which covers counts, halves and compacted sketches.

use std::ops::RangeInclusive;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x8};
use fearless_simd_macros::simd;
use serde::{Deserialize, Serialize};

use super::column::{self, Column, OutlierSpace};
use super::small::{Extent, Integers, SmallNumbers};
use super::wire::Wire;
use crate::sketch::{Buffer, Error, Host, Result};

/// The integers stay below 2^50 in magnitude, so that with their bias they fit in a [`magic_number`].
const INTEGER_BITS: i16 = 50;

/// The exponents of the largest magnitude for which no step below over- or underflows.
const TOP_EXPONENTS: RangeInclusive<i16> = -900..=900;

/// The units with which small integers multiply and add up exactly.
const SMALL_UNITS: RangeInclusive<f64> = 1e-100..=1e100;

/// Precedes a column of numbers: the power of two that they are multiples of, or none for raw floats.
#[derive(Serialize, Deserialize)]
struct Exponent(Option<i16>);

/// A column to read, which stays packed.
#[derive(Clone, Copy)]
pub struct Numbers<'a> {
    column: Column<'a>,
    unit: Option<f64>,
}

impl<'a> Numbers<'a> {
    #[inline]
    pub fn take<'i: 'a, H: Host>(input: &mut &'i [u8], len: usize, space: &'a mut OutlierSpace<H>) -> Result<Self> {
        let Exponent(exponent) = Exponent::take(input)?;
        let exponents = TOP_EXPONENTS.start() - INTEGER_BITS..=*TOP_EXPONENTS.end();
        if exponent.is_some_and(|exponent| !exponents.contains(&exponent)) {
            return Err(Error::Malformed("a column's exponent is out of range"));
        }
        Ok(Self { column: Column::take(input, len, space)?, unit: exponent.map(power_of_two) })
    }

    #[inline]
    pub fn small(&self) -> Option<SmallNumbers<'_>> {
        let (unit, bound) = (self.unit.filter(|unit| SMALL_UNITS.contains(unit))?, self.column.small_bound()?);
        Some(SmallNumbers { integers: Integers::Packed(&self.column), extent: Extent { unit, bound } })
    }

    /// Pairs each item with the next eight numbers from `start` on.
    #[inline(always)]
    pub fn zip<S: Simd, T>(
        &self,
        simd: S,
        start: usize,
        items: impl ExactSizeIterator<Item = T>,
        mut visit: impl FnMut(T, f64x8<S>),
    ) {
        // Raw floats need nothing added to their bits, and nothing taken from their values.
        let (magic_number, unit) = self.unit.map_or((0.0, 0.0), |unit| (magic_number(unit), unit));
        let zero_point = magic_number + unit * self.column.sign_offset() as f64;
        self.column.zip(
            simd,
            start,
            magic_number.to_bits(),
            items,
            #[inline(always)]
            |item, carried| visit(item, carried.bitcast::<f64x8<S>>() - zero_point),
        );
    }

    /// Fills `out` from number `start` on.
    #[inline]
    pub fn read(&self, start: usize, out: &mut [f64]) {
        #[simd]
        fn read_groups<S: Simd>(simd: S, numbers: &Numbers, start: usize, out: &mut [[f64; 8]]) {
            numbers.zip(
                simd,
                start,
                out.iter_mut(),
                #[inline(always)]
                |group, numbers| numbers.store_array(group),
            );
        }
        let read = |start, groups: &mut _| dispatch!(Level::new(), simd => read_groups(simd, self, start, groups));
        let (groups, rest) = out.as_chunks_mut();
        read(start, groups);
        if !rest.is_empty() {
            let mut last = [[0.0; 8]];
            read(start + 8 * groups.len(), &mut last);
            rest.copy_from_slice(&last[0][..rest.len()]);
        }
    }
}

/// Uses the numbers as working space. Fails if one is not finite, which is how every overflow comes to light.
pub fn put<H: Host>(numbers: &mut [f64], out: &mut Buffer<u8, H>) -> Result<()> {
    let exponent = dispatch!(Level::new(), simd => to_words(simd, numbers))?;
    let words = bytemuck::cast_slice_mut(numbers);
    out.allocator().check_interrupts();
    Exponent(exponent).put(out);
    match exponent {
        Some(_) => column::put_integers(words, out),
        None => column::put_words(words, out),
    }
    Ok(())
}

/// A float whose last bit is worth `unit`, with room on both sides: adding to its bits adds units to it.
fn magic_number(unit: f64) -> f64 {
    1.5 * (1_u64 << 52) as f64 * unit
}

/// Turns the numbers' bits into integers, if it can, and returns the largest exponent that does it.
#[simd]
fn to_words<S: Simd>(_: S, numbers: &mut [f64]) -> Result<Option<i16>> {
    let largest = numbers.iter().fold(0, |largest, number| number.abs().to_bits().max(largest));
    if largest >= f64::INFINITY.to_bits() {
        return Err(Error::Overflow("a value in the sketch"));
    }
    let top_exponent = (largest >> 52) as i16 - 1023;
    if largest == 0 || TOP_EXPONENTS.contains(&top_exponent) {
        // Adding the magic number rounds to the finest unit that fits, and leaves the integer in the mantissa.
        let finest = if largest == 0 { 0 } else { top_exponent + 1 - INTEGER_BITS };
        let magic_number = magic_number(power_of_two(finest));
        let units = |number: f64| (number + magic_number).to_bits().wrapping_sub(magic_number.to_bits()) as i64;
        let (mut rounded_off, mut any) = (0, 0);
        for &number in &*numbers {
            rounded_off |= (number + magic_number - magic_number - number).abs().to_bits();
            any |= units(number);
        }
        if rounded_off == 0 {
            let zeros = any.trailing_zeros() % 64;
            numbers.iter_mut().for_each(|number| *number = f64::from_bits((units(*number) >> zeros) as u64));
            return Ok(Some(finest + zeros as i16));
        }
    }

    // Adding zero makes -0 into 0.
    numbers.iter_mut().for_each(|number| *number += 0.0);
    Ok(None)
}

fn power_of_two(exponent: i16) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}
