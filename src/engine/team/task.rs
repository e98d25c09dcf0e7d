//! A helper as a pool task, and how long it keeps its thread.
//!
//! A helper that spins between epochs saves the time that waking it would take, and burns a core. So
//! it earns its waiting: it spins for a fraction of the time for which epochs have been following
//! each other closely. A long run keeps its helpers, and a short tick lets them go at once.

use std::time::Duration;

use parking_lot::Mutex;

use crate::clock::Instant;
use crate::engine::barrier::{Helper, IdlePolicy};
use crate::engine::team::backlog::Task;

/// How long a helper may keep its thread: a thousand times what it costs to spawn the next. Others
/// may be waiting for the thread: jobs in the pool's queue, and any that it was in the middle of when
/// it stole this one. That can be a worker of the open epoch, if a handler uses rayon.
const TIME_SLICE: Duration = Duration::from_millis(20);
/// A longer pause between epochs ends a streak. It is several times what waking a thread takes.
const MAX_PAUSE: Duration = Duration::from_micros(300);
/// A helper waits for at most one part in this many of its streak so far.
const WAIT_DIVISOR: u32 = 8;

/// Runs one worker's helpers, one after another. It is reused, to carry the streak across them.
pub(super) struct HelperTask<R> {
    helper: Mutex<Option<Helper<R>>>,
    /// What the times of the streak count from.
    origin: Instant,
    streak: Mutex<Option<Streak>>,
}

/// A stretch of time in which epochs followed each other closely.
#[derive(Clone, Copy)]
struct Streak {
    start: Duration,
    /// When a helper last began to wait.
    idle_since: Duration,
}

impl<R> HelperTask<R> {
    pub(super) fn new() -> Self {
        Self {
            helper: Mutex::new(None),
            origin: Instant::now(),
            streak: Mutex::new(None),
        }
    }

    /// Sets the helper that the next run of the task takes.
    pub(super) fn set(&self, helper: Option<Helper<R>>) {
        *self.helper.lock() = helper;
    }
}

impl<R: Send> Task for HelperTask<R> {
    fn run(&self) {
        let Some(helper) = self.helper.lock().take() else {
            return;
        };
        let arrived = self.origin.elapsed();
        let mut policy = Timer {
            origin: self.origin,
            arrived,
            streak: Streak::resume(*self.streak.lock(), arrived),
        };
        helper.run(&mut policy);
        *self.streak.lock() = Some(policy.streak);
    }
}

impl Streak {
    /// Continues `last` if it has only just paused, and otherwise starts afresh.
    fn resume(last: Option<Self>, now: Duration) -> Self {
        let recent = last.filter(|last| now < last.idle_since + MAX_PAUSE);
        Self {
            start: recent.map_or(now, |last| last.start),
            idle_since: now,
        }
    }

    fn may_wait_until(self) -> Duration {
        let length = self.idle_since.saturating_sub(self.start);
        self.idle_since + (length / WAIT_DIVISOR).min(MAX_PAUSE)
    }
}

struct Timer {
    origin: Instant,
    arrived: Duration,
    streak: Streak,
}

impl IdlePolicy for Timer {
    fn must_leave(&mut self) -> bool {
        self.streak.idle_since = self.origin.elapsed();
        self.streak.idle_since >= self.arrived + TIME_SLICE
    }

    fn may_keep_waiting(&mut self) -> bool {
        self.origin.elapsed() < self.streak.may_wait_until()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The microseconds that a helper may wait after the last of many ticks of work.
    fn wait_after_ticks(work: u64, period: u64) -> u128 {
        let mut last = None;
        for tick in 0..100 {
            let mut streak = Streak::resume(last, Duration::from_micros(tick * period));
            streak.idle_since += Duration::from_micros(work);
            last = Some(streak);
        }
        let last = last.unwrap();
        (last.may_wait_until() - last.idle_since).as_micros()
    }

    #[test]
    fn only_closely_spaced_work_earns_a_long_wait() {
        assert_eq!(wait_after_ticks(96, 10_000), 12);
        assert_eq!(wait_after_ticks(96, 500), 12);
        assert_eq!(wait_after_ticks(96, 200), 300);
        assert_eq!(wait_after_ticks(8_000, 10_000), 300);
    }
}
