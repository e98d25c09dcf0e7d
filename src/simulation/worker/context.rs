//! What a handler can do.

use std::fmt;

use crossbeam_utils::CachePadded;

use super::{Counters, Effects, LetterOf, Request, Shared, Shift, rank};
use crate::engine::{Fault, Moment, Ranked};
use crate::simulation::pending::{Action, Address, Body, Item, Pending, Special};
use crate::time::Ordinal;
use crate::{Entity, EntityId, Error, ErrorKind, EventKey, Failure, Random, Time, When, World};

/// A handler's view of its simulation: the time, its own id, the world, and scheduling.
///
/// No call returns an error. A bad one has no effect, the handler goes on, and the run returns the
/// [`Error`] at the end of the window. Every call takes amortised constant time.
pub struct Context<'a, M: Entity<W>, W: World = ()> {
    pub(super) id: EntityId,
    pub(super) slot: usize,
    pub(super) despawned: bool,
    pub(super) moment: Moment,
    /// The least time at which another entity may be affected; `None` if there is no such time.
    reach: Option<u64>,
    /// Any later time is both in the future and within reach.
    guard: u64,
    /// Earlier times go straight to the local queue, as no letter of this window can hold one.
    horizon: u64,
    stamped: bool,
    seat: usize,
    shift: &'a Shift<W::Time>,
    shared: &'a Shared<W>,
    pub(super) pending: &'a mut Pending<M::Event, W::Time>,
    outgoing: &'a mut [CachePadded<LetterOf<M, W>>],
    counters: &'a mut Vec<Counters>,
    pub(super) effects: &'a mut Effects<M, W>,
    records: &'a mut Vec<Ranked<W::Record>>,
}

impl<M: Entity<W>, W: World> Context<'_, M, W> {
    /// The time of this event.
    #[inline]
    pub fn now(&self) -> W::Time {
        self.moment.time()
    }

    /// The phase of this event.
    #[inline]
    pub fn phase(&self) -> u8 {
        self.moment.phase()
    }

    /// This entity's id.
    #[inline]
    pub fn id(&self) -> EntityId {
        self.id
    }

    /// This entity's random stream.
    #[inline]
    pub fn rng(&mut self) -> &mut Random {
        let (seed, id) = (self.shared.seed, self.id);
        self.counters().random.of(seed, id)
    }

    /// Schedules an event for this entity. One for the current time and phase joins the next round.
    #[inline(always)]
    pub fn schedule(&mut self, event: M::Event, when: impl Into<When<W::Time>>) {
        self.post(self.id, event, when.into(), self.moment.ordinal());
    }

    /// Schedules an event for any entity, or for [`EntityId::SERIAL`].
    ///
    /// Unless it is for this entity, it must be at least the lookahead away.
    #[inline(always)]
    pub fn send(&mut self, to: EntityId, event: M::Event, when: impl Into<When<W::Time>>) {
        self.post(to, event, when.into(), self.guard);
    }

    /// As [`send`](Self::send), but returns a key to cancel or reschedule the event by.
    #[inline]
    pub fn send_keyed(
        &mut self,
        to: EntityId,
        event: M::Event,
        when: impl Into<When<W::Time>>,
    ) -> EventKey {
        self.post_special(to, Action::Once(event), when.into())
    }

    /// Sends a copy of `event` at `first` and every `period` after it, in the same phase, until it is
    /// cancelled or its entity despawns. The times are multiples of the period, so they never drift.
    ///
    /// Each occurrence is scheduled as the one before it starts, as if by the receiver.
    pub fn send_periodic(
        &mut self,
        to: EntityId,
        event: M::Event,
        first: impl Into<When<W::Time>>,
        period: <W::Time as Time>::Delay,
    ) -> EventKey
    where
        M::Event: Clone,
    {
        self.post_special(to, Action::repeat(event, period), first.into())
    }

    /// Cancels an event. A key whose event has gone does nothing.
    ///
    /// An event for this entity goes at once, even from the current batch, and is returned.
    /// For any other, this returns `None`, and the cancel takes as long to arrive as an event would:
    /// it holds from the next batch, or one lookahead from now. An event that is due sooner than the
    /// lookahead cannot be cancelled this way, which is an error.
    #[inline]
    pub fn cancel(&mut self, key: EventKey) -> Option<M::Event> {
        if key.entity() == self.id {
            return self.pending.table.cancel(key)?.into_event();
        }
        if let Err(fault) = self.cancel_foreign(key) {
            self.fail(fault, None);
        }
        None
    }

    /// Moves an event for this entity to another time, behind those already there, and returns its
    /// new key. A periodic one starts again from that time. `None` if the event has gone.
    pub fn reschedule(
        &mut self,
        key: EventKey,
        when: impl Into<When<W::Time>>,
    ) -> Option<EventKey> {
        let checked = if key.entity() == self.id {
            let action = self.pending.table.find(key)?;
            self.check(self.id, when.into())
                .and_then(|due| action.check(due))
        } else {
            Err(ErrorKind::ForeignKey)
        };
        let due = checked.map_err(|fault| self.fail(fault, None)).ok()?;
        let action = self.pending.table.cancel(key)?;
        Some(self.issue(due, self.id, action))
    }

    /// Creates an entity, with its first event, which must be at least the lookahead away.
    ///
    /// Ids are given in event order when the workers meet, so the child learns its own first, and can
    /// send it to its parent. If the call is refused, the child is dropped.
    pub fn spawn(&mut self, entity: M, event: M::Event, when: impl Into<When<W::Time>>) {
        match self.check(EntityId::SERIAL, when.into()) {
            Ok(due) => self.request(Request::Spawn(due, entity, event)),
            Err(fault) => self.fail(fault, Some(event)),
        }
    }

    /// Drops this entity when the handler returns. Its other events become
    /// [undelivered](Entity::undelivered).
    #[inline]
    pub fn despawn(&mut self) {
        self.despawned = true;
    }

    /// Despawns any entity, in the place among its events that one sent now for `when` would have.
    pub fn despawn_at(&mut self, id: EntityId, when: impl Into<When<W::Time>>) {
        if id == EntityId::SERIAL {
            return self.fail(ErrorKind::UnknownEntity(id), None);
        }
        self.post_special(id, Action::Despawn, when.into());
    }

    /// Adds to the records that [`Simulation::drain_records`](crate::Simulation::drain_records) gives
    /// in event order.
    #[inline]
    pub fn emit(&mut self, record: W::Record) {
        self.records.push(self.ranked(record));
    }

    /// Ends the run, with [`Outcome::Stopped`](crate::Outcome::Stopped), at the end of this window.
    pub fn stop(&mut self) {
        self.effects.stop = true;
    }
}

