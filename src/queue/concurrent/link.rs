//! An owning pointer that threads share. What it lets go of is freed once no thread can be reading it.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ptr;

use crate::sync::atomic::AtomicPtr;
use crate::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use crate::sync::skiplist::Guard;

/// No allocation has this address.
const RETIRED: usize = 1;

/// A type whose pointers can be rebuilt from their addresses, and so fit in an atomic.
///
/// # Safety
///
/// Given a pointer to any value of the type, cast to `*mut ()`, `widen` gives that pointer back.
pub(super) unsafe trait Thin {
    fn widen(pointer: *mut ()) -> *mut Self;
}

// SAFETY: a pointer to a sized type is only an address.
unsafe impl<T> Thin for T {
    #[inline(always)]
    fn widen(pointer: *mut ()) -> *mut T {
        pointer.cast()
    }
}

/// Empty at first, then a box, which may be replaced, and at last retired for good.
pub(super) struct Link<T: Thin + ?Sized>(AtomicPtr<()>, PhantomData<Box<T>>);

/// Why a link has no value.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Vacant {
    Empty,
    Retired,
}

impl<T: Thin + ?Sized> Link<T> {
    pub(super) fn empty() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()), PhantomData)
    }

    pub(super) fn new(value: Box<T>) -> Self {
        Self(AtomicPtr::new(Box::into_raw(value).cast()), PhantomData)
    }

    #[inline(always)]
    pub(super) fn load<'g>(&'g self, _: &'g Guard) -> Result<&'g T, Vacant> {
        // Acquire: pairs with the exchanges in `exchange` and `retire`.
        let pointer = self.0.load(Acquire);
        match pointer.addr() {
            // SAFETY: the link owned this box after we were pinned. It is freed only with the link,
            // or by `defer_drop`, which waits for our guard.
            2.. => Ok(unsafe { &*T::widen(pointer) }),
            RETIRED => Err(Vacant::Retired),
            _ => Err(Vacant::Empty),
        }
    }
}

impl<T: Thin + ?Sized + Send + Sync + 'static> Link<T> {
    /// Puts `new` in the place of `current`, or hands it back if the link holds something else.
    pub(super) fn exchange<'g>(
        &'g self,
        current: Option<&T>,
        new: Box<T>,
        guard: &'g Guard,
    ) -> Result<&'g T, Box<T>> {
        let current = current.map_or(ptr::null_mut(), |value| {
            ptr::from_ref(value).cast_mut().cast()
        });
        let new = Box::into_raw(new);
        // Release: pairs with `load`. Acquire: the old value is about to be dropped.
        match self
            .0
            .compare_exchange(current, new.cast(), AcqRel, Relaxed)
        {
            // SAFETY: the exchange took `old` out of the link. `new` is now as in `load`.
            Ok(old) => unsafe {
                defer_drop::<T>(old, guard);
                Ok(&*new)
            },
            // SAFETY: no other thread has seen it.
            Err(_) => Err(unsafe { Box::from_raw(new) }),
        }
    }

    pub(super) fn retire(&self, guard: &Guard) {
        // As in `exchange`.
        let old = self.0.swap(ptr::without_provenance_mut(RETIRED), AcqRel);
        // SAFETY: the swap took it out of the link.
        unsafe { defer_drop::<T>(old, guard) };
    }
}

/// # Safety
///
/// The caller has just taken `pointer` out of a `Link<T>`.
unsafe fn defer_drop<T: Thin + ?Sized + Send + 'static>(pointer: *mut (), guard: &Guard) {
    if pointer.addr() > RETIRED {
        // SAFETY: the box is ours, and only threads that are pinned now can still be reading it.
        // Any thread may drop a `T`, at any time.
        unsafe { guard.defer_unchecked(move || drop(Box::from_raw(T::widen(pointer)))) };
    }
}

impl<T: Thin + ?Sized> Drop for Link<T> {
    fn drop(&mut self) {
        let pointer = self.0.load(Relaxed);
        if pointer.addr() > RETIRED {
            // SAFETY: the link owns the box, and every reference to it borrowed the link.
            drop(unsafe { Box::from_raw(T::widen(pointer)) });
        }
    }
}
