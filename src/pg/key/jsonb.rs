//! Keys from `jsonb`, read from its stored form, which `utils/jsonb.h` describes and `pg_upgrade` keeps the same.
//!
//! PostgreSQL's own iterator allocates, so it would need pgrx's guard around every token.

use pgrx::pg_sys;

use super::encoding::Encoding;
use crate::pg::datum::numeric::Numeric;
use crate::pg::memory::check_interrupts;
use crate::sketch::key::{Chain, Json, Members};

// A container's header.
const COUNT: u32 = 0x0FFF_FFFF;
const IS_SCALAR: u32 = 0x1000_0000;
const IS_OBJECT: u32 = 0x2000_0000;

// The entry for each of its children.
const END_OR_LENGTH: u32 = 0x0FFF_FFFF;
const HAS_END: u32 = 0x8000_0000;
const KIND: u32 = 0x7000_0000;
const STRING: u32 = 0x0000_0000;
const NUMBER: u32 = 0x1000_0000;
const FALSE: u32 = 0x2000_0000;
const TRUE: u32 = 0x3000_0000;
const NULL: u32 = 0x4000_0000;
const CONTAINER: u32 = 0x5000_0000;

/// A value of up to this many bytes is too short and too shallow to need checks for interrupts or stack depth.
const SMALL: usize = 2048;

/// The key, if the value is small and needs no converting. Never raises an error.
pub fn try_key(bytes: &[u8], encoding: Encoding) -> Option<u64> {
    if bytes.len() > SMALL { None } else { Walk { encoding, may_raise: false }.container(bytes) }
}

pub fn key(bytes: &[u8], encoding: Encoding) -> u64 {
    Walk { encoding, may_raise: true }.container(bytes).expect("a jsonb value is well formed")
}

#[derive(Clone, Copy)]
struct Walk {
    encoding: Encoding,
    may_raise: bool,
}

/// A child's kind, and its bytes if they lie within its container.
type Child<'a> = (u32, Option<&'a [u8]>);

impl Walk {
    fn container(self, bytes: &[u8]) -> Option<u64> {
        if self.may_raise {
            // SAFETY: it only raises an error.
            unsafe { pg_sys::check_stack_depth() };
        }
        let (header, rest) = bytes.split_first_chunk()?;
        let header = u32::from_ne_bytes(*header);
        let count = (header & COUNT) as usize;
        if header & IS_OBJECT != 0 {
            // All the names come before all the values.
            let names = children(rest, 2 * count)?;
            let members =
                names.clone().skip(count).zip(names).try_fold(Members::default(), |members, (value, name)| {
                    Some(members.with(self.string(name.1?)?, self.value(value)?))
                });
            Some(Json::Object(members?).key())
        } else if header & IS_SCALAR != 0 {
            self.value(children(rest, count)?.next()?)
        } else {
            let elements =
                children(rest, count)?.try_fold(Chain::new(), |chain, child| Some(chain.then(self.value(child)?)));
            Some(Json::Array(elements?).key())
        }
    }

    fn value(self, (kind, bytes): Child) -> Option<u64> {
        if self.may_raise {
            check_interrupts();
        }
        let value = match kind {
            STRING => Json::String(self.string(bytes?)?),
            NUMBER => Json::Number(Numeric::parse(without_varlena_header(bytes?)?).key()),
            FALSE | TRUE => Json::Bool(kind == TRUE),
            NULL => Json::Null,
            CONTAINER => return self.container(bytes?),
            _ => return None,
        };
        Some(value.key())
    }

    fn string(self, text: &[u8]) -> Option<u64> {
        if self.may_raise { Some(self.encoding.key(text)) } else { self.encoding.try_key(text) }
    }
}

/// Reads what follows a container's header: so many entries, and then the children's bytes.
fn children(bytes: &[u8], count: usize) -> Option<impl Iterator<Item = Child<'_>> + Clone> {
    let (entries, data) = bytes.split_at_checked(count * size_of::<u32>())?;
    Some(entries.as_chunks().0.iter().scan(0, move |end: &mut usize, entry| {
        let entry = u32::from_ne_bytes(*entry);
        let kind = entry & KIND;
        let start = if matches!(kind, NUMBER | CONTAINER) { end.next_multiple_of(size_of::<u32>()) } else { *end };
        *end = (entry & END_OR_LENGTH) as usize + if entry & HAS_END == 0 { *end } else { 0 };
        Some((kind, data.get(start..*end)))
    }))
}

/// Reads just one byte of the header, which is not aligned if the `jsonb` around it is packed.
fn without_varlena_header(bytes: &[u8]) -> Option<&[u8]> {
    // SAFETY: it reads only the first byte.
    let is_short = unsafe { pgrx::varatt_is_1b(std::ptr::from_ref(bytes.first()?).cast()) };
    bytes.get(if is_short { 1 } else { pg_sys::VARHDRSZ }..)
}
