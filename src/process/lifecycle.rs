//! Handles to processes: to wait for one, interrupt it or cancel it.

use std::any::Any;
use std::borrow::Cow;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use super::interrupt;
use super::runtime::{Runtime, RuntimeId};
use super::scheduler::{Scheduler, Target};
use super::task::{State, Task, TaskId, Value};
use super::wait::Wait;

/// Names a process, even after its end. Unlike a [`Process`], it can be copied.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ProcessId {
    runtime: RuntimeId,
    task: TaskId,
    number: u64,
}

impl ProcessId {
    pub(super) fn of(runtime: RuntimeId, scheduler: &Scheduler, task: TaskId) -> Self {
        let number = scheduler.tasks[task].number;
        Self {
            runtime,
            task,
            number,
        }
    }

    fn state(self, scheduler: &Scheduler) -> State {
        let task = scheduler.tasks.get(self.task);
        let task = task.filter(|task| task.number == self.number);
        task.map_or(State::Ended, |task| task.state)
    }

    /// How many processes its entity spawned before it. The main process is number 0.
    pub fn number(self) -> u64 {
        self.number
    }

    /// Whether it has neither ended nor been cancelled.
    pub fn is_alive(self) -> bool {
        (self.runtime).with(|runtime| self.state(&runtime.scheduler) == State::Alive)
    }

    /// Breaks off its [interruptible](super::Env::interruptible) wait, or else its next one. Returns
    /// `false`, and does nothing, if it is not alive.
    pub fn interrupt(self, cause: impl Any + Send) -> bool {
        let is_alive = self.is_alive();
        if is_alive {
            let (task, cause) = (self.task, Box::new(cause));
            (self.runtime).with(|runtime| interrupt::deliver(&mut runtime.scheduler, task, cause));
        }
        is_alive
    }

    /// Ends it where it waits, as soon as the caller next waits. What it holds and waits for is
    /// released, but the processes that it spawned go on. Returns `false` if it is not alive.
    pub fn cancel(self) -> bool {
        let is_alive = self.is_alive();
        if is_alive {
            (self.runtime).with(|runtime| runtime.scheduler.cancel(self.task));
        }
        is_alive
    }

    /// Waits for its end, however that comes. Any number of processes may.
    pub fn ended(self) -> impl Future<Output = ()> + Send + Unpin {
        let mut wait = Wait::new(self.runtime);
        std::future::poll_fn(move |cx| self.poll_end(&mut wait, cx))
    }

    fn poll_end(self, wait: &mut Wait, cx: &Context<'_>) -> Poll<()> {
        if wait.is_registered() {
            return wait.poll(cx);
        }
        self.runtime.with(|runtime| {
            let scheduler = &mut runtime.scheduler;
            if self.state(scheduler) == State::Ended {
                return Poll::Ready(());
            }
            let wait = wait.register(scheduler, Target::Process(self.task), cx);
            scheduler.watch_task(self.task, |extras| &mut extras.end_watchers, wait);
            Poll::Pending
        })
    }
}

impl std::hash::Hash for ProcessId {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.number.hash(state);
    }
}

impl fmt::Debug for ProcessId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ProcessId").field(&self.number).finish()
    }
}

/// A process that was [spawned](super::Env::spawn). It runs on if this is dropped.
///
/// Awaiting it gives the process's output, or `None` if the process was cancelled or failed.
pub struct Process<T = ()> {
    id: ProcessId,
    wait: Wait,
    /// A pointer, so that `Future` needs no `'static` bound, which would keep the compiler from proving
    /// a process `Send` that races one whose output has a lifetime.
    downcast: fn(Value) -> Option<T>,
}

impl<T> Process<T> {
    #[inline(always)]
    pub(super) fn spawn<F>(runtime: &mut Runtime, body: Pin<Box<Option<F>>>) -> Self
    where
        F: Future<Output = T> + Send + 'static,
        T: Send + 'static,
    {
        let (task, number) = runtime.scheduler.spawn(body);
        let runtime = runtime.id;
        Self {
            id: ProcessId {
                runtime,
                task,
                number,
            },
            wait: Wait::new(runtime),
            downcast: |output| output.downcast().ok().map(|output| *output),
        }
    }

    /// Its id, for others to interrupt, cancel or wait for it.
    pub fn id(&self) -> ProcessId {
        self.id
    }

    /// Gives it a name for errors and listings, in place of its function's.
    pub fn named(self, name: impl Into<Cow<'static, str>>) -> Self {
        let name = Some(name.into());
        self.with_task(|task| task.extras().name = name);
        self
    }

    /// As [`ProcessId::interrupt`].
    pub fn interrupt(&self, cause: impl Any + Send) -> bool {
        self.id.interrupt(cause)
    }

    /// As [`ProcessId::cancel`].
    pub fn cancel(&self) -> bool {
        self.id.cancel()
    }

    pub(super) fn take_output(&self) -> Option<T> {
        (self.downcast)(self.with_task(|task| task.extras.as_mut()?.output.take())?)
    }

    fn with_task<R>(&self, access: impl FnOnce(&mut Task) -> R) -> R {
        (self.id.runtime).with(|runtime| access(runtime.scheduler.task(self.id.task)))
    }
}

impl<T> Future for Process<T> {
    type Output = Option<T>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<T>> {
        ready!(self.id.poll_end(&mut self.wait, cx));
        Poll::Ready(self.take_output())
    }
}

impl<T> Drop for Process<T> {
    #[inline(always)]
    fn drop(&mut self) {
        let ProcessId { runtime, task, .. } = self.id;
        let has_ended = runtime.try_with(|runtime| {
            let task = runtime.scheduler.task(task);
            task.is_joinable = false;
            task.state == State::Ended
        });
        if has_ended == Some(true) {
            collect(runtime, task);
        }
    }
}

/// Frees an ended task, and drops its output while the runtime is not borrowed.
#[inline(never)]
fn collect(runtime: RuntimeId, task: TaskId) {
    drop(runtime.try_with(|runtime| runtime.scheduler.collect(task)));
}

impl<T> fmt::Debug for Process<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Process").field(&self.id.number).finish()
    }
}
