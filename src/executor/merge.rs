//! Hands a batch out in FIFO order, a share at a time.
//!
//! A *share* is a stretch of consecutive events that one worker handles. Shares are numbered in
//! order, through a batch and from batch to batch. Each worker keeps the follow-ups that it
//! scheduled, marked with the number of their parents' share. So every worker's *part* of a later
//! batch is sorted by that number, and merging the parts restores FIFO order. The merge moves no
//! event: it hands out slices, at a cost for each share and not each event.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::num::NonZero;

use smallvec::SmallVec;

use crate::queue::calendar::Entry;

/// The number of a share. All that a worker runs inline between two parallel batches has one.
pub(super) type ShareId = NonZero<u64>;

/// Stands for the parent of outside events, which come first in their batch.
pub(super) const OUTSIDE: ShareId = ShareId::MIN;

/// An event and the share that scheduled it, or `None` once a worker has taken it.
pub(super) type Queued<E> = Entry<Option<(ShareId, E)>>;

/// The events of one share, in order.
pub(super) type Share<'a, E> = SmallVec<[&'a mut [Queued<E>]; 32]>;

/// For each part that has events left, the parent of the first, and the part's index.
pub(super) type Heads = BinaryHeap<Reverse<(ShareId, usize)>>;

/// What is left of a batch.
pub(super) struct Merge<'a, E> {
    parts: SmallVec<[&'a mut [Queued<E>]; 9]>,
    heads: &'a mut Heads,
    last_share: &'a mut ShareId,
}

fn parent_of<E>(queued: &Queued<E>) -> ShareId {
    let value = queued.value.as_ref();
    value.expect("only events in a share are taken").0
}

impl<'a, E> Merge<'a, E> {
    /// `heads` only lends its memory. `last_share` is kept up to date.
    pub(super) fn new(
        parts: impl Iterator<Item = &'a mut [Queued<E>]>,
        heads: &'a mut Heads,
        last_share: &'a mut ShareId,
    ) -> Self {
        let parts: SmallVec<[_; 9]> = parts.filter(|part| !part.is_empty()).collect();
        heads.clear();
        let parents = parts.iter().map(|part| parent_of(&part[0]));
        heads.extend(parents.zip(0..).map(Reverse));
        Self {
            parts,
            heads,
            last_share,
        }
    }

    /// Adds up to `size` of the next events to `share`, and returns its number, if there are any.
    pub(super) fn next_share(
        &mut self,
        mut size: usize,
        share: &mut Share<'a, E>,
    ) -> Option<ShareId> {
        self.heads.peek()?;
        while size > 0
            && let Some(Reverse((_, index))) = self.heads.pop()
        {
            let part = std::mem::take(&mut self.parts[index]);
            let run = self.heads.peek().map_or(part.len(), |&Reverse((next, _))| {
                part.partition_point(|queued| parent_of(queued) < next)
            });
            let (taken, rest) = part.split_at_mut(run.min(size));
            size -= taken.len();
            share.push(taken);
            self.heads.extend(
                rest.first()
                    .map(|queued| Reverse((parent_of(queued), index))),
            );
            self.parts[index] = rest;
        }
        *self.last_share = self.last_share.saturating_add(1);
        Some(*self.last_share)
    }
}
