//! What the loop does with all but a plain event for a living entity.

use super::Context;
use crate::engine::catch;
use crate::queue::calendar::Entry;
use crate::simulation::pending::{Body, Due};
use crate::{Entity, World};

impl<M: Entity<W>, W: World> Context<'_, M, W> {
    pub(super) fn apply_cancels(&mut self, batch: &[Entry<Body<M::Event>>]) {
        for (id, fault) in self.pending.apply_cancels(batch) {
            self.id = id;
            self.fail(fault, None);
        }
    }

    /// Makes a special's entity the current one, and returns its event, if it holds one.
    #[inline(never)]
    pub(super) fn open(
        &mut self,
        special: u32,
        slots: &mut [Option<M>],
        vacant: &mut usize,
    ) -> Option<M::Event> {
        self.id = self.pending.table.key(special).entity();
        match self.pending.open(special, self.cursor.moment) {
            Due::Event(event) => Some(event),
            Due::Occurrence(next) => {
                let alive = matches!(slots.get(self.ids.slot(self.id)), Some(Some(_)));
                let next = next
                    .map_err(|fault| self.fail(fault, None))
                    .ok()
                    .filter(|_| alive);
                // The next one is scheduled first, so that the handler can cancel it.
                if let Some(due) = next {
                    self.route(due, Body::special(special, due));
                }
                let event = catch(|| self.pending.occurrence(special, next.is_some()));
                event.map_err(|fault| self.fail(fault, None)).ok()?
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
        match catch(|| M::undelivered(event, self.id, self.now())) {
            Ok(Some(record)) => self.emit(record),
            Ok(None) => {}
            Err(fault) => self.fail(fault, None),
        }
    }

    /// Drops the current entity, if it is alive.
    #[inline(never)]
    pub(super) fn bury(&mut self, slots: &mut [Option<M>], vacant: &mut usize) {
        self.despawned = false;
        let entity = slots.get_mut(self.ids.slot(self.id)).and_then(Option::take);
        *vacant += usize::from(entity.is_some());
        if let Err(fault) = catch(|| drop(entity)) {
            self.fail(fault, None);
        }
    }
}
