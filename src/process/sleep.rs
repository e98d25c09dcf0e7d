//! Waiting for time to pass.

use std::pin::Pin;
use std::task::{Context, Poll};

use super::runtime::{self, RuntimeId};
use super::scheduler::{Target, is_root};
use super::task::{TaskId, WaitId};
use super::timers::Timer;

/// The future of [`Env::sleep`](super::Env::sleep). Its end is fixed when it is made, so `&mut sleep`
/// can be the deadline of several races.
#[derive(Debug)]
#[must_use = "a process sleeps only if it awaits this"]
pub struct Sleep {
    runtime: RuntimeId,
    state: State,
}

// A tag of its own is quicker to test than one that is hidden in a field.
#[derive(Clone, Copy, Debug)]
#[repr(u32)]
enum State {
    /// Not waiting, with the ordinal of its end.
    Until(u64),
    /// Not waiting, and its end is infinite.
    Endless,
    /// The usual way to wait: its timer resumes its task.
    Direct(TaskId, Timer),
    /// For a sleep that is polled with a combinator's waker.
    Timed(WaitId, Timer),
    /// For a sleep with no delay or no end. An `Option<Timer>` above would make every sleep larger.
    Untimed(WaitId),
}

impl Sleep {
    /// `end` is an ordinal, or `None` for an infinite time.
    #[inline(always)]
    pub(super) fn new(runtime: RuntimeId, end: Option<u64>) -> Self {
        let state = end.map_or(State::Endless, State::Until);
        Self { runtime, state }
    }

    #[inline(never)]
    fn poll_otherwise(&mut self, cx: &Context<'_>) -> Poll<()> {
        self.runtime.with(|runtime| {
            let running = runtime::running(&runtime.scheduler);
            let scheduler = &mut runtime.scheduler;
            let end = match self.state {
                State::Until(end) => Some(end),
                State::Endless => None,
                State::Direct(_, timer) if scheduler.timers.has_fired(&timer) => {
                    self.state = State::Until(timer.deadline.time);
                    return Poll::Ready(());
                }
                State::Direct(task, _) if task == running && is_root(cx.waker()) => {
                    return Poll::Pending;
                }
                State::Direct(_, timer) => {
                    scheduler.cancel_timer(&timer);
                    Some(timer.deadline.time)
                }
                State::Timed(wait, _) | State::Untimed(wait) => {
                    if !scheduler.poll(wait, cx.waker()) {
                        return Poll::Pending;
                    }
                    self.state = State::Until(scheduler.now.ordinal);
                    return Poll::Ready(());
                }
            };
            let target = end.map_or(Target::Never, |_| Target::Time);
            let wait = scheduler.register(running, target, cx.waker());
            let timer = end.and_then(|end| scheduler.wake_at(wait, end));
            self.state = timer.map_or(State::Untimed(wait), |timer| State::Timed(wait, timer));
            Poll::Pending
        })
    }

    #[inline(never)]
    fn cancel(&self) {
        self.runtime.try_with(|runtime| match &self.state {
            State::Until(_) | State::Endless => {}
            State::Direct(_, timer) => runtime.scheduler.cancel_timer(timer),
            State::Timed(wait, timer) => {
                runtime.scheduler.cancel_timer(timer);
                runtime.scheduler.deregister(*wait);
            }
            State::Untimed(wait) => runtime.scheduler.deregister(*wait),
        });
    }
}

impl Future for Sleep {
    type Output = ();

    #[inline(always)]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let Self { runtime, state } = &mut *self;
        match state {
            &mut State::Until(end) if is_root(cx.waker()) => {
                let timer = runtime.try_with(
                    #[inline(always)]
                    |runtime| runtime.scheduler.try_sleep(end),
                );
                if let Some(Some((task, timer))) = timer {
                    *state = State::Direct(task, timer);
                    return Poll::Pending;
                }
            }
            State::Direct(_, timer)
                if runtime.read(|runtime| runtime.scheduler.timers.has_just_fired(timer)) =>
            {
                *state = State::Until(timer.deadline.time);
                return Poll::Ready(());
            }
            _ => {}
        }
        self.poll_otherwise(cx)
    }
}

impl Drop for Sleep {
    #[inline(always)]
    fn drop(&mut self) {
        if !matches!(self.state, State::Until(_) | State::Endless) {
            self.cancel();
        }
    }
}
