//! Decides which of one entity's processes runs next. It runs none of the user's code.
//!
//! At one time, the order is SimPy's: first the processes that have just been spawned, interrupted or
//! cancelled, then those whose sleep ends, then those that were woken at this time. Each is FIFO.

use std::collections::VecDeque;
use std::pin::Pin;
use std::task::Waker;
use std::{mem, ptr};

use slab::Slab;

use super::task::{Body, Extras, State, Task, WaitId, Watchers};
use crate::{QueueKey, SortedEventQueue};

/// What processes are polled with. A wait knows its process, and needs no waker to resume it.
pub(super) static ROOT_WAKER: &Waker = Waker::noop();

/// The index of a task.
pub(super) type TaskId = u32;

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
    pub(super) serial: u64,
    /// That of a combinator which polls only the futures that were woken.
    waker: Option<Waker>,
}

#[derive(Clone, Copy)]
pub(super) enum Turn {
    Task(TaskId),
    /// A sleep with no delay ends, unless it was dropped. The number is the low half of its serial.
    Yield(WaitId, u32),
    /// This object serves its queue.
    Dispatch(u32),
}

#[derive(Default)]
pub(super) struct Scheduler {
    /// The time's ordinal, which spares all but `Env` a type of time.
    pub(super) now: u64,
    pub(super) now_f64: f64,
    pub(super) running: Option<TaskId>,
    pub(super) tasks: Slab<Task>,
    pub(super) waits: Slab<Registration>,
    pub(super) timers: SortedEventQueue<WaitId>,
    idle_watchers: Watchers,
    urgent: VecDeque<TaskId>,
    woken: VecDeque<Turn>,
    spawned: u64,
    registered: u64,
}

#[inline]
fn narrow(index: usize) -> u32 {
    u32::try_from(index).expect("an entity has at most 2^32 processes, and as many waits")
}

impl Scheduler {
    #[inline]
    pub(super) fn task(&mut self, task: TaskId) -> &mut Task {
        &mut self.tasks[task as usize]
    }

    /// Returns the new task and its number.
    #[inline]
    pub(super) fn spawn<F: Body + 'static>(&mut self, body: Pin<Box<F>>) -> (TaskId, u64) {
        let number = self.spawned;
        self.spawned += 1;
        let task = narrow(self.tasks.insert(Task::new(body, number)));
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
    #[inline]
    pub(super) fn collect(&mut self, task: TaskId) -> Option<Box<Extras>> {
        let found = self.task(task);
        let is_garbage = found.state == State::Ended && found.wakeups == 0 && !found.is_joinable;
        is_garbage.then(|| self.tasks.remove(task as usize).extras)?
    }

    /// The next turn at the present time.
    #[inline(always)]
    pub(super) fn next_turn(&mut self) -> Option<Turn> {
        if let Some(task) = self.urgent.pop_front() {
            return Some(Turn::Task(task));
        }
        if self.has_due_timer() {
            let (_, wait) = self.timers.dequeue()?;
            return self.mark_woken(wait).map(Turn::Task);
        }
        if self.woken.is_empty() && self.timers.is_empty() {
            self.wake_idle();
        }
        self.woken.pop_front()
    }

    #[inline(always)]
    fn has_due_timer(&self) -> bool {
        self.timers.min_time().is_some_and(|due| due <= self.now)
    }

    #[cold]
    fn wake_idle(&mut self) {
        let watchers = mem::take(&mut self.idle_watchers);
        self.wake_all(watchers);
    }

    /// How many turns are queued, without the timers.
    #[inline]
    pub(super) fn queued(&self) -> usize {
        self.urgent.len() + self.woken.len()
    }

    /// Has an object serve its queue once the turns that are already due have run.
    #[inline]
    pub(super) fn defer_dispatch(&mut self, object: u32) {
        self.woken.push_back(Turn::Dispatch(object));
    }

    /// Starts a wait for the running process, if there is one.
    #[inline]
    pub(super) fn register(&mut self, target: Target, waker: &Waker) -> Option<WaitId> {
        let task = self.running?;
        self.task(task).wakeups += 1;
        self.registered += 1;
        Some(narrow(self.waits.insert(Registration {
            task,
            target,
            is_woken: false,
            serial: self.registered,
            waker: unless_root(waker),
        })))
    }

    /// Wakes a wait at the time with this ordinal. `None` if that has come, and it has a turn instead.
    #[inline(always)]
    pub(super) fn wake_at(&mut self, wait: WaitId, time: u64) -> Option<QueueKey> {
        if time > self.now {
            return Some(self.timers.enqueue(wait, time));
        }
        let serial = self.waits[wait as usize].serial as u32;
        self.woken.push_back(Turn::Yield(wait, serial));
        None
    }

    /// The task to resume for a [`Turn::Yield`].
    pub(super) fn end_yield(&mut self, wait: WaitId, serial: u32) -> Option<TaskId> {
        let found = self.waits.get(wait as usize);
        found.filter(|found| found.serial as u32 == serial)?;
        self.mark_woken(wait)
    }

    /// Ends a wait if it has been woken, and says whether it had.
    #[inline]
    pub(super) fn poll(&mut self, wait: WaitId, waker: &Waker) -> bool {
        let is_woken = self.waits[wait as usize].is_woken;
        if is_woken {
            self.waits.remove(wait as usize);
        } else {
            self.refresh(wait, waker);
        }
        is_woken
    }

    /// A future may have been moved to another combinator or process since it was last polled.
    fn refresh(&mut self, wait: WaitId, waker: &Waker) {
        let found = &mut self.waits[wait as usize];
        found.waker = unless_root(waker);
        if let Some(task) = self.running.filter(|&task| task != found.task) {
            let previous = mem::replace(&mut found.task, task);
            self.task(task).wakeups += 1;
            self.forget_wakeup(previous);
        }
    }

    /// Ends a wait that was dropped, and says whether it had been woken.
    pub(super) fn deregister(&mut self, wait: WaitId) -> bool {
        let found = self.waits.remove(wait as usize);
        if !found.is_woken {
            self.forget_wakeup(found.task);
        }
        found.is_woken
    }

    fn forget_wakeup(&mut self, task: TaskId) {
        if self.running == Some(task) {
            self.task(task).wakeups -= 1;
        } else {
            // Its wait left it by another process's doing. One more turn frees or fails it, if need be.
            self.woken.push_back(Turn::Task(task));
        }
    }

    #[inline]
    fn mark_woken(&mut self, wait: WaitId) -> Option<TaskId> {
        let found = self.waits.get_mut(wait as usize)?;
        if mem::replace(&mut found.is_woken, true) {
            return None;
        }
        if let Some(waker) = &found.waker {
            waker.wake_by_ref();
        }
        Some(found.task)
    }

    #[inline]
    pub(super) fn wake(&mut self, wait: WaitId) {
        if let Some(task) = self.mark_woken(wait) {
            self.woken.push_back(Turn::Task(task));
        }
    }

    /// Adds a wait to `watchers`. Before the list grows, it loses the waits that were dropped.
    pub(super) fn watch(&self, watchers: &mut Watchers, wait: WaitId) {
        let list = &mut watchers.0;
        if list.len() == list.capacity() {
            list.retain(|&watcher| self.exists(watcher));
            list.reserve(list.len());
        }
        list.push((wait, self.waits[wait as usize].serial));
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
        (self.waits.get(wait as usize)).is_some_and(|found| found.serial == serial)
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

#[inline]
fn unless_root(waker: &Waker) -> Option<Waker> {
    (!ptr::eq(waker, ROOT_WAKER)).then(|| waker.clone())
}
