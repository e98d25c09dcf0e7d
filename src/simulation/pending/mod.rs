//! The events that one worker holds.

mod item;
mod letter;
mod receive;
#[cfg(feature = "serde")]
mod saved;
mod sift;
mod table;
#[cfg(feature = "mpi")]
mod wire;

use std::collections::VecDeque;

pub(crate) use item::{Action, Address, Body, Item, Special};
pub(crate) use letter::{Abroad, Addressees, Letter};
use table::Table;

use crate::engine::{Agenda, Fault, Moment, catch};
use crate::queue::calendar::Entry;
use crate::{EntityId, EventKey, Time};

/// Cancelled entries may outnumber live ones by this many before they are swept out.
const SWEEP_SLACK: usize = 256;

/// A local queue, with the table of its keyed events.
pub(crate) struct Pending<E, T: Time> {
    agenda: Agenda<Body<E>>,
    /// The current window's outside events, in order. They go first in their batches.
    arrivals: VecDeque<(Moment, EntityId, E)>,
    pub(crate) table: Table<E, T>,
    /// Cancelled events whose entries were in a letter or a batch at the last sweep.
    unswept: usize,
    pub(crate) abroad: Abroad<E, T>,
    /// Kept between merges for its memory.
    heads: receive::Heads,
    /// Likewise: the entries of a window that are for other workers.
    foreign: Letter<E, T>,
}

/// What an entry turns out to be when its turn comes.
pub(crate) enum Due<E, T: Time> {
    Event(E),
    /// An occurrence of a series, which stays in its slot, and when the next is due.
    Occurrence(Result<Moment, Fault<T>>),
    Despawn,
    Nothing,
}

impl<E, T: Time> Default for Pending<E, T> {
    fn default() -> Self {
        Self {
            agenda: Agenda::default(),
            arrivals: VecDeque::new(),
            table: Table::default(),
            unswept: 0,
            abroad: Abroad {
                outgoing: Letter::default(),
                incoming: Vec::new(),
                lower: 0,
            },
            heads: receive::Heads::new(),
            foreign: Letter::default(),
        }
    }
}

impl<E, T: Time> Pending<E, T> {
    /// Entries here, less all this worker's cancelled events, some of which may be in its letter.
    pub(crate) fn len(&self) -> isize {
        self.agenda.len() as isize - self.table.cancelled() as isize
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, due: Moment, body: Body<E>) {
        self.agenda.push(due, body);
    }

    #[inline]
    pub(crate) fn insert(&mut self, due: Moment, item: Item<E, T>) {
        let body = self.store(due, item);
        self.push(due, body);
    }

    /// Makes the body that stands for `item` in this worker's queue or own letter.
    #[inline(always)]
    pub(crate) fn store(&mut self, due: Moment, item: Item<E, T>) -> Body<E> {
        match item {
            Item::Plain(to, event) => Body::Plain(Address::new(to, due.phase()), event),
            Item::Special(special) => Body::special(self.table.insert(special), due),
        }
    }

    pub(crate) fn admit(&mut self, due: Moment, to: EntityId, event: E) {
        self.arrivals.push_back((due, to, event));
    }

    /// The least moment of anything but a cancelled event, or `NEVER`. Windows start there, so it
    /// must not depend on when this worker last swept. No batch may be in progress.
    #[inline(always)]
    pub(crate) fn next(&mut self) -> Moment {
        if self.table.cancelled() > 0 {
            self.shed_cancelled();
        }
        let next = self.agenda.next();
        self.arrivals
            .front()
            .map_or(next, |&(due, ..)| due.min(next))
    }

    fn shed_cancelled(&mut self) {
        for (_, calendar) in self.agenda.calendars_mut() {
            // One live event makes the least time right. A batch skips the cancelled ones beside it.
            if calendar
                .any_first()
                .is_some_and(|entry| !self.table.is_cancelled(&entry.value))
            {
                continue;
            }
            while calendar
                .first()
                .is_some_and(|entry| self.table.shed(&entry.value))
            {
                calendar.pop();
            }
        }
        self.table.release();
    }

    fn sweep(&mut self) {
        for (_, calendar) in self.agenda.calendars_mut() {
            calendar.extract_if(|entry| self.table.shed(&entry.value), drop);
        }
        self.unswept = self.table.cancelled();
        self.table.release();
    }

    /// Fills the empty `batch` with the entries of `moment`, which is the least one, in FIFO order.
    #[inline(always)]
    pub(crate) fn take(&mut self, moment: Moment, batch: &mut Vec<Entry<Body<E>>>) {
        if !self.arrivals.is_empty() {
            self.take_arrivals(moment, batch);
        }
        self.agenda.take(moment, batch);
    }

