//! The entities of one worker.

#[cfg(test)]
mod tests;

use crate::{EntityId, Random};

/// What the engine keeps for an entity that draws random numbers or makes keys.
#[derive(Clone, Default)]
pub(crate) struct Counters {
    pub(crate) random: Random,
    pub(crate) keys: u32,
}

/// Entities in id order. Ids are never reused, so those of the despawned leave gaps; memory follows
/// the living, and a model without gaps finds an entity with one subtraction.
pub(crate) struct Roster<M> {
    /// `None` from a despawn until the next compaction.
    pub(super) slots: Vec<Option<M>>,
    /// By slot. Empty or short until an entity needs it.
    pub(super) counters: Vec<Counters>,
    pub(super) ids: Ids,
    pub(super) vacant: usize,
}

/// The id of each slot, as runs of consecutive ones.
#[derive(Default)]
pub(super) struct Ids {
    earlier: Vec<Run>,
    last: Run,
}

/// Where a run starts. It ends at the next run's slot.
#[derive(Clone, Copy, Default)]
struct Run {
    id: u64,
    slot: usize,
}

impl Ids {
    /// The slot of `id`, if it has one. Otherwise a value past the last slot.
    #[inline(always)]
    pub(super) fn slot(&self, id: EntityId) -> usize {
        if id.index() >= self.last.id {
            self.guess(id)
        } else {
            self.search(id.index()).unwrap_or(usize::MAX)
        }
    }

    /// As `slot` for the ids after the last gap, and anything for the rest.
    #[inline(always)]
    pub(super) fn guess(&self, id: EntityId) -> usize {
        // Slots never outrun ids, so for those ids this does not wrap.
        let slot = id
            .index()
            .wrapping_sub(self.last.id - self.last.slot as u64);
        slot.try_into().unwrap_or(usize::MAX)
    }

    #[cold]
    #[inline(never)]
    fn search(&self, id: u64) -> Result<usize, usize> {
        let next = self.earlier.partition_point(|run| run.id <= id);
        let end = self.earlier.get(next).unwrap_or(&self.last).slot;
        match self.earlier[..next].last() {
            Some(run) if id - run.id < (end - run.slot) as u64 => {
                Ok(run.slot + (id - run.id) as usize)
            }
            _ => Err(end),
        }
    }

    fn id(&self, slot: usize) -> EntityId {
        let run = if slot >= self.last.slot {
            self.last
        } else {
            self.earlier[self.earlier.partition_point(|run| run.slot <= slot) - 1]
        };
        EntityId::new(run.id + (slot - run.slot) as u64)
    }

    /// The id of each slot in turn, without end.
    fn iter(&self) -> impl Iterator<Item = EntityId> {
        let ends = self.earlier.iter().skip(1).chain([&self.last]);
        let runs = self
            .earlier
            .iter()
            .zip(ends)
            .map(|(run, next)| run.id..run.id + (next.slot - run.slot) as u64);
        runs.chain(std::iter::once(self.last.id..u64::MAX))
            .flatten()
            .map(EntityId::new)
    }

    fn runs(&self) -> impl Iterator<Item = Run> {
        self.earlier.iter().copied().chain([self.last])
    }

    /// Notes that `slot`, which is past all that are in use, holds `id`.
    #[inline]
    fn extend(&mut self, run: Run) {
        if run.slot == self.last.slot {
            self.last = run;
        } else if run.id != self.last.id + (run.slot - self.last.slot) as u64 {
            self.earlier.push(std::mem::replace(&mut self.last, run));
        }
    }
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
        self.ids.extend(Run {
            id: id.index(),
            slot: self.slots.len(),
        });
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
        let old = std::mem::take(self);
        self.slots.reserve(old.len());
        let mut counters = old.counters.into_iter();
        for (id, slot) in old.ids.iter().zip(old.slots) {
            let counters = counters.next();
            if let Some(entity) = slot {
                self.push(id, entity);
                self.counters.extend(counters);
            }
        }
    }

    /// Takes out the entities from `id` up.
    pub(crate) fn split_off(&mut self, id: EntityId) -> Self {
        let at = if id.index() >= self.ids.last.id {
            self.ids.slot(id)
        } else {
            self.ids.search(id.index()).unwrap_or_else(|next| next)
        };
        if at >= self.slots.len() {
            return Self::default();
        } else if at == 0 {
            return std::mem::take(self);
        }
        let mut tail = Self {
            slots: self.slots.split_off(at),
            ..Self::default()
        };
        tail.counters = self.counters.split_off(at.min(self.counters.len()));
        tail.vacant = tail.slots.iter().filter(|slot| slot.is_none()).count();
        self.vacant -= tail.vacant;
        self.slots.shrink_to_fit();
        self.counters.shrink_to_fit();

        let ids = std::mem::take(&mut self.ids);
        tail.ids.extend(Run {
            id: ids.id(at).index(),
            slot: 0,
        });
        for run in ids.runs() {
            match run.slot.checked_sub(at) {
                None => self.ids.extend(run),
                Some(slot) => tail.ids.extend(Run { slot, ..run }),
            }
        }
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
            tail.ids.runs().for_each(|run| {
                self.ids.extend(Run {
                    slot: run.slot + at,
                    ..run
                })
            });
        }
    }
}
