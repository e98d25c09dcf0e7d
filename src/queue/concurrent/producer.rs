//! Enqueuing in bulk: sort locally, then write whole chunks of the log.

use std::{fmt, mem};

use super::ConcurrentEventQueue;
use super::place::Place;
use super::sort::sort;
use crate::time::Time;

/// For how many events a producer keeps room between flushes.
const KEPT: usize = 1 << 14;

/// One thread's buffer for a [`ConcurrentEventQueue`]. It flushes when dropped.
///
/// This is cheaper than single enqueues, above all where threads enqueue at once. Its events are
/// absent from the queue until flushed, have no key, and keep their call order within a time.
///
/// ```
/// let queue = cotick::ConcurrentEventQueue::new();
/// let mut producer = queue.producer();
/// for event in 0..6 {
///     producer.enqueue(event, event % 2);
/// }
/// assert!(queue.is_empty());
/// producer.flush();
/// assert_eq!(queue.dequeue_all(), Some((0, vec![0, 2, 4])));
/// ```
pub struct Producer<'a, E: Send + 'static, T: Time = u64> {
    queue: &'a ConcurrentEventQueue<E, T>,
    /// Each event's time and index.
    order: Vec<Place>,
    events: Vec<Option<E>>,
}

impl<E: Send + 'static, T: Time> ConcurrentEventQueue<E, T> {
    /// A local buffer through which one thread enqueues many events. It allocates nothing until used.
    pub fn producer(&self) -> Producer<'_, E, T> {
        Producer {
            queue: self,
            order: Vec::new(),
            events: Vec::new(),
        }
    }
}

impl<E: Send + 'static, T: Time> Producer<'_, E, T> {
    /// Buffers an event, at the cost of a push to a vector.
    #[inline]
    pub fn enqueue(&mut self, event: E, time: T) {
        (self.order).push(Place::new(time.ordinal(), self.events.len() as u64));
        self.events.push(Some(event));
    }

    /// Moves the buffered events into the queue, earliest first, in O(1) each.
    ///
    /// It is not atomic: consumers may take the first events before the last are in.
    pub fn flush(&mut self) {
        let (mut order, mut events) = (mem::take(&mut self.order), mem::take(&mut self.events));
        sort(&mut order);
        self.queue.timeline.push_all(&order, &mut events);
        order.clear();
        events.clear();
        // Room for a burst is given back.
        order.shrink_to(KEPT);
        events.shrink_to(KEPT);
        (self.order, self.events) = (order, events);
    }
}

impl<E: Send + 'static, T: Time> Drop for Producer<'_, E, T> {
    fn drop(&mut self) {
        self.flush();
    }
}

impl<E: Send + 'static, T: Time> Extend<(T, E)> for Producer<'_, E, T> {
    fn extend<I: IntoIterator<Item = (T, E)>>(&mut self, events: I) {
        for (time, event) in events {
            self.enqueue(event, time);
        }
    }
}

impl<E: Send + 'static, T: Time> fmt::Debug for Producer<'_, E, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Producer")
            .field("buffered", &self.events.len())
            .finish_non_exhaustive()
    }
}
