//! Undoes what speculative handlers did to a table.

use super::{Counts, Slot, Table};
use crate::engine::error::{catch, discard};
use crate::engine::moment::Moment;
use crate::simulation::state::item::Action;
use crate::time::Time;

type Copier<E, T> = fn(&Action<E, T>) -> Action<E, T>;

#[derive(Clone)]
pub(super) struct Journal<E, T: Time> {
    /// The batch that is running.
    batch: Moment,
    /// The first batch that needed an event which could not be copied, or `NEVER`.
    refused: Moment,
    copy: Copier<E, T>,
    /// Each with its batch, and the counts before it.
    changes: Vec<(Moment, Counts, Change<E, T>)>,
}

#[derive(Clone)]
enum Change<E, T: Time> {
    Counts,
    /// The series in this slot has had one more occurrence.
    Occurrence(u32),
    /// This slot was filled or vacated, and was like this before.
    Slot(u32, Slot<E, T>),
}

impl<E, T: Time> Table<E, T> {
    /// Records all changes from now on, as those of `batch`.
    #[inline]
    pub(crate) fn journal_batch(&mut self, batch: Moment)
    where
        E: Clone,
    {
        let journal = self.journal.get_or_insert_with(|| Journal {
            batch,
            refused: Moment::NEVER,
            copy: Action::clone,
            changes: Vec::new(),
        });
        journal.batch = batch;
    }

    #[inline(always)]
    pub(crate) fn is_journaling(&self) -> bool {
        self.journal.is_some()
    }

    /// The first batch that was refused an event, since its `Clone` panicked, or `NEVER`. That batch must
    /// be undone, and wait to be the first of a window.
    #[inline(always)]
    pub(crate) fn first_refused(&self) -> Moment {
        (self.journal.as_ref()).map_or(Moment::NEVER, |journal| journal.refused)
    }

    /// Undoes the changes of the batches from `horizon` on, and ends the journal.
    pub(crate) fn roll_back(&mut self, horizon: Moment) {
        let Some(Journal { mut changes, .. }) = self.journal.take() else {
            return;
        };
        while let Some((_, counts, change)) = changes.pop_if(|(batch, ..)| *batch >= horizon) {
            self.counts = counts;
            match change {
                Change::Counts => {}
                Change::Occurrence(slot) => {
                    if let Some(Action::Repeat(series)) = &mut self.slots[slot as usize].action {
                        series.count -= 1;
                    }
                }
                Change::Slot(slot, before) => self.restore(slot, before),
            }
        }
        changes.into_iter().for_each(discard);
    }

    fn restore(&mut self, slot: u32, before: Slot<E, T>) {
        let place = &self.slots[slot as usize];
        // The list of free slots is a stack, and changes are undone from the last.
        if place.action.is_some() {
            self.free.push(slot);
        } else if place.generation != u32::MAX {
            self.free.pop();
        }
        if place.indexed {
            self.remove_from_index(slot);
        }
        let indexed = before.indexed || self.index_all && before.is_keyed();
        discard(std::mem::replace(&mut self.slots[slot as usize], before));
        if indexed {
            self.add_to_index(slot);
        }
    }

    #[inline(always)]
    pub(super) fn record_counts(&mut self) {
        if self.is_journaling() {
            self.record(Change::Counts);
        }
    }

    #[inline(always)]
    pub(super) fn record_occurrence(&mut self, slot: u32) {
        if self.is_journaling() {
            self.record(Change::Occurrence(slot));
        }
    }

    #[inline(always)]
    pub(super) fn record_vacant(&mut self, slot: u32) {
        if self.is_journaling() {
            self.record_slot(slot);
        }
    }

    /// Says whether the slot may now be changed, which a vacant one always may.
    #[cold]
    #[inline(never)]
    pub(super) fn record_slot(&mut self, slot: u32) -> bool {
        let (Some(journal), place) = (&mut self.journal, &self.slots[slot as usize]) else {
            return true;
        };
        let Ok(action) = catch::<_, ()>(|| place.action.as_ref().map(journal.copy)) else {
            journal.refused = journal.refused.min(journal.batch);
            // A cancel counts a stale reference all the same.
            self.record(Change::Counts);
            return false;
        };
        self.record(Change::Slot(slot, Slot { action, ..*place }));
        true
    }

    #[cold]
    #[inline(never)]
    fn record(&mut self, change: Change<E, T>) {
        if let Some(journal) = &mut self.journal {
            journal.changes.push((journal.batch, self.counts, change));
        }
    }
}
