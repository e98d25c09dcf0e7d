//! Where keyed events, and all else but plain ones, wait while the queue holds a reference to them.

mod index;
mod journal;

use hashbrown::HashTable;

use super::body::{Body, SlotRef};
use super::item::{Action, Named};
use crate::engine::id::EntityId;
use crate::prefetch::prefetch;
use crate::simulation::key::{Hint, Name};
use crate::time::Time;
use journal::Journal;

/// A free slot is fetched into the cache this many insertions early.
const AHEAD: usize = 12;

/// The [`Named`] items of one queue, each of which has one [`SlotRef`].
///
/// A cancel frees the slot at once, while it is in the cache for the timeout that usually follows.
/// The reference is then *stale*, and stays in the queue until it is met, or swept.
#[derive(Clone)]
pub(crate) struct Table<E, T: Time> {
    slots: Vec<Slot<E, T>>,
    free: Vec<u32>,
    /// The slots of events that their keys' hints do not lead to.
    index: HashTable<u32>,
    /// Whether the index has all the others too, since a key has been used that had lost its hint.
    index_all: bool,
    counts: Counts,
    /// Set while changes may have to be undone.
    journal: Option<Journal<E, T>>,
}

#[derive(Clone)]
struct Slot<E, T: Time> {
    name: Name,
    /// How often it has been vacated.
    generation: u32,
    indexed: bool,
    action: Option<Action<E, T>>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Counts {
    pub(crate) stale: usize,
    /// The slots that hold a cancel, and a part of a multicast.
    pub(crate) cancels: usize,
    pub(crate) parts: usize,
    /// The sends that the multicasts to lists stand for, and the multicasts to all.
    pub(crate) sends: u64,
    pub(crate) to_all: u64,
    /// Slots that have used up their generations.
    retired: usize,
}

impl Counts {
    /// Counts a batch-wide action in, with a `sign` of 1, or out with -1.
    #[inline(never)]
    fn add<E, T: Time>(&mut self, action: &Action<E, T>, sign: i8) {
        let Action::Multicast(part) = action else {
            self.cancels = self.cancels.wrapping_add_signed(sign.into());
            return;
        };
        self.parts = self.parts.wrapping_add_signed(sign.into());
        let sign = i64::from(sign) * i64::from(part.is_first);
        match part.multicast.members.len() {
            Some(len) => self.sends = self.sends.wrapping_add_signed(sign * len as i64),
            None => self.to_all = self.to_all.wrapping_add_signed(sign),
        }
    }
}

impl<E, T: Time> Default for Table<E, T> {
    fn default() -> Self {
        Self {
            slots: Vec::new(),
            free: Vec::new(),
            index: HashTable::new(),
            index_all: false,
            counts: Counts::default(),
            journal: None,
        }
    }
}

impl<E, T: Time> Table<E, T> {
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.slots.len() - self.free.len() - self.counts.retired
    }

    /// The number of slots, full or not.
    #[inline]
    pub(crate) fn capacity(&self) -> usize {
        self.slots.len()
    }

    #[inline]
    pub(crate) fn bytes(&self) -> usize {
        size_of_val(&self.slots[..])
    }

    #[inline(always)]
    pub(crate) fn counts(&self) -> &Counts {
        &self.counts
    }

    /// Adds an item whose key is yet to be handed out, and so can be given the slot as its hint.
    /// Returns the body that stands for it in a queue, with that slot.
    #[inline(always)]
    pub(crate) fn issue(&mut self, named: Named<E, T>, phase: u8) -> (Body<E>, u32) {
        self.occupy(named, phase, self.index_all)
    }

    /// Adds an item whose key, if it has one, was handed out with some other hint.
    pub(crate) fn insert(&mut self, named: Named<E, T>, phase: u8) -> Body<E> {
        self.occupy(named, phase, true).0
    }

    #[inline(always)]
    fn occupy(&mut self, named: Named<E, T>, phase: u8, indexed: bool) -> (Body<E>, u32) {
        let to = named.receiver();
        let Named { name, action } = named;
        let (indexed, batch_wide) = (indexed && action.is_keyed(), action.is_batch_wide());
        let slot = self.free.pop().unwrap_or_else(|| self.grow());
        self.record_vacant(slot);
        if batch_wide {
            self.counts.add(&action, 1);
        }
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
        let reference = SlotRef { slot, generation };
        (Body::stored(to, phase, reference, batch_wide), slot)
    }

    #[inline(never)]
    fn grow(&mut self) -> u32 {
        let slot = u32::try_from(self.slots.len()).ok();
        self.slots.push(Slot {
            name: Name::void(EntityId::SERIAL),
            generation: 0,
            indexed: false,
            action: None,
        });
        let slot = slot.filter(|&slot| slot != Hint::NONE.slot);
        slot.expect("a worker holds under 2^32 keyed events")
    }

