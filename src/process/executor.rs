//! Runs the turns of the current runtime.

use std::any::Any;
use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::task::{Context, Poll};

use super::error::ProcessErrorKind;
use super::handle::Loan;
use super::runtime::{Runtime, with_current};
use super::scheduler::{ROOT_WAKER, Scheduler, TaskId, Turn};
use super::task::{Body, State, Value};
use super::time::ProcessTime;
use crate::engine::error::message as panic_message;

type Future = Pin<Box<dyn Body>>;

#[inline]
pub(super) fn set_time<T: ProcessTime>(scheduler: &mut Scheduler, time: T) {
    (scheduler.now, scheduler.now_f64) = (time.ordinal(), time.as_f64());
}

/// Counts the generations of wake-ups at one time, to end a chain of them that would not.
struct Rounds {
    left: usize,
    turns_left: usize,
}

impl Rounds {
    /// A long queue whose members take no time is no endless chain, so each process adds a few rounds.
    #[inline(always)]
    fn new(runtime: &Runtime) -> Self {
        let left = (runtime.round_limit as usize).saturating_add(4 * runtime.scheduler.tasks.len());
        Self {
            left,
            turns_left: 0,
        }
    }

    /// Counts a turn, and says whether the limit has been passed.
    #[inline(always)]
    fn count(&mut self, scheduler: &Scheduler) -> bool {
        if self.turns_left == 0 {
            self.turns_left = scheduler.queued();
            self.left = self.left.saturating_sub(1);
        } else {
            self.turns_left -= 1;
        }
        self.left == 0
    }
}

/// Takes turns until none is left at the present time. `advance` is then given the next timer's time,
/// and says whether to go on from there.
#[inline]
pub(super) fn run<T: ProcessTime>(mut advance: impl FnMut(T) -> bool) {
    let mut rounds = with_current(|runtime| Rounds::new(runtime));
    loop {
        let turn = with_current(|runtime| {
            loop {
                if let Some(turn) = runtime.scheduler.next_turn() {
                    return Some((turn, rounds.count(&runtime.scheduler)));
                }
                let next = T::from_ordinal(runtime.scheduler.timers.min_time()?);
                if runtime.needs_attention || !advance(next) {
                    return None;
                }
                set_time(&mut runtime.scheduler, next);
                rounds = Rounds::new(runtime);
            }
        });
        let Some((turn, is_livelocked)) = turn else {
            return;
        };
        let task = match turn {
            Turn::Task(task) => Some(task),
            Turn::Yield(wait, serial) => {
                with_current(|runtime| runtime.scheduler.end_yield(wait, serial))
            }
            Turn::Dispatch(object) => {
                dispatch(object);
                None
            }
        };
        if let Some(task) = task {
            resume(task, is_livelocked.then_some(&mut rounds));
        }
    }
}

#[inline]
fn dispatch(index: u32) {
    let lend = |runtime: &mut Runtime| Loan::new(runtime, runtime.objects.id_at(index)?);
    if let Some(mut loan) = with_current(lend) {
        let (object, now) = loan.get();
        object.dispatch(now);
    }
}

#[inline(always)]
fn resume(id: TaskId, exhausted: Option<&mut Rounds>) {
    let (future, state) = with_current(|runtime| {
        runtime.scheduler.running = Some(id);
        let task = runtime.scheduler.task(id);
        task.wakeups -= 1;
        (task.body.take(), task.state)
    });
    let Some(mut future) = future else {
        return leave(id);
    };
    if state == State::Cancelled {
        return finish(id, future, Ok(None));
    } else if let Some(rounds) = exhausted {
        *rounds = with_current(|runtime| Rounds::new(runtime));
        let limit = with_current(|runtime| runtime.round_limit);
        return finish(id, future, Err(ProcessErrorKind::RoundLimit(limit)));
    }
    let outcome = match catch(|| future.as_mut().resume(&mut Context::from_waker(ROOT_WAKER))) {
        Ok(Poll::Pending) => match with_current(|runtime| suspend(runtime, id, future)) {
            None => return,
            Some(stuck) => return finish(id, stuck, Err(ProcessErrorKind::ForeignFuture)),
        },
        Ok(Poll::Ready(output)) => Ok(Some(output)),
        Err(panic) => Err(failure(panic)),
    };
    finish(id, future, outcome);
}

/// Hands the future back if nothing could resume it.
#[inline(always)]
fn suspend(runtime: &mut Runtime, id: TaskId, future: Future) -> Option<Future> {
    let task = runtime.scheduler.task(id);
    if task.wakeups == 0 {
        return Some(future);
    }
    task.body = Some(future);
    runtime.scheduler.running = None;
    None
}

/// Ends the running process. Its destructors run first, so that those who wait see all of it done.
#[inline(never)]
fn finish(id: TaskId, future: Future, outcome: Result<Option<Value>, ProcessErrorKind>) {
    let mut output = outcome.unwrap_or_else(|kind| {
        with_current(|runtime| runtime.fail(kind));
        None
    });
    discard(future);
    with_current(|runtime| {
        let task = runtime.scheduler.task(id);
        runtime.needs_attention |= task.number == 0;
        if mem::replace(&mut task.state, State::Ended) == State::Alive && task.is_joinable {
            task.extras().output = output.take();
        }
        if let Some(extras) = &mut task.extras {
            let watchers = mem::take(&mut extras.end_watchers);
            runtime.scheduler.wake_all(watchers);
        }
    });
    discard(output);
    leave(id);
}

/// Ends the turn of a process that has ended.
#[inline]
fn leave(id: TaskId) {
    discard(with_current(|runtime| {
        runtime.scheduler.running = None;
        runtime.scheduler.collect(id)
    }));
}

/// Drops something of the user's, whose destructor may panic.
#[inline]
fn discard<V>(value: V) {
    if let Err(panic) = catch(|| drop(value)) {
        let kind = failure(panic);
        with_current(|runtime| runtime.fail(kind));
    }
}

/// Drops all processes, and then all objects, while their destructors can still use handles.
pub(super) fn shut_down() {
    let take_futures = |runtime: &mut Runtime| {
        let tasks = runtime.scheduler.tasks.iter_mut();
        Vec::from_iter(tasks.filter_map(|(_, task)| task.body.take()))
    };
    with_current(take_futures).into_iter().for_each(discard);
    for id in with_current(|runtime| runtime.objects.ids())
        .into_iter()
        .rev()
    {
        discard(with_current(|runtime| runtime.objects.remove(id)));
    }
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
