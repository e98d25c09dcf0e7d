//! The concurrent queue's memory. It is one test in a binary of its own, since the collector
//! serves the whole process.

use std::time::Instant;

use cotick::{ConcurrentEventQueue, Wakeup};

type Queue = ConcurrentEventQueue<u64>;

const EVENTS: u64 = 50_000;

/// The bytes that a queue holds, its share of the collector's backlog included, after `work`.
fn held_after(work: impl Fn(&Queue, u64)) -> u64 {
    let queue = Queue::new();
    let used = allocation_counter::measure(|| (0..EVENTS).for_each(|nth| work(&queue, nth)));
    used.bytes_current.max(0) as u64
}

#[test]
fn memory_follows_the_pending_events() {
    // Under two bytes for each event that has come and gone.
    let flat = |name, work: fn(&Queue, u64)| {
        let held = held_after(|queue, nth| match nth {
            0 => [0, 1 << 20, 1 << 20]
                .into_iter()
                .for_each(|time| _ = queue.enqueue(0, time)),
            _ => work(queue, nth),
        });
        assert!(held < 2 * EVENTS, "{name}: {held} bytes");
    };
    flat("cancel at one time", |queue, _| {
        _ = queue.cancel(queue.enqueue(0, 1 << 20))
    });
    flat("cancel at rising times", |queue, nth| {
        _ = queue.cancel(queue.enqueue(0, nth))
    });
    flat("cancel runs with free slots", |queue, nth| {
        for key in [nth; 2].map(|time| queue.enqueue(0, time)) {
            queue.cancel(key);
        }
    });
    flat("dequeue at falling times", |queue, nth| {
        (0..2).for_each(|_| _ = queue.enqueue(0, EVENTS - nth));
        (0..2).for_each(|_| _ = queue.dequeue());
    });
    flat("one long drain", |queue, nth| {
        queue.enqueue(0, nth);
        if nth == EVENTS - 1 {
            queue.clear();
        }
    });
    flat("sleep", |queue, nth| {
        if nth % 25 == 0 {
            let soon = Instant::now() + std::time::Duration::from_micros(20);
            assert_eq!(queue.waiter().wait(..0, Some(soon)), Wakeup::TimedOut);
        }
    });

    let shared = held_after(|queue, nth| _ = queue.enqueue(nth, nth % 16));
    assert!(shared < 11 * EVENTS, "{shared} bytes at 16 times");
    let distinct = held_after(|queue, nth| _ = queue.enqueue(nth, nth));
    assert!(distinct < 66 * EVENTS, "{distinct} bytes at distinct times");
}
