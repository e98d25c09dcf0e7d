//! The entities of one worker.

#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::ops::Range;

use rayon::prelude::*;

use super::columns::{Columns, Counters, shrink};
use super::group::Selection;
use super::ids::Ids;
use crate::engine::id::EntityId;
use crate::engine::moment::Moment;

/// Entities in id order. Memory follows the living.
#[derive(Clone)]
pub(crate) struct Roster<M> {
    /// `None` while an id is reserved, and from a despawn until the next compaction.
    slots: Vec<Option<M>>,
    ids: Ids,
    /// The number of slots whose entity has despawned.
    vacant: usize,
    reserved: BTreeSet<EntityId>,
    pub(crate) columns: Columns,
}

impl<M> Default for Roster<M> {
    fn default() -> Self {
        Self {
            slots: Vec::new(),
            ids: Ids::default(),
            vacant: 0,
            reserved: BTreeSet::new(),
            columns: Columns::default(),
        }
    }
}

/// By slot, which is an entity's place in the roster until the next [`tidy`](Self::tidy).
impl<M> Roster<M> {
    /// The slot of `id`, or a number past all slots.
    #[inline(always)]
    pub(crate) fn slot(&self, id: EntityId) -> usize {
        self.ids.slot(id)
    }

    #[inline(always)]
    pub(crate) fn slots(&self) -> &[Option<M>] {
        &self.slots
    }

    #[inline(always)]
    pub(crate) fn at(&self, slot: usize) -> Option<&M> {
        self.slots.get(slot)?.as_ref()
    }

    #[inline(always)]
    pub(crate) fn at_mut(&mut self, slot: usize) -> Option<&mut M> {
        self.slots.get_mut(slot)?.as_mut()
    }

    /// The slot of `id`, and the slots from there on for as long as their ids are consecutive.
    #[inline]
    pub(crate) fn run_from(&mut self, id: EntityId) -> (usize, &mut [Option<M>]) {
        let slot = self.slot(id).min(self.slots.len());
        let run = &mut self.slots[slot..];
        let len = if run.is_empty() {
            0
        } else {
            self.ids.run_len(slot, id).min(run.len())
        };
        (slot, &mut run[..len])
    }

    /// Despawns the entity, if it is alive.
    #[inline]
    pub(crate) fn take(&mut self, slot: usize) -> Option<M> {
        let entity = self.slots.get_mut(slot)?.take()?;
        self.vacant += 1;
        Some(entity)
    }

    /// Puts back an earlier state of an entity, which may have despawned since, and returns the later.
    pub(crate) fn restore(&mut self, slot: usize, entity: M) -> Option<M> {
        let later = self.slots[slot].replace(entity);
        self.vacant -= usize::from(later.is_none());
        later
    }
}

/// By id.
impl<M> Roster<M> {
    /// The number of living entities.
    pub(crate) fn len(&self) -> usize {
        self.slots.len() - self.vacant - self.reserved.len()
    }

    /// Adds an entity whose id is above all others here.
    #[inline]
    pub(crate) fn push(&mut self, id: EntityId, entity: M) {
        self.ids.push(id, self.slots.len());
        self.slots.push(Some(entity));
    }

    /// Keeps a slot for an id that is above all others here.
    pub(crate) fn reserve(&mut self, id: EntityId) {
        self.ids.push(id, self.slots.len());
        self.slots.push(None);
        self.reserved.insert(id);
    }

    /// The ids that wait for their entities, in order.
    #[cfg(feature = "serde")]
    pub(crate) fn reserved(&self) -> impl Iterator<Item = EntityId> {
        self.reserved.iter().copied()
    }

    /// Fills a reserved slot, or hands the entity back.
    pub(crate) fn fill(&mut self, id: EntityId, entity: M) -> Result<(), M> {
        if !self.reserved.remove(&id) {
            return Err(entity);
        }
        self.slots[self.ids.slot(id)] = Some(entity);
        Ok(())
    }

    #[inline]
    pub(crate) fn get(&self, id: EntityId) -> Option<&M> {
        self.at(self.slot(id))
    }

    #[inline]
    pub(crate) fn get_mut(&mut self, id: EntityId) -> Option<&mut M> {
        self.at_mut(self.slot(id))
    }

