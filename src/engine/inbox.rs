//! The engine's end of its concurrent queue, and how a window admits the events in it.
//!
//! Other threads enqueue while this runs. loom checks that no event is lost, that a window gets
//! its events in order, and that only an event that itself came too late is run late.

use std::sync::Arc;

use super::moment::Moment;
use crate::queue::concurrent::ConcurrentEventQueue;
use crate::time::Time;

type Queue<A, T> = ConcurrentEventQueue<A, T>;
type Drain<A, T> = fn(&Queue<A, T>, T, &mut dyn FnMut(T, A));

/// The queue needs `'static` events. Its calls are captured when it is first asked for, so that a
/// model that never asks can have events that borrow.
pub(crate) struct Inbox<A, T> {
    pub(crate) queue: Arc<Queue<A, T>>,
    min_time: fn(&Queue<A, T>) -> Option<T>,
    drain_through: Drain<A, T>,
}

/// What [`Inbox::admit`] did.
pub(crate) struct Admitted {
    /// The window's last batch, which may now be earlier.
    pub(crate) last: Moment,
    /// How many of the events will run after their own time.
    pub(crate) late: u64,
}

impl<A: Send + 'static, T: Time> Default for Inbox<A, T> {
    fn default() -> Self {
        Self {
            queue: Arc::default(),
            min_time: Queue::min_time,
            drain_through: |queue, time, sink| queue.drain_through(time, sink),
        }
    }
}

impl<A, T> Clone for Inbox<A, T> {
    fn clone(&self) -> Self {
        Self {
            queue: self.queue.clone(),
            ..*self
        }
    }
}

impl<A, T> Inbox<A, T> {
    /// A hint that costs two loads, and is `false` if an event is pending. After the last one has
    /// gone, it may stay `false` until `min_time` or `next_due` is called.
    #[inline(always)]
    pub(crate) fn looks_empty(&self) -> bool {
        self.queue.looks_empty()
    }

    #[inline(always)]
    pub(crate) fn min_time(&self) -> Option<T> {
        if self.looks_empty() {
            None
        } else {
            (self.min_time)(&self.queue)
        }
    }

    pub(crate) fn drain_through(&self, time: T, mut sink: impl FnMut(T, A)) {
        (self.drain_through)(&self.queue, time, &mut sink);
    }
}

impl<A, T: Time> Inbox<A, T> {
    /// The batch in which the first event would run, or `NEVER`. `open` is the first batch that
    /// has not run.
    #[inline(always)]
    pub(crate) fn next_due(&self, open: Moment) -> Moment {
        match self.min_time() {
            Some(time) => Moment::start_of(time).max(first_unbegun::<T>(open)),
            None => Moment::NEVER,
        }
    }

    /// Hands `take` the events of the window `first..=last` in order, each with the moment at which
    /// it is due. `take` returns the batch at which the window must now end at the latest.
    ///
    /// It goes one time at a time, since an event may end the window, and what lies beyond must
    /// stay in the queue.
    #[inline(never)]
    pub(crate) fn admit(
        &self,
        first: Moment,
        mut last: Moment,
        mut take: impl FnMut(Moment, A) -> Moment,
    ) -> Admitted {
        let earliest = first_unbegun::<T>(first);
        let mut late = 0;
        let mut taken = None;
        while let Some(time) = self.min_time() {
            let due = Moment::start_of(time).max(earliest);
            if let Some(taken) = taken.filter(|&taken| due <= taken) {
                // More came for a time already taken. Going back for them might never end, and going
                // on would make the events behind them late, so the window ends here.
                last = last.min(taken);
                break;
            }
            if due > last {
                break;
            }
            self.drain_through(due.time(), |time, arrival| {
                late += u64::from(Moment::start_of(time) < due);
                last = last.min(take(due.without_round(), arrival).max(first));
            });
            taken = Some(due);
        }
        Admitted { last, late }
    }
}

/// Where a late event runs: at the first time of which no batch has run. At the very end of time
/// there is only the next round.
fn first_unbegun<T: Time>(open: Moment) -> Moment {
    let now = open.time::<T>();
    if open == Moment::start_of(now) {
        open
    } else {
        now.successor().map_or(open, Moment::start_of)
    }
}
