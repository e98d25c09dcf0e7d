//! What a worker needs to undo the batches of a speculative window.

use std::mem::needs_drop;

use smallvec::SmallVec;

use super::{LetterOf, PartitionOf, Report};
use crate::engine::core::Ranked;
use crate::engine::error::{catch, discard};
use crate::engine::moment::Moment;
use crate::queue::calendar::Entry;
use crate::scratch::Scratch;
use crate::simulation::context::output::Output;
use crate::simulation::model::{Entity, World};
use crate::simulation::random::Random;
use crate::simulation::state::body::Body;
use crate::simulation::state::columns::{Columns, Counters};
use crate::simulation::state::roster::Roster;

/// A log holds at most this many events, and this many bytes besides what their entities own.
const MOST_EVENTS: usize = 1 << 14;
const MOST_BYTES: usize = 2 << 20;

pub(super) struct Log<M, E> {
    /// In the order of running.
    saved: Scratch<Saved<M, E>>,
    /// The numbers of the letter's entries that have run as copies, each with its batch.
    copies: Vec<(Moment, u32)>,
    /// The window's first batch, which is not logged, and the report of all that has run.
    first: Moment,
    whole: Report,
}

/// How things were before an event's batch.
struct Saved<M, E> {
    batch: Moment,
    /// The event's entry, if it came from the queue.
    body: Option<Body<E>>,
    entity: Option<M>,
    slot: usize,
    /// The whole stream, since a handler can put another in its place.
    random: Random,
    keys: u32,
    tally: Tally,
}

/// A worker's counts for the window so far.
#[derive(Clone, Copy)]
pub(super) struct Tally {
    pub(super) events: u32,
    pub(super) undelivered: u32,
    pub(super) batches: u32,
}

impl<M, E> Default for Log<M, E> {
    fn default() -> Self {
        Self {
            saved: Scratch::new(),
            copies: Vec::new(),
            first: Moment::NEVER,
            whole: Report::IDLE,
        }
    }
}

impl<M, E> Log<M, E> {
    /// How many more events it can take.
    #[inline(always)]
    pub(super) fn room(&self) -> usize {
        MOST_EVENTS
            .min(MOST_BYTES / size_of::<Saved<M, E>>())
            .max(1)
            - self.saved.len()
    }

    /// Logs an entry of `batch`, which may have come from the queue, with its entity.
    #[inline(always)]
    pub(super) fn save(
        &mut self,
        batch: Moment,
        (body, is_queued): (&Body<E>, bool),
        tally: Tally,
        roster: &Roster<M>,
        columns: &Columns,
    ) where
        M: Clone,
        E: Clone,
    {
        let slot = roster.slot(body.receiver());
        let Counters { random, keys } = columns.counters.get(slot).cloned().unwrap_or_default();
        self.saved.push(Saved {
            batch,
            body: is_queued.then(|| body.clone()),
            entity: roster.at(slot).cloned(),
            slot,
            random,
            keys,
            tally,
        });
    }

    /// Notes that entry `number` of the letter runs in `batch` as a copy.
    pub(super) fn note_copy(&mut self, batch: Moment, number: u32) {
        self.copies.push((batch, number));
    }

    /// Drops what has been logged of a batch that will not run after all.
    pub(super) fn forget(&mut self, batch: Moment) {
        self.truncate(self.saved.partition_point(|saved| saved.batch < batch));
    }

    /// Keeps the first `len` events. The copies of the others are dropped as by [`discard`], but in place.
    fn truncate(&mut self, len: usize) {
        if needs_drop::<(M, E)>() {
            for saved in &mut self.saved[len..] {
                _ = catch::<_, ()>(|| saved.body = None);
                _ = catch::<_, ()>(|| saved.entity = None);
            }
        }
        self.saved.truncate(len);
    }

    /// Keeps the report of a window that began with the batch `first`.
    pub(super) fn end(&mut self, first: Moment, whole: Report) {
        (self.first, self.whole) = (first, whole);
        self.saved.record();
    }

    /// Gives back the memory of long windows that are over, and returns its capacity in events.
    pub(super) fn trim(&mut self) -> usize {
        self.saved.trim();
        self.copies.shrink_to(self.saved.capacity());
        self.saved.capacity()
    }

    /// Undoes the batches from `horizon` on, empties the log, and reports on those that stand.
    pub(super) fn roll_back<W: World>(
        &mut self,
        horizon: Moment,
        partition: &mut PartitionOf<M, W>,
        output: &mut Output<M, W>,
        outbox: &mut LetterOf<M, W>,
    ) -> Report
    where
        M: Entity<W, Event = E>,
    {
        let (mut report, roster) = (self.whole, &mut partition.roster);
        while let Some(saved) = self.saved.pop_if(|saved| saved.batch >= horizon) {
            let Saved {
                batch, slot, tally, ..
            } = saved;
            if let Some(value) = saved.body {
                let time = batch.ordinal();
                partition
                    .queue
                    .calendar(batch.phase())
                    .unpop(Entry { time, value });
            }
            if let Some(counters) = roster.columns.counters.get_mut(slot) {
                (counters.random, counters.keys) = (saved.random, saved.keys);
            }
            discard(saved.entity.and_then(|entity| roster.restore(slot, entity)));
            (report.events, report.batches) = (tally.events.into(), tally.batches);
            output.undelivered = tally.undelivered.into();
        }
        report.open = self.open_after(report.batches);
        if output.stop >= horizon {
            output.stop = Moment::NEVER;
        }

        let standing = self.copies.drain(..).filter(|&(batch, _)| batch < horizon);
        let mut numbers =
            SmallVec::<[_; 16]>::from_iter(standing.map(|(_, number)| number as usize));
        numbers.sort_unstable();
        outbox.retract(horizon, &numbers);
        partition.queue.table.roll_back(horizon);
        pop_from(&mut partition.records, horizon).for_each(discard);
        for child in pop_from(&mut output.children, horizon) {
            discard(child.entity);
            discard(child.event);
        }
        pop_from(&mut output.requests, horizon).for_each(discard);
        self.truncate(0);
        partition.queue.sweep_if_due();
        report
    }

    /// The moment after the last of the first so many batches that moved the clock.
    fn open_after(&self, batches: u32) -> Moment {
        // A batch of only cancelled events is logged too, but leaves the tally as it was.
        match self
            .saved
            .iter()
            .rfind(|saved| saved.tally.batches < batches)
        {
            Some(last) => last.batch.next_round(),
            None if batches > 0 => self.first.next_round(),
            None => Report::IDLE.open,
        }
    }
}

/// Takes out the values at the end of `list` whose batch is `from` or later.
fn pop_from<V>(list: &mut Vec<Ranked<V>>, from: Moment) -> impl Iterator<Item = V> {
    std::iter::from_fn(move || Some(list.pop_if(|last| last.moment >= from)?.value))
}
