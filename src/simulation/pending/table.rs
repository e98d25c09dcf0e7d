//! Where keyed events wait, and how their keys find them.

use hashbrown::HashTable;

use super::{Action, Body, Item, Special};
use crate::engine::Moment;
use crate::prefetch::prefetch;
use crate::queue::calendar::Entry;
use crate::simulation::key::Hint;
use crate::{EntityId, EventKey, Time};

/// The [`Special`]s of one worker. Exactly one queue entry refers to each slot in use.
///
/// A cancel empties the slot at once. The slot is freed when that entry is met, or swept.
pub(crate) struct Table<E, T: Time> {
    slots: Vec<Slot<E, T>>,
    free: Vec<u32>,
    /// The slots of events that their keys' hints do not lead to.
    index: HashTable<u32>,
    /// Whether the index has all the others too, since a key has been used that had lost its hint.
    index_all: bool,
    /// How many slots hold a cancel.
    cancels: usize,
    /// Slots that are empty but not yet free.
    cancelled: usize,
}

struct Slot<E, T: Time> {
    key: EventKey,
    action: Option<Action<E, T>>,
}

impl<E, T: Time> Default for Table<E, T> {
    fn default() -> Self {
        Self {
            slots: Vec::new(),
            free: Vec::new(),
            index: HashTable::new(),
            index_all: false,
            cancels: 0,
            cancelled: 0,
        }
    }
}

impl<E, T: Time> Table<E, T> {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub(crate) fn cancelled(&self) -> usize {
        self.cancelled
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.slots.len() - self.free.len()
    }

    #[inline]
    pub(crate) fn bytes(&self) -> usize {
        size_of_val(&self.slots[..])
    }

    #[inline]
    pub(crate) fn has_cancels(&self) -> bool {
        self.cancels > 0
    }

    /// The slot that the next special will get.
    #[inline]
    pub(crate) fn next_slot(&self) -> u32 {
        let fresh = || {
            u32::try_from(self.slots.len())
                .ok()
                .filter(|&slot| slot != Hint::NONE)
        };
        self.free
            .last()
            .copied()
            .or_else(fresh)
            .expect("a worker holds under 2^32 keyed events")
    }

    #[inline]
    pub(crate) fn insert(&mut self, Special { key, action }: Special<E, T>) -> u32 {
        let slot = self.next_slot();
        let indexed = action.is_event() && self.needs_index(key, slot);
        self.cancels += usize::from(matches!(action, Action::Cancel));
        let filled = Slot {
            key,
            action: Some(action),
        };
        match self.free.pop() {
            Some(_) => self.slots[slot as usize] = filled,
            None => self.slots.push(filled),
        }
        if indexed {
            self.add_to_index(slot);
        }
        slot
    }

    #[inline]
    fn needs_index(&self, key: EventKey, slot: u32) -> bool {
        key.hint.slot != slot || self.index_all
    }

    #[inline(never)]
    fn add_to_index(&mut self, slot: u32) {
        let hash = |&slot: &u32| self.slots[slot as usize].key.fingerprint();
        self.index.insert_unique(hash(&slot), slot, hash);
    }

    /// Takes what is in a slot.
    #[inline(always)]
    fn empty(&mut self, slot: u32) -> Option<Action<E, T>> {
        let key = self.key(slot);
        let action = self.slots[slot as usize].action.take()?;
        self.cancels -= usize::from(matches!(action, Action::Cancel));
        if self.needs_index(key, slot)
            && let Ok(entry) = self
                .index
                .find_entry(key.fingerprint(), |&other| other == slot)
        {
            entry.remove();
        }
        Some(action)
    }

    /// The slot of the pending event that has this key.
    #[inline(always)]
    fn locate(&mut self, key: EventKey) -> Option<u32> {
        let hinted = self.slots.get(key.hint.slot as usize);
        if hinted.is_some_and(|slot| {
            slot.key == key && slot.action.as_ref().is_some_and(Action::is_event)
        }) {
            Some(key.hint.slot)
        } else {
            self.search(key)
        }
    }

