//! The events that a worker is running: those of one time, phase and round.

use std::ops::Range;

use super::order::Sorter;
use crate::EntityId;
use crate::prefetch::prefetch;
use crate::queue::calendar::Entry;
use crate::simulation::pending::{Body, Content};

/// In a large model, what an event needs is fetched into the cache this many events early.
pub(super) const AHEAD: usize = 8;

pub(super) struct Batch<E> {
    /// As they left the queue.
    pub(super) entries: Vec<Entry<Body<E>>>,
    /// Their indices by entity, and the place there of the next to run.
    order: Vec<u32>,
    next: usize,
    /// Before this place, there are events to fetch.
    fetch_before: usize,
    sorter: Sorter,
}

impl<E> Default for Batch<E> {
    fn default() -> Self {
        Self {
            entries: Vec::new(),
            order: Vec::new(),
            next: 0,
            fetch_before: 0,
            sorter: Sorter::default(),
        }
    }
}

impl<E> Batch<E> {
    /// Gets ready to run the entries, whose receivers are all within `ids`.
    #[inline(always)]
    pub(super) fn sort(&mut self, ids: Range<u64>) {
        let id = |entry: &Entry<Body<E>>| entry.value.receiver().index();
        self.sorter.order(&self.entries, ids, id, &mut self.order);
        (self.next, self.fetch_before) = (0, 0);
    }

    /// Whether a sample of its entries has a special.
    #[inline]
    pub(super) fn has_specials(&self) -> bool {
        let mut sample = self.entries.iter().step_by(16);
        sample.any(|entry| entry.value.ticket().is_some())
    }

    /// Has [`upcoming`](Self::upcoming) give events.
    #[inline]
    pub(super) fn fetch_ahead(&mut self) {
        self.fetch_before = self.order.len().saturating_sub(AHEAD);
    }

    /// An event that will soon run. It starts to fetch a later one's entry, too.
    #[inline(always)]
    pub(super) fn upcoming(&self) -> Option<&Body<E>> {
        (self.next < self.fetch_before).then(|| {
            if let Some(&far) = self.order.get(self.next + 2 * AHEAD) {
                prefetch(self.entries.as_ptr().wrapping_add(far as usize));
            }
            &self.entries[self.order[self.next + AHEAD] as usize].value
        })
    }

    #[inline(always)]
    pub(super) fn pop(&mut self) -> Option<(EntityId, Content<E>)> {
        let &index = self.order.get(self.next)?;
        self.next += 1;
        let body = &mut self.entries[index as usize].value;
        Some((body.receiver(), body.take()))
    }

    /// What has yet to run, in order.
    #[inline]
    pub(super) fn rest(&self) -> impl Iterator<Item = &Body<E>> {
        let rest = self.order[self.next..].iter();
        rest.map(|&index| &self.entries[index as usize].value)
    }
}
