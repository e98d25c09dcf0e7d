//! All that a pacer shares with its handles, and how it sleeps without missing any of it.
//!
//! The pacer sleeps on the model's queue, where an earlier event wakes it. A handle makes its change
//! and then wakes that queue, which both publishes the change and ends the sleep; so the controls
//! need no ordering of their own. The pacer's waiter is made before it looks, and so reports any
//! wake that the look was too early for.

use std::ops::{Bound, ControlFlow};
use std::time::Instant;

use super::gate::{Gate, SendError};
use crate::sync::Arc;
use crate::sync::atomic::AtomicU64;
use crate::sync::atomic::Ordering::Relaxed;
use crate::{ConcurrentEventQueue, Time};

const DEFAULT_BACKLOG: usize = 1 << 16;
const UNPAUSED: u64 = u64::MAX;

/// An input that has yet to take effect.
pub(super) struct Waiting<I> {
    pub(super) input: I,
    /// Whether it names a time, and so can be late.
    pub(super) timed: bool,
}

/// What ends a sleep, besides a handle.
pub(super) struct Sleep<T> {
    /// The end of the times at which an event in the model's queue does. `None` if no event does.
    pub(super) events: Option<Bound<T>>,
    pub(super) deadline: Option<Instant>,
}

pub(super) struct Link<I, T> {
    pub(super) gate: Gate,
    /// Apart from the model's queue, which the engine would take from in the middle of a tick.
    pub(super) waiting: ConcurrentEventQueue<Waiting<I>, T>,
    model_queue: Arc<ConcurrentEventQueue<I, T>>,
    /// A fixed-step pacer has no use for an input until its next tick.
    inputs_wake: bool,
    /// The ticks that may run while paused, or `UNPAUSED`.
    steps: AtomicU64,
    /// The bits of an `f64`.
    speed: AtomicU64,
}

/// For any thread.
impl<I: Send + 'static, T: Time> Link<I, T> {
    pub(super) fn new(model_queue: Arc<ConcurrentEventQueue<I, T>>, inputs_wake: bool) -> Self {
        Self {
            gate: Gate::new(DEFAULT_BACKLOG),
            waiting: ConcurrentEventQueue::new(),
            model_queue,
            inputs_wake,
            steps: AtomicU64::new(UNPAUSED),
            speed: AtomicU64::new(1_f64.to_bits()),
        }
    }

    pub(super) fn send(&self, input: I, time: Option<T>) -> Result<(), SendError<I>> {
        let (timed, time) = (time.is_some(), time.unwrap_or(T::ZERO));
        self.gate.pass(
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

    /// A swap, since loom does not order a plain store with a concurrent update as the language does.
    pub(super) fn resume(&self) {
        self.control(|| _ = self.steps.swap(UNPAUSED, Relaxed));
    }

    pub(super) fn set_speed(&self, speed: f64) {
        self.control(|| self.speed.store(speed.to_bits(), Relaxed));
    }

    pub(super) fn stop(&self) {
        self.control(|| self.gate.close());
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
impl<I: Send + 'static, T: Time> Link<I, T> {
    pub(super) fn use_step(&self) {
        let take = |steps: u64| steps.checked_sub(1).filter(|_| steps != UNPAUSED);
        _ = self.steps.fetch_update(Relaxed, Relaxed, take);
    }

    /// Takes the inputs for `time` and before.
    pub(super) fn take_through(&self, time: T) -> Vec<(T, Waiting<I>)> {
        let inputs = self.waiting.dequeue_through(time);
        if !inputs.is_empty() {
            self.gate.free(inputs.len());
        }
        inputs
    }

    /// Refuses all further inputs, and takes those that were accepted.
    pub(super) fn close(&self) -> Vec<I> {
        self.gate.close();
        let left = std::iter::from_fn(|| self.waiting.dequeue());
        left.map(|(_, waiting)| waiting.input).collect()
    }

    /// Sleeps as `look` asks, until it breaks. It looks again after every change by a handle.
    pub(super) fn watch<R>(&self, mut look: impl FnMut() -> ControlFlow<R, Sleep<T>>) -> R {
        let mut waiter = self.model_queue.waiter();
        loop {
            let Sleep { events, deadline } = match look() {
                ControlFlow::Break(found) => return found,
                ControlFlow::Continue(sleep) => sleep,
            };
            match events {
                Some(end) => waiter.wait((Bound::Unbounded, end), deadline),
                None => waiter.wait(T::ZERO..T::ZERO, deadline),
            };
        }
    }
}
