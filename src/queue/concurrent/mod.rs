//! The queue that any thread fills and drains.
//!
//! `timeline`, `run`, `sleepers`, `view` and `gate` are the protocol, which loom checks.
//! The rest gives it types.

mod collection;
#[cfg(feature = "serde")]
mod gate;
mod key;
mod producer;
mod run;
#[cfg(feature = "serde")]
mod saved;
mod sleepers;
mod stripes;
#[cfg(test)]
mod tests;
mod timeline;
mod view;
mod waiter;

use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeInclusive;

pub use collection::ConcurrentIntoIter;
pub use key::ConcurrentKey;
pub use producer::Producer;
pub use waiter::{Waiter, Wakeup};

use crate::Time;
use key::Issuers;
use run::Taken;
use stripes::Stripes;
use timeline::{Extent, Place, Timeline};

const ALL_TIMES: RangeInclusive<u64> = 0..=u64::MAX;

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
/// These, not full linearizability, are the contract. Costs are expected ones, without contention,
/// and *n* is the number of events.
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
    stripes: Stripes,
    issuers: Issuers,
    time: PhantomData<T>,
}

impl<E, T> ConcurrentEventQueue<E, T> {
    /// An empty queue.
    pub fn new() -> Self {
        Self {
            timeline: Timeline::new(),
            stripes: Stripes::default(),
            issuers: Issuers::new(Vec::new()),
            time: PhantomData,
        }
    }

    /// The number of events, in constant time.
    ///
    /// It is exact when no other call is under way, and an estimate otherwise. To decide whether
    /// there is work, use [`is_empty`](Self::is_empty).
    pub fn len(&self) -> usize {
        self.stripes.len()
    }

    /// A hint that costs one load. It is `false` if a pending event's enqueue happened before it.
    #[inline]
    pub(crate) fn looks_empty(&self) -> bool {
        // A run is counted before it is linked, and until after it is removed.
        self.timeline.runs.is_empty()
    }
}

impl<E: Send + 'static, T: Time> ConcurrentEventQueue<E, T> {
    /// Adds an event at any time, after those already there, in O(log *n*).
    pub fn enqueue(&self, event: E, time: T) -> ConcurrentKey {
        let stripe = self.stripes.local();
        stripe.added(1);
        self.issuers.key(if stripe.should_search() {
            (self.timeline).push(time.ordinal(), event, || stripe.found_run())
        } else {
            self.timeline.push_alone(time.ordinal(), event)
        })
    }

    /// Takes the first event, in O(log *n*), or gives `None` if there is none.
    pub fn dequeue(&self) -> Option<(T, E)> {
        let (time, event) = self.timeline.pop()?;
        self.stripes.local().taken(1);
        Some((T::from_ordinal(time), event))
    }

    /// Takes the events at the least time, in FIFO order. The batch is never empty.
    ///
    /// Like the other calls that take many events, it costs O(log *n*) for each at most, and a
    /// small constant where many share a time.
    pub fn dequeue_all(&self) -> Option<(T, Vec<E>)> {
        self.batch(ALL_TIMES)
    }

    /// Takes the events at exactly `time`, in FIFO order.
    pub fn dequeue_all_at(&self, time: T) -> Vec<E> {
        let batch = self.batch(time.ordinal()..=time.ordinal());
        batch.map_or_else(Vec::new, |(_, events)| events)
    }

    /// Takes the events at or before `time`, in order.
    pub fn dequeue_through(&self, time: T) -> Vec<(T, E)> {
        let mut events = Vec::new();
        self.drain_through(time, |time, event| events.push((time, event)));
        events
    }

    /// Hands `sink` the events at or before `time`, in order, and allocates nothing for them.
    ///
    /// `sink` should only store them: it holds up the collector, and if it panics, the few events
    /// that were taken together with its argument are dropped.
    pub(crate) fn drain_through(&self, time: T, mut sink: impl FnMut(T, E)) {
        self.drain(0..=time.ordinal(), Extent::AllTimes, |run, taken| {
            taken.for_each(|(_, event)| sink(T::from_ordinal(run.time), event));
        });
    }

    fn batch(&self, times: RangeInclusive<u64>) -> Option<(T, Vec<E>)> {
        let (mut time, mut events) = (None, Vec::new());
        self.drain(times, Extent::FirstTime, |run, taken| {
            time = Some(run.time);
            events.extend(taken.map(|(_, event)| event));
        });
        Some((T::from_ordinal(time?), events))
    }

    fn drain(
        &self,
        times: RangeInclusive<u64>,
        extent: Extent,
        mut sink: impl FnMut(Place, Taken<'_, E>),
    ) {
        self.timeline.drain(times, extent, |run, taken| {
            self.stripes.local().taken(taken.len());
            sink(run, taken);
        });
    }

    /// The least time that has an event, in constant time.
    #[inline]
    pub fn min_time(&self) -> Option<T> {
        if self.looks_empty() {
            return None;
        }
        self.timeline.first_time(ALL_TIMES).map(T::from_ordinal)
    }

    /// The least time strictly after `time` that has an event, in O(log *n*).
    pub fn next_time_after(&self, time: T) -> Option<T> {
        let later = time.ordinal().checked_add(1)?..=u64::MAX;
        self.timeline.first_time(later).map(T::from_ordinal)
    }

    /// Whether there is no event, in constant time. It is `false` if one was there throughout the call.
    pub fn is_empty(&self) -> bool {
        self.min_time().is_none()
    }

    /// Takes out the event that `key` names, in O(log *n*).
    ///
    /// Gives `None` if the event has gone, or the key is another queue's.
    pub fn cancel(&self, key: ConcurrentKey) -> Option<E> {
        self.cancel_at(self.issuers.place(key)?)
    }

    fn cancel_at(&self, place: Place) -> Option<E> {
        let event = self.timeline.cancel(place)?;
        self.stripes.local().taken(1);
        Some(event)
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
        self.drain(ALL_TIMES, Extent::AllTimes, |_, taken| {
            if std::mem::needs_drop::<E>() {
                events.extend(taken.map(|(_, event)| event));
            }
        });
    }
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
