//! Entities in a checkpoint.

use super::{Counters, Roster};
use crate::checkpoint::rows::Counts;
use crate::engine::EntityId;

impl Counters {
    pub(crate) fn counts(&self) -> Counts {
        let (draws, keys) = (self.random.draws, self.keys);
        Counts { draws, keys }
    }

    pub(crate) fn set(&mut self, counts: Counts) {
        (self.random.draws, self.keys) = (counts.draws, counts.keys);
    }
}

impl<M> Roster<M> {
    pub(crate) fn counts(&self, id: EntityId) -> Counts {
        let counters = self.counters.get(self.ids.slot(id));
        counters.map(Counters::counts).unwrap_or_default()
    }

    /// As [`push`](Self::push). Counters still take no room in a model that never uses them.
    pub(crate) fn restore(&mut self, id: EntityId, entity: M, counts: Counts) {
        let slot = self.slots.len();
        self.push(id, entity);
        if counts != Counts::default() {
            self.counters.resize_with(slot + 1, Counters::default);
            self.counters[slot].set(counts);
        }
    }
}
