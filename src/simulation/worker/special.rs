//! What the loop does with all but a plain event for a living entity.

use super::Context;
use crate::engine::catch;
use crate::simulation::pending::{Body, Due, Ticket};
use crate::{Entity, World};

impl<M: Entity<W>, W: World> Context<'_, M, W> {
    #[inline(never)]
    pub(super) fn apply_cancels(&mut self) {
        for (id, fault) in self.pending.apply_cancels(&self.batch.entries) {
            self.id = id;
            self.record_failure(fault, None);
        }
    }

    /// The event of one of the current entity's specials, if it holds one.
    #[inline(never)]
    pub(super) fn open(
        &mut self,
        ticket: Ticket,
        slots: &mut [Option<M>],
        vacant: &mut usize,
    ) -> Option<M::Event> {
        let is_alive = || matches!(slots.get(self.ids.slot(self.id)), Some(Some(_)));
        match self.pending.open(ticket, self.cursor.moment, is_alive) {
            Due::Event(event) => Some(event),
            Due::Occurrence(copy, next) => {
                // The next one is scheduled first, so that the handler can cancel it.
                self.route(next, Body::special(self.id, next.phase(), ticket));
                copy.map_err(|fault| self.record_failure(fault, None)).ok()
            }
            Due::Last(event, fault) => {
                self.record_failure(fault, None);
                Some(event)
            }
            Due::Despawn => {
                self.bury(slots, vacant);
                None
            }
            Due::Nothing => None,
        }
    }

    #[inline(never)]
    pub(super) fn undelivered(&mut self, event: M::Event) {
        self.effects.undelivered += 1;
        self.cursor.events -= 1;
        match catch(|| M::undelivered(event, self.id, self.now())) {
            Ok(Some(record)) => self.emit(record),
            Ok(None) => {}
            Err(fault) => self.record_failure(fault, None),
        }
    }

    /// Drops the current entity, if it is alive.
    #[inline(never)]
    pub(super) fn bury(&mut self, slots: &mut [Option<M>], vacant: &mut usize) {
        self.despawned = false;
        let entity = slots.get_mut(self.ids.slot(self.id)).and_then(Option::take);
        *vacant += usize::from(entity.is_some());
        if let Err(fault) = catch(|| drop(entity)) {
            self.record_failure(fault, None);
        }
    }
}
