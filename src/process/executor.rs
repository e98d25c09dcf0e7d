//! Runs the turns of the current runtime.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::task::{Context, Poll};

use super::error::ProcessErrorKind;
use super::runtime::{Runtime, with_current};
use super::scheduler::{ROOT_WAKER, Scheduler, Successor, Turn};
use super::task::{Body, State, Task, TaskId, Value};
use super::time::{Now, ProcessTime};
use crate::engine::error::message as panic_message;

type Future = Pin<Box<dyn Body>>;

/// Begins an event. The simulation has its own limit for a chain of those.
#[inline]
pub(super) fn set_time<T: ProcessTime>(scheduler: &mut Scheduler, time: T) {
    scheduler.now = Now::new::<T>(time.ordinal());
    scheduler.rounds.restart();
}

/// Takes turns until none is left at the present time.
#[inline(never)]
pub(super) fn run_present<T: ProcessTime>() {
    run::<T>(false);
}

/// Takes turns, and moves on in time, until none is left or the runtime needs attention.
#[inline(never)]
pub(super) fn run_ahead<T: ProcessTime>() {
    run::<T>(true);
}

#[inline(always)]
fn run<T: ProcessTime>(may_advance: bool) {
    let mut cx = Context::from_waker(ROOT_WAKER);
    let mut suspended = None;
    loop {
        let next = with_current(
            #[inline(always)]
            |runtime| {
                if let Some(suspended) = suspended.take()
                    && let Some(next) = switch::<T>(runtime, suspended, may_advance)
                {
                    return Some(next);
                }
                let id = next_task::<T>(runtime, may_advance)?;
                Some(start(runtime, id))
            },
        );
        suspended = match next {
            Some((id, Some(future))) => resume(id, future, &mut cx),
            Some((id, None)) => {
                end_early(id);
                None
            }
            None => return,
        };
    }
}

/// Ends the turn of a task that is pending. If it sleeps, and only timers are left, this starts the next
/// turn too.
#[inline(always)]
fn switch<T: ProcessTime>(
    runtime: &mut Runtime,
    (id, future): (TaskId, Future),
    may_advance: bool,
) -> Option<(TaskId, Option<Future>)> {
    let scheduler = &mut runtime.scheduler;
    if may_advance && !runtime.needs_attention {
        match scheduler.advance_from_sleep::<T>(id) {
            Some(Successor::Same) => return Some((id, Some(future))),
            Some(Successor::Other(next)) => {
                scheduler.task(id).suspend(future).wakeups += 1;
                return Some(start(runtime, next));
            }
            None => {}
        }
    }
    scheduler.set_reserved_sleep();
    if scheduler.task(id).suspend(future).wakeups == 0 {
        runtime.fail(ProcessErrorKind::ForeignFuture);
        runtime.scheduler.cancel(id);
    }
    None
}

#[inline(always)]
fn next_task<T: ProcessTime>(runtime: &mut Runtime, may_advance: bool) -> Option<TaskId> {
    loop {
        match (runtime.scheduler).next_turn::<T>(may_advance && !runtime.needs_attention) {
            Some(Turn::Task(id)) => return Some(id),
            Some(Turn::Livelock(id)) => return Some(end_livelock(runtime, id)),
            Some(Turn::Dispatch(index)) => {
                if let Some(object) = runtime.objects.at(index) {
                    object.dispatch(&mut runtime.scheduler);
                }
            }
            None => {
                runtime.scheduler.running = None;
                return None;
            }
        }
    }
}

/// Makes a task the running one. Its future comes with it if it is alive.
#[inline(always)]
fn start(runtime: &mut Runtime, id: TaskId) -> (TaskId, Option<Future>) {
    runtime.scheduler.running = Some(id);
    let task = runtime.scheduler.task(id);
    task.wakeups -= 1;
    (id, task.body.take_if(|_| task.state == State::Alive))
}

#[cold]
fn end_livelock(runtime: &mut Runtime, id: TaskId) -> TaskId {
    runtime.scheduler.running = Some(id);
    runtime.scheduler.task(id).state = State::Cancelled;
    runtime.fail(ProcessErrorKind::RoundLimit(runtime.scheduler.rounds.limit));
    id
}

/// Returns the task and its future if that is pending.
#[inline(always)]
fn resume(id: TaskId, mut future: Future, cx: &mut Context<'_>) -> Option<(TaskId, Future)> {
    match catch(
        #[inline(always)]
        || future.as_mut().resume(cx),
    ) {
        Ok(Poll::Pending) => return Some((id, future)),
        Ok(Poll::Ready(output)) => finish(id, Some(future), Some(output)),
        Err(panic) => end_in_panic(id, future, panic),
    }
    None
}

#[cold]
fn end_in_panic(id: TaskId, future: Future, panic: Box<dyn Any + Send>) {
    fail(panic);
    finish(id, Some(future), None);
}

/// The turn of a task that was cancelled, or has ended already.
#[cold]
fn end_early(id: TaskId) {
    finish(
        id,
        with_current(|runtime| runtime.scheduler.task(id).body.take()),
        None,
    );
}

/// Ends the running process. Its destructors run first, so that those who wait see all of it done.
#[inline(always)]
fn finish(id: TaskId, mut future: Option<Future>, mut output: Option<Value>) {
    if let Some(future) = &mut future
        && let Err(panic) = catch(|| future.as_mut().clear())
    {
        fail(panic);
    }
    let extras = with_current(
        #[inline(always)]
        |runtime| {
            let scheduler = &mut runtime.scheduler;
            if let Some(future) = future {
                scheduler.spare_bodies.keep(future);
            }
            runtime.needs_attention |= scheduler.task(id).number == 0;
            scheduler.end(id, &mut output)
        },
    );
    discard(output);
    if let Some(extras) = extras {
        discard(extras);
    }
}

/// Drops something of the user's, whose destructor may panic.
#[inline(always)]
fn discard<V>(value: V) {
    if let Err(panic) = catch(|| drop(value)) {
        fail(panic);
    }
}

/// Records a panic as a failure.
#[cold]
pub(super) fn fail(panic: Box<dyn Any + Send>) {
    let kind = failure(panic);
    with_current(|runtime| runtime.fail(kind));
}

/// Drops all processes, their outputs and interrupts, and then all objects, while their destructors can still use handles.
pub(super) fn shut_down() {
    discard_from_tasks(|task| task.body.take());
    discard_from_tasks(|task| task.extras.take());
    for id in with_current(|runtime| runtime.objects.ids())
        .into_iter()
        .rev()
    {
        discard(with_current(|runtime| runtime.objects.remove(id)));
    }
}

fn discard_from_tasks<V>(take: fn(&mut Task) -> Option<V>) {
    let take_all = |runtime: &mut Runtime| {
        let tasks = &mut runtime.scheduler.tasks;
        let ids = Vec::from_iter(tasks.indices());
        Vec::from_iter(ids.into_iter().filter_map(|id| take(&mut tasks[id])))
    };
    with_current(take_all).into_iter().for_each(discard);
}

#[inline(always)]
pub(super) fn catch<R>(code: impl FnOnce() -> R) -> Result<R, Box<dyn Any + Send>> {
    catch_unwind(AssertUnwindSafe(code))
}

/// The failure that was raised, or else the user's panic.
#[cold]
pub(super) fn failure(panic: Box<dyn Any + Send>) -> ProcessErrorKind {
    match panic.downcast() {
        Ok(kind) => *kind,
        Err(panic) => ProcessErrorKind::Panic(panic_message(panic)),
    }
}
