//! A worker's local sorted queue.

mod cancel;

use std::collections::VecDeque;

use super::body::{Body, SlotRef};
use super::item::{Action, Item, Named, occurrence};
use super::table::Table;
use crate::engine::agenda::Agenda;
use crate::engine::error::{Fault, catch};
use crate::engine::id::EntityId;
use crate::engine::moment::Moment;
use crate::queue::calendar::{Calendar, Entry};
use crate::scratch::Usage;
use crate::simulation::key::{Hint, Name};
use crate::time::Time;
use cancel::SWEEP_SLACK;

/// Pending events by (time, phase), FIFO among equals.
#[derive(Clone)]
pub(crate) struct LocalQueue<E, T: Time> {
    agenda: Agenda<Body<E>>,
    /// The current stretch's outside events, in order. They go first in their batches.
    arrivals: VecDeque<(Moment, Body<E>)>,
    pub(crate) table: Table<E, T>,
    /// Cancelled events whose entries were in a letter or a batch at the last sweep.
    unswept: usize,
    /// With more stale references than this, a sweep may be due.
    sweep_above: usize,
    table_usage: Usage,
    arrivals_usage: Usage,
}

/// What a stored item turns out to be when its turn comes.
pub(crate) struct Opened<E, T: Time> {
    /// The event to handle, which for a series that goes on is a copy.
    pub(crate) event: Option<E>,
    /// When a series is next due. Whoever opened it must enqueue its reference for then.
    pub(crate) next: Option<Moment>,
    /// Why a series cannot go on, or could not be copied.
    pub(crate) fault: Option<Box<Fault<T>>>,
    pub(crate) is_despawn: bool,
}

impl<E, T: Time> Default for LocalQueue<E, T> {
    fn default() -> Self {
        Self {
            agenda: Agenda::default(),
            arrivals: VecDeque::new(),
            table: Table::default(),
            unswept: 0,
            sweep_above: SWEEP_SLACK,
            table_usage: Usage::new(),
            arrivals_usage: Usage::new(),
        }
    }
}

/// Adding.
impl<E, T: Time> LocalQueue<E, T> {
    #[inline(always)]
    pub(crate) fn push(&mut self, due: Moment, body: Body<E>) {
        self.agenda.push(due, body);
    }

    #[inline]
    pub(crate) fn insert(&mut self, due: Moment, item: Item<E, T>) {
        let body = self.store(due, item);
        self.push(due, body);
    }

    /// Makes the body that stands for `item` in this queue, or in its worker's own letter.
    #[inline(always)]
    pub(crate) fn store(&mut self, due: Moment, item: Item<E, T>) -> Body<E> {
        match item {
            Item::Plain(to, event) => Body::plain(to, due.phase(), event),
            Item::Named(named) => self.table.insert(named, due.phase()),
        }
    }

    /// Adds an outside event.
    pub(crate) fn admit(&mut self, due: Moment, to: EntityId, event: E) {
        self.arrivals
            .push_back((due, Body::plain(to, due.phase(), event)));
        self.arrivals_usage.record(self.arrivals.len());
    }

    /// The entries of one phase.
    #[inline(always)]
    pub(crate) fn calendar(&mut self, phase: u8) -> &mut Calendar<Body<E>> {
        self.agenda.phase_mut(phase)
    }
}

/// Looking.
impl<E, T: Time> LocalQueue<E, T> {
    /// The number of entries, cancelled or not.
    pub(crate) fn entries(&self) -> usize {
        self.agenda.len()
    }

    /// The number of events, when `living` entities get each multicast to all. Summed over the queues
    /// of a simulation with no mail on its way, it does not depend on the workers.
    pub(crate) fn events(&self, living: usize) -> isize {
        let counts = self.table.counts();
        let sends = counts.sends + counts.to_all * living as u64;
        (self.entries() + sends as usize) as isize - (counts.stale + counts.parts) as isize
    }

