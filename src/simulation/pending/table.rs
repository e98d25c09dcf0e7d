//! Where keyed events wait, and how their keys find them.

use hashbrown::HashTable;

use super::{Action, Body, Special};
use crate::Time;
use crate::prefetch::prefetch;
use crate::simulation::key::{Hint, Name};

/// A table with more slots than this starts afresh when it has emptied.
const LARGE: usize = 1024;
/// A free slot is fetched into the cache this many insertions early.
const AHEAD: usize = 12;

/// Stands for a [`Special`] in its worker's queue, batch or own letter.
#[derive(Clone, Copy)]
#[repr(align(8))]
pub(crate) struct Ticket {
    slot: u32,
    generation: u32,
}

impl Ticket {
    /// Fills the place of a ticket that is never looked at.
    pub(crate) const NONE: Self = Self {
        slot: 0,
        generation: 0,
    };

    #[inline]
    pub(crate) fn hint(self) -> Hint {
        Hint(self.slot)
    }
}

/// The [`Special`]s of one worker, each of which has one ticket.
///
/// A cancel frees the slot at once, while it is in the cache for the timeout that usually follows.
/// The ticket is then *stale*, and stays where it is until it is met, or swept.
pub(crate) struct Table<E, T: Time> {
    slots: Vec<Slot<E, T>>,
    free: Vec<u32>,
    /// The slots of events that their keys' hints do not lead to.
    index: HashTable<u32>,
    /// Whether the index has all the others too, since a key has been used that had lost its hint.
    index_all: bool,
    /// How many slots hold a cancel.
    cancels: usize,
    stale: usize,
    /// Slots that have used up their generations.
    retired: usize,
}

struct Slot<E, T: Time> {
    name: Name,
    /// How often it has been vacated.
    generation: u32,
    indexed: bool,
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
            stale: 0,
            retired: 0,
        }
    }
}

/// By ticket.
impl<E, T: Time> Table<E, T> {
    /// The number of specials.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.slots.len() - self.free.len() - self.retired
    }

    /// The number of stale tickets.
    #[inline]
    pub(crate) fn stale(&self) -> usize {
        self.stale
    }

    #[inline]
    pub(crate) fn bytes(&self) -> usize {
        size_of_val(&self.slots[..])
    }

    #[inline]
    pub(crate) fn has_cancels(&self) -> bool {
        self.cancels > 0
    }

    /// Adds a special whose key is yet to be handed out, with the ticket's hint.
    #[inline(always)]
    pub(crate) fn issue(&mut self, special: Special<E, T>) -> Ticket {
        self.occupy(special, self.index_all)
    }

    /// Adds a special whose key cannot know where.
    pub(crate) fn insert(&mut self, special: Special<E, T>) -> Ticket {
        self.occupy(special, true)
    }

    #[inline(always)]
    fn occupy(&mut self, Special { name, action }: Special<E, T>, indexed: bool) -> Ticket {
        let indexed = indexed && action.is_event();
        self.cancels += usize::from(matches!(action, Action::Cancel(_)));
        let slot = self.free.pop().unwrap_or_else(|| self.grow());
        // After many expiries, the free slots are in no order.
        if let Some(&later) = self.free.get(self.free.len().wrapping_sub(AHEAD)) {
            prefetch(self.slots.as_ptr().wrapping_add(later as usize));
        }
        let place = &mut self.slots[slot as usize];
        place.name = name;
        // It was `None`, and this saves looking.
        std::mem::forget(place.action.replace(action));
        let generation = place.generation;
        if indexed {
            self.add_to_index(slot);
        }
        Ticket { slot, generation }
    }

    #[inline(never)]
    fn grow(&mut self) -> u32 {
        let slot = u32::try_from(self.slots.len())
            .ok()
            .filter(|&slot| Hint(slot) != Hint::NONE);
        self.slots.push(Slot {
            name: Name::void(crate::EntityId::SERIAL),
            generation: 0,
            indexed: false,
            action: None,
        });
        slot.expect("a worker holds under 2^32 keyed events")
    }

    #[inline(always)]
    fn vacate(&mut self, slot: u32) -> Option<Action<E, T>> {
        let place = &mut self.slots[slot as usize];
        let action = place.action.take();
        place.generation += 1;
        // A stale ticket could be mistaken for a current one if generations wrapped.
        if place.generation == u32::MAX {
            self.retired += 1;
        } else {
            self.free.push(slot);
        }
        if place.indexed {
            self.remove_from_index(slot);
        }
        action
    }

    /// `None` if it was cancelled.
    #[inline(always)]
    pub(crate) fn get(&self, ticket: Ticket) -> Option<(Name, &Action<E, T>)> {
        let place = self.slots.get(ticket.slot as usize)?;
        let action = place
            .action
            .as_ref()
            .filter(|_| place.generation == ticket.generation)?;
        Some((place.name, action))
    }

    #[inline(always)]
    pub(crate) fn get_mut(&mut self, ticket: Ticket) -> Option<(Name, &mut Action<E, T>)> {
        let place = self.slots.get_mut(ticket.slot as usize)?;
        let action = place
            .action
            .as_mut()
            .filter(|_| place.generation == ticket.generation)?;
        Some((place.name, action))
    }

    /// Takes back a ticket whose entry has gone. `None` if it was cancelled.
    #[inline(always)]
    pub(crate) fn redeem(&mut self, ticket: Ticket) -> Option<Special<E, T>> {
        let Some((name, _)) = self.get(ticket) else {
            self.stale -= 1;
            return None;
        };
        let action = self.vacate(ticket.slot)?;
        self.cancels -= usize::from(matches!(action, Action::Cancel(_)));
        Some(Special { name, action })
    }

    /// Starts to bring a special into the cache.
    #[inline(always)]
    pub(crate) fn fetch(&self, ticket: Ticket) {
        prefetch(self.slots.as_ptr().wrapping_add(ticket.slot as usize));
    }

    /// Whether `body` is neither a cancelled event nor a cancel.
    #[inline(always)]
    pub(crate) fn is_live(&self, body: &Body<E>) -> bool {
        body.ticket()
            .is_none_or(|ticket| !matches!(self.get(ticket), None | Some((_, Action::Cancel(_)))))
    }

    #[inline(always)]
    pub(crate) fn is_cancelled(&self, body: &Body<E>) -> bool {
        body.ticket()
            .is_some_and(|ticket| self.slots[ticket.slot as usize].generation != ticket.generation)
    }

    /// Whether `body` is that of a cancelled event. If so, its entry must go.
    #[inline(always)]
    pub(crate) fn shed(&mut self, body: &Body<E>) -> bool {
        let is_cancelled = self.is_cancelled(body);
        self.stale -= usize::from(is_cancelled);
        is_cancelled
    }

    /// Gives back the memory of a large table that has no ticket out.
    pub(crate) fn release(&mut self) {
        if self.len() + self.stale == 0 && self.slots.len() > LARGE {
            *self = Self::default();
        }
    }
}

