//! The events that a worker is running: those of one time, phase and round.
//!
//! They run in id order, so that what they send is in the contract's order. A batch with multicasts
//! instead runs them one by one, and between them each run of other events in id order. That keeps each
//! entity's events FIFO, and what they send is put in order afterwards.

use std::ops::Range;
use std::sync::atomic::AtomicBool;

use super::order::Sorter;
use crate::engine::id::EntityId;
use crate::prefetch::prefetch;
use crate::queue::calendar::Entry;
use crate::scratch::Scratch;
use crate::simulation::state::body::Body;

/// In a large model, what an event needs is fetched into the cache this many events early.
pub(crate) const AHEAD: usize = 8;

pub(crate) struct Batch<E> {
    /// As they left the queue.
    pub(crate) entries: Scratch<Entry<Body<E>>>,
    /// Their indices in the order of running, and the place there of the next to run.
    order: Scratch<u32>,
    next: usize,
    /// Before this place, there are events to fetch.
    fetch_before: usize,
    /// The end of the order, last first, while that is held back.
    held: Vec<u32>,
    /// The places of the multicasts, which are also their indices.
    multicasts: Vec<u32>,
    /// Whether a handler has had to look through multicasts for `is_last_in_batch`. A shared context
    /// must be able to set it, and stay `Sync`.
    pub(crate) was_searched: AtomicBool,
}

impl<E> Default for Batch<E> {
    fn default() -> Self {
        Self {
            entries: Scratch::new(),
            order: Scratch::new(),
            next: 0,
            fetch_before: 0,
            held: Vec::new(),
            multicasts: Vec::new(),
            was_searched: AtomicBool::new(false),
        }
    }
}

fn receiver<E>(entry: &Entry<Body<E>>) -> u64 {
    entry.value.receiver().index()
}

impl<E> Batch<E> {
    #[inline(always)]
    pub(crate) fn clear(&mut self) {
        self.entries.clear();
        self.order.record();
        self.multicasts.clear();
        (self.next, self.fetch_before) = (usize::MAX, 0);
    }

    /// Gets ready to run entries that have no multicast, and whose receivers are all within `ids`.
    #[inline(always)]
    pub(crate) fn sort(&mut self, sorter: &mut Sorter, ids: Range<u64>) {
        sorter.order(&self.entries, ids, receiver, &mut self.order);
        (self.next, self.fetch_before) = (0, 0);
    }

    /// Gets ready to give the entries in the order that they are in.
    pub(crate) fn keep_order(&mut self) {
        self.order.clear();
        self.order.extend(0..self.entries.len() as u32);
        self.next = 0;
    }

    /// As [`sort`](Self::sort), but the batch-wide entries stay in their places.
    #[inline(never)]
    pub(crate) fn sort_between_multicasts(&mut self, sorter: &mut Sorter, ids: Range<u64>) {
        self.order.clear();
        for run in self
            .entries
            .split_inclusive(|entry| entry.value.is_batch_wide())
        {
            let start = self.order.len() as u32;
            let has_multicast = run.last().is_some_and(|last| last.value.is_batch_wide());
            let events = &run[..run.len() - usize::from(has_multicast)];
            if !events.is_empty() {
                sorter.append_order(events, ids.clone(), receiver, &mut self.order);
            }
            if has_multicast {
                let place = start + events.len() as u32;
                self.multicasts.push(place);
                self.order.push(place);
            }
        }
        self.next = 0;
    }

    /// Holds back all its events, until they are [released](Self::release).
    pub(crate) fn hold(&mut self) {
        self.held.extend(self.order.drain(..).rev());
    }

    /// The number of events that are held.
    #[inline(always)]
    pub(crate) fn held(&self) -> usize {
        self.held.len()
    }

    /// Lets `count` more events run, and the rest of those for the last one's entity.
    pub(crate) fn release(&mut self, count: usize) {
        let (least, mut last) = (self.order.len() + count, None);
        let id = |index: u32| Some(receiver(&self.entries[index as usize]));
        while let Some(index) = self
            .held
            .pop_if(|&mut index| self.order.len() < least || id(index) == last)
        {
            last = id(index);
            self.order.push(index);
        }
    }

