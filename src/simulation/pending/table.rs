//! Where keyed events wait, and how their keys find them.

use hashbrown::HashTable;

use super::{Action, Body, Item, Special};
use crate::engine::Moment;
use crate::queue::calendar::Entry;
use crate::{EntityId, EventKey, Time};

/// The [`Special`]s of one worker. Exactly one queue entry refers to each slot in use.
///
/// A cancel empties the slot at once. The slot is freed when that entry is met, or swept.
pub(crate) struct Table<E, T: Time> {
    slots: Vec<Slot<E, T>>,
    free: Vec<u32>,
    /// The slots of events, by key.
    index: HashTable<u32>,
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
            cancelled: 0,
        }
    }
}

impl<E, T: Time> Table<E, T> {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.slots.len() == self.free.len()
    }

    #[inline]
    pub(crate) fn cancelled(&self) -> usize {
        self.cancelled
    }

    #[inline]
    pub(crate) fn insert(&mut self, Special { key, action }: Special<E, T>) -> u32 {
        let is_event = action.is_event();
        let filled = Slot {
            key,
            action: Some(action),
        };
        let slot = if let Some(slot) = self.free.pop() {
            self.slots[slot as usize] = filled;
            slot
        } else {
            self.slots.push(filled);
            u32::try_from(self.slots.len()).expect("a worker holds under 2^32 keyed events") - 1
        };
        if is_event {
            let rehash = |&slot: &u32| self.slots[slot as usize].key.fingerprint();
            self.index.insert_unique(key.fingerprint(), slot, rehash);
        }
        slot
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

    pub(crate) fn find(&self, key: EventKey) -> Option<&Action<E, T>> {
        self.action(
            *self
                .index
                .find(key.fingerprint(), |&slot| self.key(slot) == key)?,
        )
    }

    #[inline]
    pub(crate) fn cancel(&mut self, key: EventKey) -> Option<Action<E, T>> {
        let has_key = |&slot: &u32| self.slots[slot as usize].key == key;
        let (slot, _) = self
            .index
            .find_entry(key.fingerprint(), has_key)
            .ok()?
            .remove();
        self.cancelled += 1;
        self.slots[slot as usize].action.take()
    }

    /// Frees a slot whose entry has left the queue. `None` if it was cancelled.
    #[inline]
    pub(crate) fn remove(&mut self, slot: u32) -> Option<Special<E, T>> {
        self.free.push(slot);
        let Slot { key, action } = &mut self.slots[slot as usize];
        let Some(action) = action.take() else {
            self.cancelled -= 1;
            return None;
        };
        if let Ok(entry) = self
            .index
            .find_entry(key.fingerprint(), |&other| other == slot)
        {
            entry.remove();
        }
        Some(Special { key: *key, action })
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
