//! Takes each input both as a stored sketch and as rows to build one from. `make fuzz` runs it.

#![no_main]

use ams::sketch::{Entry, Mode};
use harness::hostile::{exercise, with_checksum};
use harness::sketches::{Stored, builder, shape};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    exercise(&with_checksum(input));

    let [width, depth_and_mode, rows @ ..] = input else { return };
    let mode = if depth_and_mode & 0x80 == 0 { Mode::Plain } else { Mode::Skim };
    let shape = shape(1 + usize::from(*width), 1 + usize::from(depth_and_mode % 4));
    let rows = rows.as_chunks().0.iter().map(|&[key, key_shift, low, high, exponent]| Entry {
        key: u64::from(key).rotate_left(key_shift.into()),
        value: f64::from(i16::from_le_bytes([low, high])) * 2_f64.powi(i32::from(exponent as i8).pow(3) / 1900),
    });
    let rows = Vec::from_iter(rows.filter(|row| row.value.is_finite()));
    if let Ok(Stored(bytes)) = Stored::encode(builder(mode, shape, 0, &rows).into_sketch()) {
        assert!(exercise(&bytes), "what was built is valid");
    }
});
