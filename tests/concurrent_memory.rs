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

    flat("cancel in no order, from the middle", |queue, nth| {
        if nth == 1 {
            let keys = Vec::from_iter((0..EVENTS).map(|nth| queue.enqueue(0, scattered(nth))));
            queue.next_time_after(1 << 20);
            (0..EVENTS).for_each(|nth| _ = queue.cancel(keys[(nth * 7919 % EVENTS) as usize]));
        }
        // The collector frees as events come and go.
        queue.cancel(queue.enqueue(0, 1));
    });

    for (times, bytes) in [(16, 22), (u64::MAX, 34)] {
        let full = held_after(|queue, nth| _ = queue.enqueue(nth, scattered(nth) % times));
        assert!(full < bytes * EVENTS, "{full} bytes at {times} times");
        // Events come and go at random, so chunks are half empty.
        let turning_over = held_after(|queue, nth| {
            queue.enqueue(nth, scattered(nth) % times / 8);
            for turn in (0..3 * EVENTS).take_while(|_| nth == EVENTS - 1) {
                let (time, event) = queue.dequeue().unwrap();
                queue.enqueue(
                    event,
                    time + 1 + scattered(turn + EVENTS) % times.min(1 << 61),
                );
            }
        });
        assert!(
            turning_over < 56 * EVENTS,
            "{turning_over} bytes in a hold at {times} times"
        );
    }

    // Each survivor keeps its chunk of 4 KiB, and a share of the index and the directory.
    let survivors = held_after(|queue, nth| {
        let keys = [0; 20].map(|_| queue.enqueue(nth, scattered(nth)));
        (keys.iter().skip(usize::from(nth % 500 == 0))).for_each(|&key| _ = queue.cancel(key));
    });
    assert!(survivors < EVENTS / 500 * 5500, "{survivors} bytes");
}

fn scattered(nth: u64) -> u64 {
    let mixed = nth.wrapping_mul(0x9E37_79B9_7F4A_7C15);
    (mixed ^ mixed >> 32).wrapping_mul(0xBF58_476D_1CE4_E5B9) >> 1
}
