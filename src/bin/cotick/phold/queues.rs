//! The queues of hand-written event loops. All are FIFO among equal times.
//!
//! They are the baselines of `cotick phold` and of all the benchmarks.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BinaryHeap, VecDeque};
use std::mem;

#[allow(dead_code, reason = "only the benchmarks use all of it")]
pub trait Queue<E>: Default {
    const NAME: &str;

    fn push(&mut self, time: u64, event: E);

    fn min_time(&mut self) -> Option<u64>;
    fn pop(&mut self) -> Option<(u64, E)>;

    /// Replaces `batch` with the events at the least time.
    fn pop_all(&mut self, batch: &mut Vec<E>) -> Option<u64>;

    /// Handles each event before `until`, and pushes the answer, which must be no earlier.
    #[inline]
    fn run(&mut self, until: u64, mut handle: impl FnMut(u64, E) -> (u64, E)) {
        while self.min_time().is_some_and(|time| time < until)
            && let Some((now, event)) = self.pop()
        {
            let (time, event) = handle(now, event);
            self.push(time, event);
        }
    }
}

/// A heap's entry. Time and sequence are compared as one number, which needs no branch, but are
/// stored as two, which needs no padding.
#[derive(Debug)]
pub struct Stamped<E> {
    pub time: u64,
    pub sequence: u64,
    pub event: E,
}

impl<E> Stamped<E> {
    #[inline]
    fn rank(&self) -> u128 {
        u128::from(self.time) << 64 | u128::from(self.sequence)
    }
}

impl<E> Ord for Stamped<E> {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        other.rank().cmp(&self.rank())
    }
}

impl<E> PartialOrd for Stamped<E> {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }

    #[inline]
    fn le(&self, other: &Self) -> bool {
        other.rank() <= self.rank()
    }
}

impl<E> PartialEq for Stamped<E> {
    fn eq(&self, other: &Self) -> bool {
        self.rank() == other.rank()
    }
}

impl<E> Eq for Stamped<E> {}

macro_rules! heap {
    ($name:ident, $heap:ident, $label:literal) => {
        #[doc = concat!("A ", $label, " keyed by time and sequence.")]
        #[derive(Debug)]
        pub struct $name<E>($heap<Stamped<E>>, u64);

        impl<E> Default for $name<E> {
            fn default() -> Self {
                Self($heap::new(), 0)
            }
        }

        impl<E> Queue<E> for $name<E> {
            const NAME: &str = $label;

            #[inline(always)]
            fn push(&mut self, time: u64, event: E) {
                self.1 += 1;
                self.0.push(Stamped {
                    time,
                    sequence: self.1,
                    event,
                });
            }

            #[inline(always)]
            fn min_time(&mut self) -> Option<u64> {
                self.0.peek().map(|first| first.time)
            }

            #[inline(always)]
            fn pop(&mut self) -> Option<(u64, E)> {
                self.0.pop().map(|first| (first.time, first.event))
            }

            fn pop_all(&mut self, batch: &mut Vec<E>) -> Option<u64> {
                let time = self.0.peek()?.time;
                batch.clear();
                while self.0.peek().is_some_and(|first| first.time == time) {
                    batch.extend(self.pop().map(|(_, event)| event));
                }
                Some(time)
            }
        }
    };
}

#[allow(unused_imports, reason = "the benchmarks have a second kind")]
pub(crate) use heap;

heap!(Heap, BinaryHeap, "BinaryHeap");

/// A `BTreeMap` from each time to its events, which are taken all at once. Their lists are reused.
#[derive(Debug)]
pub struct Buckets<E> {
    times: BTreeMap<u64, Vec<E>>,
    current: (u64, VecDeque<E>),
    spare: Vec<Vec<E>>,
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

impl<E> Buckets<E> {
    #[inline(always)]
    fn add(&mut self, time: u64, event: E) {
        let spare = || self.spare.pop().unwrap_or_default();
        self.times.entry(time).or_insert_with(spare).push(event);
    }

    /// Makes way for an event that is earlier than those already taken.
    #[cold]
    fn put_back(&mut self) {
        let (time, mut events) = mem::take(&mut self.current);
        events.extend(self.times.remove(&time).into_iter().flatten());
        self.times.insert(time, events.into());
    }
}

impl<E> Queue<E> for Buckets<E> {
    const NAME: &str = "BTreeMap buckets";

    #[inline(always)]
    fn push(&mut self, time: u64, event: E) {
        if time < self.current.0 && !self.current.1.is_empty() {
            self.put_back();
        }
        self.add(time, event);
    }

    /// Its events are then in `current`.
    #[inline(always)]
    fn min_time(&mut self) -> Option<u64> {
        if self.current.1.is_empty() {
            let (time, events) = self.times.pop_first()?;
            let (_, emptied) = mem::replace(&mut self.current, (time, events.into()));
            self.spare.push(emptied.into());
        }
        Some(self.current.0)
    }

    #[inline(always)]
    fn pop(&mut self) -> Option<(u64, E)> {
        Some((self.min_time()?, self.current.1.pop_front()?))
    }

    fn pop_all(&mut self, batch: &mut Vec<E>) -> Option<u64> {
        let time = self.min_time()?;
        batch.clear();
        *batch = mem::replace(&mut self.current.1, mem::take(batch).into()).into();
        Some(time)
    }

    #[inline]
    fn run(&mut self, until: u64, mut handle: impl FnMut(u64, E) -> (u64, E)) {
        if !self.current.1.is_empty() {
            self.put_back();
        }
        while let Some(first) = self
            .times
            .first_entry()
            .filter(|first| *first.key() < until)
        {
            let (now, mut batch) = first.remove_entry();
            for event in batch.drain(..) {
                let (time, event) = handle(now, event);
                self.add(time, event);
            }
            self.spare.push(batch);
        }
    }
}
