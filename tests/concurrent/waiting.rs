//! Sleeping consumers. A lost wake-up would hang these; none depends on how long anything takes.

use std::ops::Bound::{Excluded, Unbounded};
use std::pin::pin;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Barrier};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::scope;
use std::time::{Duration, Instant};

use cotick::Wakeup::{Ready, TimedOut, Woken};

type Queue = cotick::ConcurrentEventQueue<u32>;

#[test]
fn only_events_within_the_range_end_the_wait() {
    let queue = Queue::from_iter([(0, 0), (5, 0), (u64::MAX, 0)]);
    let (mut waiter, now) = (queue.waiter(), Some(Instant::now()));
    assert_eq!(waiter.wait(.., None), Ready(0));
    assert_eq!(waiter.wait(1..=5, now), Ready(5));
    assert_eq!(waiter.wait(1..5, now), TimedOut);
    assert_eq!(waiter.wait(..0, now), TimedOut);
    assert_eq!(waiter.wait((Excluded(5), Unbounded), now), Ready(u64::MAX));
    assert_eq!(waiter.wait((Excluded(u64::MAX), Unbounded), now), TimedOut);
    assert_eq!(queue.len(), 3);
}

#[test]
fn a_stray_unpark_or_a_later_event_does_not_shorten_the_wait() {
    let queue = Queue::new();
    let deadline = Instant::now() + Duration::from_millis(30);
    scope(|scope| {
        let sleeper = scope.spawn(|| (queue.waiter().wait(..9, Some(deadline)), Instant::now()));
        sleeper.thread().unpark();
        queue.enqueue(0, 9);
        let (why, when) = sleeper.join().unwrap();
        assert!(why == TimedOut && when >= deadline);
    });
}

#[test]
fn a_wake_before_the_wait_is_reported_once_by_each_waiter() {
    let (queue, now) = (Queue::new(), Some(Instant::now()));
    let mut early = queue.waiter();
    queue.wake();
    queue.wake();
    assert_eq!(queue.waiter().wait(.., None), Woken);
    assert_eq!(queue.waiter().wait(.., now), TimedOut);
    assert_eq!(
        [early.wait(.., None), early.wait(.., now)],
        [Woken, TimedOut]
    );
}

#[test]
fn an_event_or_a_wake_reaches_every_sleeper() {
    let (queue, step) = (Queue::new(), Barrier::new(5));
    scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                let mut waiter = queue.waiter();
                for time in (0..300).rev() {
                    assert_eq!(waiter.wait(..=time, None), Ready(time));
                    step.wait();
                    assert_eq!(waiter.wait(..time, None), Woken);
                    step.wait();
                }
            });
        }
        for time in (0..300).rev() {
            queue.enqueue(0, time);
            step.wait();
            queue.wake();
            step.wait();
        }
    });
}

#[test]
fn two_threads_hand_an_event_back_and_forth() {
    let relay = |from: &Queue, to: &Queue| {
        for _ in 0..3000 {
            assert_eq!(from.waiter().wait(.., None), Ready(1));
            to.producer().enqueue(from.dequeue().unwrap().1 + 1, 1);
        }
    };
    let (here, there) = (Queue::from_iter([(1, 0)]), Queue::new());
    scope(|scope| {
        scope.spawn(|| relay(&there, &here));
        relay(&here, &there);
    });
    assert_eq!(here.dequeue(), Some((1, 6000)));
}

#[derive(Default)]
struct Task(AtomicU32);

impl Wake for Task {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, SeqCst);
    }
}

impl Task {
    fn poll<F: Future + Send>(self: &Arc<Self>, future: std::pin::Pin<&mut F>) -> Poll<F::Output> {
        future.poll(&mut Context::from_waker(&Waker::from(self.clone())))
    }
}

#[test]
fn a_task_is_woken_through_its_latest_waker_by_an_event_in_its_range() {
    let (queue, [old, new]) = (Queue::new(), [(); 2].map(|()| Arc::<Task>::default()));
    let wakes = || [&old, &new].map(|task| task.0.load(SeqCst));
    let mut waiter = queue.waiter();
    let mut wait = pin!(waiter.wait_async(..9));
    assert!(old.poll(wait.as_mut()).is_pending() && new.poll(wait.as_mut()).is_pending());
    queue.enqueue(0, 9);
    assert_eq!(wakes(), [0, 0]);
    queue.enqueue(0, 8);
    assert_eq!((wakes(), new.poll(wait)), ([0, 1], Poll::Ready(Ready(8))));
}

#[test]
fn a_cancelled_wait_loses_nothing_and_is_not_woken() {
    let (queue, task) = (Queue::new(), Arc::<Task>::default());
    let mut waiter = queue.waiter();
    {
        let mut wait = pin!(waiter.wait_async(..));
        assert!(task.poll(wait.as_mut()).is_pending());
        queue.wake();
    }
    assert_eq!(task.poll(pin!(waiter.wait_async(..))), Poll::Ready(Woken));
    assert!(task.poll(pin!(waiter.wait_async(..))).is_pending());
    queue.enqueue(0, 3);
    assert_eq!(task.0.load(SeqCst), 1);
    assert_eq!(
        task.poll(pin!(waiter.wait_async(..))),
        Poll::Ready(Ready(3))
    );
}

#[test]
fn a_waker_that_panics_costs_no_event_and_no_other_wake_up() {
    struct Faulty;
    impl Wake for Faulty {
        fn wake(self: Arc<Self>) {
            panic!("cannot be woken");
        }
    }
    let (queue, task) = (Queue::new(), Arc::<Task>::default());
    let [mut one, mut other] = [queue.waiter(), queue.waiter()];
    let (faulty, sound) = (pin!(one.wait_async(..)), pin!(other.wait_async(..)));
    let waker = Waker::from(Arc::new(Faulty));
    assert!(faulty.poll(&mut Context::from_waker(&waker)).is_pending());
    assert!(task.poll(sound).is_pending());
    queue.producer().extend((0..1000).map(|event| (1, event)));
    assert_eq!((queue.len(), task.0.load(SeqCst)), (1000, 1));
}
