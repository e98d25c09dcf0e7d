//! What `cotick::sync` offers, on loom.

mod blocking;

pub(crate) use blocking::{Condvar, Mutex, POOL_JOB, Patience, run_pool_job};
pub(crate) use loom::cell::UnsafeCell;
pub(crate) use loom::sync::Arc;
pub(crate) use loom::sync::RwLock;
pub(crate) use loom::sync::atomic;
pub(crate) use loom::thread;

pub(crate) fn fence_after_update() {
    atomic::fence(atomic::Ordering::SeqCst);
}

/// It never times out, so that no deadline can cover for a lost wake-up.
pub(crate) fn park_timeout(_: std::time::Duration) {
    thread::park();
}

/// A word has two slots, and a chunk and a segment four. A front aims for one place.
pub(crate) mod queue_sizes {
    pub(crate) const LANES: usize = 2;
    pub(crate) const WORDS: usize = 2;
    pub(crate) const FAN_OUT_LOG2: u32 = 1;
    pub(crate) const TREES: usize = 4;
    pub(crate) const SEGMENT: u64 = 4;
    pub(crate) const LAG: u64 = 0;
    pub(crate) const BLOCK: usize = 4;
    pub(crate) const TIES: usize = 2;
    pub(crate) const STRIDE: usize = 1;
    pub(crate) const FRONT: usize = 1;
    pub(crate) const SHORT: u64 = 2;
    pub(crate) const SLACK: usize = 0;
    pub(crate) const BACK_OFF: &[u64] = &[];
}

pub(crate) mod skiplist {
    pub(crate) use crate::skiplist::*;
}
