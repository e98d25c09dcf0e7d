//! Stops a thread inside a call, before each of its atomic operations in turn, and has another thread
//! use every call meanwhile.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;
use std::thread;
use std::time::Instant;

use crate::sync::atomic::AtomicBool;
use crate::sync::atomic::Ordering::SeqCst;
use crate::sync::with_hook;
use crate::{ConcurrentEventQueue, ConcurrentKey};

type Queue = ConcurrentEventQueue<u64>;

/// The other thread needs a few thousand steps. One that takes this many is waiting.
const ENDLESS: u32 = 200_000;

/// Runs `call`. Before its step number `nth`, if it has so many, it stands still while another thread
/// runs `other`. Gives both results.
fn stalled<A, B: Send + 'static>(
    nth: usize,
    call: impl FnOnce() -> A,
    other: impl FnOnce() -> B + Send + 'static,
) -> (A, Option<thread::Result<B>>) {
    let (mut steps, mut other) = (0, Some(other));
    let result = Rc::new(Cell::new(None));
    let slot = result.clone();
    let stall = move || {
        steps += 1;
        if let Some(other) = other.take_if(|_| steps > nth) {
            let mut left = ENDLESS;
            let count = move || {
                left = left
                    .checked_sub(1)
                    .expect("it waits for the stalled thread")
            };
            slot.set(Some(thread::spawn(move || with_hook(count, other)).join()));
        }
    };
    (with_hook(stall, call), result.take())
}

fn time_of(event: u64) -> u64 {
    event * 3 % 5
}

/// Enqueues the events from 200 to 226, enough for three segments, and takes all that there are.
fn use_every_call(queue: &Queue) -> Vec<u64> {
    let keys = Vec::from_iter((200..220).map(|event| queue.enqueue(event, time_of(event))));
    (queue.producer()).extend((220..226).map(|event| (time_of(event), event)));
    queue.wake();
    assert_eq!(
        (queue.min_time(), queue.next_time_after(2)),
        (Some(0), Some(3))
    );
    let mut taken = Vec::from_iter(queue.dequeue().map(|(_, event)| event));
    taken.extend(queue.dequeue_all().unwrap().1);
    let (cancelled, middle) = (queue.cancel(keys[3]), queue.dequeue_all_at(3));
    taken.extend(queue.dequeue_through(2).iter().map(|&(_, event)| event));
    taken.extend(middle);
    taken.extend(std::iter::from_fn(|| Some(queue.dequeue()?.1)));
    assert!(
        taken.is_sorted_by_key(|&event| (time_of(event), event)),
        "{taken:?}"
    );
    assert!(queue.is_empty());
    taken.into_iter().chain(cancelled).collect()
}

/// Stalls `call` at every step, in queues that put it at different places in a chunk and a segment.
/// It enqueues `added` events from 100 on, and gives those that it takes.
fn stall_everywhere(added: u64, call: fn(&Queue, &[ConcurrentKey]) -> Vec<u64>) {
    for (filled, dequeued) in [(0, 0), (4, 3), (7, 1), (18, 0), (15, 11)] {
        for nth in 0.. {
            let queue = Arc::new(Queue::new());
            let keys =
                Vec::from_iter((0..filled).map(|event| queue.enqueue(event, time_of(event))));
            let mut taken = Vec::from_iter((0..dequeued).map(|_| queue.dequeue().unwrap().1));
            let shared = queue.clone();
            let (own, others) =
                stalled(nth, || call(&queue, &keys), move || use_every_call(&shared));
            let Some(others) = others else {
                assert!(nth > 0 || filled == 0);
                break;
            };
            taken.extend(own.into_iter().chain(others.unwrap()));
            let (len, before) = (queue.len(), taken.len());
            taken.extend(std::iter::from_fn(|| Some(queue.dequeue()?.1)));
            assert_eq!(len, taken.len() - before);
            taken.sort_unstable();
            assert_eq!(
                taken,
                Vec::from_iter((0..filled).chain(100..100 + added).chain(200..226))
            );
        }
    }
}

#[test]
fn in_enqueue() {
    stall_everywhere(1, |queue, _| {
        queue.enqueue(100, time_of(100));
        Vec::new()
    });
}

#[test]
fn in_flush() {
    stall_everywhere(6, |queue, _| {
        (queue.producer()).extend((100..106).map(|event| (time_of(event), event)));
        Vec::new()
    });
}

#[test]
fn in_dequeue() {
    stall_everywhere(0, |queue, _| {
        Vec::from_iter(queue.dequeue().map(|(_, event)| event))
    });
}

#[test]
fn in_cancel() {
    stall_everywhere(0, |queue, keys| {
        (keys.iter().take(4).filter_map(|&key| queue.cancel(key))).collect()
    });
}

#[test]
fn in_dequeue_all() {
    stall_everywhere(0, |queue, _| queue.dequeue_all().unwrap_or_default().1);
}

#[test]
fn in_dequeue_all_at() {
    stall_everywhere(0, |queue, _| queue.dequeue_all_at(3));
}

#[test]
fn in_dequeue_through() {
    stall_everywhere(0, |queue, _| {
        (queue.dequeue_through(4).iter().map(|&(_, event)| event)).collect()
    });
}

#[test]
fn in_waiting_and_waking() {
    stall_everywhere(0, |queue, _| {
        queue.waiter().wait(..2, Some(Instant::now()));
        queue.wake();
        Vec::new()
    });
}

#[test]
fn an_event_that_a_search_by_time_has_shown_is_not_passed_over() {
    for nth in 0.. {
        let queue = Arc::new(Queue::from_iter([(1, 1), (5, 5), (9, 9)]));
        // This leaves a front of 5 and 9.
        queue.dequeue_all();
        let shared = queue.clone();
        let search_and_take = move || {
            let next = shared.next_time_after(5);
            shared.dequeue();
            assert_eq!(shared.dequeue().map(|(time, _)| time), next);
        };
        match stalled(nth, || queue.enqueue(7, 7), search_and_take).1 {
            Some(other) => other.unwrap(),
            None => break,
        }
    }
}

#[test]
fn a_lock_would_be_caught() {
    let lock = Arc::new(AtomicBool::new(false));
    let lock_and_unlock = move || {
        while lock.swap(true, SeqCst) {}
        lock.store(false, SeqCst);
    };
    let waits = |nth| {
        let (_, other) = stalled(nth, lock_and_unlock.clone(), lock_and_unlock.clone());
        other.unwrap().is_err()
    };
    assert_eq!([waits(0), waits(1)], [false, true]);
}

/// A drain must end however many blocks enqueuers link ahead of its walk. Here they add more before
/// each of its steps than it gets past.
#[test]
fn a_drain_ends_though_enqueuers_outrun_it() {
    let queue = Rc::new(Queue::from_iter((0..10).map(|event| (event, event))));
    assert_eq!(queue.min_time(), Some(0));
    let (shared, mut time) = (queue.clone(), 10);
    let outrun = move || {
        assert!(time < 500_000, "the drain follows the enqueuers");
        (0..8).for_each(|nth| _ = shared.enqueue(time + nth, time + nth));
        time += 8;
    };
    let taken = with_hook(outrun, || queue.dequeue_through(u64::MAX));
    assert!(taken.len() >= 10);
    assert!(taken.iter().zip(0..).all(|(&pair, nth)| pair == (nth, nth)));
}
