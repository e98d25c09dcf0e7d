//! The limit on waiting inputs, and the race between a send and the shutdown.
//!
//! A sender reserves room, publishes its input, and then checks whether the backlog has closed. The
//! pacer closes the backlog, and then takes all that is published. The check and the closing both
//! modify one word, so one comes first: either the pacer sees the input, or the sender sees the
//! backlog closed and tries to take the input back. The queue gives it to exactly one of them, and
//! neither waits for the other.

use std::fmt;

use crate::sync::atomic::AtomicUsize;
use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};

const CLOSED: usize = 1 << (usize::BITS - 1);

/// An input that was not accepted, handed back.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SendError<I> {
    /// As many inputs are waiting as the backlog allows.
    Full(I),
    /// The pacer has been stopped or dropped.
    Stopped(I),
}

impl<I> SendError<I> {
    /// The input.
    pub fn into_inner(self) -> I {
        let (Self::Full(input) | Self::Stopped(input)) = self;
        input
    }
}

impl<I> fmt::Display for SendError<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Full(_) => "the backlog of inputs is full",
            Self::Stopped(_) => "the pacer has stopped",
        })
    }
}

/// The same as `Display`, so that the input need not be `Debug`.
impl<I> fmt::Debug for SendError<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl<I> std::error::Error for SendError<I> {}

/// Counts the waiting inputs. The inputs themselves are in a queue of the caller's.
pub(super) struct Backlog {
    /// The `CLOSED` bit, and below it the number of inputs that have reserved room.
    state: AtomicUsize,
    limit: AtomicUsize,
}

impl Backlog {
    pub(super) fn new(limit: usize) -> Self {
        Self {
            state: AtomicUsize::new(0),
            limit: AtomicUsize::new(limit),
        }
    }

    pub(super) fn set_limit(&self, limit: usize) {
        self.limit.store(limit.min(CLOSED - 1), Relaxed);
    }

    /// Publishes `input`, unless there is no room or the pacer might never see it.
    pub(super) fn push<I, K>(
        &self,
        input: I,
        publish: impl FnOnce(I) -> K,
        retract: impl FnOnce(K) -> Option<I>,
    ) -> Result<(), SendError<I>> {
        let limit = self.limit.load(Relaxed);
        // `CLOSED` is above every limit, so this also refuses a closed backlog.
        let reserve = |state| (state < limit).then_some(state + 1);
        match self.state.fetch_update(Relaxed, Relaxed, reserve) {
            Ok(_) => {}
            Err(state) if state & CLOSED == 0 => return Err(SendError::Full(input)),
            Err(_) => return Err(SendError::Stopped(input)),
        }
        let key = publish(input);
        // Release: pairs with `close`. A load would not do, as it could miss an earlier closing.
        if self.state.fetch_add(0, Release) & CLOSED == 0 {
            return Ok(());
        }
        retract(key).map_or(Ok(()), |input| Err(SendError::Stopped(input)))
    }

    /// Gives back the room of inputs that the pacer has taken.
    pub(super) fn release(&self, inputs: usize) {
        self.state.fetch_sub(inputs, Relaxed);
    }

    /// After this, the caller sees every input whose sender will not try to take it back.
    pub(super) fn close(&self) {
        // Acquire: pairs with the addition in `push`.
        self.state.fetch_or(CLOSED, Acquire);
    }

    pub(super) fn is_closed(&self) -> bool {
        self.state.load(Relaxed) & CLOSED != 0
    }
}
