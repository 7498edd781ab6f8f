//! Converting text to UTF-8 to hash it. A backend's database never changes, so the conversion is looked up once.

use std::cell::Cell;
use std::ffi::CStr;
use std::mem::MaybeUninit;
use std::slice;
use std::sync::OnceLock;

use pgrx::pg_sys::{self, Datum, FmgrInfo};

use crate::pg::memory::Context;
use crate::sketch::{Buffer, key};

const UTF8: i32 = pg_sys::pg_enc::PG_UTF8 as i32;

/// The most bytes that PostgreSQL's conversions make of one.
const GROWTH: usize = 4;

/// The longest text that is converted on the stack.
const SHORT: usize = 1024;

/// For each byte of a single-byte encoding, up to three bytes of UTF-8 and then their number, which is 0 if it has none.
static CHARACTERS: OnceLock<[[u8; 4]; 256]> = OnceLock::new();

thread_local! {
    static FUNCTION: Cell<Option<Conversion>> = const { Cell::new(None) };
}

/// The key of a short text in a single-byte encoding, once [`key`] has been called. Never raises an error.
#[inline(never)]
pub fn try_key(text: &[u8]) -> Option<u64> {
    let characters = CHARACTERS.get().filter(|_| text.len() <= SHORT)?;
    let mut space = MaybeUninit::<[[u8; 4]; SHORT]>::uninit();
    let (utf8, mut len) = (space.as_mut_ptr().cast::<u8>(), 0);
    let mut rest = text;
    while let [byte, after @ ..] = rest {
        // Most text in these encodings has runs of ASCII, which need no table.
        let (bytes, count, after) = match rest.split_first_chunk::<4>() {
            Some((&four, after)) if u32::from_ne_bytes(four) & 0x8080_8080 == 0 => (four, 4, after),
            _ => (characters[usize::from(*byte)], characters[usize::from(*byte)][3], after),
        };
        if count == 0 {
            return None;
        }
        // SAFETY: there are four bytes of room for each of the text's, and none has taken more.
        unsafe { utf8.add(len).cast::<[u8; 4]>().write(bytes) };
        (len, rest) = (len + usize::from(count), after);
    }
    // SAFETY: so many bytes were just written.
    Some(key::bytes(unsafe { slice::from_raw_parts(utf8, len) }))
}

/// The key of any text. Raises PostgreSQL's error for a character that Unicode lacks.
pub fn key(text: &[u8]) -> u64 {
    Conversion::of_database().convert(text, false, key::bytes)
}

/// The function that converts from the database's encoding, which lasts as long as the backend.
#[derive(Clone, Copy)]
struct Conversion {
    function: *mut FmgrInfo,
    encoding: i32,
}

impl Conversion {
    fn of_database() -> Self {
        FUNCTION.get().unwrap_or_else(|| {
            let conversion = Self::look_up();
            // SAFETY: it only reads a variable.
            if unsafe { pg_sys::pg_database_encoding_max_length() } == 1 {
                CHARACTERS.get_or_init(|| std::array::from_fn(|byte| conversion.character(byte as u8)));
            }
            FUNCTION.set(Some(conversion));
            conversion
        })
    }

    #[cold]
    fn look_up() -> Self {
        // SAFETY: a query is running, so the catalogs can be read. The top context is never reset.
        unsafe {
            let encoding = pg_sys::GetDatabaseEncoding();
            let oid = pg_sys::FindDefaultConversionProc(encoding, UTF8);
            if oid == pg_sys::Oid::INVALID {
                // This fails in the same way, and says so in PostgreSQL's words.
                pg_sys::pg_do_encoding_conversion(c"?".as_ptr().cast_mut().cast(), 1, encoding, UTF8);
            }
            let function = Context::new(pg_sys::TopMemoryContext).leak(FmgrInfo::default());
            pg_sys::fmgr_info_cxt(oid, function, pg_sys::TopMemoryContext);
            Self { function, encoding }
        }
    }

    fn character(self, byte: u8) -> [u8; 4] {
        self.convert(&[byte], true, |utf8| match *utf8 {
            [a] => [a, 0, 0, 1],
            [a, b] => [a, b, 0, 2],
            [a, b, c] => [a, b, c, 3],
            _ => [0; 4],
        })
    }

    /// At a character that it cannot convert, it either stops or raises an error.
    fn convert<T>(self, text: &[u8], stops_quietly: bool, read: impl FnOnce(&[u8]) -> T) -> T {
        // SAFETY: these are a conversion's arguments. It writes a C string, for which there is room, and the buffer
        // is dropped before the context can be reset.
        unsafe {
            let mut utf8 = Buffer::<u8, _>::with_capacity_in(GROWTH * text.len() + 1, Context::current());
            pg_sys::FunctionCall6Coll(
                self.function,
                pg_sys::Oid::INVALID,
                Datum::from(self.encoding),
                Datum::from(UTF8),
                Datum::from(text.as_ptr()),
                Datum::from(utf8.as_mut_ptr()),
                Datum::from(text.len()),
                Datum::from(stops_quietly),
            );
            read(CStr::from_ptr(utf8.as_ptr().cast()).to_bytes())
        }
    }
}
