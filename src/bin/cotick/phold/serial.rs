//! The loops that a user would write without cotick, around the same handler.
//!
//! They order equal times differently, so their digests differ from the engine's.

use std::cmp::Ordering;
use std::collections::binary_heap::PeekMut;
use std::collections::{BTreeMap, BinaryHeap};

use super::model::{Node, Phold};

/// A model with its queue.
pub struct SerialLoop<Q> {
    phold: Phold,
    pub nodes: Vec<Node>,
    queue: Q,
    pub events: u64,
}

pub trait Queue: Default {
    fn push(&mut self, time: u64, to: u64, payload: u64);

    /// Calls `handle(time, entity, payload)` for each event before `until`, and enqueues its answer.
    fn run(&mut self, until: u64, handle: impl FnMut(u64, u64, u64) -> (u64, u64, u64));
}

impl<Q: Queue> SerialLoop<Q> {
    pub fn new(phold: Phold) -> Self {
        let mut nodes: Vec<_> = phold.nodes().collect();
        let mut queue = Q::default();
        for (id, node) in (0..).zip(&mut nodes) {
            for _ in 0..phold.events {
                queue.push(node.delay(&phold), id, 0);
            }
        }
        Self {
            phold,
            nodes,
            queue,
            events: 0,
        }
    }

    pub fn run_until(&mut self, until: u64) {
        let (phold, nodes) = (self.phold, &mut self.nodes[..]);
        let mut events = 0;
        self.queue.run(until, |time, id, payload| {
            events += 1;
            let sent = nodes[id as usize].react(&phold, id, time, payload);
            (time.wrapping_add(sent.delay), sent.to, sent.payload)
        });
        self.events += events;
    }
}

/// A `BinaryHeap` keyed by (time, sequence).
#[derive(Default)]
pub struct Heap {
    heap: BinaryHeap<HeapEntry>,
    sequence: u64,
}

#[derive(PartialEq, Eq)]
struct HeapEntry {
    /// The time above the sequence number, which compares without a branch.
    key: u128,
    to: u64,
    payload: u64,
}

impl Ord for HeapEntry {
    fn cmp(&self, other: &Self) -> Ordering {
        other.key.cmp(&self.key)
    }
}

impl PartialOrd for HeapEntry {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Queue for Heap {
    #[inline]
    fn push(&mut self, time: u64, to: u64, payload: u64) {
        self.sequence += 1;
        self.heap.push(HeapEntry {
            key: u128::from(time) << 64 | u128::from(self.sequence),
            to,
            payload,
        });
    }

    #[inline]
    fn run(&mut self, until: u64, mut handle: impl FnMut(u64, u64, u64) -> (u64, u64, u64)) {
        let is_due = |first: &PeekMut<'_, HeapEntry>| ((first.key >> 64) as u64) < until;
        while let Some(first) = self.heap.peek_mut().filter(is_due).map(PeekMut::pop) {
            let (time, to, payload) = handle((first.key >> 64) as u64, first.to, first.payload);
            self.push(time, to, payload);
        }
    }
}

/// A `BTreeMap` from each time to its events, which are taken all at once.
#[derive(Default)]
pub struct Buckets {
    times: BTreeMap<u64, Vec<(u64, u64)>>,
    /// Emptied vectors, to save allocating.
    spare: Vec<Vec<(u64, u64)>>,
}

impl Queue for Buckets {
    #[inline]
    fn push(&mut self, time: u64, to: u64, payload: u64) {
        self.times
            .entry(time)
            .or_insert_with(|| self.spare.pop().unwrap_or_default())
            .push((to, payload));
    }

    #[inline]
    fn run(&mut self, until: u64, mut handle: impl FnMut(u64, u64, u64) -> (u64, u64, u64)) {
        while let Some(first) = self
            .times
            .first_entry()
            .filter(|first| *first.key() < until)
        {
            let (now, mut batch) = first.remove_entry();
            for (id, payload) in batch.drain(..) {
                let (time, to, payload) = handle(now, id, payload);
                self.push(time, to, payload);
            }
            self.spare.push(batch);
        }
    }
}
