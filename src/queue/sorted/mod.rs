//! One thread's queue by time.
//!
//! Events stay in slots, and a calendar orders the slots' numbers. A cancel empties the slot and,
//! unless the queue is small, leaves its entry behind, dead. Dead entries go when they come first,
//! or all at once when they are nearly all there is or would make the queue grow. The first entry
//! is never dead, so the calendar's least time is the queue's.

mod iter;
#[cfg(feature = "serde")]
mod saved;
mod slots;

use std::marker::PhantomData;
use std::num::NonZeroU64;
use std::{fmt, mem};

use super::calendar::Calendar;
use crate::Time;
pub use iter::{SortedIntoIter, SortedIter};
pub use slots::QueueKey;
use slots::Slots;

/// How many dequeues ahead an event is fetched into the cache.
const PREFETCH_DISTANCE: usize = 24;

/// This many slots fit in the cache.
const CACHED_SLOTS: usize = 1 << 15;

/// Every this many enqueues, a queue checks whether it is much larger than it needs to be.
const REVIEW_PERIOD: u64 = 1024;

/// One thread's queue of events by time, first in, first out among equal times.
///
/// Any time may be enqueued, even one before the last that was dequeued. The costs given are
/// amortised. If an event's `Drop` or `PartialEq` panics, the queue stays whole and usable.
///
/// ```
/// use cotick::SortedEventQueue;
///
/// let mut queue: SortedEventQueue<&str> = SortedEventQueue::new();
/// queue.enqueue("lunch", 12);
/// let meeting = queue.enqueue("meeting", 9);
/// queue.enqueue("walk", 12);
///
/// assert_eq!(queue.cancel(meeting), Some("meeting"));
/// assert_eq!(queue.dequeue_all(), Some((12, vec!["lunch", "walk"])));
/// assert_eq!(queue.dequeue(), None);
/// ```
///
/// It is `Send` or `Sync` just when its events are:
///
/// ```
/// fn share(_: impl Send + Sync) {}
/// share(cotick::SortedEventQueue::<std::sync::Arc<u8>>::new());
/// ```
///
/// ```compile_fail,E0277
/// fn send(_: impl Send) {}
/// send(cotick::SortedEventQueue::<std::rc::Rc<u8>>::new());
/// ```
///
/// ```compile_fail,E0277
/// fn share(_: impl Sync) {}
/// share(cotick::SortedEventQueue::<std::cell::Cell<u8>>::new());
/// ```
#[derive(Clone)]
pub struct SortedEventQueue<E, T = u64> {
    order: Calendar<usize>,
    slots: Slots<E>,
    /// The entries of `order` whose slots are empty.
    dead: usize,
    /// The most entries since the free slots were last set aside or relinked.
    peak: usize,
    /// How many events had been enqueued when the slots were last seen a quarter full.
    well_used_at: u64,
    time: PhantomData<T>,
}

impl<E, T: Time> SortedEventQueue<E, T> {
    /// An empty queue. It does not allocate.
    pub fn new() -> Self {
        Self::with_slots(Slots::after(0))
    }

    fn with_slots(slots: Slots<E>) -> Self {
        Self {
            order: Calendar::new(),
            well_used_at: slots.inserted,
            slots,
            dead: 0,
            peak: 0,
            time: PhantomData,
        }
    }

    /// A queue with no spare slots, of events with their stamps and times. The stamps must ascend.
    fn packed(inserted: u64, events: impl Iterator<Item = (NonZeroU64, u64, E)>) -> Self {
        let mut order = Calendar::new();
        let events = events.enumerate().map(|(slot, (stamp, time, event))| {
            order.push(time, slot);
            (stamp, event)
        });
        let slots = Slots::packed(inserted, events);
        Self {
            order,
            ..Self::with_slots(slots)
        }
    }

    /// The number of events, in O(1).
    #[inline]
    pub fn len(&self) -> usize {
        self.order.len() - self.dead
    }