    /// The least moment of anything but a cancelled event, or `NEVER`. Windows start there, so it
    /// must not depend on when this queue was last swept. No batch may be in progress.
    #[inline(always)]
    pub(crate) fn next(&mut self) -> Moment {
        if self.table.counts().stale > 0 {
            self.shed_cancelled();
        }
        self.next_entry()
    }

    /// As [`next`](Self::next), but it may be that of a cancelled event.
    #[inline(always)]
    pub(crate) fn next_entry(&self) -> Moment {
        self.agenda.next().min(self.next_arrival())
    }

    #[inline(always)]
    fn next_arrival(&self) -> Moment {
        self.arrivals.front().map_or(Moment::NEVER, |&(due, _)| due)
    }

    pub(crate) fn has_arrivals(&self) -> bool {
        !self.arrivals.is_empty()
    }

    /// The least time of a later phase or an outside event.
    #[inline]
    pub(crate) fn first_outside_main(&self) -> u64 {
        self.agenda.next_phased().min(self.next_arrival()).ordinal()
    }

    /// The time of the first entry of phase 0, if that is a delivery, is alone at its time, and has
    /// been sorted already. [`pop_lone`](Self::pop_lone) takes it.
    #[inline(always)]
    pub(crate) fn lone_time(&self) -> Option<u64> {
        let first = self.agenda.main().lone_first()?;
        self.table.is_delivery(&first.value).then_some(first.time)
    }

    /// As [`lone_time`](Self::lone_time), for a batch of at most `most` deliveries, with their number.
    #[inline(always)]
    pub(crate) fn short_batch(&self, most: usize) -> Option<(u64, usize)> {
        let batch = self.agenda.main().first_few(most)?;
        let is_plain = batch
            .iter()
            .all(|entry| self.table.is_delivery(&entry.value));
        is_plain.then(|| (batch[0].time, batch.len()))
    }

    /// A hint at what will run `n` events from now.
    #[inline(always)]
    pub(crate) fn upcoming(&self, n: usize) -> Option<&Body<E>> {
        self.agenda.main().upcoming(n)
    }

    /// The entries, FIFO within each moment but otherwise in no order.
    pub(crate) fn iter_unordered(&self) -> impl Iterator<Item = (Moment, &Body<E>)> {
        debug_assert!(
            self.arrivals.is_empty(),
            "a stretch runs all that it admits"
        );
        self.agenda.iter_unordered()
    }

    /// The time of the pending event that has this name.
    #[inline]
    pub(crate) fn time_of(&mut self, name: Name, hint: Hint) -> Option<T> {
        let first = T::from_ordinal(name.ordinal());
        match self.table.find(name, hint)? {
            Action::Repeat(series) if series.count > 0 => {
                first.try_add_periods(series.period, series.count).ok()
            }
            _ => Some(first),
        }
    }
}

/// Taking.
impl<E, T: Time> LocalQueue<E, T> {
    /// Removes the first entry of phase 0, which has been sorted. The caller must take its event out.
    #[inline(always)]
    pub(crate) fn pop_lone(&mut self) -> Option<&mut Body<E>> {
        self.agenda.phase_mut(0).pop_sorted_in_place()
    }

    /// Appends the entries of `moment`, before which there are none, in FIFO order.
    #[inline(always)]
    pub(crate) fn take(&mut self, moment: Moment, batch: &mut Vec<Entry<Body<E>>>) {
        if !self.arrivals.is_empty() {
            self.take_arrivals(moment, batch);
        }
        self.table_usage.record(self.table.len());
        self.agenda.take(moment, batch);
    }

    fn take_arrivals(&mut self, moment: Moment, batch: &mut Vec<Entry<Body<E>>>) {
        let count = self.arrivals.partition_point(|&(due, _)| due <= moment);
        batch.extend(self.arrivals.drain(..count).map(|(due, value)| Entry {
            time: due.ordinal(),
            value,
        }));
    }

