//! Keys from enums, by their labels. The backend caches them, since a catalog lookup costs more than scanning a row.

use std::cell::Cell;
use std::ffi::{CStr, c_int};

use pgrx::pg_sys::{self, Datum};

use super::encoding::Encoding;

/// Odd, because the OIDs of an enum's values are mostly even.
const SLOTS: usize = 1021;

#[derive(Clone, Copy)]
struct Slot {
    oid: u32,
    generation: u64,
    key: u64,
}

struct Cache {
    /// Goes up whenever a label may have changed. It is 0 until PostgreSQL has been asked to tell of that.
    generation: Cell<u64>,
    slots: [Cell<Option<Slot>>; SLOTS],
}

thread_local! {
    static CACHE: Cache = const { Cache { generation: Cell::new(0), slots: [const { Cell::new(None) }; SLOTS] } };
}

/// The key, if it is cached. Never raises an error.
#[inline]
pub fn try_key(value: Datum) -> Option<u64> {
    let oid = value.value() as u32;
    CACHE.with(|cache| {
        let slot = cache.slots[oid as usize % SLOTS].get()?;
        (slot.oid == oid && slot.generation == cache.generation.get()).then_some(slot.key)
    })
}

/// Looks the label up, and caches its key.
pub fn key(value: Datum) -> u64 {
    CACHE.with(|cache| {
        if cache.generation.get() == 0 {
            let catalog = pg_sys::SysCacheIdentifier::ENUMOID as c_int;
            // SAFETY: the library is never unloaded, so the callback stays valid.
            unsafe { pg_sys::CacheRegisterSyscacheCallback(catalog, Some(invalidate), Datum::null()) };
            cache.generation.set(1);
        }
        // Taken first, since the lookup itself can hear of a change.
        let (oid, generation) = (value.value() as u32, cache.generation.get());
        // SAFETY: `enum_out` takes any OID, and returns a C string or raises an error.
        let label = unsafe { CStr::from_ptr(pg_sys::OidOutputFunctionCall(pg_sys::F_ENUM_OUT.into(), value)) };
        let key = Encoding::of_database().key(label.to_bytes());
        cache.slots[oid as usize % SLOTS].set(Some(Slot { oid, generation, key }));
        key
    })
}

extern "C-unwind" fn invalidate(_argument: Datum, _catalog: c_int, _hash: u32) {
    CACHE.with(|cache| cache.generation.update(|generation| generation + 1));
}
