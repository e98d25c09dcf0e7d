//! The one call that blocks.

use std::fmt;
use std::ops::{Bound, RangeBounds, RangeInclusive};
use std::thread;
use std::time::Instant;

use super::ConcurrentEventQueue;
use crate::Time;

/// Why [`Waiter::wait`] returned. If several reasons hold, it gives the first of these.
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
        let timeline = &self.queue.timeline;
        let times = ordinals(&times);
        let through = times.as_ref().map_or(0, |times| *times.end());
        let look = || {
            if timeline.sleepers.woken(&mut self.wakes_seen) {
                Some(Wakeup::Woken)
            } else if let Some(time) = times.clone().and_then(|times| timeline.first_time(times)) {
                Some(Wakeup::Ready(T::from_ordinal(time)))
            } else {
                let passed = deadline.is_some_and(|deadline| deadline <= Instant::now());
                passed.then_some(Wakeup::TimedOut)
            }
        };
        let park = || match deadline {
            Some(end) => crate::sync::park_timeout(end.saturating_duration_since(Instant::now())),
            None => thread::park(),
        };
        timeline.sleepers.sleep(through, look, park)
    }
}

/// `None` if a bound excludes every time.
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
    Some(start..=end)
}

impl<E, T> fmt::Debug for Waiter<'_, E, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Waiter").finish_non_exhaustive()
    }
}
