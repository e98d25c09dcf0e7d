//! The queues of hand-written event loops.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BinaryHeap, VecDeque};

pub trait Queue<E>: Default {
    fn push(&mut self, time: u64, event: E);
    fn pop(&mut self) -> Option<(u64, E)>;
}

/// A `BinaryHeap` keyed by (time, sequence).
pub struct Heap<E> {
    heap: BinaryHeap<Keyed<E>>,
    sequence: u64,
}

struct Keyed<E>(u128, E);

impl<E> Ord for Keyed<E> {
    fn cmp(&self, other: &Self) -> Ordering {
        other.0.cmp(&self.0)
    }
}

impl<E> PartialOrd for Keyed<E> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<E> PartialEq for Keyed<E> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<E> Eq for Keyed<E> {}

impl<E> Default for Heap<E> {
    fn default() -> Self {
        Self {
            heap: BinaryHeap::new(),
            sequence: 0,
        }
    }
}

impl<E> Queue<E> for Heap<E> {
    #[inline]
    fn push(&mut self, time: u64, event: E) {
        self.sequence += 1;
        self.heap.push(Keyed(
            u128::from(time) << 64 | u128::from(self.sequence),
            event,
        ));
    }

    #[inline]
    fn pop(&mut self) -> Option<(u64, E)> {
        self.heap
            .pop()
            .map(|Keyed(key, event)| ((key >> 64) as u64, event))
    }
}

/// A `BTreeMap` from each time to its events, which are taken all at once. Their lists are reused.
pub struct Buckets<E> {
    times: BTreeMap<u64, VecDeque<E>>,
    current: (u64, VecDeque<E>),
    spare: Vec<VecDeque<E>>,
}

impl<E> Default for Buckets<E> {
    fn default() -> Self {
        Self {
            times: BTreeMap::new(),
            current: (0, VecDeque::new()),
            spare: Vec::new(),
        }
    }
}

impl<E> Queue<E> for Buckets<E> {
    #[inline]
    fn push(&mut self, time: u64, event: E) {
        self.times
            .entry(time)
            .or_insert_with(|| self.spare.pop().unwrap_or_default())
            .push_back(event);
    }

    #[inline]
    fn pop(&mut self) -> Option<(u64, E)> {
        if self.current.1.is_empty() {
            let (_, emptied) = std::mem::replace(&mut self.current, self.times.pop_first()?);
            self.spare.push(emptied);
        }
        Some((self.current.0, self.current.1.pop_front()?))
    }
}
