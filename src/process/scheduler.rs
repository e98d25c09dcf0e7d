//! Decides which of one entity's processes runs next. It runs none of the user's code.
//!
//! At one time, the order is SimPy's: first the processes that have just been spawned, interrupted or
//! cancelled, then those whose sleep ends, then those that were woken at this time. Each is FIFO.

use std::collections::VecDeque;
use std::pin::Pin;
use std::task::Waker;
use std::{mem, ptr};

use super::slots::Slots;
use super::task::{Body, Extras, State, Task, TaskId, WaitId, Watchers};
use super::time::Now;
use super::timers::{Sleeper, Timer, Timers};

/// What processes are polled with. A wait knows its process, and needs no waker to resume it.
pub(super) static ROOT_WAKER: &Waker = Waker::noop();

/// What a wait is for, which only listings read.
#[derive(Clone, Copy)]
pub(super) enum Target {
    Time,
    Never,
    Object(u32),
    Preemption(u32),
    Process(TaskId),
    Signal,
    Interrupt,
    Idle,
}

pub(super) struct Registration {
    pub(super) task: TaskId,
    pub(super) target: Target,
    pub(super) is_woken: bool,
    serial: u64,
    /// That of a combinator which polls only the futures that were woken.
    waker: Option<Waker>,
}

#[derive(Clone, Copy)]
enum Queued {
    Task(TaskId),
    /// A sleep with no delay ends, unless it was dropped.
    Yield(WaitId),
    Dispatch(u32),
}

pub(super) enum Turn {
    Task(TaskId),
    /// This object serves its queue.
    Dispatch(u32),
    /// A task's, after too many rounds at one time.
    Livelock(TaskId),
}

/// Counts the generations of turns at one time, to end a chain of them that would not.
#[derive(Default)]
struct Rounds {
    time: u64,
    begun: usize,
    turns_left: usize,
    /// The most tasks that there had been when this time began.
    tasks: usize,
}

#[derive(Default)]
pub(super) struct Scheduler {
    pub(super) now: Now,
    pub(super) running: Option<TaskId>,
    pub(super) tasks: Slots<Task>,
    pub(super) waits: Slots<Registration>,
    pub(super) timers: Timers,
    idle_watchers: Watchers,
    urgent: VecDeque<TaskId>,
    woken: VecDeque<Queued>,
    /// The serial number of each `Yield` in `woken`, whose entries thus fit in registers.
    yields: VecDeque<u64>,
    pub(super) round_limit: u32,
    rounds: Rounds,
    spawned: u64,
    registered: u64,
}

impl Scheduler {
    #[inline(always)]
    pub(super) fn task(&mut self, task: TaskId) -> &mut Task {
        &mut self.tasks[task]
    }

