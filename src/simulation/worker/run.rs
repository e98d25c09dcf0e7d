//! A worker's part of a window: the loop that calls the handlers.

use std::ops::Range;

use super::batch::AHEAD;
use super::cursor::{Cursor, Shift, Sprint};
use super::order::shuffle;
use super::{Context, LetterOf, Report, Roster, Shared, Worker};
use crate::engine::mailbox::Mailbox;
use crate::engine::{Moment, catch};
use crate::prefetch::prefetch;
use crate::queue::calendar::Entry;
use crate::simulation::pending::{Body, Content};
use crate::{Entity, EntityId, World};

/// Entities and keyed events that take more bytes than this are fetched into the cache early.
const CACHED_BYTES: usize = 128 << 10;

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
        mut mailbox: Mailbox<'_, LetterOf<M, W>>,
    ) -> Report {
        let Self {
            roster,
            pending,
            effects,
            records,
            batch,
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
        let seat = mailbox.worker();
        let own = shared.layout.range(seat, shared.spawned);
        let alone = mailbox.is_alone() && !shared.layout.is_partial();
        let mut cx = Context {
            id: EntityId::SERIAL,
            despawned: false,
            alone,
            sent_for_now: false,
            cursor: Cursor::new(*shift, sprint),
            batch: std::mem::take(batch),
            shared,
            outbox: mailbox.slot(seat),
            pending,
            ids,
            counters,
            effects,
            records,
        };

        let next = loop {
            cx.fetch(cx.batch.upcoming(), slots);
            let (id, content) = if let Some(next) = cx.batch.pop() {
                next
            } else if let Some(mut body) = cx.next_lone_event() {
                if many_entities || many_keyed {
                    cx.fetch(cx.pending.upcoming(AHEAD), slots);
                }
                (body.receiver(), body.take())
            } else if let Err(next) = cx.next_batch(&own) {
                break next;
            } else {
                if many_entities || many_keyed && cx.batch.has_specials() {
                    cx.batch.fetch_ahead();
                    for body in cx.batch.rest().take(AHEAD) {
                        cx.fetch(Some(body), slots);
                    }
                }
                continue;
            };
            cx.id = id;
            let event = match content {
                Content::Plain(event) => event,
                Content::Special(ticket) => match cx.open(ticket, slots, vacant) {
                    Some(event) => event,
                    None => {
                        cx.cursor.events -= 1;
                        continue;
                    }
                },
            };
            let Some(Some(entity)) = slots.get_mut(ids.slot(id)) else {
                cx.undelivered(event);
                continue;
            };

            if let Err(fault) = catch(|| entity.handle(event, &mut cx)) {
                cx.record_failure(fault, None);
            }
            if cx.despawned {
                cx.bury(slots, vacant);
            }
        };
        let (mut report, last) = (cx.report(next), cx.cursor.moment);
        *batch = cx.batch;
        if !alone && report.batches > 0 {
            let owner = |id| (!shared.layout.is_abroad(id)).then(|| shared.layout.owner(id));
            report.addressees = pending.sort_out(&mut mailbox, last, own, owner);
        }
        roster.tidy();
        report
    }
}

impl<M: Entity<W>, W: World> Context<'_, M, W> {
    /// Starts to bring what an event needs first into the cache.
    #[inline(always)]
    fn fetch(&self, body: Option<&Body<M::Event>>, slots: &[Option<M>]) {
        let Some(body) = body else { return };
        let slot = self.ids.slot(body.receiver());
        prefetch(slots.as_ptr().wrapping_add(slot));
        if let Some(counters) = self.counters.get(slot) {
            prefetch(counters);
        }
        if let Some(ticket) = body.ticket() {
            self.pending.table.fetch(ticket);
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
        self.cursor.events += 1;
        Some(entry.value)
    }

    /// Refills the batch, or else gives the least moment in the queue.
    #[inline(never)]
    fn next_batch(&mut self, own: &Range<u64>) -> Result<(), Moment> {
        self.batch.entries.clear();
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
        self.pending.take(moment, &mut self.batch.entries);
        if self.pending.table.has_cancels() {
            self.apply_cancels();
        }
        if let Some(seed) = self.shared.shuffle {
            let table = &self.pending.table;
            shuffle(
                &mut self.batch.entries,
                seed,
                moment,
                |Entry { value, .. }| table.is_live(value).then(|| value.receiver().index()),
            );
        }
        self.batch.sort(own.clone());
        self.cursor.events += self.batch.entries.len() as u64;
        Ok(())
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
