//! What the core needs from the program around it: memory, and a way to be stopped.

use allocator_api2::alloc::Allocator;

/// The Rust heap, as a host that never interrupts.
pub use allocator_api2::alloc::Global as Heap;

/// An allocator that can also cancel work.
///
/// Both failures unwind, so that the core need not pass them along by hand.
pub trait Host: Allocator + Copy {
    /// Called from long loops. Unwinds if the work is no longer wanted.
    fn check_interrupts(self);
}

impl Host for Heap {
    fn check_interrupts(self) {}
}

/// A vector in the host's memory.
pub type Buffer<T, H> = allocator_api2::vec::Vec<T, H>;

/// The first `len` places of a reused buffer. They hold whatever was left there.
#[inline]
pub(super) fn scratch<T: Copy + Default, H: Host>(buffer: &mut Buffer<T, H>, len: usize) -> &mut [T] {
    if buffer.len() < len {
        buffer.resize(len, T::default());
    }
    &mut buffer[..len]
}

/// Lengthens the buffer, and returns the new part.
#[inline]
pub fn append_zeros<H: Host>(buffer: &mut Buffer<u8, H>, len: usize) -> &mut [u8] {
    let start = buffer.len();
    buffer.resize(start + len, 0);
    &mut buffer[start..]
}

/// A buffer of so many default values in the host's memory.
pub fn zeroed<T: Copy + Default, H: Host>(len: usize, host: H) -> Buffer<T, H> {
    let mut buffer = Buffer::with_capacity_in(len, host);
    buffer.resize(len, T::default());
    host.check_interrupts();
    buffer
}

/// Collects the items into a buffer in the host's memory.
pub fn collect<T, H: Host>(items: impl IntoIterator<Item = T>, host: H) -> Buffer<T, H> {
    let mut buffer = Buffer::new_in(host);
    buffer.extend(items);
    host.check_interrupts();
    buffer
}

/// Asks the CPU to fetch what is at any address, as a hint only.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
