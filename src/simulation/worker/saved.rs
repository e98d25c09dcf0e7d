//! Entities in a checkpoint.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Counters, Roster};
use crate::EntityId;
use crate::checkpoint::{Result, Writer};

/// The numbers that have been drawn, and the keys that have been made.
pub(crate) type Counts = (u64, u32);

impl Counters {
    pub(crate) fn counts(&self) -> Counts {
        (self.random.draws, self.keys)
    }

    pub(crate) fn set(&mut self, counts: Counts) {
        (self.random.draws, self.keys) = counts;
    }
}

impl<M: Serialize + DeserializeOwned> Roster<M> {
    pub(crate) fn save(&self, writer: &mut Writer<'_>) -> Result {
        self.iter().try_for_each(|(id, entity)| {
            let counters = self.counters.get(self.ids.slot(id));
            writer.element(&(id, counters.map_or((0, 0), Counters::counts)))?;
            writer.value(entity, "an entity")
        })
    }

    /// As [`push`](Self::push). Counters still take no room in a model that never uses them.
    pub(crate) fn restore(&mut self, id: EntityId, entity: M, counts: Counts) {
        let slot = self.slots.len();
        self.push(id, entity);
        if counts != (0, 0) {
            self.counters.resize_with(slot + 1, Counters::default);
            self.counters[slot].set(counts);
        }
    }
}
