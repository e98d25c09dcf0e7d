//! Telling a process to break off what it waits for.

use std::any::Any;
use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;
use std::{fmt, mem};

use super::runtime::{self, Runtime, RuntimeId};
use super::scheduler::{Scheduler, Target};
use super::task::{TaskId, Value};
use super::wait::watch;

/// An interrupt, with the cause that [`ProcessId::interrupt`](super::ProcessId::interrupt) was given.
pub struct Interrupt(Value);

impl Interrupt {
    /// The cause, if it is of this type.
    pub fn cause<C: Any>(&self) -> Option<&C> {
        self.0.downcast_ref()
    }

    /// Takes the cause.
    ///
    /// # Errors
    ///
    /// Hands the interrupt back if its cause is of another type.
    pub fn into_cause<C: Any>(self) -> Result<C, Self> {
        self.0.downcast().map(|cause| *cause).map_err(Self)
    }
}

impl fmt::Debug for Interrupt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Interrupt").finish_non_exhaustive()
    }
}

impl fmt::Display for Interrupt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the process was interrupted")
    }
}

impl std::error::Error for Interrupt {}

pub(super) fn deliver(scheduler: &mut Scheduler, task: TaskId, cause: Value) {
    let extras = scheduler.task(task).extras();
    extras.interrupts.push_back(cause);
    let watchers = mem::take(&mut extras.interrupt_watchers);
    scheduler.wake_all_urgently(watchers);
}

/// Runs `future` until it ends or the running process has an interrupt.
pub(super) async fn interruptible<F: Future>(
    runtime: RuntimeId,
    future: F,
) -> Result<F::Output, Interrupt> {
    let mut section = runtime.with(Section::enter);
    let (mut future, mut later) = (pin!(future), pin!(next(runtime)));
    poll_fn(|cx| {
        if runtime.with(|runtime| section.has_moved(runtime)) {
            section = runtime.with(Section::enter);
            later.set(next(runtime));
        }
        // An interrupt beats a future that could end too, unless a section inside that can take it.
        if let Some(interrupt) = runtime.with(|runtime| take(runtime, section.depth)) {
            return Poll::Ready(Err(interrupt));
        }
        match future.as_mut().poll(cx) {
            Poll::Ready(output) => Poll::Ready(Ok(output)),
            Poll::Pending => later.as_mut().poll(cx).map(Err),
        }
    })
    .await
}

/// Counts towards its process's `interruptible_depth` while it exists.
struct Section {
    runtime: RuntimeId,
    task: TaskId,
    number: u64,
    depth: u32,
}

impl Section {
    fn enter(runtime: &mut Runtime) -> Self {
        let id = runtime::running(&runtime.scheduler);
        let task = runtime.scheduler.task(id);
        task.extras().interruptible_depth += 1;
        Self {
            runtime: runtime.id,
            task: id,
            number: task.number,
            depth: task.extras().interruptible_depth,
        }
    }

    /// Whether its future has been handed to another process, whose interrupts it must then take.
    fn has_moved(&self, runtime: &mut Runtime) -> bool {
        let id = runtime::running(&runtime.scheduler);
        runtime.scheduler.task(id).number != self.number
    }
}

impl Drop for Section {
    fn drop(&mut self) {
        self.runtime.try_with(|runtime| {
            let task = runtime.scheduler.tasks.get_mut(self.task);
            let task = task.filter(|task| task.number == self.number);
            // It has none while the entity shuts down.
            if let Some(extras) = task.and_then(|task| task.extras.as_mut()) {
                extras.interruptible_depth -= 1;
            }
        });
    }
}

/// The running process's next interrupt, unless it is in a section deeper than `depth`.
fn take(runtime: &mut Runtime, depth: u32) -> Option<Interrupt> {
    let task = runtime::running(&runtime.scheduler);
    let extras = runtime.scheduler.task(task).extras();
    (extras.interruptible_depth <= depth).then(|| extras.interrupts.pop_front().map(Interrupt))?
}

async fn next(runtime: RuntimeId) -> Interrupt {
    let enlist = |wait| {
        runtime.with(|runtime| {
            let (task, scheduler) = (runtime::running(&runtime.scheduler), &mut runtime.scheduler);
            scheduler.watch_task(task, |extras| &mut extras.interrupt_watchers, wait);
        });
    };
    loop {
        if let Some(interrupt) = runtime.with(|runtime| take(runtime, u32::MAX)) {
            return interrupt;
        }
        watch(runtime, Target::Interrupt, enlist).await;
    }
}
