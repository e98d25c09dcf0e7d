//! An event in the plain code's `BinaryHeap`.

use std::cmp::Ordering;

/// Compares by key alone, and in reverse, so that a heap gives the least key first.
#[derive(Clone, Copy)]
pub struct Keyed<K, E> {
    pub key: K,
    pub event: E,
}

impl<K: Ord, E> Ord for Keyed<K, E> {
    fn cmp(&self, other: &Self) -> Ordering {
        other.key.cmp(&self.key)
    }
}

impl<K: Ord, E> PartialOrd for Keyed<K, E> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<K: Ord, E> PartialEq for Keyed<K, E> {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl<K: Ord, E> Eq for Keyed<K, E> {}