    /// Whether there are no events, in O(1).
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.order.is_empty()
    }

    /// Adds an event, after any others with its time.
    ///
    /// Takes O(1), or up to O(log n) for a time before one already dequeued.
    #[inline(always)]
    pub fn enqueue(&mut self, event: E, time: T) -> QueueKey {
        if self.slots.inserted.is_multiple_of(REVIEW_PERIOD) {
            self.shrink_if_underused();
        }
        if self.slots.must_grow() {
            self.reclaim_before_growing();
        }
        let (slot, key) = self.slots.insert(event);
        self.order.push(time.ordinal(), slot);
        key
    }

    /// Removes the first event. Takes O(1), or up to O(log n) after early times or look-ups by time.
    #[inline(always)]
    pub fn dequeue(&mut self) -> Option<(T, E)> {
        if self.order.upcoming(0).is_none() {
            self.sort_more();
        }
        let first = self.order.pop()?;
        if let Some(&slot) = self.order.upcoming(PREFETCH_DISTANCE) {
            self.slots.prefetch(slot);
        }
        let event = self
            .slots
            .free(first.value)
            .expect("the first entry is never dead");
        if self.dead > 0 {
            self.remove_leading_dead();
        }
        Some((T::from_ordinal(first.time), event))
    }

    /// Removes the first event if its time is at or before `now`, at the cost of a
    /// [`dequeue`](Self::dequeue).
    #[inline]
    pub fn dequeue_due(&mut self, now: T) -> Option<(T, E)> {
        (self.order.min_time()).filter(|&first| first <= now.ordinal())?;
        self.dequeue()
    }

    /// Has the calendar sort its next entries, and fetches the events that no dequeue has fetched.
    #[cold]
    #[inline(never)]
    fn sort_more(&mut self) {
        // Dequeues free slots in no order, and a large queue that then filled up again would miss the
        // cache for each in turn. Set aside, they are reclaimed in order before the queue grows.
        self.peak = self.peak.max(self.order.len());
        if self.slots.len() > CACHED_SLOTS && self.peak - self.order.len() > self.slots.len() / 8 {
            self.slots.set_free_aside();
            self.peak = self.order.len();
        }

        self.order.first();
        for &slot in (1..=PREFETCH_DISTANCE).map_while(|n| self.order.upcoming(n)) {
            self.slots.prefetch(slot);
        }
    }

    /// Removes all the events with the least time, at the cost of a [`dequeue`](Self::dequeue) each.
    pub fn dequeue_all(&mut self) -> Option<(T, Vec<E>)> {
        let (time, first) = self.dequeue()?;
        let mut events = Vec::with_capacity(4);
        events.push(first);
        events.extend(self.drain_through(time).map(|(_, event)| event));
        Some((time, events))
    }

    /// Removes all the events with this time, in O(log n) and O(1) for each.
    pub fn dequeue_all_at(&mut self, time: T) -> Vec<E> {
        let mut entries = Vec::new();
        self.order.take_at(time.ordinal(), &mut entries);
        let taken = entries.len();
        let events: Vec<_> = entries
            .into_iter()
            .filter_map(|entry| self.slots.free(entry.value))
            .collect();
        self.dead -= taken - events.len();
        self.remove_leading_dead();
        events
    }

    /// Removes all the events at or before this time, at the cost of a [`dequeue`](Self::dequeue) each.
    pub fn dequeue_through(&mut self, time: T) -> Vec<(T, E)> {
        self.drain_through(time).collect()
    }

    #[inline]
    pub(super) fn drain_through(&mut self, time: T) -> impl Iterator<Item = (T, E)> {
        std::iter::from_fn(move || self.dequeue_due(time))
    }

    /// The least time of any event, in O(1).
    #[inline]
    pub fn min_time(&self) -> Option<T> {
        self.order.min_time().map(T::from_ordinal)
    }

    /// The least time of any event that is strictly after `time`, in O(log n).
    ///
    /// It takes `&mut self` because it sorts the part of the queue that it looks at.
    pub fn next_time_after(&mut self, time: T) -> Option<T> {
        let next = self.order.next_time_after(time.ordinal(), |&slot| {
            let is_dead = self.slots.free_if_empty(slot);
            self.dead -= usize::from(is_dead);
            !is_dead
        });
        next.map(T::from_ordinal)
    }

    /// The time of the first event that equals this one, in O(n).
    pub fn time_of(&self, event: &E) -> Option<T>
    where
        E: PartialEq,
    {
        self.first_equal(event).map(|(time, _)| time)
    }

    /// Drops the first event that equals this one and gives its time, in O(n).
    pub fn remove(&mut self, event: &E) -> Option<T>
    where
        E: PartialEq,
    {
        let (time, slot) = self.first_equal(event)?;
        self.cancel_slot(slot);
        Some(time)
    }

    fn first_equal(&self, event: &E) -> Option<(T, usize)>
    where
        E: PartialEq,
    {
        let is_equal = |slot| {
            self.slots
                .get(slot)
                .is_some_and(|(_, other)| other == event)
        };
        let first = self.order.find(|&slot| is_equal(slot))?;
        Some((T::from_ordinal(first.time), first.value))
    }

    /// Removes the key's event, in O(1). Gives `None` if the event has gone.
    #[inline]
    pub fn cancel(&mut self, key: QueueKey) -> Option<E> {
        self.cancel_slot(self.slots.find(key)?)
    }

    /// Cancels the key's event and enqueues it at `time`, after any others there.
    ///
    /// Gives the new key, or `None` if the event has gone.
    #[inline]
    pub fn reschedule(&mut self, key: QueueKey, time: T) -> Option<QueueKey> {
        let event = self.cancel(key)?;
        Some(self.enqueue(event, time))
    }

    #[inline]
    fn cancel_slot(&mut self, slot: usize) -> Option<E> {
        if self.order.remove_if_small(|entry| entry.value == slot) {
            debug_assert_eq!(self.dead, 0, "only a large calendar keeps dead entries");
            return self.slots.free(slot);
        }
        let event = self.slots.take(slot);
        self.dead += 1;
        if self.dead > self.slots.len() - self.slots.len() / 8 {
            self.reclaim_slots();
        } else if self.order.first().is_some_and(|first| first.value == slot) {
            self.remove_leading_dead();
        }
        event
    }

    #[cold]
    #[inline(never)]
    fn remove_leading_dead(&mut self) {
        while self.dead > 0
            && let Some(first) = self.order.first()
            && self.slots.free_if_empty(first.value)
        {
            self.order.pop();
            self.dead -= 1;
        }
    }

    #[cold]
    #[inline(never)]
    fn reclaim_before_growing(&mut self) {
        if self.slots.len() - self.len() > self.slots.len() / 5 {
            self.reclaim_slots();
        }
    }

    /// Frees the slots that are dead or set aside. It takes time linear in the number of slots, so it
    /// waits until those are a fixed share.
    #[cold]
    fn reclaim_slots(&mut self) {
        let is_dead = self.slots.free_all_empty();
        if mem::take(&mut self.dead) > 0 {
            self.order.extract_if(|entry| is_dead(entry.value), drop);
        }
        self.peak = self.order.len();
    }

    /// Gives back what a burst has left. It waits for half as many enqueues as there are slots, which
    /// pays for the move, and spares a queue that fills and empties in turn.
    #[cold]
    #[inline(never)]
    fn shrink_if_underused(&mut self) {
        let (slots, inserted) = (self.slots.len(), self.slots.inserted);
        // A smaller queue could fill and empty between two reviews.
        if self.len() >= slots / 4 || slots <= 4 * REVIEW_PERIOD as usize {
            self.well_used_at = inserted;
        } else if inserted - self.well_used_at > slots as u64 / 2 {
            let mut events = Vec::with_capacity(self.len());
            while let Some(entry) = self.order.pop() {
                if let Some((stamp, _)) = self.slots.get(entry.value) {
                    events.extend(
                        (self.slots.take(entry.value)).map(|event| (stamp, entry.time, event)),
                    );
                }
            }
            events.sort_unstable_by_key(|&(stamp, ..)| stamp);
            *self = Self::packed(inserted, events.into_iter());
        }
    }

    /// Drops all the events and frees the queue's memory, in O(n). Their keys stay stale for good.
    pub fn clear(&mut self) {
        let empty = Self::with_slots(Slots::after(self.slots.inserted));
        drop(mem::replace(self, empty));
    }

    /// The events in the order in which they would be dequeued.
    ///
    /// It sorts as it goes, with 16 bytes for each event of the bucket that it has reached, so
    /// even the first step can take O(n).
    pub fn iter(&self) -> SortedIter<'_, E, T> {
        SortedIter::new(self)
    }
}

impl<E, T: Time> Default for SortedEventQueue<E, T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<E: fmt::Debug, T: Time> fmt::Debug for SortedEventQueue<E, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self).finish()
    }
}
