//! Sleeps whose timers resume their tasks directly.
//!
//! Most turns end in one such sleep, and often no other turn is queued. So its timer is only *reserved*
//! at first, and is set when the turn ends, in one step with finding the next task. If that is the same
//! task, no table changes.

use std::num::NonZeroU64;

use super::Scheduler;
use crate::process::task::TaskId;
use crate::process::time::{Clock, Now};
use crate::process::timers::{Sleeper, Timer};

/// Who goes on after a turn that ended in a sleep.
pub(in crate::process) enum Successor {
    /// The same task, whose sleep has ended.
    Same,
    /// The task of an earlier timer. The caller counts the sleep among the sleeper's wake-ups.
    Other(TaskId),
}

impl Scheduler {
    /// Has the running task sleep until the time with this ordinal, unless that has come.
    #[inline(always)]
    pub(in crate::process) fn try_sleep(&mut self, end: u64) -> Option<(TaskId, Timer)> {
        let task = self.running.filter(|_| end > self.now.ordinal)?;
        if self.reserved_sleep.is_some() {
            self.set_earlier_sleep();
        }
        if let Some(timer) = self.timers.reserve(end) {
            self.reserved_sleep = NonZeroU64::new(end);
            return Some((task, timer));
        }
        self.task(task).wakeups += 1;
        Some((task, self.timers.set_far(end, Sleeper::Task(task))))
    }

    /// As `set_reserved_sleep`, out of the way of the turns that have only one sleep.
    #[cold]
    #[inline(never)]
    fn set_earlier_sleep(&mut self) {
        self.set_reserved_sleep();
    }

    #[inline]
    pub(super) fn set_timer(&mut self, end: u64, sleeper: Sleeper) -> Timer {
        self.set_reserved_sleep();
        self.timers.set(end, sleeper)
    }

    #[inline]
    pub(in crate::process) fn cancel_timer(&mut self, timer: &Timer) {
        self.set_reserved_sleep();
        if let Some(Sleeper::Task(task)) = self.timers.cancel(timer) {
            self.forget_wakeup(task);
        }
    }

    /// Sets the running task's reserved timer, if it has one.
    #[inline(always)]
    pub(in crate::process) fn set_reserved_sleep(&mut self) {
        if let (Some(end), Some(task)) = (self.reserved_sleep, self.running) {
            self.reserved_sleep = None;
            self.task(task).wakeups += 1;
            self.timers.set_reserved(end.get(), Sleeper::Task(task));
        }
    }

    /// Ends a task's turn and moves to the next timer's time, if it has reserved a timer and no turn is
    /// queued.
    #[inline(always)]
    pub(in crate::process) fn advance_from_sleep<T: Clock>(
        &mut self,
        task: TaskId,
    ) -> Option<Successor> {
        let end = self.reserved_sleep?.get();
        if !(self.urgent.is_empty() && self.woken.is_empty()) {
            return None;
        }
        self.reserved_sleep = None;
        let (time, other) = self.timers.set_reserved_and_fire(end, Sleeper::Task(task));
        self.now = Now::new::<T>(time);
        Some(other.map_or(Successor::Same, |other| {
            Successor::Other(self.task_of(other))
        }))
    }

    /// The task that a timer resumes as it fires.
    #[inline(always)]
    pub(super) fn task_of(&mut self, sleeper: Sleeper) -> TaskId {
        match sleeper {
            Sleeper::Task(task) => task,
            Sleeper::Wait(wait) => (self.mark_woken(wait)).expect("only its timer wakes a sleep"),
        }
    }

    /// The timers that are set, and a reserved one, with their times.
    pub(in crate::process) fn sleepers(&self) -> impl Iterator<Item = (u64, Sleeper)> {
        let reserved = self.reserved_sleep.zip(self.running);
        let reserved = reserved.map(|(end, task)| (end.get(), Sleeper::Task(task)));
        self.timers.iter().chain(reserved)
    }
}
