//! A hint to the processor's cache.

#![allow(unsafe_code)]

/// Starts to bring the memory at `address` into the cache. It does nothing on other than x86-64.
#[inline(always)]
pub(crate) fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE, and a prefetch never faults, whatever the address.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// As [`prefetch`], for every cache line of a value.
#[inline(always)]
pub(crate) fn prefetch_all<T: ?Sized>(value: &T) {
    let start = std::ptr::from_ref(value).cast::<u8>();
    (0..size_of_val(value))
        .step_by(64)
        .for_each(|offset| prefetch(start.wrapping_add(offset)));
}

/// As [`prefetch`] for `bytes` of memory, and takes it from the other cores' caches, so that writes
/// need not wait for that one line after another.
#[inline(always)]
pub(crate) fn prefetch_to_write<T>(start: *const T, bytes: usize) {
    #[cfg(all(target_arch = "x86_64", not(miri)))]
    for address in (0..bytes)
        .step_by(64)
        .map(|offset| start.wrapping_byte_add(offset))
    {
        // SAFETY: it changes no state and never faults. The x86-64 processors that predate it skip it.
        unsafe {
            std::arch::asm!("prefetchw [{}]", in(reg) address, options(readonly, nostack, preserves_flags));
        }
    }
    #[cfg(any(not(target_arch = "x86_64"), miri))]
    let _ = (start, bytes);
}
