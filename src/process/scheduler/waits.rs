//! The table of what futures wait for, and how they are woken.

use std::task::Waker;
use std::{mem, ptr};

use super::{Queued, Scheduler};
use crate::process::task::{Extras, TaskId, WaitId, Watchers};
use crate::process::timers::{Sleeper, Timer};

/// What processes are polled with. A wait knows its process, and needs no waker to resume it.
pub(in crate::process) static ROOT_WAKER: &Waker = Waker::noop();

/// What a wait is for, which only listings read.
#[derive(Clone, Copy)]
pub(in crate::process) enum Target {
    Time,
    Never,
    Object(u32),
    Preemption(u32),
    Process(TaskId),
    Signal,
    Interrupt,
    Idle,
}

pub(in crate::process) struct Registration {
    pub(in crate::process) task: TaskId,
    pub(in crate::process) target: Target,
    pub(in crate::process) is_woken: bool,
    serial: u64,
    /// That of a combinator which polls only the futures that were woken.
    waker: Option<Waker>,
}

impl Scheduler {
    /// Starts a wait.
    #[inline(always)]
    pub(in crate::process) fn register(
        &mut self,
        task: TaskId,
        target: Target,
        waker: &Waker,
    ) -> WaitId {
        self.task(task).wakeups += 1;
        self.registered += 1;
        let waker = unless_root(waker);
        self.waits.insert(|| Registration {
            task,
            target,
            is_woken: false,
            serial: self.registered,
            waker,
        })
    }

    /// Wakes a wait at the time with this ordinal. `None` if that has come, and it has a turn instead.
    pub(in crate::process) fn wake_at(&mut self, wait: WaitId, time: u64) -> Option<Timer> {
        if time > self.now.ordinal {
            return Some(self.set_timer(time, Sleeper::Wait(wait)));
        }
        self.yields.push_back(self.waits[wait].serial);
        self.woken.push_back(Queued::Yield(wait));
        None
    }

    /// The task to resume for a [`Queued::Yield`].
    #[cold]
    pub(super) fn end_yield(&mut self, wait: WaitId) -> Option<TaskId> {
        let serial = self.yields.pop_front()?;
        self.exists((wait, serial)).then(|| self.mark_woken(wait))?
    }

    /// Ends a wait if it has been woken, and says whether it had.
    #[inline(always)]
    pub(in crate::process) fn poll(&mut self, wait: WaitId, waker: &Waker) -> bool {
        let is_woken = self.waits[wait].is_woken;
        if is_woken {
            self.waits.remove(wait);
        } else {
            self.refresh(wait, waker);
        }
        is_woken
    }

    /// A future may have been moved to another combinator or process since it was last polled.
    fn refresh(&mut self, wait: WaitId, waker: &Waker) {
        let found = &mut self.waits[wait];
        found.waker = unless_root(waker);
        if let Some(task) = self.running.filter(|&task| task != found.task) {
            let previous = mem::replace(&mut found.task, task);
            self.task(task).wakeups += 1;
            self.forget_wakeup(previous);
        }
    }

    /// Ends a wait that was dropped.
    pub(in crate::process) fn deregister(&mut self, wait: WaitId) {
        let found = self.waits.remove(wait);
        if !found.is_woken {
            self.forget_wakeup(found.task);
        }
    }

    pub(super) fn forget_wakeup(&mut self, task: TaskId) {
        if self.running == Some(task) {
            self.task(task).wakeups -= 1;
        } else {
            // Its wait left it by another process's doing. One more turn frees or fails it, if need be.
            self.woken.push_back(Queued::Task(task));
        }
    }

    #[inline]
    pub(super) fn mark_woken(&mut self, wait: WaitId) -> Option<TaskId> {
        let found = self.waits.get_mut(wait)?;
        if mem::replace(&mut found.is_woken, true) {
            return None;
        }
        if let Some(waker) = &found.waker {
            waker.wake_by_ref();
        }
        Some(found.task)
    }

    #[inline(always)]
    pub(in crate::process) fn wake(&mut self, wait: WaitId) {
        if let Some(task) = self.mark_woken(wait) {
            self.woken.push_back(Queued::Task(task));
        }
    }

    /// Adds a wait to `watchers`. Before the list grows, it loses the waits that were dropped.
    pub(in crate::process) fn watch(&self, watchers: &mut Watchers, wait: WaitId) {
        let list = &mut watchers.0;
        if list.len() == list.capacity() {
            list.retain(|&watcher| self.exists(watcher));
            list.reserve(list.len());
        }
        list.push((wait, self.waits[wait].serial));
    }

    /// As `watch`, for one of a task's lists.
    pub(in crate::process) fn watch_task(
        &mut self,
        task: TaskId,
        list: fn(&mut Extras) -> &mut Watchers,
        wait: WaitId,
    ) {
        let mut watchers = mem::take(list(self.task(task).extras()));
        self.watch(&mut watchers, wait);
        *list(self.task(task).extras()) = watchers;
    }

    pub(in crate::process) fn watch_idle(&mut self, wait: WaitId) {
        let mut watchers = mem::take(&mut self.idle_watchers);
        self.watch(&mut watchers, wait);
        self.idle_watchers = watchers;
    }

    pub(in crate::process) fn exists(&self, (wait, serial): (WaitId, u64)) -> bool {
        (self.waits.get(wait)).is_some_and(|found| found.serial == serial)
    }

    pub(in crate::process) fn wake_all(&mut self, watchers: Watchers) {
        for watcher in watchers.0 {
            if self.exists(watcher) {
                self.wake(watcher.0);
            }
        }
    }

    /// As `wake_all`, but ahead of the timers that are due.
    pub(in crate::process) fn wake_all_urgently(&mut self, watchers: Watchers) {
        for watcher in watchers.0 {
            if self.exists(watcher) {
                let task = self.mark_woken(watcher.0);
                self.urgent.extend(task);
            }
        }
    }
}

#[inline(always)]
pub(in crate::process) fn is_root(waker: &Waker) -> bool {
    ptr::eq(waker, ROOT_WAKER)
}

#[inline(always)]
fn unless_root(waker: &Waker) -> Option<Waker> {
    (!is_root(waker)).then(|| waker.clone())
}