/// By key.
impl<E, T: Time> Table<E, T> {
    #[inline]
    pub(crate) fn find(&mut self, name: Name, hint: Hint) -> Option<&Action<E, T>> {
        let slot = self.locate(name, hint)?;
        self.slots[slot as usize].action.as_ref()
    }

    #[inline(always)]
    pub(crate) fn cancel(&mut self, name: Name, hint: Hint) -> Option<Action<E, T>> {
        let slot = self.locate(name, hint)?;
        self.stale += 1;
        self.vacate(slot)
    }

    /// The slot of the pending event that has this name.
    #[inline(always)]
    fn locate(&mut self, name: Name, hint: Hint) -> Option<u32> {
        match self.slots.get(hint.0 as usize) {
            Some(place) if place.name == name && place.holds_event() => Some(hint.0),
            _ if hint != Hint::NONE && self.index.is_empty() => None,
            _ => self.search(name, hint),
        }
    }

    #[inline(never)]
    fn search(&mut self, name: Name, hint: Hint) -> Option<u32> {
        let has_name = |&slot: &u32| self.slots[slot as usize].name == name;
        let found = self.index.find(name.fingerprint(), has_name).copied();
        if found.is_some() || hint != Hint::NONE || self.index_all {
            return found;
        }
        for slot in 0..self.slots.len() {
            if self.slots[slot].holds_event() && !self.slots[slot].indexed {
                self.add_to_index(slot as u32);
            }
        }
        self.index_all = true;
        self.search(name, hint)
    }

    #[inline(never)]
    fn add_to_index(&mut self, slot: u32) {
        self.slots[slot as usize].indexed = true;
        let hash = |&slot: &u32| self.slots[slot as usize].name.fingerprint();
        self.index.insert_unique(hash(&slot), slot, hash);
    }

    #[inline(never)]
    fn remove_from_index(&mut self, slot: u32) {
        let place = &mut self.slots[slot as usize];
        place.indexed = false;
        if let Ok(entry) = self
            .index
            .find_entry(place.name.fingerprint(), |&other| other == slot)
        {
            entry.remove();
        }
    }
}

impl<E, T: Time> Slot<E, T> {
    #[inline(always)]
    fn holds_event(&self) -> bool {
        self.action.as_ref().is_some_and(Action::is_event)
    }
}

#[cfg(test)]
mod tests {
    use super::{Action, Name, Special, Table};
    use crate::EntityId;

    #[test]
    fn a_slot_is_reused_until_its_generations_run_out() {
        let (mut table, id, mut serials) = (Table::<char, u64>::default(), EntityId::new(0), 0);
        let mut issue = |table: &mut Table<_, _>| {
            let (name, action) = (
                Name::issue(id, &mut serials, id, 5, false),
                Action::Once('a'),
            );
            (name, table.issue(Special { name, action }))
        };
        let (name, first) = issue(&mut table);
        assert!(table.cancel(name, first.hint()).is_some());
        table.slots[0].generation = u32::MAX - 1;
        let (name, last) = issue(&mut table);
        assert_eq!(last.slot, first.slot);
        assert!(table.get(first).is_none() && table.cancel(name, last.hint()).is_some());
        assert_ne!(issue(&mut table).1.slot, first.slot);
        assert!(table.redeem(first).is_none() && table.redeem(last).is_none());
        assert_eq!((table.len(), table.stale()), (1, 0));
    }
}
