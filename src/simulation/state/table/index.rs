//! How a key finds its event: by its hint, or else by the hash of its name.

use super::{Slot, Table};
use crate::simulation::key::{Hint, Name};
use crate::simulation::state::body::{Body, SlotRef};
use crate::simulation::state::item::Action;
use crate::time::Time;

impl<E, T: Time> Table<E, T> {
    /// The pending event that has this name.
    #[inline]
    pub(crate) fn find(&mut self, name: Name, hint: Hint) -> Option<&Action<E, T>> {
        let slot = self.locate(name, hint)?;
        self.slots[slot as usize].action.as_ref()
    }

    /// Takes out the pending event that has this name. Its reference becomes stale.
    #[inline(always)]
    pub(crate) fn cancel(&mut self, name: Name, hint: Hint) -> Option<Action<E, T>> {
        let slot = self.locate(name, hint)?;
        let action = self.vacate(slot);
        self.counts.stale += 1;
        action
    }

    /// Unless that would need the index or the journal, gives the pending event in `slot` the name that `rename` makes of it, and returns the body that now
    /// stands for it. Its old reference becomes stale. It is a cancel and an issue, but the event stays put.
    #[inline(always)]
    pub(crate) fn reissue(
        &mut self,
        slot: u32,
        phase: u8,
        rename: impl FnOnce(&mut Action<E, T>) -> Name,
    ) -> Option<(Name, Body<E>)> {
        let is_journaling = self.is_journaling();
        let place = &mut self.slots[slot as usize];
        if place.indexed || self.index_all || is_journaling || place.generation >= u32::MAX - 1 {
            return None;
        }
        let name = rename(place.action.as_mut()?);
        place.name = name;
        place.generation += 1;
        self.counts.stale += 1;
        let reference = SlotRef {
            slot,
            generation: place.generation,
        };
        Some((name, Body::stored(name.entity(), phase, reference, false)))
    }

    /// The action in a slot that [`locate`](Self::locate) has given.
    #[inline(always)]
    pub(crate) fn action(&self, slot: u32) -> Option<&Action<E, T>> {
        self.slots[slot as usize].action.as_ref()
    }

    /// The slot of the pending event that has this name.
    #[inline(always)]
    pub(crate) fn locate(&mut self, name: Name, hint: Hint) -> Option<u32> {
        match self.slots.get(hint.slot as usize) {
            Some(place) if place.name == name && place.is_keyed() => Some(hint.slot),
            _ if hint.is_current && self.index.is_empty() => None,
            _ => self.search(name, hint),
        }
    }

    #[inline(never)]
    fn search(&mut self, name: Name, hint: Hint) -> Option<u32> {
        let has_name = |&slot: &u32| self.slots[slot as usize].name == name;
        let found = self.index.find(name.fingerprint(), has_name).copied();
        if found.is_some() || hint.is_current || self.index_all {
            return found;
        }
        for slot in 0..self.slots.len() {
            if self.slots[slot].is_keyed() && !self.slots[slot].indexed {
                self.add_to_index(slot as u32);
            }
        }
        self.index_all = true;
        self.search(name, hint)
    }

    #[inline(never)]
    pub(super) fn add_to_index(&mut self, slot: u32) {
        self.slots[slot as usize].indexed = true;
        let hash = |&slot: &u32| self.slots[slot as usize].name.fingerprint();
        self.index.insert_unique(hash(&slot), slot, hash);
    }

    #[inline(never)]
    pub(super) fn remove_from_index(&mut self, slot: u32) {
        let place = &mut self.slots[slot as usize];
        place.indexed = false;
        let hash = place.name.fingerprint();
        if let Ok(entry) = self.index.find_entry(hash, |&other| other == slot) {
            entry.remove();
        }
    }
}

impl<E, T: Time> Slot<E, T> {
    #[inline(always)]
    pub(super) fn is_keyed(&self) -> bool {
        self.action.as_ref().is_some_and(Action::is_keyed)
    }
}
