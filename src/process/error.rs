//! How a process can fail.

use std::fmt;

use crate::{FloatTime, Time, TimeError};

/// A process's failure, with the process and the time.
///
/// The process has ended, and released what it held. [`run`](super::run) returns this error. In a
/// simulation it is the `source` of the run's [`Error`](crate::Error), and the run can go on.
#[derive(Clone, PartialEq)]
pub struct ProcessError<T = FloatTime> {
    pub(super) kind: ProcessErrorKind,
    pub(super) process: Option<String>,
    pub(super) time: T,
}

/// The cause of a [`ProcessError`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum ProcessErrorKind {
    /// A delay was negative, or a time to sleep until had passed.
    NegativeDelay,
    /// A delay was NaN, or led past the end of the time type.
    Time(TimeError),
    /// More was asked for, or put in, than could ever fit.
    BeyondCapacity {
        /// The amount, or the number of units.
        requested: f64,
        /// The capacity. For a resource, the largest that it has had.
        capacity: f64,
    },
    /// An amount, a capacity, a priority or an observation was NaN or outside its range.
    InvalidNumber {
        /// Which of those it was.
        what: &'static str,
        /// Its value.
        value: f64,
    },
    /// A handle was used outside the processes of the entity that made it.
    ForeignHandle,
    /// A handle was used after its `free`.
    Freed,
    /// A handle was used inside its own closure or a store's filter, or freed while it was held or waited for.
    InUse,
    /// The process was pending with no wait of ours registered, so nothing would have woken it.
    ForeignFuture,
    /// The process went on for some time with a [`Grant`](super::Grant) that had been preempted, and
    /// never learned of it. The process itself is not ended.
    IgnoredPreemption,
    /// Processes kept waking each other without delay, for this many rounds.
    RoundLimit(u32),
    /// A message was sent under [`run`](super::run), which has no entities, or
    /// [`enter`](super::Processes::enter) was called before the entity's first event.
    NoSimulation,
    /// Under [`run`](super::run), the main process can never end. This is who waits for what.
    Deadlock(Vec<Waiting>),
    /// Under [`run`](super::run), the main process was cancelled, or the run was stopped before its end.
    Unfinished,
    /// The process panicked with this message.
    Panic(String),
}

/// One thing that one process waits for. It prints as `customer #3 waits for resource "counter"`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Waiting {
    /// The process's name and number.
    pub process: String,
    /// What it waits for.
    pub target: String,
}

impl<T: Time> ProcessError<T> {
    /// The cause.
    pub fn kind(&self) -> &ProcessErrorKind {
        &self.kind
    }

    /// The process's name and number, such as `customer #3`. `None` if no one process is at fault.
    pub fn process(&self) -> Option<&str> {
        self.process.as_deref()
    }

    /// The time of the failure.
    pub fn time(&self) -> T {
        self.time
    }
}

impl ProcessError<u64> {
    /// Turns the ordinal of its time into the time.
    pub(super) fn typed<T: Time>(self) -> ProcessError<T> {
        ProcessError {
            kind: self.kind,
            process: self.process,
            time: T::from_ordinal(self.time),
        }
    }
}

impl fmt::Display for ProcessErrorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NegativeDelay => f.write_str("the delay is negative"),
            Self::Time(error) => write!(f, "bad delay: {error}"),
            Self::BeyondCapacity {
                requested,
                capacity,
            } => write!(f, "{requested} is more than the capacity of {capacity}"),
            Self::InvalidNumber { what, value } => write!(f, "{value} is not a valid {what}"),
            Self::ForeignHandle => f.write_str(
                "a handle was used outside the processes of the entity that made it; \
                 send or return plain values instead",
            ),
            Self::Freed => f.write_str("a handle was used after its `free`"),
            Self::InUse => f.write_str(
                "a handle was used inside its own closure or a filter, \
                 or freed while it was held or waited for",
            ),
            Self::ForeignFuture => f.write_str(
                "it awaits a future that is not from `cotick::process`, so nothing would wake it",
            ),
            Self::IgnoredPreemption => f.write_str(
                "it went on after its grant was preempted; wait with `Grant::unless_preempted`",
            ),
            Self::RoundLimit(limit) => write!(
                f,
                "processes keep waking with no delay, for {limit} rounds; \
                 call `set_round_limit` if the rounds are meant"
            ),
            Self::NoSimulation => {
                f.write_str("this needs processes that have started in a `Simulation`")
            }
            Self::Deadlock(waiting) => {
                const MOST_SHOWN: usize = 20;
                f.write_str("the main process can never end")?;
                for one in waiting.iter().take(MOST_SHOWN) {
                    write!(f, "; {one}")?;
                }
                match waiting.len().saturating_sub(MOST_SHOWN) {
                    0 => Ok(()),
                    more => write!(f, "; and {more} more"),
                }
            }
            Self::Unfinished => f.write_str("the main process was cancelled or stopped"),
            Self::Panic(message) => write!(f, "it panicked: {message}"),
        }
    }
}

impl fmt::Display for Waiting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} waits for {}", self.process, self.target)
    }
}

impl<T: Time> fmt::Display for ProcessError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(process) = &self.process {
            write!(f, "process {process} ")?;
        }
        write!(f, "failed at time {:?}: {}", self.time, self.kind)
    }
}

/// The same as `Display`, since this is what `main` and `unwrap` print.
impl<T: Time> fmt::Debug for ProcessError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl<T: Time> std::error::Error for ProcessError<T> {}
