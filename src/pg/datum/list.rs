//! Reading and making PostgreSQL's lists. The empty list is a null pointer.

use pgrx::pg_sys::{self, List, ListCell, Oid};

unsafe fn cells(list: *const List) -> impl ExactSizeIterator<Item = ListCell> + Clone {
    // SAFETY: the caller has a list, which has `length` cells.
    unsafe {
        let len = list.as_ref().map_or(0, |list| list.length as usize);
        (0..len).map(move |index| *(*list).elements.add(index))
    }
}

/// # Safety
/// The list must hold pointers to `T`, and must not change while the iterator lives.
pub unsafe fn pointers<T>(list: *const List) -> impl ExactSizeIterator<Item = *mut T> + Clone {
    // SAFETY: as the caller promises.
    unsafe { cells(list).map(|cell| cell.ptr_value.cast()) }
}

/// # Safety
/// The list must hold OIDs, and must not change while the iterator lives.
pub unsafe fn oids(list: *const List) -> impl Iterator<Item = Oid> {
    // SAFETY: as the caller promises.
    unsafe { cells(list).map(|cell| cell.oid_value) }
}

/// Makes a list in the current memory context.
pub fn of<T>(pointers: impl IntoIterator<Item = *mut T>) -> *mut List {
    // SAFETY: it is given a list of its own making, and does not follow the pointer.
    pointers.into_iter().fold(std::ptr::null_mut(), |list, pointer| unsafe { pg_sys::lappend(list, pointer.cast()) })
}
