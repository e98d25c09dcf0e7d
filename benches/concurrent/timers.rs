//! Timers on distinct times, of which nine in ten are cancelled before they are due.

use std::collections::VecDeque;

use cotick::{ConcurrentKey, QueueKey, SortedEventQueue};
use cotick_benches::Sample;
use cotick_benches::serial::{Quaternary, Queue};
use parking_lot::Mutex;

use crate::peers::Cotick;
use crate::workloads::{EVENTS, Times, per_event, together};

pub trait Timers: Default + Sync {
    type Key;

    fn schedule(&self, event: u64, time: u64) -> Self::Key;
    fn cancel(&self, key: Self::Key) -> Option<u64>;
    fn take_due(&self, now: u64) -> Option<u64>;
}

impl Timers for Cotick {
    type Key = ConcurrentKey;

    fn schedule(&self, event: u64, time: u64) -> ConcurrentKey {
        self.enqueue(event, time)
    }

    fn cancel(&self, key: ConcurrentKey) -> Option<u64> {
        self.cancel(key)
    }

    fn take_due(&self, now: u64) -> Option<u64> {
        self.dequeue_due(now).map(|(_, event)| event)
    }
}

impl Timers for Mutex<SortedEventQueue<u64>> {
    type Key = QueueKey;

    fn schedule(&self, event: u64, time: u64) -> QueueKey {
        self.lock().enqueue(event, time)
    }

    fn cancel(&self, key: QueueKey) -> Option<u64> {
        self.lock().cancel(key)
    }

    fn take_due(&self, now: u64) -> Option<u64> {
        self.lock().dequeue_due(now).map(|(_, event)| event)
    }
}

/// A cancel empties the event's slot, and the heap drops its entry when that comes first. Slots are
/// never reused, which is the quickest way for a run this short.
#[derive(Default)]
pub struct LazyHeap {
    heap: Quaternary<usize>,
    slots: Vec<Option<u64>>,
}

impl Timers for Mutex<LazyHeap> {
    type Key = usize;

    fn schedule(&self, event: u64, time: u64) -> usize {
        let LazyHeap { heap, slots } = &mut *self.lock();
        heap.push(time, slots.len());
        slots.push(Some(event));
        slots.len() - 1
    }

    fn cancel(&self, slot: usize) -> Option<u64> {
        self.lock().slots[slot].take()
    }

    fn take_due(&self, now: u64) -> Option<u64> {
        let LazyHeap { heap, slots } = &mut *self.lock();
        loop {
            heap.min_time().filter(|&time| time <= now)?;
            if let Some(event) = slots[heap.pop()?.1].take() {
                return Some(event);
            }
        }
    }
}

/// Each thread schedules a timer a step, 16,000 to 49,000 steps ahead, and mostly cancels it 1,000 of
/// its steps later. Every 16 steps it fires those that are due.
pub fn mostly_cancelled<Q: Timers>(threads: u64) -> Sample {
    const STEP: u64 = 1 << 20;
    let queue = Q::default();
    let fire = |now| std::iter::from_fn(|| queue.take_due(now)).sum::<u64>();
    let (sums, elapsed) = together(threads, |thread| {
        let (mut keys, mut sum) = (VecDeque::new(), 0);
        for (nth, (random, event)) in Times::Distinct.share(EVENTS, thread, threads).enumerate() {
            let now = event * STEP;
            let key = queue.schedule(event, now + (STEP << 14) + random % (STEP << 15));
            if nth % 10 != 0 {
                keys.push_back(key);
            }
            if keys.len() > 900 {
                sum += (keys.pop_front().and_then(|key| queue.cancel(key))).unwrap_or(0);
            }
            if nth % 16 == 0 {
                sum += fire(now);
            }
        }
        sum
    });
    per_event(elapsed, sums.iter().sum::<u64>() + fire(u64::MAX))
}
