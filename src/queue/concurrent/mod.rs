//! The queue that any thread fills and drains.
//!
//! Begin with `timeline`, which has the protocol and its proof. `collection`, `key`, `loaded`,
//! `producer`, `saved`, `waiter` and this file give it types. loom compiles all of it.

mod back_off;
mod block;
mod chunk;
mod collection;
mod directory;
mod drain;
mod front;
#[cfg(feature = "serde")]
mod gate;
mod hint;
mod index;
mod key;
mod link;
#[cfg(feature = "serde")]
mod loaded;
mod log;
mod lookup;
mod place;
mod producer;
#[cfg(feature = "serde")]
mod saved;
mod scan;
mod select;
mod sleepers;
mod sort;
mod state;
mod take;
mod ties;
mod timeline;
mod view;
mod waiter;

use std::fmt;
use std::marker::PhantomData;

pub use collection::ConcurrentIntoIter;
pub use key::ConcurrentKey;
pub use producer::Producer;
pub use waiter::{Waiter, Wakeup};

use crate::time::Time;
use key::Keys;
use timeline::Timeline;

/// A lock-free queue of events by time, FIFO among equal times, that any thread fills and drains.
///
/// ```
/// use cotick::ConcurrentEventQueue;
///
/// let queue = ConcurrentEventQueue::new();
/// let timeout = queue.enqueue("timeout", 30_u64);
/// std::thread::scope(|scope| {
///     scope.spawn(|| {
///         queue.enqueue("request", 10);
///         queue.enqueue("reply", 10);
///     });
///     scope.spawn(|| assert_eq!(queue.cancel(timeout), Some("timeout")));
/// });
/// assert_eq!(queue.dequeue_all(), Some((10, vec!["request", "reply"])));
/// assert_eq!(queue.dequeue(), None);
/// ```
///
/// # Promises
///
/// 1. Every event is dequeued or cancelled exactly once, or dropped with the queue.
/// 2. Of two events with one time, the one whose `enqueue` (or `flush`) returned before the other's
///    began comes out first.
/// 3. A dequeue never passes over an earlier event that was there throughout the call.
/// 4. A stalled thread stops no other, the allocator aside. Only [`Waiter::wait`] blocks,
///    and, while the queue is being serialized, the calls that take events out.
/// 5. A call that takes many events ends even while others keep enqueuing. Two consumers may split
///    one time between them.
///
/// These, not full linearizability, are the contract. Costs are amortised, for evenly spread times
/// and no contention, and *n* is the number of events.
///
/// # Threads
///
/// Events need to be `Send`, but neither `Sync` nor `Clone`:
///
/// ```
/// fn shared(_: impl Send + Sync) {}
/// shared(cotick::ConcurrentEventQueue::<std::cell::Cell<u8>>::new());
/// ```
///
/// ```compile_fail,E0277
/// fn sent<Q: Send>() {}
/// sent::<cotick::ConcurrentEventQueue<std::rc::Rc<u8>>>();
/// ```
///
/// ```compile_fail,E0277
/// fn shared<Q: Sync>() {}
/// shared::<cotick::ConcurrentEventQueue<std::sync::MutexGuard<'static, u8>>>();
/// ```
pub struct ConcurrentEventQueue<E, T = u64> {
    timeline: Timeline<E>,
    keys: Keys,
    time: PhantomData<T>,
}

impl<E, T> ConcurrentEventQueue<E, T> {
    /// An empty queue.
    pub fn new() -> Self {
        Self {
            timeline: Timeline::new(),
            keys: Keys::new(),
            time: PhantomData,
        }
    }

    /// The number of events, in constant time.
    ///
    /// It is exact when no other call is under way, and an estimate otherwise. To decide whether
    /// there is work, use [`is_empty`](Self::is_empty).
    pub fn len(&self) -> usize {
        self.timeline.log.len()
    }

    /// A hint that costs two relaxed loads. It is `false` if a pending event's enqueue happened before
    /// it. After the last event has gone, it stays `false` until `min_time` is called.
    #[inline(always)]
    pub(crate) fn looks_empty(&self) -> bool {
        self.timeline.log.looks_empty()
    }
}

