//! Where a sorted queue's events stay while their times are ordered, so that a key finds one in O(1).

use std::mem;
use std::num::NonZeroU64;

/// Names one enqueued event of a [`SortedEventQueue`](crate::SortedEventQueue), to cancel or
/// reschedule it.
///
/// A queue never gives out a key twice. A key belongs to the queue that gave it out, and to clones
/// and saved copies made after that. In any other queue it may name an unrelated event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct QueueKey {
    stamp: NonZeroU64,
    slot: usize,
}

/// Ends the list of free slots.
const NONE: usize = usize::MAX;

#[derive(Clone, Debug)]
enum Slot<E> {
    Full { stamp: NonZeroU64, event: E },
    Empty { next_free: usize },
}

/// A slab in which emptying a slot and freeing it are two steps. A cancelled event's slot stays
/// empty but taken for as long as the calendar has an entry that points to it.
#[derive(Clone, Debug)]
pub(super) struct Slots<E> {
    slots: Vec<Slot<E>>,
    first_free: usize,
    /// How many events were ever inserted. Each is stamped with its number.
    pub inserted: u64,
    /// The stamps of the events that were loaded or moved here, ascending, at the index of the slot
    /// each was put in.
    moved: Box<[NonZeroU64]>,
}

impl<E> Slots<E> {
    /// Empty slots for a queue that has given out `inserted` keys.
    pub fn after(inserted: u64) -> Self {
        Self {
            slots: Vec::new(),
            first_free: NONE,
            inserted,
            moved: Box::default(),
        }
    }

    /// Stores an event, and gives its slot and key.
    #[inline(always)]
    pub fn insert(&mut self, event: E) -> (usize, QueueKey) {
        let stamp = NonZeroU64::MIN.saturating_add(self.inserted);
        self.inserted += 1;
        let mut slot = self.first_free;
        if let Some(free @ &mut Slot::Empty { next_free }) = self.slots.get_mut(slot) {
            self.first_free = next_free;
            *free = Slot::Full { stamp, event };
        } else {
            slot = self.slots.len();
            if slot == self.slots.capacity() {
                self.grow();
            }
            self.slots.push(Slot::Full { stamp, event });
        }
        (slot, QueueKey { stamp, slot })
    }

    /// Grows a large slab by a quarter, since doubling would leave too much unused.
    #[cold]
    fn grow(&mut self) {
        let len = self.slots.len();
        self.slots.reserve_exact(len.clamp(4, 1024).max(len / 4));
    }

    /// The number of slots, whether full, empty or free.
    #[inline]
    pub fn len(&self) -> usize {
        self.slots.len()
    }

    /// Whether the next insertion would allocate.
    #[inline]
    pub fn must_grow(&self) -> bool {
        self.first_free == NONE && self.slots.len() == self.slots.capacity()
    }

    /// Keeps the free slots from being reused before [`free_all_empty`](Self::free_all_empty).
    pub fn set_free_aside(&mut self) {
        self.first_free = NONE;
    }

    /// Frees every empty slot, and gives a test of which those were that is kinder to the cache
    /// than looking. They will be reused in ascending order.
    pub fn free_all_empty(&mut self) -> impl Fn(usize) -> bool + use<E> {
        let is_empty = |slot: &Slot<E>| u64::from(matches!(slot, Slot::Empty { .. }));
        let word = |slots: &[Slot<E>]| {
            slots
                .iter()
                .rfold(0, |bits, slot| bits << 1 | is_empty(slot))
        };
        let empty: Vec<u64> = self.slots.chunks(64).map(word).collect();
        self.first_free = NONE;
        for (index, mut bits) in empty.iter().copied().enumerate().rev() {
            while let Some(bit) = bits.checked_ilog2() {
                bits ^= 1 << bit;
                self.free(index * 64 + bit as usize);
            }
        }
        move |slot| empty[slot / 64] >> (slot % 64) & 1 == 1
    }

    /// The stamp and the event in a slot, unless it is empty.
    #[inline]
    pub fn get(&self, slot: usize) -> Option<(NonZeroU64, &E)> {
        match self.slots.get(slot)? {
            Slot::Full { stamp, event } => Some((*stamp, event)),
            Slot::Empty { .. } => None,
        }
    }

    /// The slot of a key's event, unless the event has gone.
    #[inline]
    pub fn find(&self, key: QueueKey) -> Option<usize> {
        let holds_it = |&slot: &usize| self.get(slot).is_some_and(|(stamp, _)| stamp == key.stamp);
        (Some(key.slot).filter(holds_it))
            .or_else(|| self.moved.binary_search(&key.stamp).ok().filter(holds_it))
    }

    /// Empties a slot, but keeps it from being reused.
    #[inline]
    pub fn take(&mut self, slot: usize) -> Option<E> {
        self.replace(slot, NONE)
    }

    /// Empties a slot, if it is not empty yet, and lets it be reused.
    #[inline]
    pub fn free(&mut self, slot: usize) -> Option<E> {
        let next_free = mem::replace(&mut self.first_free, slot);
        self.replace(slot, next_free)
    }

    /// Frees a slot if it is empty, and says whether it was.
    #[inline]
    pub fn free_if_empty(&mut self, slot: usize) -> bool {
        self.get(slot).is_none() && self.free(slot).is_none()
    }

    #[inline]
    fn replace(&mut self, slot: usize, next_free: usize) -> Option<E> {
        match mem::replace(&mut self.slots[slot], Slot::Empty { next_free }) {
            Slot::Full { event, .. } => Some(event),
            Slot::Empty { .. } => None,
        }
    }

    #[inline]
    pub fn prefetch(&self, slot: usize) {
        crate::prefetch::prefetch(self.slots.as_ptr().wrapping_add(slot));
    }

    /// Puts events, whose stamps ascend, in slots 0, 1, 2 and so on. Their old keys still find them.
    pub fn packed(inserted: u64, events: impl Iterator<Item = (NonZeroU64, E)>) -> Self {
        let (moved, slots): (Vec<_>, _) = events
            .map(|(stamp, event)| (stamp, Slot::Full { stamp, event }))
            .unzip();
        Self {
            slots,
            first_free: NONE,
            inserted,
            moved: moved.into(),
        }
    }
}
