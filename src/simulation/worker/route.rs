//! How what a handler schedules is checked, and sent on its way.

use super::{Context, Counters, Request, rank};
use crate::engine::{Fault, Moment, Ranked};
use crate::simulation::key::{Hint, Name};
use crate::simulation::pending::{Action, Body, Item, Special};
use crate::time::Ordinal;
use crate::{Entity, EntityId, Error, ErrorKind, EventKey, Failure, TimeError, When, World, at};

impl<M: Entity<W>, W: World> Context<'_, M, W> {
    /// The check of nearly every event: two comparisons that do not depend on who it is for.
    #[inline(always)]
    fn is_plainly_valid(&self, to: EntityId, due: Moment) -> bool {
        due.ordinal() > self.cursor.guard && to.index() < self.shared.spawned
    }

    #[inline(always)]
    pub(super) fn post(&mut self, to: EntityId, event: M::Event, when: When<W::Time>) {
        match when.resolve(self.now()) {
            Ok(due) if self.is_plainly_valid(to, due) => {
                self.mail(due, Body::plain(to, due.phase(), event));
            }
            Ok(due) => self.post_checked(to, event, due.time(), due.phase()),
            Err(error) => self.record_failure(ErrorKind::Time(error), Some(event)),
        }
    }

    /// Its arguments fit in registers, so the caller stores nothing in case it is needed.
    #[inline(never)]
    fn post_checked(&mut self, to: EntityId, event: M::Event, time: W::Time, phase: u8) {
        match self.check(to, at(time).phase(phase)) {
            Ok(due) => self.dispatch(due, Item::Plain(to, event)),
            Err(fault) => self.record_failure(fault, Some(event)),
        }
    }

    #[inline(always)]
    pub(super) fn post_special(
        &mut self,
        to: EntityId,
        action: Action<M::Event, W::Time>,
        when: When<W::Time>,
    ) -> EventKey {
        match when.resolve(self.now()) {
            Ok(due) if self.is_plainly_valid(to, due) && action.check(due).is_ok() => {
                let (key, body) = self.store(due, to, action);
                self.mail(due, body);
                key
            }
            due => {
                // Rebuilt, or the common path would return its key through memory too, and stall.
                let EventKey {
                    name,
                    hint,
                    instance,
                } = self.post_special_checked(to, action, due.map(|due| (due.time(), due.phase())));
                EventKey {
                    name,
                    hint,
                    instance,
                }
            }
        }
    }

    #[inline(never)]
    fn post_special_checked(
        &mut self,
        to: EntityId,
        action: Action<M::Event, W::Time>,
        due: Result<(W::Time, u8), TimeError>,
    ) -> EventKey {
        let due = due
            .map_err(ErrorKind::Time)
            .and_then(|(time, phase)| self.check(to, at(time).phase(phase)));
        match due.and_then(|due| action.check(due)) {
            Ok(due) => self.issue(due, to, action),
            Err(fault) => {
                self.record_failure(fault, action.into_event());
                EventKey::without_hint(Name::void(self.id))
            }
        }
    }

    /// Sends a special that has been checked.
    #[inline]
    pub(super) fn issue(
        &mut self,
        due: Moment,
        to: EntityId,
        action: Action<M::Event, W::Time>,
    ) -> EventKey {
        if to == EntityId::SERIAL {
            let special = Special::issue(self.id, &mut self.counters().keys, to, due, action);
            let key = EventKey::without_hint(special.name);
            self.dispatch(due, Item::Special(special));
            return key;
        }
        let (key, body) = self.store(due, to, action);
        self.route(due, body);
        key
    }

    /// Puts a new special in this worker's table. One for another worker moves on with the mail.
    #[inline(always)]
    fn store(
        &mut self,
        due: Moment,
        to: EntityId,
        action: Action<M::Event, W::Time>,
    ) -> (EventKey, Body<M::Event>) {
        let special = Special::issue(self.id, &mut self.counters().keys, to, due, action);
        let name = special.name;
        let ticket = self.pending.table.issue(special);
        let key = EventKey {
            name,
            hint: ticket.hint(),
            instance: self.shared.instance,
        };
        (key, Body::special(to, due.phase(), ticket))
    }

    #[inline(always)]
    pub(super) fn check(
        &self,
        to: EntityId,
        when: When<W::Time>,
    ) -> Result<Moment, Fault<W::Time>> {
        let due = when.check(
            self.cursor.moment.next_round(),
            self.cursor.shift.round_limit,
        )?;
        if to.index() >= self.shared.spawned && to != EntityId::SERIAL {
            Err(ErrorKind::UnknownEntity(to))
        } else if to == EntityId::SERIAL && self.shared.layout.is_partial() {
            Err(ErrorKind::OneProcessOnly)
        } else if to != self.id
            && self
                .cursor
                .reach()
                .is_none_or(|reach| due.ordinal() < reach)
        {
            Err(ErrorKind::Lookahead { time: due.time() })
        } else {
            Ok(due)
        }
    }

    pub(super) fn cancel_foreign(&mut self, name: Name, hint: Hint) -> Result<(), Fault<W::Time>> {
        let now = self.cursor.moment.ordinal();
        let known =
            name.entity().index() < self.shared.spawned || name.entity() == EntityId::SERIAL;
        if !known || name.is_void() || (name.ordinal() < now && !name.is_periodic()) {
            return Ok(());
        }
        let due = match self.cursor.reach() {
            Some(reach) if reach == now => self.cursor.moment.without_round(),
            // Only its receiver knows whether the next occurrence is within reach.
            _ if name.is_periodic() => return Err(ErrorKind::ForeignKey),
            Some(reach) if reach <= name.ordinal() => Moment::new(reach, 0),
            _ => {
                return Err(ErrorKind::Lookahead {
                    time: Ordinal::from_ordinal(name.ordinal()),
                });
            }
        };
        self.dispatch(
            due,
            Item::Special(Special {
                name,
                action: Action::Cancel(hint),
            }),
        );
        Ok(())
    }

    #[inline(always)]
    fn dispatch(&mut self, due: Moment, item: Item<M::Event, W::Time>) {
        let to = item.entity();
        if to == EntityId::SERIAL {
            return self.request(Request::Serial(due, item));
        }
        let body = self.pending.store(due, item);
        self.route(due, body);
    }

    #[inline(always)]
    pub(super) fn route(&mut self, due: Moment, body: Body<M::Event>) {
        self.sent_for_now |= due.ordinal() == self.cursor.moment.ordinal();
        if due.ordinal() >= self.cursor.shift.window.horizon || self.alone {
            return self.mail(due, body);
        }
        // It is the entity's own, and runs in this window. No letter can come before it.
        if due.phase() != 0 {
            self.cursor.fence = self.cursor.fence.min(due.ordinal());
        }
        self.pending.push(due, body);
    }

    /// Even a worker's events for itself go by letter, to be merged in order with the others'. That
    /// leaves the handler nothing to wait for, and enqueuing is faster in bulk.
    #[inline(always)]
    fn mail(&mut self, due: Moment, body: Body<M::Event>) {
        self.cursor.fence = self.cursor.fence.min(due.ordinal());
        if self.outbox.is_full() {
            self.make_room();
        }
        self.outbox.push(due, body);
    }

    /// A worker that is alone has nobody's events to wait for, so it enqueues its own while they are
    /// still in the cache.
    #[cold]
    #[inline(never)]
    fn make_room(&mut self) {
        if self.alone && self.outbox.len() >= 128 {
            self.pending.receive_one(self.outbox);
        }
    }

    #[inline]
    pub(super) fn counters(&mut self) -> &mut Counters {
        let slot = self.ids.slot(self.id);
        if slot >= self.counters.len() {
            self.counters.resize_with(slot + 1, Counters::default);
        }
        &mut self.counters[slot]
    }

    #[inline]
    pub(super) fn ranked<V>(&self, value: V) -> Ranked<V> {
        Ranked {
            moment: self.cursor.moment,
            rank: rank(self.id),
            value,
        }
    }

    pub(super) fn request(&mut self, request: Request<M, W>) {
        self.effects.requests.push(self.ranked(request));
        self.cursor.finish();
    }

    #[cold]
    pub(super) fn record_failure(&mut self, fault: Fault<W::Time>, event: Option<M::Event>) {
        let error = Error::new(fault, self.now(), Some(self.id));
        self.request(Request::Fail(Failure { error, event }));
    }
}