    pub(crate) fn remove(&mut self, id: EntityId) -> Option<M> {
        let entity = self.take(self.slot(id))?;
        self.tidy();
        Some(entity)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (EntityId, &M)> {
        let mut ids = self.ids.iter();
        (self.slots.iter()).filter_map(move |slot| Some((ids.next()?, slot.as_ref()?)))
    }

    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = (EntityId, &mut M)> {
        let mut ids = self.ids.iter();
        (self.slots.iter_mut()).filter_map(move |slot| Some((ids.next()?, slot.as_mut()?)))
    }

    pub(crate) fn par_iter(&self) -> impl ParallelIterator<Item = (EntityId, &M)>
    where
        M: Sync,
    {
        let (slots, ids) = (self.slots.par_iter().enumerate(), &self.ids);
        slots.filter_map(move |(at, slot)| slot.as_ref().map(|entity| (ids.id(at), entity)))
    }

    pub(crate) fn par_iter_mut(&mut self) -> impl ParallelIterator<Item = (EntityId, &mut M)>
    where
        M: Send,
    {
        let (slots, ids) = (self.slots.par_iter_mut().enumerate(), &self.ids);
        slots.filter_map(move |(at, slot)| slot.as_mut().map(|entity| (ids.id(at), entity)))
    }

    /// Gives `sink` the ids that a multicast to `members` goes to in `batch`.
    pub(crate) fn for_each_member(
        &self,
        members: Selection<'_>,
        (columns, batch): (&Columns, Moment),
        mut sink: impl FnMut(EntityId),
    ) {
        let Selection::Living(ids) = members else {
            return members.listed().for_each(sink);
        };
        self.runs_of_all(ids, (columns, batch), |run| {
            let living = run.map(EntityId::new).filter(|&id| self.get(id).is_some());
            living.for_each(&mut sink);
        });
    }

    /// Gives `sink` ascending runs of ids that cover all entities among `ids` that are members of
    /// [`Group::ALL`](crate::Group::ALL) in `batch`. The other ids in them are not alive.
    pub(crate) fn runs_of_all(
        &self,
        ids: Range<u64>,
        (columns, batch): (&Columns, Moment),
        mut sink: impl FnMut(Range<u64>),
    ) {
        let slot = |id| {
            let (Ok(slot) | Err(slot)) = self.ids.find(EntityId::new(id));
            slot.min(self.slots.len())
        };
        let waiting = columns
            .children
            .iter()
            .filter(|&&(_, first)| first >= batch);
        let mut waiting = waiting.map(|(id, _)| id.index()).peekable();
        self.ids.runs(slot(ids.start)..slot(ids.end), |mut run| {
            while let Some(child) = waiting.next_if(|&child| child < run.end) {
                if child >= run.start {
                    sink(std::mem::replace(&mut run.start, child + 1)..child);
                }
            }
            sink(run);
        });
    }
}

/// Rearranging.
impl<M> Roster<M> {
    /// The id that lies `fraction` of the way through the living, if there are any.
    pub(crate) fn quantile(&self, fraction: f64) -> Option<EntityId> {
        let last = self.ids.id(self.slots.len().checked_sub(1)?);
        let nth = (fraction * self.len() as f64).round() as usize;
        let id = match self.slots.len() - self.len() {
            0 => (nth < self.len()).then(|| self.ids.id(nth)),
            _ => self.iter().nth(nth).map(|(id, _)| id),
        };
        id.or(Some(EntityId::new(last.index() + 1)))
    }

    /// Whether half of the slots are vacant. Closing the gaps then costs O(1) for each despawn.
    #[inline(always)]
    pub(crate) fn is_untidy(&self) -> bool {
        self.vacant > self.slots.len() / 2 + 32
    }

    #[inline]
    pub(crate) fn tidy(&mut self) {
        if self.is_untidy() {
            self.compact();
        }
    }

    #[inline(never)]
    fn compact(&mut self) {
        let (old, counters) = (std::mem::take(&mut self.ids), &mut self.columns.counters);
        let (mut kept, mut counted) = (0, 0);
        for (slot, id) in (0..self.slots.len()).zip(old.iter()) {
            if self.slots[slot].is_some() || self.reserved.contains(&id) {
                self.ids.push(id, kept);
                self.slots.swap(kept, slot);
                if slot < counters.len() {
                    counters.swap(kept, slot);
                    counted = kept + 1;
                }
                kept += 1;
            }
        }
        self.slots.truncate(kept);
        counters.truncate(counted);
        self.vacant = 0;
        let children = &mut self.columns.children;
        children.retain(|&(id, _)| self.ids.slot(id) < kept);
        self.columns.children_kept = self.columns.children_kept.min(children.len());
        self.shrink();
    }

    fn shrink(&mut self) {
        shrink(&mut self.slots);
        shrink(&mut self.columns.counters);
        shrink(&mut self.columns.children);
    }

    /// Takes out the entities from `id` up.
    pub(crate) fn split_off(&mut self, id: EntityId) -> Self {
        let (Ok(at) | Err(at)) = self.ids.find(id);
        if at >= self.slots.len() {
            return Self::default();
        } else if at == 0 {
            return std::mem::take(self);
        }
        let Columns {
            counters, children, ..
        } = &mut self.columns;
        let mut tail = Self {
            slots: self.slots.split_off(at),
            ids: self.ids.split_off(at),
            vacant: 0,
            reserved: self.reserved.split_off(&id),
            columns: Columns {
                counters: counters.split_off(at.min(counters.len())),
                children: children.split_off(children.partition_point(|child| child.0 < id)),
                children_kept: 0,
            },
        };
        if self.vacant > 0 {
            let empty = tail.slots.iter().filter(|slot| slot.is_none()).count();
            tail.vacant = empty - tail.reserved.len();
            self.vacant -= tail.vacant;
        }
        self.shrink();
        tail
    }

    /// Adds entities whose ids are above all others here.
    pub(crate) fn append(&mut self, mut tail: Self) {
        let at = self.slots.len();
        if at == 0 {
            *self = tail;
        } else if !tail.slots.is_empty() {
            let (columns, later) = (&mut self.columns, &mut tail.columns);
            if !later.counters.is_empty() {
                columns.counters.resize_with(at, Counters::default);
                columns.counters.append(&mut later.counters);
            }
            columns.children.append(&mut later.children);
            self.slots.append(&mut tail.slots);
            self.vacant += tail.vacant;
            self.reserved.append(&mut tail.reserved);
            self.ids.append(&tail.ids, at);
        }
    }
}
