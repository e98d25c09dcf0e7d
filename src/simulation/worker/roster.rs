//! The entities of one worker.

#[cfg(test)]
mod tests;

use super::Ids;
use crate::{EntityId, Random};

/// What the engine keeps for an entity that draws random numbers or makes keys.
#[derive(Clone, Default)]
pub(crate) struct Counters {
    pub(crate) random: Random,
    pub(crate) keys: u32,
}

/// Entities in id order. Memory follows the living.
pub(crate) struct Roster<M> {
    /// `None` from a despawn until the next compaction.
    pub(super) slots: Vec<Option<M>>,
    /// By slot. Empty or short until an entity needs it.
    pub(super) counters: Vec<Counters>,
    pub(super) ids: Ids,
    pub(super) vacant: usize,
}

impl<M> Default for Roster<M> {
    fn default() -> Self {
        Self {
            slots: Vec::new(),
            counters: Vec::new(),
            ids: Ids::default(),
            vacant: 0,
        }
    }
}

impl<M> Roster<M> {
    /// The number of living entities.
    pub(crate) fn len(&self) -> usize {
        self.slots.len() - self.vacant
    }

    /// Adds an entity whose id is above all others here.
    #[inline]
    pub(crate) fn push(&mut self, id: EntityId, entity: M) {
        self.ids.push(id, self.slots.len());
        self.slots.push(Some(entity));
    }

    pub(crate) fn get(&self, id: EntityId) -> Option<&M> {
        self.slots.get(self.ids.slot(id))?.as_ref()
    }

    pub(crate) fn get_mut(&mut self, id: EntityId) -> Option<&mut M> {
        self.slots.get_mut(self.ids.slot(id))?.as_mut()
    }

    pub(crate) fn remove(&mut self, id: EntityId) -> Option<M> {
        let entity = self.slots.get_mut(self.ids.slot(id))?.take()?;
        self.vacant += 1;
        self.tidy();
        Some(entity)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (EntityId, &M)> {
        self.ids
            .iter()
            .zip(&self.slots)
            .filter_map(|(id, slot)| Some((id, slot.as_ref()?)))
    }

    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = (EntityId, &mut M)> {
        self.ids
            .iter()
            .zip(&mut self.slots)
            .filter_map(|(id, slot)| Some((id, slot.as_mut()?)))
    }

    pub(crate) fn counters_mut(&mut self) -> &mut [Counters] {
        &mut self.counters
    }

    /// The id that lies `fraction` of the way through the living, if there are any.
    pub(crate) fn quantile(&self, fraction: f64) -> Option<EntityId> {
        let last = self.ids.id(self.slots.len().checked_sub(1)?);
        let nth = (fraction * self.len() as f64).round() as usize;
        let id = match self.vacant {
            0 => (nth < self.len()).then(|| self.ids.id(nth)),
            _ => self.iter().nth(nth).map(|(id, _)| id),
        };
        id.or(Some(EntityId::new(last.index() + 1)))
    }

    /// Closes the gaps once they are half of the slots, which costs O(1) for each despawn.
    #[inline]
    pub(crate) fn tidy(&mut self) {
        if self.vacant > self.slots.len() / 2 + 32 {
            self.compact();
        }
    }

    fn compact(&mut self) {
        let old = std::mem::take(&mut self.ids);
        let living = old
            .iter()
            .zip(&self.slots)
            .filter(|(_, slot)| slot.is_some());
        for (slot, (id, _)) in living.enumerate() {
            self.ids.push(id, slot);
        }
        let mut slots = self.slots.iter();
        self.counters
            .retain(|_| slots.next().is_some_and(Option::is_some));
        self.slots.retain(Option::is_some);
        self.vacant = 0;
        self.shrink();
    }

    fn shrink(&mut self) {
        self.slots.shrink_to_fit();
        self.counters.shrink_to_fit();
    }

    /// Takes out the entities from `id` up.
    pub(crate) fn split_off(&mut self, id: EntityId) -> Self {
        let (Ok(at) | Err(at)) = self.ids.find(id);
        if at >= self.slots.len() {
            return Self::default();
        } else if at == 0 {
            return std::mem::take(self);
        }
        let mut tail = Self {
            slots: self.slots.split_off(at),
            ids: self.ids.split_off(at),
            ..Self::default()
        };
        tail.counters = self.counters.split_off(at.min(self.counters.len()));
        tail.vacant = tail.slots.iter().filter(|slot| slot.is_none()).count();
        self.vacant -= tail.vacant;
        self.shrink();

        tail
    }

    /// Adds entities whose ids are above all others here.
    pub(crate) fn append(&mut self, mut tail: Self) {
        let at = self.slots.len();
        if at == 0 {
            *self = tail;
        } else if !tail.slots.is_empty() {
            if !tail.counters.is_empty() {
                self.counters.resize_with(at, Counters::default);
                self.counters.append(&mut tail.counters);
            }
            self.slots.append(&mut tail.slots);
            self.vacant += tail.vacant;
            self.ids.append(&tail.ids, at);
        }
    }
}
