//! Reading and writing values as PostgreSQL lays them out in memory.

pub mod array;
pub mod list;
pub mod numeric;
pub mod storage;
pub mod value;
pub mod varlena;

use pgrx::pg_sys::{self, Datum, NodeTag, NullableDatum};

pub const NULL: NullableDatum = NullableDatum { value: Datum::null(), isnull: true };

/// `makeNode`: zeros and a tag, in the current memory context.
///
/// # Safety
/// `T` must start with the tag, and be the kind of node that it names.
pub unsafe fn new_node<T>(tag: NodeTag) -> *mut T {
    // SAFETY: as the caller promises.
    unsafe {
        let node = pg_sys::palloc0(size_of::<T>());
        node.cast::<NodeTag>().write(tag);
        node.cast()
    }
}
