//! What `cotick::sync` offers, on loom.

mod blocking;

pub(crate) use blocking::{Condvar, Mutex, POOL_JOB, Patience, run_pool_job};
pub(crate) use loom::cell::UnsafeCell;
pub(crate) use loom::sync::Arc;
pub(crate) use loom::sync::RwLock;
pub(crate) use loom::sync::atomic;
pub(crate) use loom::thread;

pub(crate) mod skiplist {
    pub(crate) use crate::skiplist::*;
}
