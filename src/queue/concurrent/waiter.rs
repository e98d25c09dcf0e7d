//! Sleeping until there is an event, on a thread or in a task.

use std::fmt;
use std::ops::{Bound, RangeBounds, RangeInclusive};
use std::time::Instant;

use super::ConcurrentEventQueue;
use crate::sync::{park_timeout, thread};
use crate::time::Time;

/// Why a [`Waiter`]'s wait ended. If several reasons hold, it gives the first of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Wakeup<T = u64> {
    /// [`ConcurrentEventQueue::wake`] was called.
    Woken,
    /// There is an event at this time, the least of those waited for. Another consumer may take it first.
    Ready(T),
    /// The deadline has passed.
    TimedOut,
}

/// One consumer's handle for sleeping on a [`ConcurrentEventQueue`].
///
/// It remembers which wakes it has reported, so one that comes between two waits is not lost, however
/// many consumers there are. A new waiter also reports a wake that no waiter has reported yet.
///
/// ```
/// use cotick::{ConcurrentEventQueue, Wakeup};
///
/// let queue = ConcurrentEventQueue::new();
/// queue.enqueue("later", 100_u64);
/// std::thread::scope(|scope| {
///     scope.spawn(|| queue.enqueue("sooner", 7));
///     assert_eq!(queue.waiter().wait(..100, None), Wakeup::Ready(7));
/// });
/// ```
pub struct Waiter<'a, E, T = u64> {
    queue: &'a ConcurrentEventQueue<E, T>,
    wakes_seen: u64,
}

impl<E: Send + 'static, T: Time> ConcurrentEventQueue<E, T> {
    /// A handle with which a consumer can sleep until there is work. It costs one load.
    pub fn waiter(&self) -> Waiter<'_, E, T> {
        Waiter {
            queue: self,
            wakes_seen: self.timeline.sleepers.reported(),
        }
    }

    /// Makes the current or next wait of every [`Waiter`] return [`Wakeup::Woken`]. It never blocks.
    ///
    /// What the caller did before is visible to each waiter that returns so.
    pub fn wake(&self) {
        self.timeline.sleepers.wake();
    }
}

impl<E: Send + 'static, T: Time> Waiter<'_, E, T> {
    /// Sleeps until an event's time is within `times`, `deadline` passes, or the queue is woken.
    ///
    /// `..` waits for any event, and `..next` for one earlier than `next`; later events do not
    /// disturb the sleep. It takes nothing out of the queue, and does not spin.
    pub fn wait(&mut self, times: impl RangeBounds<T>, deadline: Option<Instant>) -> Wakeup<T> {
        let (sleepers, times) = (&self.queue.timeline.sleepers, ordinals(&times));
        let look = || {
            let passed = || deadline.is_some_and(|deadline| deadline <= Instant::now());
            (self.look(&times)).or_else(|| passed().then_some(Wakeup::TimedOut))
        };
        let park = || match deadline {
            Some(end) => park_timeout(end.saturating_duration_since(Instant::now())),
            None => thread::park(),
        };
        sleepers.sleep(latest(&times), look, park)
    }

    /// As [`wait`](Self::wait), for an async task on any runtime. It starts no thread.
    ///
    /// It is safe to cancel: it takes nothing out of the queue, and a wake counts as reported only when
    /// it is returned. So for a deadline, put it under your runtime's timeout. It never gives
    /// [`Wakeup::TimedOut`] itself.
    ///
    /// ```
    /// use cotick::ConcurrentEventQueue;
    ///
    /// async fn next(queue: &ConcurrentEventQueue<String>) -> String {
    ///     let mut waiter = queue.waiter();
    ///     loop {
    ///         match queue.dequeue() {
    ///             Some((_, event)) => return event,
    ///             None => waiter.wait_async(..).await,
    ///         };
    ///     }
    /// }
    /// ```
    pub async fn wait_async(&mut self, times: impl RangeBounds<T>) -> Wakeup<T> {
        let (sleepers, times) = (&self.queue.timeline.sleepers, ordinals(&times));
        (sleepers.sleep_async(latest(&times), || self.look(&times))).await
    }

    fn look(&mut self, times: &Option<RangeInclusive<u64>>) -> Option<Wakeup<T>> {
        let timeline = &self.queue.timeline;
        if timeline.sleepers.woken(&mut self.wakes_seen) {
            return Some(Wakeup::Woken);
        }
        let time = timeline.first_for_sleeper(times.as_ref()?)?;
        Some(Wakeup::Ready(T::from_ordinal(time)))
    }
}

fn latest(times: &Option<RangeInclusive<u64>>) -> u64 {
    times.as_ref().map_or(0, |times| *times.end())
}

/// `None` if the range is empty.
fn ordinals<T: Time>(times: &impl RangeBounds<T>) -> Option<RangeInclusive<u64>> {
    let start = match times.start_bound() {
        Bound::Included(time) => time.ordinal(),
        Bound::Excluded(time) => time.ordinal().checked_add(1)?,
        Bound::Unbounded => 0,
    };
    let end = match times.end_bound() {
        Bound::Included(time) => time.ordinal(),
        Bound::Excluded(time) => time.ordinal().checked_sub(1)?,
        Bound::Unbounded => u64::MAX,
    };
    (start <= end).then_some(start..=end)
}

impl<E, T> fmt::Debug for Waiter<'_, E, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Waiter").finish_non_exhaustive()
    }
}
