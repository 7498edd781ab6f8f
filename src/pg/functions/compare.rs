//! The btree and hash operator classes.

use std::cmp::Ordering;

use super::{with_view, with_views};
use crate::pg::call::export;
use crate::pg::error::Result;
use crate::pg::varlena::Varlena;
use crate::sketch::order;

fn compare(a: Varlena, b: Varlena) -> Result<Ordering> {
    if a.bytes() == b.bytes() {
        return Ok(Ordering::Equal);
    }
    with_views(&a, &b, |a, b, context| Ok(order::compare(a, b, context)))
}

macro_rules! comparisons {
    ($($name:ident = $test:ident),*) => {
        $(fn $name(a: Varlena, b: Varlena) -> Result<bool> {
            compare(a, b).map(Ordering::$test)
        })*
        export!($($name),*);
    };
}
comparisons!(ams_eq = is_eq, ams_ne = is_ne, ams_lt = is_lt, ams_le = is_le, ams_gt = is_gt, ams_ge = is_ge);

fn ams_cmp(a: Varlena, b: Varlena) -> Result<i32> {
    Ok(compare(a, b)? as i32)
}

/// PostgreSQL requires the low half of the extended hash with no salt.
fn ams_hash(a: Varlena) -> Result<i32> {
    Ok(ams_hash_extended(a, 0)? as i32)
}

fn ams_hash_extended(a: Varlena, salt: i64) -> Result<i64> {
    with_view(&a, |a, context| Ok(order::hash(a, salt as u64, context) as i64))
}

export!(ams_cmp, ams_hash, ams_hash_extended);
