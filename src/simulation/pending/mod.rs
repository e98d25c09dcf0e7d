//! The events that one worker holds.

mod body;
mod dispatch;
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

pub(crate) use body::{Body, Content};
pub(crate) use item::{Action, Item, Special};
pub(crate) use letter::{Abroad, Addressees, Letter};
use table::Table;
pub(crate) use table::Ticket;

use crate::engine::{Agenda, Fault, Moment, catch};
use crate::queue::calendar::Entry;
use crate::simulation::key::{Hint, Name};
use crate::{EntityId, Time};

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
    /// With more stale tickets than this, a sweep may be due.
    sweep_above: usize,
    pub(crate) abroad: Abroad<E, T>,
    /// Kept between merges for its memory.
    heads: receive::Heads,
    /// Likewise: the entries of a window that are for other workers.
    foreign: Letter<E, T>,
}

/// What an entry turns out to be when its turn comes.
pub(crate) enum Due<E, T: Time> {
    Event(E),
    /// A copy of a series' event, and when its ticket is next due.
    Occurrence(Result<E, Fault<T>>, Moment),
    /// The event of a series that cannot go on.
    Last(E, Fault<T>),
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
            sweep_above: SWEEP_SLACK,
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
        self.agenda.len() as isize - self.table.stale() as isize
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
        let (to, phase) = (item.entity(), due.phase());
        match item {
            Item::Plain(_, event) => Body::plain(to, phase, event),
            Item::Special(special) => Body::special(to, phase, self.table.insert(special)),
        }
    }

    pub(crate) fn admit(&mut self, due: Moment, to: EntityId, event: E) {
        self.arrivals.push_back((due, to, event));
    }

    /// The least moment of anything but a cancelled event, or `NEVER`. Windows start there, so it
    /// must not depend on when this worker last swept. No batch may be in progress.
    #[inline(always)]
    pub(crate) fn next(&mut self) -> Moment {
        if self.table.stale() > 0 {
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

    /// Each sweep removes half of what it looks at, so it costs O(1) for each cancel.
    #[inline(never)]
    fn sweep_if_due(&mut self) {
        let allowance = |agenda: &Agenda<_>| agenda.len() / 2 + SWEEP_SLACK;
        self.unswept = self.unswept.min(self.table.stale());
        if self.table.stale() - self.unswept > allowance(&self.agenda) {
            for (_, calendar) in self.agenda.calendars_mut() {
                calendar.extract_if(|entry| self.table.shed(&entry.value), drop);
            }
            self.unswept = self.table.stale();
            self.table.release();
        }
        self.sweep_above = self.unswept + allowance(&self.agenda);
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
            value: Body::plain(to, due.phase(), event),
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

    #[inline(always)]
    pub(crate) fn cancel(&mut self, name: Name, hint: Hint) -> Option<Action<E, T>> {
        let action = self.table.cancel(name, hint)?;
        if self.table.stale() > self.sweep_above {
            self.sweep_if_due();
        }
        Some(action)
    }

    /// Carries out the cancels in a batch that is about to run, and returns any panics from dropping
    /// their events.
    pub(crate) fn apply_cancels(&mut self, batch: &[Entry<Body<E>>]) -> Vec<(EntityId, Fault<T>)> {
        let mut faults = Vec::new();
        for ticket in batch.iter().filter_map(|entry| entry.value.ticket()) {
            if let Some((name, &Action::Cancel(hint))) = self.table.get(ticket) {
                let action = self.cancel(name, hint);
                faults.extend(
                    catch(|| drop(action))
                        .err()
                        .map(|fault| (name.entity(), fault)),
                );
            }
        }
        faults
    }

    /// Opens a special whose turn has come in the batch `moment`. A series ends with its receiver.
    #[inline(always)]
    pub(crate) fn open(
        &mut self,
        ticket: Ticket,
        moment: Moment,
        is_alive: impl FnOnce() -> bool,
    ) -> Due<E, T> {
        let mut fault = None;
        if let Some((name, Action::Repeat(series))) = self.table.get_mut(ticket) {
            series.count += 1;
            match item::occurrence::<T>(name.ordinal(), series.period, series.count, moment) {
                Ok(next) if is_alive() => {
                    return Due::Occurrence(catch(|| (series.clone)(&series.event)), next);
                }
                next => fault = next.err(),
            }
        }
        match (
            self.table.redeem(ticket).map(|special| special.action),
            fault,
        ) {
            (Some(Action::Once(event)), _) => Due::Event(event),
            (Some(Action::Repeat(series)), None) => Due::Event(series.event),
            (Some(Action::Repeat(series)), Some(fault)) => Due::Last(series.event, fault),
            (Some(Action::Despawn), _) => Due::Despawn,
            (Some(Action::Cancel(_)) | None, _) => Due::Nothing,
        }
    }

    /// Moves everything for the entities that `leaves` picks to `post`, in FIFO order within each moment.
    pub(crate) fn extract(
        &mut self,
        leaves: impl Fn(EntityId) -> bool,
        mut post: impl FnMut(Moment, Item<E, T>),
    ) {
        for (phase, calendar) in self.agenda.calendars_mut() {
            let sink = |Entry { time, mut value }: Entry<Body<E>>| {
                let (due, to) = (Moment::new(time, phase), value.receiver());
                let item = match value.take() {
                    Content::Plain(event) => Some(Item::Plain(to, event)),
                    Content::Special(ticket) => self.table.redeem(ticket).map(Item::Special),
                };
                item.into_iter().for_each(|item| post(due, item));
            };
            calendar.extract_if(|entry| leaves(entry.value.receiver()), sink);
        }
        self.table.release();
    }
}
