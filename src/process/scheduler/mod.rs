//! Decides which of one entity's processes runs next. It runs none of the user's code.
//!
//! At one time, the order is SimPy's: first the processes that have just been spawned, interrupted or
//! cancelled, then those whose sleep ends, then those that were woken at this time. Each is FIFO.

mod rounds;
mod sleeps;
mod waits;

use std::collections::VecDeque;
use std::mem;
use std::num::NonZeroU64;
use std::pin::Pin;

use super::slots::Slots;
use super::task::{Body, Extras, SpareBodies, State, Task, TaskId, Value, WaitId, Watchers};
use super::time::{Clock, Now};
use super::timers::Timers;
use rounds::Rounds;
pub(super) use sleeps::Successor;
use waits::Registration;
pub(super) use waits::{ROOT_WAKER, Target, is_root};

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

#[derive(Default)]
pub(super) struct Scheduler {
    pub(super) now: Now,
    pub(super) running: Option<TaskId>,
    pub(super) tasks: Slots<Task>,
    pub(super) spare_bodies: SpareBodies,
    pub(super) waits: Slots<Registration>,
    pub(super) timers: Timers,
    /// The ordinal of the end of the running task's sleep, while its timer is only reserved.
    reserved_sleep: Option<NonZeroU64>,
    idle_watchers: Watchers,
    urgent: VecDeque<TaskId>,
    woken: VecDeque<Queued>,
    /// The serial number of each `Yield` in `woken`, whose entries thus fit in registers.
    yields: VecDeque<u64>,
    pub(super) rounds: Rounds,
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
    pub(super) fn spawn<F>(&mut self, body: Pin<Box<Option<F>>>) -> (TaskId, u64)
    where
        Option<F>: Body + 'static,
    {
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

    /// Ends the running task, and takes its output if another may ask for that. It returns what
    /// `collect` does.
    #[inline(always)]
    pub(super) fn end(&mut self, task: TaskId, output: &mut Option<Value>) -> Option<Box<Extras>> {
        self.set_reserved_sleep();
        self.running = None;
        let found = self.task(task);
        if mem::replace(&mut found.state, State::Ended) == State::Alive && found.is_joinable {
            found.extras().output = output.take();
        }
        if let Some(extras) = &mut found.extras {
            let watchers = mem::take(&mut extras.end_watchers);
            self.wake_all(watchers);
        }
        self.collect(task)
    }

    /// Frees a task's index if it has ended and nothing refers to it. The caller drops what is returned,
    /// since that runs the user's code.
    #[inline(always)]
    pub(super) fn collect(&mut self, task: TaskId) -> Option<Box<Extras>> {
        let found = self.task(task);
        let is_garbage = found.state == State::Ended && found.wakeups == 0 && !found.is_joinable;
        is_garbage.then(|| self.tasks.remove(task).extras)?
    }

    /// The next turn. When none is left at the present time, it moves on to the next timer's if it may.
    #[inline(always)]
    pub(super) fn next_turn<T: Clock>(&mut self, may_advance: bool) -> Option<Turn> {
        loop {
            if let Some(task) = self.urgent.pop_front() {
                return Some(self.count_turn(task));
            }
            let is_due = |time| {
                let is_later = time > self.now.ordinal;
                if is_later && may_advance && self.woken.is_empty() {
                    self.now = Now::new::<T>(time);
                    return true;
                }
                !is_later
            };
            if let Some(sleeper) = self.timers.fire_if(is_due) {
                return Some(Turn::Task(self.task_of(sleeper)));
            }
            let queued = self.woken.pop_front().or_else(|| self.wake_idle())?;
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

    #[inline(always)]
    fn wake_idle(&mut self) -> Option<Queued> {
        if self.idle_watchers.0.is_empty() || self.timers.next_time().is_some() {
            return None;
        }
        let watchers = mem::take(&mut self.idle_watchers);
        self.wake_all(watchers);
        self.woken.pop_front()
    }

    #[inline(always)]
    fn count_turn(&mut self, task: TaskId) -> Turn {
        if self.rounds.count_turn() {
            Turn::Task(task)
        } else {
            self.begin_round(task)
        }
    }

    #[cold]
    fn begin_round(&mut self, task: TaskId) -> Turn {
        let queued = self.urgent.len() + self.woken.len();
        if self
            .rounds
            .begin(self.now.ordinal, queued, self.tasks.peak())
            && self.tasks[task].state == State::Alive
        {
            self.rounds.restart();
            return Turn::Livelock(task);
        }
        Turn::Task(task)
    }

    /// Has an object serve its queue once the turns that are already due have run.
    #[inline(always)]
    pub(super) fn defer_dispatch(&mut self, object: u32) {
        self.woken.push_back(Queued::Dispatch(object));
    }
}