    /// Whether the held events mean the same as plain sends. One that was for all entities does not, if
    /// its entity may despawn before it.
    pub(crate) fn can_hand_back(&self) -> bool {
        let pairs = self
            .held
            .windows(2)
            .map(|pair| (self.body(pair[0]), self.body(pair[1])));
        !pairs
            .into_iter()
            .any(|(later, earlier)| later.is_for_all() && later.receiver() == earlier.receiver())
    }

    /// Takes out the events that are held, in order.
    pub(crate) fn take_held(&mut self) -> impl Iterator<Item = Body<E>> {
        let held = std::mem::take(&mut self.held).into_iter().rev();
        held.map(|index| self.entries[index as usize].value.take())
    }

    #[inline(always)]
    pub(crate) fn has_multicasts(&self) -> bool {
        !self.multicasts.is_empty()
    }

    fn multicasts_ahead(&self) -> &[u32] {
        let passed = (self.multicasts).partition_point(|&place| (place as usize) < self.next);
        &self.multicasts[passed..]
    }

    /// The multicasts that have yet to begin.
    pub(crate) fn later_multicasts(&self) -> impl ExactSizeIterator<Item = &Body<E>> {
        self.multicasts_ahead()
            .iter()
            .map(|&index| self.body(index))
    }

    /// Whether a sample of its entries has a stored item.
    #[inline]
    pub(crate) fn has_stored(&self) -> bool {
        let mut sample = self.entries.iter().step_by(16);
        sample.any(|entry| entry.value.slot().is_some())
    }

    /// Has [`upcoming`](Self::upcoming) give events.
    #[inline]
    pub(crate) fn fetch_ahead(&mut self) {
        self.fetch_before = self.order.len().saturating_sub(AHEAD);
    }

    /// An event that will soon run. It starts to fetch a later one's entry, too.
    #[inline(always)]
    pub(crate) fn upcoming(&self) -> Option<&Body<E>> {
        (self.next < self.fetch_before).then(|| {
            if let Some(&far) = self.order.get(self.next + 2 * AHEAD) {
                prefetch(self.entries.as_ptr().wrapping_add(far as usize));
            }
            &self.entries[self.order[self.next + AHEAD] as usize].value
        })
    }

    #[inline(always)]
    pub(crate) fn has_next(&self) -> bool {
        self.next < self.order.len()
    }

    /// Lends the next entry, whose event the caller may take.
    #[inline(always)]
    pub(crate) fn pop(&mut self) -> Option<&mut Body<E>> {
        let &index = self.order.get(self.next)?;
        self.next += 1;
        Some(&mut self.entries[index as usize].value)
    }

    /// What has yet to run, in order.
    #[inline]
    pub(crate) fn rest(&self) -> impl Iterator<Item = &Body<E>> {
        let rest = self.order.get(self.next..).unwrap_or_default();
        rest.iter().map(|&index| self.body(index))
    }

    /// What has yet to run of the multicasts and the events for `id`, in order.
    pub(crate) fn rest_for(&self, id: EntityId) -> impl Iterator<Item = &Body<E>> {
        let ends = self.multicasts_ahead().iter().map(|&place| place as usize);
        let mut start = self.next;
        ends.chain([self.order.len()]).flat_map(move |end| {
            let run = &self.order[std::mem::replace(&mut start, end + 1)..end];
            let own = &run[run.partition_point(|&index| self.body(index).receiver() < id)..];
            let own = own.iter().map(|&index| self.body(index));
            let multicast = self.entries.get(end).map(|entry| &entry.value);
            own.take_while(move |body| body.receiver() == id)
                .chain(multicast)
        })
    }

    #[inline(always)]
    fn body(&self, index: u32) -> &Body<E> {
        &self.entries[index as usize].value
    }

    /// Gives back the memory of bursts that are over.
    pub(crate) fn trim(&mut self) {
        self.entries.trim();
        self.order.clear();
        self.order.trim();
        self.held = Vec::new();
        self.multicasts.shrink_to(self.order.capacity());
    }
}
