//! The lock-free ordered map, on the process's collector.

pub(crate) use crossbeam_epoch::{Guard, pin, unprotected};
pub(crate) use crossbeam_skiplist::base::{Entry, RefEntry, SkipList};

pub(crate) fn new<K, V>() -> SkipList<K, V> {
    SkipList::new(crossbeam_epoch::default_collector().clone())
}
