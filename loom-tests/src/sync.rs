//! What `cotick::sync` offers, on loom.

mod blocking;

pub(crate) use blocking::{Condvar, Mutex, Patience};
pub(crate) use loom::cell::UnsafeCell;
pub(crate) use loom::sync::Arc;
pub(crate) use loom::sync::RwLock;
pub(crate) use loom::sync::atomic;
pub(crate) use loom::thread;

pub(crate) mod skiplist {
    pub(crate) use crate::skiplist::*;
}
