//! The concurrent queue's memory. It is one test in a binary of its own, since the allocator and
//! the collector serve the whole process.

use std::alloc::System;
use std::time::Instant;

use cotick::{ConcurrentEventQueue, Wakeup};
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

type Queue = ConcurrentEventQueue<u64>;

const EVENTS: u64 = 50_000;

/// The bytes that a queue holds, its share of the collector's backlog included, after `work`.
fn held_after(work: impl Fn(&Queue, u64)) -> u64 {
    let in_use = || {
        let stats = ALLOCATOR.stats();
        stats.bytes_allocated - stats.bytes_deallocated
    };
    let before = in_use();
    let queue = Queue::new();
    (0..EVENTS).for_each(|nth| work(&queue, nth));
    in_use().saturating_sub(before) as u64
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
    println!(
        "bytes an event: {} at 16 times, {} at distinct ones",
        shared as f64 / EVENTS as f64,
        distinct as f64 / EVENTS as f64
    );
}
