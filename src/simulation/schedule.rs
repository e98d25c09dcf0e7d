//! Scheduling by the owner: between runs, or in a serial event.

use super::Simulation;
use super::key::{EventKey, Hint};
use super::model::{Entity, World};
use super::rules::Sender;
use super::state::item::{Action, Named};
use super::state::queue::LocalQueue;
use crate::engine::error::{Error, ErrorKind, Failure, Fault};
use crate::engine::id::EntityId;
use crate::engine::moment::Moment;
use crate::engine::when::When;
use crate::time::Time;

pub(super) type Refusal<M, W> = Failure<<M as Entity<W>>::Event, <W as World>::Time>;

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
                self.enqueue(due, to, event);
                Ok(())
            }
            Err(fault) => Err(self.refuse(fault, to, Some(event))),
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
        self.send_action(to, Action::Once(event), when.into())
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
        self.send_action(to, Action::repeat(event, period), first.into())
    }

    /// Cancels an event and returns it, or `None` if it has gone. A cluster's rank has only the events
    /// of its own entities.
    #[inline]
    pub fn cancel(&mut self, key: EventKey) -> Option<M::Event> {
        let hint = self.hint(key)?;
        match key.entity() {
            EntityId::MULTICAST => Some(self.withdraw_multicast(key.name)?.0.event),
            id => self.queue_of(id).cancel(key.name, hint)?.into_event(),
        }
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
        let (to, when) = (key.entity(), when.into());
        let moved = match self.hint(key) {
            Some(_) if to == EntityId::MULTICAST => self.reschedule_multicast(key.name, when),
            _ if to != EntityId::MULTICAST && self.partitions.layout().is_remote(to) => {
                Err(ErrorKind::OneProcessOnly)
            }
            Some(hint) => self.reschedule_event(key, hint, when),
            None => Ok(None),
        };
        moved.map_err(|fault| self.refuse(fault, to, None).error)
    }

    fn reschedule_event(
        &mut self,
        key: EventKey,
        hint: Hint,
        when: When<W::Time>,
    ) -> Result<Option<EventKey>, Fault<W::Time>> {
        let (to, due) = (key.entity(), self.check(key.entity(), when));
        let queue = self.queue_of(to);
        let Some(action) = queue.table.find(key.name, hint) else {
            return Ok(None);
        };
        let due = action.check(due?)?;
        let action = queue.cancel(key.name, hint);
        Ok(action.map(|action| self.issue(due, to, action)))
    }

    #[inline]
    fn send_action(
        &mut self,
        to: EntityId,
        action: Action<M::Event, W::Time>,
        when: When<W::Time>,
    ) -> Result<EventKey, Refusal<M, W>> {
        match self.check(to, when).and_then(|due| action.check(due)) {
            Ok(due) => Ok(self.issue(due, to, action)),
            Err(fault) => Err(self.refuse(fault, to, action.into_event())),
        }
    }

    #[inline]
    fn issue(&mut self, due: Moment, to: EntityId, action: Action<M::Event, W::Time>) -> EventKey {
        let named = Named::issue(
            EntityId::SERIAL,
            &mut self.owner.counters.keys,
            to,
            due,
            action,
        );
        let (name, instance) = (named.name, self.shared.instance);
        let queue = self.queue_for(to, due);
        let (body, slot) = queue.table.issue(named, due.phase());
        queue.push(due, body);
        EventKey {
            name,
            slot,
            instance,
        }
    }

    #[inline]
    pub(super) fn sender(&self) -> Sender<'_, W::Time> {
        Sender {
            entity: None,
            open: self.core.clock.open,
            known: self.owner.ids.spawned,
            rules: &self.core.clock.rules,
            layout: self.partitions.layout(),
        }
    }

    #[inline]
    fn check(&self, to: EntityId, when: When<W::Time>) -> Result<Moment, Fault<W::Time>> {
        let target = when
            .resolve(self.core.clock.open)
            .map_err(ErrorKind::Time)?;
        self.sender().check(to, target)
    }

    #[cold]
    fn refuse(
        &self,
        fault: Fault<W::Time>,
        to: EntityId,
        event: Option<M::Event>,
    ) -> Refusal<M, W> {
        let error = self.core.error(fault, None).sent_to(Some(to), None);
        Failure { error, event }
    }

    /// Where to look for the key's event, unless its time has passed.
    #[inline]
    pub(super) fn hint(&self, key: EventKey) -> Option<Hint> {
        key.hint(self.shared.instance, self.core.clock.open.ordinal())
    }

    /// Enqueues a plain event that has been checked, behind all that handlers have sent.
    #[inline]
    pub(super) fn enqueue(&mut self, due: Moment, to: EntityId, event: M::Event) {
        let item = self.shared.item(Some(EntityId::SERIAL), to, event);
        self.queue_for(to, due).insert(due, item);
    }

    /// The queue to which an event for `to` is about to be added.
    #[inline]
    pub(super) fn queue_for(
        &mut self,
        to: EntityId,
        due: Moment,
    ) -> &mut LocalQueue<M::Event, W::Time> {
        if to == EntityId::SERIAL {
            return self.owner.serial_queue();
        }
        self.spread_before_first_event();
        self.partitions.queue_for(to, due)
    }

    /// The queue of `id`'s events.
    #[inline]
    pub(super) fn queue_of(&mut self, id: EntityId) -> &mut LocalQueue<M::Event, W::Time> {
        match id {
            EntityId::SERIAL => self.owner.serial_queue(),
            _ => self.partitions.queue(id),
        }
    }

    /// Most models have all their entities by their first event, and no event has to move with them yet.
    #[inline]
    pub(super) fn spread_before_first_event(&mut self) {
        if !std::mem::replace(&mut self.runtime.has_events, true) {
            self.spread();
        }
    }
}