    #[inline(never)]
    fn search(&mut self, key: EventKey) -> Option<u32> {
        let found = self
            .index
            .find(key.fingerprint(), |&slot| self.key(slot) == key)
            .copied();
        if found.is_some() || key.hint.slot != Hint::NONE || self.index_all {
            return found;
        }
        for slot in 0..self.slots.len() as u32 {
            if self.action(slot).is_some_and(Action::is_event)
                && !self.needs_index(self.key(slot), slot)
            {
                self.add_to_index(slot);
            }
        }
        self.index_all = true;
        self.search(key)
    }

    #[inline]
    pub(crate) fn key(&self, slot: u32) -> EventKey {
        self.slots[slot as usize].key
    }

    /// `None` if it was cancelled.
    #[inline]
    pub(crate) fn action(&self, slot: u32) -> Option<&Action<E, T>> {
        self.slots[slot as usize].action.as_ref()
    }

    #[inline]
    pub(crate) fn action_mut(&mut self, slot: u32) -> Option<&mut Action<E, T>> {
        self.slots[slot as usize].action.as_mut()
    }

    #[inline]
    pub(crate) fn find(&mut self, key: EventKey) -> Option<&Action<E, T>> {
        self.locate(key).and_then(|slot| self.action(slot))
    }

    #[inline]
    pub(crate) fn cancel(&mut self, key: EventKey) -> Option<Action<E, T>> {
        let slot = self.locate(key)?;
        self.cancelled += 1;
        self.empty(slot)
    }

    /// Frees a slot whose entry has left the queue. `None` if it was cancelled.
    #[inline]
    pub(crate) fn remove(&mut self, slot: u32) -> Option<Special<E, T>> {
        self.free.push(slot);
        let action = self.empty(slot);
        self.cancelled -= usize::from(action.is_none());
        Some(Special {
            key: self.key(slot),
            action: action?,
        })
    }

    /// Starts to bring a slot into the cache.
    #[inline(always)]
    pub(crate) fn fetch(&self, slot: u32) {
        prefetch(self.slots.as_ptr().wrapping_add(slot as usize));
    }

    /// Whether `body` is neither a cancelled event nor a cancel.
    #[inline(always)]
    pub(crate) fn is_live(&self, body: &Body<E>) -> bool {
        !matches!(*body, Body::Special { slot, .. } if matches!(self.action(slot), None | Some(Action::Cancel)))
    }

    #[inline(always)]
    pub(crate) fn is_cancelled(&self, body: &Body<E>) -> bool {
        matches!(*body, Body::Special { slot, .. } if self.action(slot).is_none())
    }

    /// Whether `body` is that of a cancelled event. If so its slot is freed, and its entry must go.
    #[inline]
    pub(crate) fn shed(&mut self, body: &Body<E>) -> bool {
        matches!(*body, Body::Special { slot, .. } if self.is_cancelled(body) && self.remove(slot).is_none())
    }

    #[inline(always)]
    pub(crate) fn receiver(&self, body: &Body<E>) -> EntityId {
        match *body {
            Body::Plain(address, _) => address.entity(),
            Body::Special { slot, .. } => self.key(slot).entity(),
        }
    }

    /// Makes an entry that is leaving this worker complete in itself. `None` if it was cancelled.
    #[inline]
    pub(crate) fn take(&mut self, entry: Entry<Body<E>>) -> Option<(Moment, Item<E, T>)> {
        let due = Moment::new(entry.time, entry.value.phase());
        Some(match entry.value {
            Body::Plain(address, event) => (due, Item::Plain(address.entity(), event)),
            Body::Special { slot, .. } => (due, Item::Special(self.remove(slot)?)),
        })
    }

    /// Gives back the memory of a large table that has emptied.
    pub(crate) fn release(&mut self) {
        if self.is_empty() && self.slots.len() > 1024 {
            *self = Self::default();
        }
    }
}
