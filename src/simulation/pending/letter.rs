//! The events that one worker sends another in one window, and their delivery in FIFO order.
//!
//! Events must be enqueued by sending batch, then sender, then call. A worker runs its batches in
//! order and each batch by entity, so every letter is in that order already, and workers hold
//! ascending ranges of ids. The letters of one batch therefore only need laying end to end, and those
//! of several a merge by batch. Either way, events carry no sequence number in the queue.

use std::collections::VecDeque;

use super::{Address, Body, Item, Special, Table};
use crate::engine::{Desk, Moment};
use crate::queue::calendar::Entry;
use crate::{EntityId, Time};

/// The fields that every letter uses come first, to share a cache line.
#[repr(C)]
pub(crate) struct Letter<E, T: Time> {
    pub(super) entries: Vec<Entry<Body<E>>>,
    /// The batch that sent all the entries, or `NEVER` if each has a stamp.
    pub(super) batch: Moment,
    /// Whether any entry may be special or have a phase. If not, they are enqueued in bulk.
    pub(super) mixed: bool,
    /// For each entry, the batch that sent it.
    pub(super) stamps: Vec<Moment>,
    /// The specials that are changing workers, in the order of their entries.
    pub(super) enclosures: VecDeque<Special<E, T>>,
}

impl<E, T: Time> Default for Letter<E, T> {
    fn default() -> Self {
        Self {
            entries: Vec::new(),
            batch: Moment::NEVER,
            mixed: false,
            stamps: Vec::new(),
            enclosures: VecDeque::new(),
        }
    }
}

impl<E, T: Time> Letter<E, T> {
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.entries.len()
    }

    /// Adds a body that means the same to the receiver: a plain one, or any in a worker's own letter.
    #[inline(always)]
    pub(crate) fn push(&mut self, due: Moment, body: Body<E>) {
        if due.phase() != 0 || matches!(body, Body::Special { .. }) {
            self.mixed = true;
        }
        self.entries.push(Entry {
            time: due.ordinal(),
            value: body,
        });
    }

    /// Adds anything, for another worker.
    #[inline]
    pub(crate) fn enclose(&mut self, due: Moment, item: Item<E, T>) {
        let phase = due.phase();
        match item {
            Item::Plain(to, event) => self.push(due, Body::Plain(Address::new(to, phase), event)),
            Item::Special(special) => {
                self.enclosures.push_back(special);
                self.push(due, Body::special(Body::<E>::NO_SLOT, due));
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

    /// Ends a window in which a worker has put everything in this letter, its own, and `last` was its
    /// last batch. Moves the entries that have an `other_owner` to that worker's letter on the `desk`.
    ///
    /// Choosing the letter as each event is sent would make the handler wait for its own results.
    #[inline(never)]
    pub(crate) fn sort_out(
        &mut self,
        last: Moment,
        table: &mut Table<E, T>,
        desk: &mut Desk<'_, Self>,
        is_own: impl Fn(EntityId) -> bool,
        owner: impl Fn(EntityId) -> usize,
    ) {
        self.batch = if self.stamps.is_empty() {
            last
        } else {
            Moment::NEVER
        };
        if self.batch != Moment::NEVER && !self.mixed {
            let foreign = |entry: &mut Entry<Body<E>>| !is_own(entry.value.plain_receiver());
            for entry in self.entries.extract_if(.., foreign) {
                let letter = desk.letter(owner(entry.value.plain_receiver()));
                letter.batch = last;
                letter.entries.push(entry);
            }
            return;
        }

        let stamped = self.batch == Moment::NEVER;
        if stamped {
            self.stamp(last);
        }
        // The filter and the loop both use these, though never at once.
        let table = std::cell::RefCell::new(table);
        let (stamps, stamp) = (&mut self.stamps[..], std::cell::Cell::new(last));
        let (mut seen, mut kept) = (0, 0);
        let foreign = |entry: &mut Entry<Body<E>>| {
            let own = is_own(table.borrow().receiver(&entry.value));
            if stamped {
                stamp.set(stamps[seen]);
                stamps[kept] = stamps[seen];
                (seen, kept) = (seen + 1, kept + usize::from(own));
            }
            !own
        };
        for entry in self.entries.extract_if(.., foreign) {
            let Some((due, item)) = table.borrow_mut().take(entry) else {
                continue;
            };
            let letter = desk.letter(owner(item.entity()));
            letter.batch = self.batch;
            letter.enclose(due, item);
            if stamped {
                letter.stamps.push(stamp.get());
            }
        }
        self.stamps.truncate(kept);
    }

    /// The least moment in a worker's own letter, but for events that it has since cancelled.
    pub(crate) fn earliest(&self, table: &Table<E, T>) -> Moment {
        if !self.mixed {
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
