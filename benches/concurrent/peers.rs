//! Every shared queue behind one trait. All are FIFO among equal times.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use cotick::{ConcurrentEventQueue, SortedEventQueue};
use cotick_benches::serial::Queue;
use crossbeam_skiplist::SkipMap;
use parking_lot::Mutex;

/// How many events a contender that buffers holds back at most.
pub const BUFFER: usize = 4096;

pub trait Shared: Default + Sync {
    fn enqueue(&self, event: u64, time: u64);

    fn dequeue(&self) -> Option<(u64, u64)>;

    /// Replaces `batch` with the events at the least time.
    fn dequeue_all(&self, batch: &mut Vec<u64>) -> Option<u64>;

    /// Enqueues `(time, event)` pairs one by one.
    fn fill(&self, events: impl Iterator<Item = (u64, u64)>) {
        events.for_each(|(time, event)| self.enqueue(event, time));
    }

    /// Enqueues them through a buffer, where the queue gains from one.
    fn fill_buffered(&self, events: impl Iterator<Item = (u64, u64)>) {
        self.fill(events);
    }
}

pub type Cotick = ConcurrentEventQueue<u64>;

impl Shared for Cotick {
    fn enqueue(&self, event: u64, time: u64) {
        self.enqueue(event, time);
    }

    fn dequeue(&self) -> Option<(u64, u64)> {
        self.dequeue()
    }

    fn dequeue_all(&self, batch: &mut Vec<u64>) -> Option<u64> {
        let time;
        (time, *batch) = self.dequeue_all()?;
        Some(time)
    }

    fn fill_buffered(&self, events: impl Iterator<Item = (u64, u64)>) {
        let mut producer = self.producer();
        let mut events = events.peekable();
        while events.peek().is_some() {
            producer.extend(events.by_ref().take(BUFFER));
            producer.flush();
        }
    }
}

/// cotick's queue for one thread, to go behind a mutex.
#[derive(Default)]
pub struct Sorted(SortedEventQueue<u64>);

impl Queue<u64> for Sorted {
    const NAME: &str = "SortedEventQueue";

    fn push(&mut self, time: u64, event: u64) {
        self.0.enqueue(event, time);
    }

    fn min_time(&mut self) -> Option<u64> {
        self.0.min_time()
    }

    fn pop(&mut self) -> Option<(u64, u64)> {
        self.0.dequeue()
    }

    fn pop_all(&mut self, batch: &mut Vec<u64>) -> Option<u64> {
        let time;
        (time, *batch) = self.0.dequeue_all()?;
        Some(time)
    }
}

/// An entry for each event, keyed by time and sequence number.
#[derive(Default)]
pub struct BareSkipMap {
    map: SkipMap<(u64, u64), u64>,
    sequence: AtomicU64,
}

impl Shared for BareSkipMap {
    fn enqueue(&self, event: u64, time: u64) {
        (self.map).insert((time, self.sequence.fetch_add(1, Relaxed)), event);
    }

    fn dequeue(&self) -> Option<(u64, u64)> {
        (self.map.pop_front()).map(|entry| (entry.key().0, *entry.value()))
    }

    fn dequeue_all(&self, batch: &mut Vec<u64>) -> Option<u64> {
        let (time, first) = self.dequeue()?;
        batch.clear();
        batch.push(first);
        while let Some(entry) = self.map.front().filter(|entry| entry.key().0 == time) {
            if entry.remove() {
                batch.push(*entry.value());
            }
        }
        Some(time)
    }
}

impl<Q: Queue<u64> + Send> Shared for Mutex<Q> {
    fn enqueue(&self, event: u64, time: u64) {
        self.lock().push(time, event);
    }

    fn dequeue(&self) -> Option<(u64, u64)> {
        self.lock().pop()
    }

    fn dequeue_all(&self, batch: &mut Vec<u64>) -> Option<u64> {
        self.lock().pop_all(batch)
    }

    fn fill_buffered(&self, mut events: impl Iterator<Item = (u64, u64)>) {
        let mut buffer = Vec::with_capacity(BUFFER);
        loop {
            buffer.extend(events.by_ref().take(BUFFER));
            if buffer.is_empty() {
                return;
            }
            let mut queue = self.lock();
            (buffer.drain(..)).for_each(|(time, event)| queue.push(time, event));
        }
    }
}
