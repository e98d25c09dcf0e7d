//! The events that one worker sends another in one stretch, and their delivery in FIFO order.
//!
//! Events must be enqueued by sending batch, then sender, then call. A worker runs its batches in
//! order and each batch by entity, so every letter is in that order already, and workers hold
//! ascending ranges of ids. The letters of one batch therefore only need laying end to end, and those
//! of several a merge by batch. Either way, events carry no sequence number in the queue.

use crate::engine::error::discard;
use crate::engine::moment::Moment;
use crate::queue::calendar::Entry;
use crate::scratch::Scratch;
use crate::simulation::state::body::{Body, SlotRef};
use crate::simulation::state::item::{Item, Named};
use crate::simulation::state::table::Table;
use crate::time::Time;

/// The fields that every letter uses come first, to share a cache line.
#[repr(C)]
pub(crate) struct Letter<E, T: Time> {
    pub(super) entries: Scratch<Entry<Body<E>>>,
    /// The batch that sent all the entries, or `NEVER` if each has a stamp.
    pub(super) batch: Moment,
    /// Whether any entry may have a phase.
    pub(super) phased: bool,
    /// Whether there are enclosures, to be read without their cache line.
    pub(super) encloses: bool,
    /// For each entry, the batch that sent it.
    pub(super) stamps: Scratch<Moment>,
    /// The stored items that are changing workers, in the order of their entries.
    pub(super) enclosures: Scratch<Named<E, T>>,
}

/// The workers that others have written to, by their numbers modulo 32.
#[derive(Clone, Copy)]
pub(crate) struct Addressees(u32);

impl Addressees {
    pub(crate) const NONE: Self = Self(0);

    #[inline]
    pub(super) fn of(worker: usize) -> Self {
        Self(1 << (worker % 32))
    }

    #[inline]
    pub(crate) fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    #[inline]
    pub(super) fn may_include(self, worker: usize) -> bool {
        self.0 & Self::of(worker).0 != 0
    }
}

impl<E, T: Time> Default for Letter<E, T> {
    fn default() -> Self {
        Self {
            entries: Scratch::new(),
            batch: Moment::NEVER,
            phased: false,
            encloses: false,
            stamps: Scratch::new(),
            enclosures: Scratch::new(),
        }
    }
}

impl<E, T: Time> Letter<E, T> {
    /// A letter between two of so many `workers`. Where they are few, each gets pages of its own, or
    /// the processor would prefetch the lines of the next while another core is writing them.
    pub(crate) fn among(workers: usize) -> Self {
        let bytes = if (2..=8).contains(&workers) {
            8 << 10
        } else {
            0
        };
        let mut letter = Self::default();
        letter.entries.reserve(bytes / size_of::<Entry<Body<E>>>());
        letter
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline(always)]
    pub(crate) fn is_full(&self) -> bool {
        self.entries.len() == self.entries.capacity()
    }

    /// Adds a body that means the same to the receiver: a plain one, or any in a worker's own letter.
    #[inline(always)]
    pub(crate) fn push(&mut self, due: Moment, body: Body<E>) {
        if due.phase() != 0 {
            self.phased = true;
        }
        self.entries.push(Entry {
            time: due.ordinal(),
            value: body,
        });
    }

    /// Adds anything, for another worker.
    #[inline]
    pub(crate) fn enclose(&mut self, due: Moment, item: Item<E, T>) {
        let (to, phase) = (item.receiver(), due.phase());
        match item {
            Item::Plain(_, event) => self.push(due, Body::plain(to, phase, event)),
            Item::Named(named) => {
                self.encloses = true;
                self.enclosures.push(named);
                self.push(due, Body::stored(to, phase, SlotRef::NONE, false));
            }
        }
    }

    /// Notes that `batch` sent the entries that have no stamp yet.
    #[inline(always)]
    pub(crate) fn stamp(&mut self, batch: Moment) {
        while self.stamps.len() < self.entries.len() {
            self.stamps.push(batch);
        }
    }

    /// The entries from number `start` on.
    #[inline(always)]
    pub(crate) fn entries_from(&self, start: usize) -> &[Entry<Body<E>>] {
        &self.entries[start..]
    }

    #[inline(always)]
    pub(crate) fn stamp_of(&self, number: usize) -> Moment {
        self.stamps[number]
    }

    /// Drops what the batches from `horizon` on have sent, and the entries with these ascending
    /// numbers. All entries must be stamped.
    pub(crate) fn retract(&mut self, horizon: Moment, numbers: &[usize]) {
        let kept = self.stamps.partition_point(|&stamp| stamp < horizon);
        remove_all(self.stamps.record(), kept, numbers);
        remove_all(self.entries.record(), kept, numbers);
    }

    /// Gives back the memory of bursts that are over.
    pub(crate) fn trim(&mut self) {
        self.entries.trim();
        self.stamps.trim();
        self.enclosures.trim();
    }

    /// The least moment in a worker's own letter, but for events that it has since cancelled.
    pub(crate) fn earliest(&self, table: &Table<E, T>) -> Moment {
        if !self.phased && table.counts().stale == 0 {
            let least = self.entries.iter().map(|entry| entry.time).min();
            return least.map_or(Moment::NEVER, |time| Moment::new(time, 0));
        }
        let pending = self
            .entries
            .iter()
            .filter(|entry| !table.is_cancelled(&entry.value));
        pending
            .map(|entry| Moment::new(entry.time, entry.value.phase()))
            .min()
            .unwrap_or(Moment::NEVER)
    }
}

/// Cuts a list to `len` items, and removes those with these ascending numbers.
fn remove_all<V>(list: &mut Vec<V>, len: usize, numbers: &[usize]) {
    list.drain(len..).for_each(discard);
    // Moving the rest in one piece for each is faster than a pass, as long as they are few.
    if numbers.len() <= 16 {
        numbers
            .iter()
            .rev()
            .for_each(|&number| discard(list.remove(number)));
    } else {
        let (mut numbers, mut places) = (numbers.iter().copied().peekable(), 0..);
        let is_listed = |_: &mut V| {
            places
                .next()
                .is_some_and(|at| numbers.next_if_eq(&at).is_some())
        };
        list.extract_if(.., is_listed).for_each(discard);
    }
}
