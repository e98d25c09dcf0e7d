//! The promises, on real threads and the real skiplist. `concurrent_steps` has the one about stalls.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::sync::{Barrier, Mutex};
use std::thread::{scope, yield_now};

use cotick::ConcurrentEventQueue;

use crate::events::{Census, Event};

const EACH: u32 = 20_000;

/// Tells looping threads to stop, even if the test fails.
struct Stop<'a>(&'a AtomicBool);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.store(true, SeqCst);
    }
}

#[test]
fn every_event_comes_out_exactly_once() {
    let (queue, census) = (&ConcurrentEventQueue::new(), &Census::default());
    let (out, producing) = (&Mutex::new(Vec::new()), &AtomicU32::new(3));
    let record = &|event: Event| out.lock().unwrap().push(event.value.get());
    scope(|scope| {
        for thread in 0..3 {
            scope.spawn(move || {
                let (mut producer, mut keys) = (queue.producer(), Vec::new());
                for value in thread * EACH..(thread + 1) * EACH {
                    let (event, time) = (census.event(value, None), u64::from(value % 5));
                    match value % 7 {
                        0 => producer.enqueue(event, time),
                        _ => keys.push(queue.enqueue(event, time)),
                    }
                    match value % 11 {
                        0 => keys
                            .pop()
                            .and_then(|key| queue.cancel(key))
                            .map_or((), record),
                        1 => _ = keys.pop().map(|key| queue.reschedule(key, value.into())),
                        2 if value % 13 == 0 => producer.flush(),
                        _ => {}
                    }
                }
                drop(producer);
                producing.fetch_sub(1, SeqCst);
            });
            scope.spawn(move || {
                while producing.load(SeqCst) > 0 || !queue.is_empty() {
                    queue
                        .dequeue()
                        .into_iter()
                        .for_each(|(_, event)| record(event));
                    match thread {
                        0 => queue
                            .dequeue_all()
                            .into_iter()
                            .flat_map(|b| b.1)
                            .for_each(record),
                        1 => queue.dequeue_all_at(3).into_iter().for_each(record),
                        _ => queue
                            .dequeue_through(1)
                            .into_iter()
                            .for_each(|pair| record(pair.1)),
                    }
                }
            });
        }
    });
    let mut out = out.lock().unwrap();
    out.sort_unstable();
    assert!(out.iter().copied().eq(0..3 * EACH));
    assert_eq!((queue.len(), census.alive()), (0, 0));
}

/// Each event says how many of every thread's enqueues had returned when its own began.
#[test]
fn equal_times_come_out_in_the_order_of_their_calls() {
    let queue = &ConcurrentEventQueue::<(usize, [u32; 3])>::new();
    let returned = &[const { AtomicU32::new(0) }; 3];
    scope(|scope| {
        for thread in 0..3 {
            scope.spawn(move || {
                for nth in 0..EACH {
                    let event = (thread, returned.each_ref().map(|count| count.load(SeqCst)));
                    match nth % 50 {
                        0 => queue.producer().enqueue(event, 1),
                        _ => _ = queue.enqueue(event, 1),
                    }
                    returned[thread].fetch_add(1, SeqCst);
                }
            });
        }
        let mut out = [0; 3];
        while out != [EACH; 3] {
            let one = queue.dequeue().map(|(_, event)| event);
            for (thread, before) in one.into_iter().chain(queue.dequeue_all_at(1)) {
                assert!((0..3).all(|other| out[other] >= before[other]));
                out[thread] += 1;
            }
        }
    });
}

/// While others churn at the same and later times, the consumer's own event is always there.
#[test]
fn no_earlier_event_is_passed_over() {
    let (queue, stop) = (
        &ConcurrentEventQueue::<bool>::new(),
        &AtomicBool::new(false),
    );
    scope(|scope| {
        let _stop = Stop(stop);
        for _ in 0..2 {
            scope.spawn(move || {
                while !stop.load(SeqCst) {
                    for key in [4, 5, 5, 6, 9].map(|time| queue.enqueue(false, time)) {
                        queue.cancel(key);
                    }
                }
            });
        }
        for _ in 0..EACH / 2 {
            queue.enqueue(true, 5);
            loop {
                assert!(queue.min_time().is_some_and(|time| time <= 5));
                let (time, own) = queue.dequeue().unwrap();
                assert!(time <= 5);
                if own {
                    break;
                }
            }
        }
    });
}

/// With `min_time` and then `dequeue`, one consumer would take the event after the one that it saw.
#[test]
fn no_consumer_takes_an_event_before_it_is_due() {
    let queue = &ConcurrentEventQueue::from_iter((0..EACH).map(|time| (time, ())));
    let clock = &AtomicU32::new(0);
    let consume = move || {
        let mut fired = 0;
        while let now @ ..EACH = clock.fetch_add(1, SeqCst) / 2 {
            while let Some((time, ())) = queue.dequeue_due(now) {
                assert!(time <= now);
                fired += 1;
            }
        }
        fired
    };
    let fired = scope(|scope| {
        [(); 3]
            .map(|()| scope.spawn(consume))
            .map(|c| c.join().unwrap())
    });
    assert_eq!(fired.iter().sum::<u32>(), EACH);
}

/// The consumer has many entries to get through while the others add at its time without end.
#[test]
fn taking_many_leaves_what_is_enqueued_meanwhile() {
    let queue = &ConcurrentEventQueue::<bool>::new();
    let (begin, stop) = (&Barrier::new(4), &AtomicBool::new(false));
    (0..EACH / 4).for_each(|_| queue.producer().enqueue(true, 1));
    scope(|scope| {
        let _stop = Stop(stop);
        for _ in 0..3 {
            scope.spawn(move || {
                begin.wait();
                while !stop.load(SeqCst) {
                    queue.producer().enqueue(false, 1);
                }
            });
        }
        begin.wait();
        let (_, batch) = queue.dequeue_all().unwrap();
        assert!(batch[..EACH as usize / 4].iter().all(|&old| old));
        while queue.is_empty() {
            yield_now();
        }
        assert!(queue.dequeue_through(1).iter().all(|&(_, old)| !old));
        queue.clear();
    });
}