impl<E: Send + 'static, T: Time> ConcurrentEventQueue<E, T> {
    /// Adds an event at any time, after those already there, in O(1).
    #[inline]
    pub fn enqueue(&self, event: E, time: T) -> ConcurrentKey {
        let sequence = self.timeline.push(time.ordinal(), event);
        self.keys.issue(time.ordinal(), sequence)
    }

    /// Takes the first event, in O(1), or gives `None` if there is none.
    #[inline]
    pub fn dequeue(&self) -> Option<(T, E)> {
        self.timeline.pop(u64::MAX).map(typed)
    }

    /// Takes the first event if its time is at or before `now`, in O(1).
    ///
    /// Use this to fire timers. Between [`min_time`](Self::min_time) and [`dequeue`](Self::dequeue),
    /// another thread may take the event that was due, and `dequeue` would then give a later one.
    ///
    /// ```
    /// let queue = cotick::ConcurrentEventQueue::new();
    /// queue.enqueue("timeout", 30_u64);
    /// assert_eq!(queue.dequeue_due(29), None);
    /// assert_eq!(queue.dequeue_due(31), Some((30, "timeout")));
    /// ```
    #[inline]
    pub fn dequeue_due(&self, now: T) -> Option<(T, E)> {
        self.timeline.pop(now.ordinal()).map(typed)
    }

    /// Takes the events at the least time, in FIFO order and O(1) each. The batch is never empty.
    #[inline]
    pub fn dequeue_all(&self) -> Option<(T, Vec<E>)> {
        match self.timeline.pop_untied() {
            Some((time, event)) => Some((T::from_ordinal(time), vec![event])),
            None => self.dequeue_ties(),
        }
    }

    /// As `dequeue_all`, however many events have the least time.
    #[inline(never)]
    fn dequeue_ties(&self) -> Option<(T, Vec<E>)> {
        let (mut time, mut events) = (None, Vec::new());
        self.timeline.drain_first(|taken| {
            if time.is_none() {
                // Cheaper than growing from nothing, which matters where batches are small.
                events = Vec::with_capacity(taken.len());
            }
            events.extend(taken.map(|(at, event)| {
                time = Some(at);
                event
            }));
        });
        Some((T::from_ordinal(time?), events))
    }

    /// Takes the events at exactly `time`, in FIFO order.
    ///
    /// Each costs O(1) if no event is earlier. Otherwise this is a search by time, as in
    /// [`next_time_after`](Self::next_time_after).
    pub fn dequeue_all_at(&self, time: T) -> Vec<E> {
        let mut events = Vec::new();
        (self.timeline).drain_at(time.ordinal(), |taken| {
            events.extend(taken.map(|(_, event)| event))
        });
        events
    }

    /// Takes the events at or before `time`, in order and O(1) each.
    pub fn dequeue_through(&self, time: T) -> Vec<(T, E)> {
        let mut events = Vec::new();
        (self.timeline).drain_through(time.ordinal(), |taken| events.extend(taken.map(typed)));
        events
    }

    /// Hands `sink` the events at or before `time`, in order.
    ///
    /// `sink` should only store them: it holds up the collector, and if it panics, the few events
    /// that were taken together with its argument are dropped.
    pub(crate) fn drain_through(&self, time: T, mut sink: impl FnMut(T, E)) {
        self.timeline.drain_through(time.ordinal(), |taken| {
            taken.for_each(|(time, event)| sink(T::from_ordinal(time), event));
        });
    }

    /// The least time that has an event, in O(1).
    #[inline]
    pub fn min_time(&self) -> Option<T> {
        self.timeline.min_time().map(T::from_ordinal)
    }

    /// The least time strictly after `time` that has an event.
    ///
    /// If some event is at or before `time`, this is a *search by time*. It takes O(log *n*), and as much
    /// again, with about 50 bytes, for each pending event that no earlier search has seen.
    pub fn next_time_after(&self, time: T) -> Option<T> {
        let later = time.ordinal().checked_add(1)?..=u64::MAX;
        self.timeline.first_time(&later).map(T::from_ordinal)
    }

    /// Whether there is no event, in O(1). It is `false` if one was there throughout the call.
    pub fn is_empty(&self) -> bool {
        self.min_time().is_none()
    }

    /// Takes out the event that `key` names, in O(1).
    ///
    /// Gives `None` if the event has gone, or the key is another queue's.
    #[inline]
    pub fn cancel(&self, key: ConcurrentKey) -> Option<E> {
        self.timeline
            .cancel(self.keys.sequence(key, &self.timeline.log)?)
    }

    /// Cancels an event and enqueues it at `time`. Gives its new key, or `None` if it had gone.
    ///
    /// Between the two steps, other threads do not see the event.
    pub fn reschedule(&self, key: ConcurrentKey, time: T) -> Option<ConcurrentKey> {
        self.cancel(key).map(|event| self.enqueue(event, time))
    }

    /// Takes out every event that is there throughout the call, and drops it on this thread.
    pub fn clear(&self) {
        // They are dropped afterwards: a user's `Drop` may be slow, panic, or use the queue.
        let mut events = Vec::new();
        self.timeline.drain_through(u64::MAX, |taken| {
            if std::mem::needs_drop::<E>() {
                events.extend(taken.map(|(_, event)| event));
            }
        });
    }
}

#[inline(always)]
fn typed<E, T: Time>((time, event): (u64, E)) -> (T, E) {
    (T::from_ordinal(time), event)
}

impl<E, T> Default for ConcurrentEventQueue<E, T> {
    fn default() -> Self {
        Self::new()
    }
}

/// Shows no events, since another thread may be taking them.
impl<E, T> fmt::Debug for ConcurrentEventQueue<E, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ConcurrentEventQueue")
            .field("len", &self.len())
            .finish_non_exhaustive()
    }
}