    fn take_arrivals(&mut self, moment: Moment, batch: &mut Vec<Entry<Body<E>>>) {
        let count = self.arrivals.partition_point(|&(due, ..)| due <= moment);
        batch.extend(self.arrivals.drain(..count).map(|(due, to, event)| Entry {
            time: due.ordinal(),
            value: Body::Plain(Address::new(to, due.phase()), event),
        }));
    }

    /// Pops the first entry of the main calendar if it is an event, and is alone at its time, and
    /// that is between `now` and `fence`.
    #[inline(always)]
    pub(crate) fn pop_lone(&mut self, now: u64, fence: u64) -> Option<Entry<Body<E>>> {
        self.agenda.phase_mut(0).pop_lone_if(|entry| {
            entry.time < fence && entry.time > now && self.table.is_live(&entry.value)
        })
    }

    /// The least time of a later phase or an outside event.
    #[inline]
    pub(crate) fn first_outside_main(&self) -> u64 {
        let arrival = self
            .arrivals
            .front()
            .map_or(Moment::NEVER, |&(due, ..)| due);
        self.agenda.next_phased().min(arrival).ordinal()
    }

    /// A hint at what will run `n` events from now.
    #[inline(always)]
    pub(crate) fn upcoming(&self, n: usize) -> Option<&Body<E>> {
        self.agenda.main().upcoming(n)
    }

    #[inline]
    pub(crate) fn cancel(&mut self, key: EventKey) -> Option<Action<E, T>> {
        let action = self.table.cancel(key);
        // Each sweep removes half of what it looks at, so it costs O(1) for each cancel.
        self.unswept = self.unswept.min(self.table.cancelled());
        if self.table.cancelled() - self.unswept > self.agenda.len() / 2 + SWEEP_SLACK {
            self.sweep();
        }
        action
    }

    /// Carries out the cancels in a batch that is about to run, and returns any panics from dropping
    /// their events.
    pub(crate) fn apply_cancels(&mut self, batch: &[Entry<Body<E>>]) -> Vec<(EntityId, Fault<T>)> {
        let mut faults = Vec::new();
        for entry in if self.table.has_cancels() { batch } else { &[] } {
            if let Body::Special { slot, .. } = entry.value
                && let Some(Action::Cancel) = self.table.action(slot)
            {
                let key = self.table.key(slot);
                let action = self.cancel(key);
                faults.extend(
                    catch(|| drop(action))
                        .err()
                        .map(|fault| (key.entity(), fault)),
                );
            }
        }
        faults
    }

    /// Opens the special in `slot`, whose turn has come in the batch `moment`.
    #[inline]
    pub(crate) fn open(&mut self, slot: u32, moment: Moment) -> Due<E, T> {
        let first = self.table.key(slot).ordinal();
        if let Some(Action::Repeat(series)) = self.table.action_mut(slot) {
            series.count += 1;
            return Due::Occurrence(item::occurrence::<T>(
                first,
                series.period,
                series.count,
                moment,
            ));
        }
        match self.table.remove(slot).map(|special| special.action) {
            Some(Action::Once(event)) => Due::Event(event),
            Some(Action::Despawn) => Due::Despawn,
            _ => Due::Nothing,
        }
    }

    /// The event of the series in `slot`: a copy if it `goes_on`, or else the original.
    pub(crate) fn occurrence(&mut self, slot: u32, goes_on: bool) -> Option<E> {
        match self.table.action(slot) {
            Some(Action::Repeat(series)) if goes_on => Some((series.clone)(&series.event)),
            _ => self.table.remove(slot)?.action.into_event(),
        }
    }

    /// Takes out everything for the entities that `leaves` picks, in FIFO order within each moment.
    pub(crate) fn extract(
        &mut self,
        leaves: impl Fn(EntityId) -> bool,
        mut sink: impl FnMut(Moment, Item<E, T>),
    ) {
        // Both closures use the table, though never at once.
        let table = std::cell::RefCell::new(&mut self.table);
        for (_, calendar) in self.agenda.calendars_mut() {
            calendar.extract_if(
                |entry| leaves(table.borrow().receiver(&entry.value)),
                |entry| {
                    table
                        .borrow_mut()
                        .take(entry)
                        .into_iter()
                        .for_each(|(due, item)| sink(due, item))
                },
            );
        }
        self.table.release();
    }
}
