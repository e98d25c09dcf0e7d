//! Scheduling by the owner: between runs, or in a serial event.

use super::pending::{Action, Body, Item, Pending, Special};
use crate::engine::{Fault, Moment};
use crate::{Entity, EntityId, Error, ErrorKind, EventKey, Failure, Simulation, Time, When, World};

type Refusal<M, W> = Failure<<M as Entity<W>>::Event, <W as World>::Time>;

/// Scheduling. These take effect at once, in amortised constant time, and no lookahead binds them.
impl<M: Entity<W>, W: World> Simulation<M, W> {
    /// Schedules an event for an entity, or for [`EntityId::SERIAL`]. It runs after those that are
    /// already there for the same entity, time and phase.
    ///
    /// A bare time is absolute; [`after`](crate::after) makes a delay. If the last batch was in a later
    /// phase of the current time, its earlier phases have passed.
    ///
    /// # Errors
    ///
    /// Hands the event back if the time has passed or overflows, or the entity was never spawned.
    #[inline]
    #[doc(alias = "schedule")]
    pub fn send(
        &mut self,
        to: EntityId,
        event: M::Event,
        when: impl Into<When<W::Time>>,
    ) -> Result<(), Refusal<M, W>> {
        match self.check(to, when.into()) {
            Ok(due) => {
                self.enqueue_last(due, Item::Plain(to, event));
                Ok(())
            }
            Err(fault) => Err(self.core.refuse(fault, Some(event))),
        }
    }

    /// As [`send`](Self::send), but returns a key to cancel or reschedule the event by.
    ///
    /// # Errors
    ///
    /// As `send`.
    #[inline]
    pub fn send_keyed(
        &mut self,
        to: EntityId,
        event: M::Event,
        when: impl Into<When<W::Time>>,
    ) -> Result<EventKey, Refusal<M, W>> {
        self.send_special(to, Action::Once(event), when.into())
    }

    /// Sends a copy of `event` at `first` and every `period` after it, as
    /// [`Context::send_periodic`](crate::Context::send_periodic) does.
    ///
    /// # Errors
    ///
    /// As [`send`](Self::send), and if the period does not advance the time.
    pub fn send_periodic(
        &mut self,
        to: EntityId,
        event: M::Event,
        first: impl Into<When<W::Time>>,
        period: <W::Time as Time>::Delay,
    ) -> Result<EventKey, Refusal<M, W>>
    where
        M::Event: Clone,
    {
        self.send_special(to, Action::repeat(event, period), first.into())
    }

    /// Cancels an event and returns it, or `None` if it has gone. A cluster's rank has only the events
    /// of its own entities.
    #[inline]
    pub fn cancel(&mut self, key: EventKey) -> Option<M::Event> {
        self.withdraw(key)?.into_event()
    }

    /// Moves an event to another time, behind those already there, and returns its new key. A
    /// periodic one starts again from that time. `None` if the event has gone.
    ///
    /// # Errors
    ///
    /// If the time has passed or overflows, or in a cluster the event is for another rank's entity.
    /// The event then stays where it was.
    pub fn reschedule(
        &mut self,
        key: EventKey,
        when: impl Into<When<W::Time>>,
    ) -> Result<Option<EventKey>, Error<W::Time>> {
        if self.shared.layout.is_abroad(key.entity()) {
            return Err(self.core.error(ErrorKind::OneProcessOnly, None));
        }
        self.settle();
        let hint = key.hint_for(self.shared.instance);
        let due = self.check(key.entity(), when.into());
        let Some(action) = self.pending_for(key.entity()).table.find(key.name, hint) else {
            return Ok(None);
        };
        let due = due
            .and_then(|due| action.check(due))
            .map_err(|fault| self.core.error(fault, None))?;
        Ok(self
            .withdraw(key)
            .map(|action| self.issue(due, key.entity(), action)))
    }

    #[inline]
    fn send_special(
        &mut self,
        to: EntityId,
        action: Action<M::Event, W::Time>,
        when: When<W::Time>,
    ) -> Result<EventKey, Refusal<M, W>> {
        match self.check(to, when).and_then(|due| action.check(due)) {
            Ok(due) => Ok(self.issue(due, to, action)),
            Err(fault) => Err(self.core.refuse(fault, action.into_event())),
        }
    }

    #[inline]
    fn issue(&mut self, due: Moment, to: EntityId, action: Action<M::Event, W::Time>) -> EventKey {
        self.make_way(to);
        let special = Special::issue(EntityId::SERIAL, &mut self.counters.keys, to, due, action);
        let (name, instance) = (special.name, self.shared.instance);
        let pending = self.pending_at(due, to);
        let ticket = pending.table.issue(special);
        pending.push(due, Body::special(to, due.phase(), ticket));
        EventKey {
            name,
            hint: ticket.hint(),
            instance,
        }
    }

    #[inline]
    fn withdraw(&mut self, key: EventKey) -> Option<Action<M::Event, W::Time>> {
        if key.entity() != EntityId::SERIAL {
            self.settle();
            self.next = None;
        }
        let hint = key.hint_for(self.shared.instance);
        self.pending_for(key.entity()).cancel(key.name, hint)
    }

    #[inline]
    pub(super) fn knows(&self, id: EntityId) -> bool {
        id.index() < self.shared.spawned || id == EntityId::SERIAL
    }

    #[inline]
    fn check(&self, to: EntityId, when: When<W::Time>) -> Result<Moment, Fault<W::Time>> {
        let due = when.check(self.core.open, self.core.round_limit)?;
        if !self.knows(to) {
            Err(ErrorKind::UnknownEntity(to))
        } else if self.shared.layout.is_abroad(to) {
            Err(ErrorKind::OneProcessOnly)
        } else {
            Ok(due)
        }
    }

    /// Enqueues behind all that handlers have sent.
    #[inline]
    pub(super) fn enqueue_last(&mut self, due: Moment, item: Item<M::Event, W::Time>) {
        self.make_way(item.entity());
        self.enqueue(due, item);
    }

    /// Puts all that has been sent to `to` in the queue that its next event will join.
    #[inline]
    fn make_way(&mut self, to: EntityId) {
        if !self.has_events {
            // Most models have all their entities by now, and nothing else has to move with them yet.
            self.has_events = true;
            self.spread();
        }
        if to != EntityId::SERIAL {
            self.settle();
        }
    }

    #[inline]
    pub(super) fn enqueue(&mut self, due: Moment, item: Item<M::Event, W::Time>) {
        self.pending_at(due, item.entity()).insert(due, item);
    }

    /// The queue for an event that is about to be added.
    #[inline]
    fn pending_at(&mut self, due: Moment, to: EntityId) -> &mut Pending<M::Event, W::Time> {
        if to != EntityId::SERIAL {
            self.next = self.next.map(|next| next.min(due));
        }
        self.pending_for(to)
    }

    #[inline]
    pub(super) fn pending_for(&mut self, id: EntityId) -> &mut Pending<M::Event, W::Time> {
        if id == EntityId::SERIAL {
            self.serial.get_or_insert_default()
        } else {
            &mut self.workers[self.shared.layout.owner(id)].pending
        }
    }
}
