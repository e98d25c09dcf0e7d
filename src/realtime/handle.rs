//! A pacer as other threads see it.

use std::fmt;
use std::sync::Arc;

use super::backlog::SendError;
use super::rate::{RateError, check_speed};
use super::shared::Shared;
use crate::time::Time;

/// Sends inputs to a [`Pacer`](super::Pacer), and controls it, from any thread.
///
/// No call blocks or waits for another thread, the allocator aside, so async tasks can use it too.
/// Each takes effect between ticks: a tick that has begun is always finished first. Sending takes
/// O(log *n*) with *n* inputs waiting.
pub struct Handle<I, T = u64>(pub(super) Arc<Shared<I, T>>);

impl<I: Send + 'static, T: Time> Handle<I, T> {
    /// Sends an input for the next tick to begin. Inputs go first in their tick, in phase 0, and
    /// those from one thread keep their order.
    ///
    /// An accepted input either takes effect or is returned by [`shutdown`](super::Pacer::shutdown).
    ///
    /// # Errors
    ///
    /// Hands the input back if the [backlog](super::Pacer::backlog) is full or the pacer has stopped.
    pub fn send(&self, input: I) -> Result<(), SendError<I>> {
        self.0.send(input, None)
    }

    /// Sends an input for the first tick that starts at or after `time`, in model time. If that
    /// has begun, it goes to the next, and is counted as [late](super::Report::late_inputs).
    ///
    /// Within a tick these go by `time`, after those of [`send`](Self::send). Each has its room in
    /// the backlog until then, so do not let a client name times far ahead.
    ///
    /// # Errors
    ///
    /// As `send`.
    pub fn send_at(&self, input: I, time: T) -> Result<(), SendError<I>> {
        self.0.send(input, Some(time))
    }

    /// Stops the model's clock. Inputs are still accepted.
    pub fn pause(&self) {
        self.0.pause(0);
    }

    /// Pauses, and has one more tick run at once. When free-running, that is the next with work.
    pub fn step(&self) {
        self.0.pause(1);
    }

    /// Goes on from where the pause began, and forgets any steps that have not run.
    pub fn resume(&self) {
        self.0.resume();
    }

    /// Whether the pacer is paused.
    pub fn is_paused(&self) -> bool {
        self.0.steps().is_some()
    }

    /// Sets the time scale: at 2, ticks come twice as often. What each does is unchanged.
    ///
    /// # Errors
    ///
    /// Unless `speed` is above zero and at most 10⁶.
    pub fn set_speed(&self, speed: f64) -> Result<(), RateError> {
        check_speed(speed).map(|()| self.0.set_speed(speed))
    }

    /// Ends the loop for good: no further tick begins, and further inputs are handed back.
    pub fn stop(&self) {
        self.0.stop();
    }

    /// Whether a handle, a handler or the pacer's owner has stopped it.
    pub fn is_stopped(&self) -> bool {
        self.0.backlog.is_closed()
    }
}

impl<I, T> Clone for Handle<I, T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<I, T> fmt::Debug for Handle<I, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handle")
            .field("waiting", &self.0.waiting.len())
            .field("stopped", &self.0.backlog.is_closed())
            .finish_non_exhaustive()
    }
}

/// The pacer's own reference. Dropping it tells senders that nobody is left to take their inputs.
pub(super) struct CloseOnDrop<I: Send + 'static, T: Time>(pub(super) Arc<Shared<I, T>>);

impl<I: Send + 'static, T: Time> Drop for CloseOnDrop<I, T> {
    /// Drops the waiting inputs now. One may hold a reply channel on which a handle's owner waits.
    fn drop(&mut self) {
        self.0.close();
    }
}
