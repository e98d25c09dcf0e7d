//! The public queue's methods over the shipped protocol, for shipped files that use the queue.
//!
//! The real ones add key checks, a length and `std`'s parking, which loom cannot run. Deadlines are
//! ignored here, so that no timeout can cover for a lost wake-up.

use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};
use std::time::Instant;

use loom::thread;

use super::timeline::{Extent, Place, Timeline};

pub(crate) trait Time: Copy + From<u64> + Into<u64> {
    const ZERO: Self;
}

impl Time for u64 {
    const ZERO: Self = 0;
}

pub(crate) struct Key(Place);

pub(crate) struct ConcurrentEventQueue<E, T>(Timeline<E>, PhantomData<T>);

impl<E: Send + 'static, T: Time> ConcurrentEventQueue<E, T> {
    pub(crate) fn new() -> Self {
        Self(Timeline::new(), PhantomData)
    }

    pub(crate) fn enqueue(&self, event: E, time: T) -> Key {
        Key(self.0.push(time.into(), event, || ()))
    }

    pub(crate) fn cancel(&self, key: Key) -> Option<E> {
        self.0.cancel(key.0)
    }

    pub(crate) fn dequeue(&self) -> Option<(T, E)> {
        self.0.pop().map(|(time, event)| (time.into(), event))
    }

    pub(crate) fn dequeue_through(&self, time: T) -> Vec<(T, E)> {
        let mut events = Vec::new();
        (self.0).drain(0..=time.into(), Extent::AllTimes, |run, taken| {
            events.extend(taken.map(|(_, event)| (run.time.into(), event)));
        });
        events
    }

    pub(crate) fn min_time(&self) -> Option<T> {
        self.0.first_time(0..=u64::MAX).map(T::from)
    }

    pub(crate) fn wake(&self) {
        self.0.sleepers.wake();
    }

    pub(crate) fn waiter(&self) -> Waiter<'_, E, T> {
        Waiter(self, self.0.sleepers.reported())
    }
}

pub(crate) struct Waiter<'a, E, T>(&'a ConcurrentEventQueue<E, T>, u64);

impl<E: Send + 'static, T: Time> Waiter<'_, E, T> {
    pub(crate) fn wait(&mut self, times: impl RangeBounds<T>, _: Option<Instant>) {
        let through = match times.end_bound().map(|&time| time.into()) {
            Bound::Included(time) => Some(time),
            Bound::Excluded(time) => time.checked_sub(1),
            Bound::Unbounded => Some(u64::MAX),
        };
        let timeline = &self.0.0;
        let ready = || through.is_some_and(|time| timeline.first_time(0..=time).is_some());
        let look = || (timeline.sleepers.woken(&mut self.1) || ready()).then_some(());
        (timeline.sleepers).sleep(through.unwrap_or(0), look, thread::park);
    }
}