    /// Returns the new task and its number.
    #[inline(always)]
    pub(super) fn spawn<F: Body + 'static>(&mut self, body: Pin<Box<F>>) -> (TaskId, u64) {
        let number = self.spawned;
        self.spawned += 1;
        let task = self.tasks.insert(|| Task::new(body, number));
        self.urgent.push_back(task);
        (task, number)
    }

    pub(super) fn cancel(&mut self, task: TaskId) {
        self.task(task).state = State::Cancelled;
        self.task(task).wakeups += 1;
        self.urgent.push_back(task);
    }

    /// Frees a task's index if it has ended and nothing refers to it. The caller drops what is returned,
    /// since that runs the user's code.
    #[inline(always)]
    pub(super) fn collect(&mut self, task: TaskId) -> Option<Box<Extras>> {
        let found = self.task(task);
        let is_garbage = found.state == State::Ended && found.wakeups == 0 && !found.is_joinable;
        is_garbage.then(|| self.tasks.remove(task).extras)?
    }

    /// The next turn. When none is left at the present time, `advance` is given the next timer's, and
    /// may return it as the new time.
    #[inline(always)]
    pub(super) fn next_turn(
        &mut self,
        mut advance: impl FnMut(u64) -> Option<Now>,
    ) -> Option<Turn> {
        loop {
            let queued = if let Some(task) = self.urgent.pop_front() {
                Queued::Task(task)
            } else if let Some(time) = self.timers.next_time()
                && (self.woken.is_empty() || time <= self.now.ordinal)
            {
                if time > self.now.ordinal {
                    self.now = advance(time)?;
                }
                match self.timers.fire()? {
                    Sleeper::Task(task) => return Some(Turn::Task(task)),
                    Sleeper::Wait(wait) => Queued::Task(self.mark_woken(wait)?),
                }
            } else if let Some(queued) = self.woken.pop_front() {
                queued
            } else {
                self.wake_idle()?
            };
            let task = match queued {
                Queued::Task(task) => task,
                Queued::Dispatch(object) => return Some(Turn::Dispatch(object)),
                Queued::Yield(wait) => match self.end_yield(wait) {
                    Some(task) => task,
                    None => continue,
                },
            };
            return Some(self.count_turn(task));
        }
    }

    #[cold]
    fn wake_idle(&mut self) -> Option<Queued> {
        let watchers = mem::take(&mut self.idle_watchers);
        self.wake_all(watchers);
        self.woken.pop_front()
    }

    #[inline(always)]
    fn count_turn(&mut self, task: TaskId) -> Turn {
        let rounds = &mut self.rounds;
        if mem::replace(&mut rounds.time, self.now.ordinal) != self.now.ordinal {
            (rounds.begun, rounds.turns_left) = (0, 0);
            return Turn::Task(task);
        }
        self.count_further_turn(task)
    }

    #[inline(never)]
    fn count_further_turn(&mut self, task: TaskId) -> Turn {
        let rounds = &mut self.rounds;
        if rounds.begun == 0 {
            rounds.tasks = self.tasks.peak();
        }
        if rounds.turns_left == 0 {
            rounds.turns_left = self.urgent.len() + self.woken.len();
            rounds.begun += 1;
        } else {
            rounds.turns_left -= 1;
        }
        // A long queue whose members take no time is no endless chain, so each task adds a few rounds.
        let is_past_limit =
            rounds.begun.saturating_sub(4 * rounds.tasks) > self.round_limit as usize;
        if is_past_limit && self.tasks[task].state == State::Alive {
            (rounds.begun, rounds.turns_left) = (0, 0);
            return Turn::Livelock(task);
        }
        Turn::Task(task)
    }

    /// Has an object serve its queue once the turns that are already due have run.
    #[inline(always)]
    pub(super) fn defer_dispatch(&mut self, object: u32) {
        self.woken.push_back(Queued::Dispatch(object));
    }

    /// Starts a wait.
    #[inline(always)]
    pub(super) fn register(&mut self, task: TaskId, target: Target, waker: &Waker) -> WaitId {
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
    pub(super) fn wake_at(&mut self, wait: WaitId, time: u64) -> Option<Timer> {
        if time > self.now.ordinal {
            return Some(self.timers.set(time, Sleeper::Wait(wait)));
        }
        self.yields.push_back(self.waits[wait].serial);
        self.woken.push_back(Queued::Yield(wait));
        None
    }

    #[inline]
    pub(super) fn cancel_timer(&mut self, timer: &Timer) {
        if let Some(Sleeper::Task(task)) = self.timers.cancel(timer) {
            self.forget_wakeup(task);
        }
    }

    /// The task to resume for a [`Queued::Yield`].
    #[cold]
    fn end_yield(&mut self, wait: WaitId) -> Option<TaskId> {
        let serial = self.yields.pop_front()?;
        self.exists((wait, serial)).then(|| self.mark_woken(wait))?
    }

    /// Ends a wait if it has been woken, and says whether it had.
    #[inline(always)]
    pub(super) fn poll(&mut self, wait: WaitId, waker: &Waker) -> bool {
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
    pub(super) fn deregister(&mut self, wait: WaitId) {
        let found = self.waits.remove(wait);
        if !found.is_woken {
            self.forget_wakeup(found.task);
        }
    }

    fn forget_wakeup(&mut self, task: TaskId) {
        if self.running == Some(task) {
            self.task(task).wakeups -= 1;
        } else {
            // Its wait left it by another process's doing. One more turn frees or fails it, if need be.
            self.woken.push_back(Queued::Task(task));
        }
    }

    #[inline]
    fn mark_woken(&mut self, wait: WaitId) -> Option<TaskId> {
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
    pub(super) fn wake(&mut self, wait: WaitId) {
        if let Some(task) = self.mark_woken(wait) {
            self.woken.push_back(Queued::Task(task));
        }
    }

    /// Adds a wait to `watchers`. Before the list grows, it loses the waits that were dropped.
    pub(super) fn watch(&self, watchers: &mut Watchers, wait: WaitId) {
        let list = &mut watchers.0;
        if list.len() == list.capacity() {
            list.retain(|&watcher| self.exists(watcher));
            list.reserve(list.len());
        }
        list.push((wait, self.waits[wait].serial));
    }

    /// As `watch`, for one of a task's lists.
    pub(super) fn watch_task(
        &mut self,
        task: TaskId,
        list: fn(&mut Extras) -> &mut Watchers,
        wait: WaitId,
    ) {
        let mut watchers = mem::take(list(self.task(task).extras()));
        self.watch(&mut watchers, wait);
        *list(self.task(task).extras()) = watchers;
    }

    pub(super) fn watch_idle(&mut self, wait: WaitId) {
        let mut watchers = mem::take(&mut self.idle_watchers);
        self.watch(&mut watchers, wait);
        self.idle_watchers = watchers;
    }

    pub(super) fn exists(&self, (wait, serial): (WaitId, u64)) -> bool {
        (self.waits.get(wait)).is_some_and(|found| found.serial == serial)
    }

    pub(super) fn wake_all(&mut self, watchers: Watchers) {
        for watcher in watchers.0 {
            if self.exists(watcher) {
                self.wake(watcher.0);
            }
        }
    }

    /// As `wake_all`, but ahead of the timers that are due.
    pub(super) fn wake_all_urgently(&mut self, watchers: Watchers) {
        for watcher in watchers.0 {
            if self.exists(watcher) {
                let task = self.mark_woken(watcher.0);
                self.urgent.extend(task);
            }
        }
    }
}

#[inline(always)]
pub(super) fn is_root(waker: &Waker) -> bool {
    ptr::eq(waker, ROOT_WAKER)
}

#[inline(always)]
fn unless_root(waker: &Waker) -> Option<Waker> {
    (!is_root(waker)).then(|| waker.clone())
}