impl<'a, M: Entity<W>, W: World> Context<'a, M, W> {
    /// The shared world. The reference does not borrow the context.
    #[inline]
    pub fn world(&self) -> &'a W {
        &self.shared.world
    }

    #[inline(always)]
    #[expect(
        clippy::too_many_arguments,
        reason = "they are disjoint borrows of one worker"
    )]
    pub(super) fn new(
        seat: usize,
        shift: &'a Shift<W::Time>,
        shared: &'a Shared<W>,
        pending: &'a mut Pending<M::Event, W::Time>,
        outgoing: &'a mut [CachePadded<LetterOf<M, W>>],
        counters: &'a mut Vec<Counters>,
        effects: &'a mut Effects<M, W>,
        records: &'a mut Vec<Ranked<W::Record>>,
    ) -> Self {
        let window = shift.window;
        Self {
            id: EntityId::SERIAL,
            slot: 0,
            despawned: false,
            moment: window.first,
            reach: None,
            guard: u64::MAX,
            horizon: window.horizon,
            stamped: window.first != window.last,
            seat,
            shift,
            shared,
            pending,
            outgoing,
            counters,
            effects,
            records,
        }
    }

    #[inline(always)]
    pub(super) fn begin_batch(&mut self, moment: Moment) {
        self.moment = moment;
        let now = moment.ordinal();
        self.reach = match self.shift.lookahead {
            Some(delay) => self.now().try_add(delay).ok().map(Ordinal::ordinal),
            None => Some(now),
        };
        self.guard = self
            .reach
            .map_or(u64::MAX, |reach| reach.saturating_sub(1).max(now));
    }

    /// The path of nearly every event: two comparisons that do not depend on who it is for.
    #[inline(always)]
    fn post(&mut self, to: EntityId, event: M::Event, when: When<W::Time>, guard: u64) {
        match when.resolve(self.now()) {
            Ok(due) if due.ordinal() > guard && to.index() < self.shared.spawned => {
                self.route(due, to, Body::Plain(Address::new(to, due.phase()), event));
            }
            _ => self.post_checked(to, event, when),
        }
    }

    #[inline(never)]
    fn post_checked(&mut self, to: EntityId, event: M::Event, when: When<W::Time>) {
        match self.check(to, when) {
            Ok(due) => self.dispatch(due, Item::Plain(to, event)),
            Err(fault) => self.fail(fault, Some(event)),
        }
    }

    #[inline]
    fn post_special(
        &mut self,
        to: EntityId,
        action: Action<M::Event, W::Time>,
        when: When<W::Time>,
    ) -> EventKey {
        match self.check(to, when).and_then(|due| action.check(due)) {
            Ok(due) => self.issue(due, to, action),
            Err(fault) => {
                self.fail(fault, action.into_event());
                EventKey::void(self.id)
            }
        }
    }

    #[inline]
    fn issue(&mut self, due: Moment, to: EntityId, action: Action<M::Event, W::Time>) -> EventKey {
        let special = Special::issue(self.id, &mut self.counters().keys, to, due, action);
        let key = special.key;
        self.dispatch(due, Item::Special(special));
        key
    }

    #[inline(always)]
    fn check(&self, to: EntityId, when: When<W::Time>) -> Result<Moment, Fault<W::Time>> {
        let due = when.check(self.moment.next_round(), self.shift.round_limit)?;
        if to.index() >= self.shared.spawned && to != EntityId::SERIAL {
            Err(ErrorKind::UnknownEntity(to))
        } else if to != self.id && self.reach.is_none_or(|reach| due.ordinal() < reach) {
            Err(ErrorKind::Lookahead { time: due.time() })
        } else {
            Ok(due)
        }
    }

    fn cancel_foreign(&mut self, key: EventKey) -> Result<(), Fault<W::Time>> {
        let now = self.moment.ordinal();
        let known = key.entity().index() < self.shared.spawned || key.entity() == EntityId::SERIAL;
        if !known || key.is_void() || (key.ordinal() < now && !key.is_periodic()) {
            return Ok(());
        }
        let due = match self.reach {
            Some(reach) if reach == now => self.moment.without_round(),
            // Only its receiver knows whether the next occurrence is within reach.
            _ if key.is_periodic() => return Err(ErrorKind::ForeignKey),
            Some(reach) if reach <= key.ordinal() => Moment::new(reach, 0),
            _ => {
                return Err(ErrorKind::Lookahead {
                    time: Ordinal::from_ordinal(key.ordinal()),
                });
            }
        };
        self.dispatch(
            due,
            Item::Special(Special {
                key,
                action: Action::Cancel,
            }),
        );
        Ok(())
    }

    #[inline(always)]
    fn dispatch(&mut self, due: Moment, item: Item<M::Event, W::Time>) {
        let to = item.entity();
        let owner = self.shared.layout.owner(to);
        if to == EntityId::SERIAL {
            self.request(Request::Serial(due, item));
        } else if owner == self.seat {
            let body = self.pending.store(due, item);
            self.route(due, to, body);
        } else {
            let letter = &mut self.outgoing[owner];
            letter.enclose(due, item);
            if self.stamped {
                letter.stamp(self.moment);
            }
        }
    }

    /// Sends a plain body anywhere, or a special one to this worker.
    ///
    /// Even a worker's events for itself go by letter, to be merged in order with the others'. That
    /// also leaves no branch on the receiver for the processor to mispredict.
    #[inline(always)]
    pub(super) fn route(&mut self, due: Moment, to: EntityId, body: Body<M::Event>) {
        if self.outgoing.is_empty() || due.ordinal() < self.horizon {
            return self.pending.push(due, body);
        }
        let letter = &mut self.outgoing[self.shared.layout.owner(to)];
        letter.push(due, body);
        if self.stamped {
            letter.stamp(self.moment);
        }
    }

    #[inline]
    fn counters(&mut self) -> &mut Counters {
        if self.slot >= self.counters.len() {
            self.counters.resize_with(self.slot + 1, Counters::default);
        }
        &mut self.counters[self.slot]
    }

    #[inline]
    fn ranked<V>(&self, value: V) -> Ranked<V> {
        Ranked {
            moment: self.moment,
            rank: rank(self.id),
            value,
        }
    }

    fn request(&mut self, request: Request<M, W>) {
        self.effects.requests.push(self.ranked(request));
    }

    #[cold]
    pub(super) fn fail(&mut self, fault: Fault<W::Time>, event: Option<M::Event>) {
        let error = Error::new(fault, self.now(), Some(self.id));
        self.request(Request::Fail(Failure { error, event }));
    }
}

impl<M: Entity<W>, W: World> fmt::Debug for Context<'_, M, W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut context = f.debug_struct("Context");
        context
            .field("id", &self.id)
            .field("now", &self.now())
            .field("phase", &self.phase());
        context.finish_non_exhaustive()
    }
}
