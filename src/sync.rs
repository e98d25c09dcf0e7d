//! The one place from which protocol files take their atomics, cells and locks.
//!
//! `loom-tests` compiles those same files against a `sync` module of its own, built on loom.

mod park;
mod patience;

pub(crate) use park::park_timeout;
pub(crate) use parking_lot::{Condvar, Mutex};
pub(crate) use patience::Patience;
pub(crate) use std::sync::Arc;
#[cfg(feature = "serde")]
pub(crate) use std::sync::RwLock;
pub(crate) use std::sync::atomic;
pub(crate) use std::thread;

/// Runs one waiting job of this thread's pool, and says whether there was one. `None` outside a pool.
pub(crate) fn run_pool_job() -> Option<bool> {
    rayon::yield_now().map(|outcome| outcome == rayon::Yield::Executed)
}

/// `std`'s cell behind loom's interface, where each access has a visible extent.
#[derive(Debug, Default)]
pub(crate) struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

impl<T> UnsafeCell<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(std::cell::UnsafeCell::new(value))
    }

    #[inline(always)]
    pub(crate) fn with<R>(&self, read: impl FnOnce(*const T) -> R) -> R {
        read(self.0.get())
    }

    #[inline(always)]
    pub(crate) fn with_mut<R>(&self, write: impl FnOnce(*mut T) -> R) -> R {
        write(self.0.get())
    }
}

/// The lock-free ordered map, on the process's collector.
pub(crate) mod skiplist {
    pub(crate) use crossbeam_epoch::{Guard, pin, unprotected};
    pub(crate) use crossbeam_skiplist::base::{Entry, SkipList};

    pub(crate) fn new<K, V>() -> SkipList<K, V> {
        SkipList::new(crossbeam_epoch::default_collector().clone())
    }
}