    /// Opens an item whose turn has come in the batch `moment`. A series ends unless its receiver `is_alive`.
    #[inline(always)]
    pub(crate) fn open(
        &mut self,
        reference: SlotRef,
        moment: Moment,
        is_alive: bool,
    ) -> Opened<E, T> {
        let mut opened = Opened {
            event: None,
            next: None,
            fault: None,
            is_despawn: false,
        };
        if let Some((name, Action::Repeat(series))) = self.table.get(reference) {
            match occurrence::<T>(name.ordinal(), series.period, series.count + 1, moment) {
                Ok(next) if is_alive => {
                    match catch(|| (series.clone)(&series.event)) {
                        Ok(copy) => opened.event = Some(copy),
                        Err(fault) => opened.fault = Some(fault.into()),
                    }
                    self.table.advance_series(reference);
                    opened.next = Some(next);
                    return opened;
                }
                next => opened.fault = next.err().map(Box::new).filter(|_| is_alive),
            }
        }
        if let Some(Named { action, .. }) = self.table.remove(reference) {
            opened.is_despawn = matches!(action, Action::Despawn);
            opened.event = action.into_event();
        }
        opened
    }

    /// Stores a plain event of the batch `moment` as one from an unknown sender, since only stored ones are traced.
    pub(crate) fn store_traced(&mut self, moment: Moment, mut body: Body<E>) -> Body<E> {
        match body.slot() {
            Some(_) => body,
            None => self.store(
                moment,
                Item::traced(None, body.receiver(), body.take_event()),
            ),
        }
    }

    /// The item that a body stands for, which has left the queue. `None` if it was cancelled.
    #[inline]
    pub(crate) fn unstore(&mut self, body: Body<E>) -> Option<Item<E, T>> {
        unstore(&mut self.table, body)
    }

    /// Moves the entries that `leaves` picks to `sink`, in FIFO order within each moment.
    pub(crate) fn extract(
        &mut self,
        leaves: impl Fn(&Body<E>) -> bool,
        mut sink: impl FnMut(Moment, Item<E, T>),
    ) {
        for (phase, calendar) in self.agenda.calendars_mut() {
            let sink = |Entry { time, value }| {
                let item = unstore(&mut self.table, value);
                item.into_iter()
                    .for_each(|item| sink(Moment::new(time, phase), item));
            };
            calendar.extract_if(|entry| leaves(&entry.value), sink);
        }
    }
}

#[inline]
fn unstore<E, T: Time>(table: &mut Table<E, T>, mut body: Body<E>) -> Option<Item<E, T>> {
    match body.slot() {
        None => Some(Item::Plain(body.receiver(), body.take_event())),
        Some(reference) => table.remove(reference).map(Item::Named),
    }
}

impl<E, T: Time> LocalQueue<E, T> {
    /// Gives back the memory of bursts that are over. The table can shrink only if the queue
    /// `holds_all` references to it.
    pub(crate) fn trim(&mut self, holds_all: bool) {
        self.agenda
            .calendars_mut()
            .for_each(|(_, calendar)| calendar.trim());
        let arrivals = &mut self.arrivals;
        let review =
            (self.arrivals_usage).review::<(Moment, Body<E>)>(arrivals.len(), arrivals.capacity());
        review
            .into_iter()
            .for_each(|capacity| arrivals.shrink_to(capacity));

        // Rebuilding visits every entry, which the slots that it frees must pay for.
        let (len, capacity) = (
            self.table.len().max(self.entries() / 4),
            self.table.capacity(),
        );
        if holds_all
            && self
                .table_usage
                .review::<Item<E, T>>(len, capacity)
                .is_some()
        {
            let mut rebuilt = Self::default();
            self.extract(|_| true, |due, item| rebuilt.insert(due, item));
            rebuilt.table_usage = self.table_usage;
            *self = rebuilt;
        }
    }
}
