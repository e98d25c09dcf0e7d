//! The state that a pacer shares with its handles, and how the pacer sleeps without missing a change.
//!
//! The pacer sleeps on the model's queue, where an earlier event wakes it. A handle makes its change
//! and then wakes that queue, which both publishes the change and ends the sleep; so the controls
//! need no memory ordering of their own. The pacer makes its waiter before it first reads the
//! controls, so the waiter reports any change that comes after that read.

use std::ops::{Bound, ControlFlow};
use std::time::{Duration, Instant};

use super::backlog::{Backlog, SendError};
use crate::queue::concurrent::ConcurrentEventQueue;
use crate::sync::Arc;
use crate::sync::atomic::AtomicU64;
use crate::sync::atomic::Ordering::Relaxed;
use crate::time::Time;

const DEFAULT_BACKLOG: usize = 1 << 16;
const UNPAUSED: u64 = u64::MAX;

/// An input that has yet to take effect.
pub(super) struct Waiting<I> {
    pub(super) input: I,
    /// Whether it names a time, and so can be late.
    pub(super) timed: bool,
}

/// What ends a sleep, besides a call on a handle.
pub(super) struct Sleep<T> {
    /// An event in the model's queue ends the sleep if its time is within this upper bound.
    pub(super) events: Option<Bound<T>>,
    pub(super) timeout: Option<Duration>,
}

pub(super) struct Shared<I, T> {
    pub(super) backlog: Backlog,
    /// Inputs wait here and not in the model's queue, where the engine could take them in mid-tick.
    pub(super) waiting: ConcurrentEventQueue<Waiting<I>, T>,
    model_queue: Arc<ConcurrentEventQueue<I, T>>,
    /// Whether an input ends the pacer's sleep. A fixed-step pacer sleeps on until its next tick.
    inputs_wake: bool,
    /// The ticks that may run while paused, or `UNPAUSED`.
    steps: AtomicU64,
    /// The time scale, as the bits of an `f64`.
    speed: AtomicU64,
}

/// For any thread.
impl<I: Send + 'static, T: Time> Shared<I, T> {
    pub(super) fn new(model_queue: Arc<ConcurrentEventQueue<I, T>>, inputs_wake: bool) -> Self {
        Self {
            backlog: Backlog::new(DEFAULT_BACKLOG),
            waiting: ConcurrentEventQueue::new(),
            model_queue,
            inputs_wake,
            steps: AtomicU64::new(UNPAUSED),
            speed: AtomicU64::new(1_f64.to_bits()),
        }
    }

    pub(super) fn send(&self, input: I, time: Option<T>) -> Result<(), SendError<I>> {
        let (timed, time) = (time.is_some(), time.unwrap_or(T::LEAST));
        self.backlog.push(
            input,
            |input| self.waiting.enqueue(Waiting { input, timed }, time),
            |key| self.waiting.cancel(key).map(|waiting| waiting.input),
        )?;
        if self.inputs_wake {
            self.model_queue.wake();
        }
        Ok(())
    }

    /// Pauses, and allows `ticks` more ticks.
    pub(super) fn pause(&self, ticks: u64) {
        let add = |steps| Some(if steps == UNPAUSED { 0 } else { steps } + ticks);
        self.control(|| _ = self.steps.fetch_update(Relaxed, Relaxed, add));
    }

    pub(super) fn resume(&self) {
        // A store would do, but loom orders one with a concurrent update less strictly than Rust does.
        self.control(|| _ = self.steps.swap(UNPAUSED, Relaxed));
    }

    pub(super) fn set_speed(&self, speed: f64) {
        self.control(|| self.speed.store(speed.to_bits(), Relaxed));
    }

    pub(super) fn stop(&self) {
        self.control(|| self.backlog.close());
    }

    fn control(&self, change: impl FnOnce()) {
        change();
        self.model_queue.wake();
    }

    /// The ticks that may run, if paused.
    pub(super) fn steps(&self) -> Option<u64> {
        Some(self.steps.load(Relaxed)).filter(|&steps| steps != UNPAUSED)
    }

    pub(super) fn speed(&self) -> f64 {
        f64::from_bits(self.speed.load(Relaxed))
    }
}

/// For the pacer.
impl<I: Send + 'static, T: Time> Shared<I, T> {
    pub(super) fn use_step(&self) {
        let take = |steps: u64| steps.checked_sub(1).filter(|_| steps != UNPAUSED);
        _ = self.steps.fetch_update(Relaxed, Relaxed, take);
    }

    /// Takes the inputs for `time` and before.
    pub(super) fn take_through(&self, time: T) -> Vec<(T, Waiting<I>)> {
        let inputs = self.waiting.dequeue_through(time);
        if !inputs.is_empty() {
            self.backlog.release(inputs.len());
        }
        inputs
    }

    /// Refuses all further inputs, and takes those that were accepted.
    pub(super) fn close(&self) -> Vec<I> {
        self.backlog.close();
        let left = std::iter::from_fn(|| self.waiting.dequeue());
        left.map(|(_, waiting)| waiting.input).collect()
    }

    /// Calls `poll` until it breaks, and in between sleeps as it asks, or until a handle is used.
    pub(super) fn sleep_until<R>(&self, mut poll: impl FnMut() -> ControlFlow<R, Sleep<T>>) -> R {
        let mut waiter = self.model_queue.waiter();
        loop {
            let Sleep { events, timeout } = match poll() {
                ControlFlow::Break(found) => return found,
                ControlFlow::Continue(sleep) => sleep,
            };
            if timeout == Some(Duration::ZERO) {
                // A manual clock has jumped. The system's is left alone, as the target may have none.
                continue;
            }
            let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
            match events {
                Some(end) => waiter.wait((Bound::Unbounded, end), deadline),
                None => waiter.wait(T::ZERO..T::ZERO, deadline),
            };
        }
    }
}
