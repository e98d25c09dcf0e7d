//! Races with a sleeping consumer. A lost wake-up is a deadlock, which loom reports.

use std::cell::Cell;
use std::rc::Rc;

use loom::sync::atomic::{AtomicBool, Ordering::Relaxed};
use loom::thread;

use super::{Queue, explore};

impl Queue {
    fn wait_for_event(&self, through: u64) -> u64 {
        (self.sleepers).sleep(through, || self.first_time(0..=through), thread::park)
    }

    /// Waits as a consumer does that stops when told: it looks at the flag, and again after each wake.
    fn wait_for_flag(&self, flag: &AtomicBool) {
        let mut seen = self.sleepers.reported();
        while !flag.load(Relaxed) {
            let look = || self.sleepers.woken(&mut seen).then_some(());
            self.sleepers.sleep(0, look, thread::park);
        }
    }
}

// Waiters are spawned, never raced: loom cannot unpark a thread that is joining another.

#[test]
fn wait_with_earlier_enqueue() {
    explore(4, &["5"], |queue| {
        queue.enqueue('c', 9);
        let waiter = queue.spawn(|queue| queue.wait_for_event(5));
        queue.enqueue('b', 6);
        queue.enqueue('a', 5);
        waiter.join().unwrap().to_string()
    });
}

#[test]
fn wait_again_after_the_event_is_gone() {
    explore(3, &["4", "5"], |queue| {
        let waiter = queue.spawn(|queue| queue.wait_for_event(5));
        queue.cancel(queue.enqueue('a', 4));
        queue.publish(5, ['b', 'c'].into_iter());
        waiter.join().unwrap().to_string()
    });
}

#[test]
fn two_waiters_with_enqueue() {
    explore(2, &["55"], |queue| {
        let waiters = [5, 9].map(|through| queue.spawn(move |queue| queue.wait_for_event(through)));
        queue.enqueue('a', 5);
        waiters
            .map(|waiter| waiter.join().unwrap().to_string())
            .concat()
    });
}

/// A waker that woke a sleeper again each time it lay back down might never return.
#[test]
fn a_waker_wakes_each_sleeper_once() {
    explore(3, &["0", "1", "2"], |queue| {
        let waiter = queue.spawn(|queue| {
            let parks = Cell::new(0);
            let park = || {
                parks.set(parks.get() + 1);
                thread::park();
            };
            queue.sleepers.sleep(5, || queue.first_time(0..=5), park);
            parks.get()
        });
        queue.sleepers.notify(5);
        queue.push_alone(5, 'a');
        waiter.join().unwrap().to_string()
    });
}

fn wake<const WAITERS: usize>(queue: Queue) -> String {
    let flag = Rc::new(AtomicBool::new(false));
    let spawn = |flag: Rc<_>| queue.spawn(move |queue| queue.wait_for_flag(&flag));
    let waiters = [(); WAITERS].map(|()| spawn(flag.clone()));
    flag.store(true, Relaxed);
    queue.sleepers.wake();
    for waiter in waiters {
        waiter.join().unwrap();
    }
    "stopped".into()
}

#[test]
fn wait_with_wake() {
    explore(5, &["stopped"], wake::<1>);
}

#[test]
fn two_waiters_with_wake() {
    explore(2, &["stopped"], wake::<2>);
}
