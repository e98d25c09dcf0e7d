//! Enqueuing in bulk: sort locally, then publish each time's events as whole runs.

use std::{fmt, mem};

use super::ConcurrentEventQueue;
use crate::Time;
use crate::queue::calendar::{Calendar, Entry};

/// One thread's buffer for a [`ConcurrentEventQueue`]. It flushes when dropped.
///
/// Where events share times, this is several times cheaper than single enqueues. Its events are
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
    buffer: Calendar<E>,
    /// Empty between flushes; kept for its allocation.
    batch: Vec<Entry<E>>,
}

impl<E: Send + 'static, T: Time> ConcurrentEventQueue<E, T> {
    /// A local buffer through which one thread enqueues many events. It allocates nothing until used.
    pub fn producer(&self) -> Producer<'_, E, T> {
        Producer {
            queue: self,
            buffer: Calendar::new(),
            batch: Vec::new(),
        }
    }
}

impl<E: Send + 'static, T: Time> Producer<'_, E, T> {
    /// Buffers an event, at the cost of a single-threaded enqueue.
    #[inline]
    pub fn enqueue(&mut self, event: E, time: T) {
        self.buffer.push(time.ordinal(), event);
    }

    /// Moves the buffered events into the queue, earliest first, in O(log *n*) for each time.
    ///
    /// It is not atomic: consumers may take the first events before the last are in.
    pub fn flush(&mut self) {
        let mut batch = mem::take(&mut self.batch);
        while let Some(time) = self.buffer.min_time() {
            self.buffer.take_first(&mut batch);
            self.queue.stripes.local().added(batch.len());
            let events = batch.drain(..).map(|entry| entry.value);
            self.queue.timeline.publish(time, events);
        }
        self.batch = batch;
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
            .field("buffered", &self.buffer.len())
            .finish_non_exhaustive()
    }
}
