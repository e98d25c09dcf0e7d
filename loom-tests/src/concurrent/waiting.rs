//! Races with a sleeping consumer. A lost wake-up is a deadlock, which loom reports.

use std::pin::pin;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::task::{Context, Poll, Wake, Waker};

use loom::sync::atomic::{AtomicBool, Ordering::Relaxed};
use loom::thread::{self, Thread};

use super::{Queue, explore};
use crate::queue::concurrent::Wakeup;

impl Queue {
    fn wait_for_event(&self, through: u64) -> String {
        format!("{:?}", self.waiter().wait(..=through, None))
    }

    /// Waits as a consumer does that stops when told: it looks at the flag, and again after each wake.
    fn wait_for_flag(&self, flag: &AtomicBool) {
        let mut waiter = self.waiter();
        while !flag.load(Relaxed) {
            assert_eq!(waiter.wait(..0, None), Wakeup::Woken);
        }
    }
}

/// A task that has a thread to itself. The count is `std`'s, so it orders nothing.
struct Task {
    thread: Thread,
    wakes: AtomicUsize,
}

impl Task {
    fn new() -> Arc<Self> {
        let (thread, wakes) = (thread::current(), AtomicUsize::new(0));
        Arc::new(Self { thread, wakes })
    }

    fn run<R>(self: &Arc<Self>, future: impl Future<Output = R>) -> R {
        let (mut future, waker) = (pin!(future), Waker::from(self.clone()));
        loop {
            match future.as_mut().poll(&mut Context::from_waker(&waker)) {
                Poll::Ready(output) => return output,
                Poll::Pending => thread::park(),
            }
        }
    }
}

impl Wake for Task {
    fn wake(self: Arc<Self>) {
        self.wakes.fetch_add(1, Relaxed);
        self.thread.unpark();
    }
}

// Waiters are spawned, never raced: loom cannot unpark a thread that is joining another.

/// The front has a later event, so only the log shows the earlier one until the floor is lowered.
/// Once it has been told of that one, the waiter must get it.
#[test]
fn wait_with_earlier_enqueue() {
    explore(2, &["Ready(5)a"], |queue| {
        queue.add("c9");
        queue.sort();
        let waiter = queue.spawn(|queue| queue.wait_for_event(5) + &queue.first());
        queue.add("a5");
        waiter.join().unwrap()
    });
}

#[test]
fn wait_again_after_the_event_is_gone() {
    explore(1, &["Ready(4)", "Ready(5)"], |queue| {
        let key = queue.enqueue('a', 4);
        let waiter = queue.spawn(|queue| queue.wait_for_event(5));
        queue.cancel(key);
        queue.flush("b5");
        waiter.join().unwrap()
    });
}

#[test]
fn two_waiters_with_enqueue() {
    explore(0, &["Ready(5)Ready(5)"], |queue| {
        queue.add("z10");
        let waiters = [5, 9].map(|through| queue.spawn(move |queue| queue.wait_for_event(through)));
        thread::yield_now();
        queue.add("a5");
        waiters.map(|waiter| waiter.join().unwrap()).concat()
    });
}

/// The task gives up its first wait, as a timeout would make it, perhaps just as that is woken.
#[test]
fn a_cancelled_wait_loses_no_wake_up() {
    explore(3, &["Woken"], |queue| {
        let task = queue.spawn(|queue| {
            let mut waiter = queue.waiter();
            let polled = pin!(waiter.wait_async(..)).poll(&mut Context::from_waker(Waker::noop()));
            match polled {
                Poll::Ready(wakeup) => wakeup,
                Poll::Pending => Task::new().run(waiter.wait_async(..)),
            }
        });
        queue.wake();
        format!("{:?}", task.join().unwrap())
    });
}

/// A waker that woke a sleeper again each time it lay back down might never return.
#[test]
fn a_waker_wakes_each_sleeper_once() {
    explore(3, &["0", "1", "2"], |queue| {
        let task = queue.spawn(|queue| {
            let task = Task::new();
            assert_eq!(task.run(queue.waiter().wait_async(..0)), Wakeup::Woken);
            task
        });
        // This wakes the task, which finds nothing for itself and sleeps again.
        queue.add("a0");
        queue.wake();
        task.join().unwrap().wakes.load(Relaxed).to_string()
    });
}

fn wake<const WAITERS: usize>(queue: Queue) -> String {
    let flag = Rc::new(AtomicBool::new(false));
    let spawn = |flag: Rc<_>| queue.spawn(move |queue| queue.wait_for_flag(&flag));
    let waiters = [(); WAITERS].map(|()| spawn(flag.clone()));
    flag.store(true, Relaxed);
    queue.wake();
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
    explore(1, &["stopped"], wake::<2>);
}
