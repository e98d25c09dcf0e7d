//! A worker's part of a window: the loop that calls the handlers.

use std::ops::Range;

use super::cursor::{Cursor, Shift, Sprint};
use super::order::{Sorter, shuffle};
use super::{Context, LetterOf, Report, Roster, Shared, Worker};
use crate::engine::{Desk, Moment, catch};
use crate::prefetch::prefetch;
use crate::queue::calendar::Entry;
use crate::simulation::pending::Body;
use crate::{Entity, EntityId, World};

/// Entities and keyed events that take more bytes than this are fetched into the cache early:
const CACHED_BYTES: usize = 128 << 10;
/// this many events early.
const AHEAD: usize = 8;

impl<M: Entity<W>, W: World> Worker<M, W> {
    /// Runs the worker's batches. Its letters must be empty, and are left with what it sends.
    ///
    /// The handler is called in one place, so that the compiler inlines it whatever its size.
    #[inline(never)]
    pub(crate) fn run(
        &mut self,
        shift: &Shift<W::Time>,
        sprint: Option<Sprint<'_>>,
        shared: &Shared<W>,
        mut desk: Desk<'_, LetterOf<M, W>>,
    ) -> Report {
        let Self {
            roster,
            pending,
            effects,
            records,
            batch,
            sorter,
        } = self;
        let Roster {
            slots,
            counters,
            ids,
            vacant,
        } = roster;
        let (slots, ids) = (&mut slots[..], &*ids);
        let [many_entities, many_keyed] =
            [size_of_val(slots), pending.table.bytes()].map(|bytes| bytes > CACHED_BYTES);
        let seat = desk.seat();
        let own = shared.layout.range(seat, shared.spawned);
        let alone = desk.is_alone() && !shared.layout.is_partial();
        let mut cx = Context {
            id: EntityId::SERIAL,
            despawned: false,
            alone,
            sent_for_now: false,
            cursor: Cursor::new(*shift, sprint),
            shared,
            outbox: desk.letter(seat),
            pending,
            ids,
            counters,
            effects,
            records,
        };

        let (mut entries, mut order): (&mut [Entry<_>], _) = (&mut [], [].iter());
        let mut scattered = false;
        let next = loop {
            let body = if let Some(&index) = order.next() {
                if scattered && let Some(&[near, .., far]) = order.as_slice().get(AHEAD..2 * AHEAD)
                {
                    prefetch(entries.as_ptr().wrapping_add(far as usize));
                    cx.fetch(
                        entries
                            .get(near as usize)
                            .map(|entry: &Entry<_>| &entry.value),
                        slots,
                    );
                }
                std::mem::replace(&mut entries[index as usize].value, Body::TAKEN)
            } else if let Some(body) = cx.next_lone_event() {
                if many_entities || many_keyed {
                    cx.fetch(cx.pending.upcoming(AHEAD), slots);
                }
                body
            } else {
                order = match cx.next_batch(batch, sorter, &own) {
                    Ok(order) => order.iter(),
                    Err(next) => break next,
                };
                // The processor follows a batch that came in order, and has most entities, by itself.
                let streams =
                    || order.len() >= slots.len() / 2 && order.clone().step_by(64).is_sorted();
                let is_special = |entry: &Entry<_>| matches!(entry.value, Body::Special { .. });
                scattered = many_entities && !streams()
                    || many_keyed && batch.iter().step_by(16).any(is_special);
                entries = batch;
                continue;
            };

            let (id, event) = match body {
                Body::Plain(address, event) => (address.entity(), event),
                Body::Special { slot: special, .. } => match cx.open(special, slots, vacant) {
                    Some(event) => (cx.id, event),
                    None => continue,
                },
            };
            cx.id = id;
            let Some(Some(entity)) = slots.get_mut(ids.slot(id)) else {
                cx.undelivered(event);
                continue;
            };
            cx.cursor.events += 1;
            if let Err(fault) = catch(|| entity.handle(event, &mut cx)) {
                cx.fail(fault, None);
            }
            if cx.despawned {
                cx.bury(slots, vacant);
            }
        };
        let (mut report, last) = (cx.report(next), cx.cursor.moment);
        if !alone && report.batches > 0 {
            let owner = |id| (!shared.layout.is_abroad(id)).then(|| shared.layout.owner(id));
            report.addressees = pending.sort_out(&mut desk, last, own, owner);
        }
        roster.tidy();
        report
    }
}

impl<M: Entity<W>, W: World> Context<'_, M, W> {
    /// Starts to bring what an event needs first into the cache.
    #[inline(always)]
    fn fetch(&self, body: Option<&Body<M::Event>>, slots: &[Option<M>]) {
        match body {
            Some(Body::Plain(address, _)) => prefetch(
                slots
                    .as_ptr()
                    .wrapping_add(self.ids.guess(address.entity())),
            ),
            Some(&Body::Special { slot, .. }) => self.pending.table.fetch(slot),
            None => {}
        }
    }

    /// The short way to the next batch, if that is one event at a new time. In continuous time
    /// nearly all are.
    #[inline(always)]
    fn next_lone_event(&mut self) -> Option<Body<M::Event>> {
        let now = self.cursor.moment.ordinal();
        let entry = self.pending.pop_lone(now, self.cursor.fence)?;
        if !self.alone {
            self.outbox.stamp(self.cursor.moment);
        }
        self.cursor.begin(Moment::new(entry.time, 0));
        Some(entry.value)
    }

    /// Refills `batch` and gives the order to run it in, or else the least moment in the queue.
    #[inline(never)]
    fn next_batch<'s>(
        &mut self,
        batch: &mut Vec<Entry<Body<M::Event>>>,
        sorter: &'s mut Sorter,
        own: &Range<u64>,
    ) -> Result<&'s [u32], Moment> {
        batch.clear();
        if self.alone {
            self.pending.receive_one(self.outbox);
        }
        let next = self.pending.next();
        let previous = self.cursor.moment;
        if !self.cursor.advance(next, self.pending.first_outside_main()) {
            return Err(next);
        }
        // A letter of one batch needs no stamps.
        if !self.alone {
            self.outbox.stamp(previous);
        }

        let moment = self.cursor.moment;
        self.pending.take(moment, batch);
        if self.pending.table.is_empty() && self.shared.shuffle.is_none() {
            return Ok(sorter.order(batch, own.clone(), |entry| {
                entry.value.plain_receiver().index()
            }));
        }
        self.apply_cancels(batch);
        let pending = &*self.pending;
        let index = |entry: &Entry<_>| pending.table.receiver(&entry.value).index();
        if let Some(seed) = self.shared.shuffle {
            shuffle(batch, seed, moment, |entry| {
                pending.table.is_live(&entry.value).then(|| index(entry))
            });
        }
        Ok(sorter.order(batch, own.clone(), index))
    }

    /// `next` is the least moment in the queue.
    fn report(&mut self, mut next: Moment) -> Report {
        let Cursor {
            moment,
            events,
            batches,
            shift,
            ..
        } = self.cursor;
        // Nothing in the letter comes before this, so a dense model never looks through it.
        let floor = moment
            .ordinal()
            .saturating_add(u64::from(!self.sent_for_now));
        if next > Moment::new(shift.window.horizon.max(floor), 0) {
            next = next.min(self.outbox.earliest(&self.pending.table));
        }
        let effects = &self.effects;
        Report {
            next,
            open: self.cursor.open().unwrap_or(Report::IDLE.open),
            events,
            batches: batches.try_into().unwrap_or(u32::MAX),
            has_effects: !effects.requests.is_empty() || effects.stop || effects.undelivered > 0,
            ..Report::IDLE
        }
    }
}