    /// It does nothing if the journal refuses, and the batch is then undone.
    #[inline(always)]
    fn vacate(&mut self, slot: u32) -> Option<Action<E, T>> {
        if self.is_journaling() && !self.record_slot(slot) {
            return None;
        }
        let place = &mut self.slots[slot as usize];
        if let Some(action) = place
            .action
            .as_ref()
            .filter(|action| action.is_batch_wide())
        {
            self.counts.add(action, -1);
        }
        place.generation += 1;
        // A stale reference could be mistaken for a current one if generations wrapped.
        if place.generation == u32::MAX {
            self.counts.retired += 1;
        } else {
            self.free.push(slot);
        }
        if place.indexed {
            self.remove_from_index(slot);
        }
        self.slots[slot as usize].action.take()
    }

    /// `None` if it was cancelled.
    #[inline(always)]
    pub(crate) fn get(&self, reference: SlotRef) -> Option<(Name, &Action<E, T>)> {
        let place = self.slots.get(reference.slot as usize)?;
        let action = place.action.as_ref();
        Some((
            place.name,
            action.filter(|_| place.generation == reference.generation)?,
        ))
    }

    /// Counts one more occurrence of the series in this slot.
    #[inline(always)]
    pub(crate) fn advance_series(&mut self, reference: SlotRef) {
        self.record_occurrence(reference.slot);
        if let Some(Action::Repeat(series)) = &mut self.slots[reference.slot as usize].action {
            series.count += 1;
        }
    }

    /// Takes out an item whose entry has left the queue. `None` if it was cancelled.
    #[inline(always)]
    pub(crate) fn remove(&mut self, reference: SlotRef) -> Option<Named<E, T>> {
        let Some((name, _)) = self.get(reference) else {
            self.record_counts();
            self.counts.stale -= 1;
            return None;
        };
        let action = self.vacate(reference.slot)?;
        Some(Named { name, action })
    }

    /// As [`remove`](Self::remove), but only for a keyed event that runs once, as most do.
    #[inline(always)]
    pub(crate) fn remove_once(&mut self, reference: SlotRef) -> Option<E> {
        let (_, Action::Once(_)) = self.get(reference)? else {
            return None;
        };
        self.vacate(reference.slot)?.into_event()
    }

    /// Starts to bring an item into the cache.
    #[inline(always)]
    pub(crate) fn fetch(&self, reference: SlotRef) {
        prefetch(self.slots.as_ptr().wrapping_add(reference.slot as usize));
    }

    #[inline(always)]
    pub(crate) fn is_cancelled(&self, body: &Body<E>) -> bool {
        body.slot().is_some_and(|reference| {
            self.slots[reference.slot as usize].generation != reference.generation
        })
    }

    /// Whether `body` is an event or a despawn for one entity, and has not been cancelled.
    #[inline(always)]
    pub(crate) fn is_delivery(&self, body: &Body<E>) -> bool {
        body.slot().is_none() || !(body.is_batch_wide() || self.is_cancelled(body))
    }

    /// Whether `body` is that of a cancelled event. If so, its entry must go.
    #[inline(always)]
    pub(crate) fn shed(&mut self, body: &Body<E>) -> bool {
        debug_assert!(self.journal.is_none(), "the cancel may yet be undone");
        let is_cancelled = self.is_cancelled(body);
        self.counts.stale -= usize::from(is_cancelled);
        is_cancelled
    }
}

#[cfg(test)]
mod tests {
    use super::{Action, EntityId, Hint, Name, Named, Table};

    #[test]
    fn a_slot_is_reused_until_its_generations_run_out() {
        let (mut table, id, mut serials) = (Table::<char, u64>::default(), EntityId::new(0), 0);
        let mut issue = |table: &mut Table<_, _>| {
            let name = Name::issue(id, &mut serials, id, 5, false);
            let action = Action::Once('a');
            let (body, slot) = table.issue(Named { name, action }, 0);
            let is_current = true;
            (name, Hint { slot, is_current }, body.slot().unwrap())
        };
        let (name, hint, first) = issue(&mut table);
        assert!(table.cancel(name, hint).is_some());
        table.slots[0].generation = u32::MAX - 1;
        let (name, hint, last) = issue(&mut table);
        assert_eq!(last.slot, first.slot);
        assert!(table.get(first).is_none() && table.cancel(name, hint).is_some());
        assert_ne!(issue(&mut table).2.slot, first.slot);
        assert!(table.remove(first).is_none() && table.remove(last).is_none());
        assert_eq!((table.len(), table.counts().stale), (1, 0));
    }
}
