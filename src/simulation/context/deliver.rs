//! Hands an event to its entity, or deals with it if there is none.

use super::Context;
use super::output::Request;
use crate::engine::error::catch;
use crate::queue::calendar::Entry;
use crate::simulation::model::{Entity, World};
use crate::simulation::state::body::{Body, SlotRef};
use crate::simulation::state::queue::Opened;
use crate::simulation::state::roster::Roster;

impl<M: Entity<W>, W: World> Context<'_, M, W> {
    /// Calls the current entity's handler. One that is not alive misses the event silently if that
    /// `was_for_all`.
    #[inline(always)]
    pub(crate) fn deliver(
        &mut self,
        entity: (&mut Roster<M>, usize),
        was_for_all: bool,
        event: M::Event,
    ) {
        let (roster, slot) = entity;
        let Some(entity) = roster.at_mut(slot) else {
            return self.undelivered(was_for_all, event);
        };
        if let Err(fault) = catch(|| entity.handle(event, self)) {
            self.record_failure(fault, None, None);
        }
        if self.despawned {
            self.drop_entity(roster);
        }
    }

    #[cold]
    #[inline(never)]
    pub(super) fn undelivered(&mut self, was_for_all: bool, event: M::Event) {
        self.events = self.events.wrapping_sub(1);
        self.output.undelivered += u64::from(!was_for_all);
        let (id, now) = (self.id, self.now());
        match catch(|| {
            (!was_for_all)
                .then(move || M::undelivered(event, id, now))
                .flatten()
        }) {
            Ok(Some(record)) => self.emit(record),
            Ok(None) => {}
            Err(fault) => self.record_failure(fault, None, None),
        }
    }

    /// Drops the current entity, if it is alive.
    #[inline(never)]
    pub(super) fn drop_entity(&mut self, roster: &mut Roster<M>) {
        self.despawned = false;
        let entity = roster.take(self.slot);
        if let Err(fault) = catch(|| drop(entity)) {
            self.record_failure(fault, None, None);
        }
    }

    /// The event in one of the current entity's stored items, if it holds one.
    #[inline(always)]
    pub(crate) fn open(&mut self, reference: SlotRef, roster: &mut Roster<M>) -> Option<M::Event> {
        if self.shared.tracer.is_none()
            && let Some(event) = self.queue.table.remove_once(reference)
        {
            return Some(event);
        }
        self.open_any(reference, roster)
    }

    #[inline(never)]
    fn open_any(&mut self, reference: SlotRef, roster: &mut Roster<M>) -> Option<M::Event> {
        let is_alive = roster.at(self.slot).is_some();
        if self.shared.tracer.is_some() && is_alive {
            self.trace(reference);
        }
        let Opened {
            event,
            next,
            fault,
            is_despawn,
        } = self.queue.open(reference, self.moment, is_alive);
        if let Some(next) = next {
            // The next occurrence is scheduled first, so that the handler can cancel it.
            let body = Body::stored(self.id, next.phase(), reference, false);
            if self.is_plainly_valid(self.id, next) {
                self.route_plainly(next, body);
            } else {
                self.route(next, body);
            }
        }
        if let Some(fault) = fault {
            self.record_failure(*fault, None, None);
        }
        if is_despawn {
            self.drop_entity(roster);
        }
        self.events = self.events.wrapping_sub(event.is_none().into());
        event
    }

    #[cold]
    fn trace(&mut self, reference: SlotRef) {
        let (Some(tracer), Some((name, action))) =
            (&self.shared.tracer, self.queue.table.get(reference))
        else {
            return;
        };
        if let Some(traced) = tracer.describe(name, action, self.moment) {
            let request = self.ranked(Request::Trace(Box::new(traced)));
            self.output.requests.push(request);
        }
    }

    /// Stores the batch's plain events for traced entities, since only stored ones are traced. These were
    /// sent from outside, or before the trace began.
    #[cold]
    pub(crate) fn store_traced(&mut self) {
        for Entry { value, .. } in self.batch.entries.iter_mut() {
            if self
                .shared
                .tracer
                .as_ref()
                .is_some_and(|tracer| tracer.has(value.receiver()))
            {
                *value = self.queue.store_traced(self.moment, value.take());
            }
        }
    }
}
