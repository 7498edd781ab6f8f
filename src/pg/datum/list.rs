//! Reading PostgreSQL's lists.

use pgrx::pg_sys;

/// The items of a list of pointers. The empty list is a null pointer.
///
/// # Safety
/// The list must hold pointers to `T`, and must not change while the iterator lives.
pub unsafe fn pointers<T>(list: *const pg_sys::List) -> impl Iterator<Item = *mut T> {
    // SAFETY: as the caller promises. A list has `length` cells.
    unsafe {
        let len = list.as_ref().map_or(0, |list| list.length as usize);
        (0..len).map(move |index| (*(*list).elements.add(index)).ptr_value.cast())
    }
}
