//! Numbers are one kind of key, however they are written.

use std::collections::HashSet;

use ams::sketch::key;
use proptest::prelude::*;

use crate::strategies::config;

proptest! {
    #![proptest_config(config())]

    #[test]
    fn an_integer_is_its_own_key(value: i64, zeros in 0..5_usize) {
        let digits = format!("00{}{}", value.unsigned_abs(), "0".repeat(zeros));
        assert_eq!(key::decimal(value < 0, digits.as_bytes(), -(zeros as i32)), value as u64);
        assert_eq!(key::float((value >> 11) as f64), (value >> 11) as u64);
    }

    #[test]
    fn a_float_is_its_shortest_decimal(
        digits in 1..1_000_000_000_000_000_u64,
        exponent in prop_oneof![-290..0, 19..290],
        negative: bool,
    ) {
        let value: f64 = format!("{}{digits}e{exponent}", if negative { "-" } else { "" }).parse().unwrap();
        assert_eq!(key::float(value), key::decimal(negative, digits.to_string().as_bytes(), exponent));
    }
}

#[test]
fn the_edges_of_bigint_stay_apart() {
    assert_eq!(key::float(-0.0), key::integer(0));
    assert_eq!(key::float(f64::NAN), key::float(-f64::NAN));
    assert_eq!(key::float(i64::MIN as f64), key::decimal(true, b"9223372036854775808", 0));
    let keys = [
        key::integer(i64::MAX),
        key::integer(i64::MIN),
        key::float(i64::MAX as f64),
        key::decimal(false, b"9223372036854775808", 0),
        key::decimal(true, b"9223372036854775809", 0),
        key::decimal(false, b"18446744073709551616", 0),
        key::decimal(false, b"18446744073709551617", 0),
        key::integer(0),
        key::float(f64::NAN),
        key::float(f64::INFINITY),
        key::float(f64::NEG_INFINITY),
    ];
    assert_eq!(HashSet::from(keys).len(), keys.len());
}
