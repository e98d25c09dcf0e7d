//! The one place from which protocol files take their atomics, cells and locks.
//!
//! `loom-tests` compiles those same files against a `sync` module of its own, built on loom.

mod cell;
mod park;
mod patience;
pub(crate) mod queue_sizes;
pub(crate) mod skiplist;

pub(crate) use cell::UnsafeCell;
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

/// A `SeqCst` fence, for a thread whose last write that matters was a read-modify-write. On x86 each of
/// those is a full fence already, so only the compiler needs holding back.
#[inline(always)]
pub(crate) fn fence_after_update() {
    if cfg!(all(
        any(target_arch = "x86", target_arch = "x86_64"),
        not(miri)
    )) {
        atomic::compiler_fence(atomic::Ordering::SeqCst);
    } else {
        atomic::fence(atomic::Ordering::SeqCst);
    }
}
