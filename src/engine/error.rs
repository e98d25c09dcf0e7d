//! What can go wrong in a run.

use std::any::Any;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::handler_error::HandlerError;
use super::id::{EntityId, Group};
use crate::time::{Time, TimeError};

/// A failed call or handler, with the time and the entity at which it failed.
///
/// A run that returns one has finished the window of the failure, or paused in it. Every event up
/// to there has run once, and nothing later has. What the failing handler did before and after the bad call, or
/// before its panic, stands. All other events are still pending, so the run can simply be called
/// again; first take any refused events from `drain_failures`, if they are wanted.
///
/// A handler's panic still goes to the panic hook first, and with `panic = "abort"` ends the process.
#[derive(Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Error<T = u64> {
    kind: ErrorKind<T>,
    time: T,
    entity: Option<EntityId>,
    #[cfg_attr(feature = "serde", serde(default))]
    receiver: Option<EntityId>,
    /// As text, since this type does not know the type of a delay.
    #[cfg_attr(feature = "serde", serde(default))]
    lookahead: Option<Box<str>>,
}

/// The cause of an [`Error`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum ErrorKind<T = u64> {
    /// An event was scheduled for the past, or for an earlier phase of the current time.
    Past {
        /// The time that was asked for.
        time: T,
        /// The phase that was asked for.
        phase: u8,
    },
    /// A delay was NaN, or led past the end of the time type.
    Time(TimeError),
    /// An event was sent to an id that has not been given out.
    UnknownEntity(EntityId),
    /// A handler tried to affect something other than its own entity sooner than the lookahead.
    Lookahead {
        /// The time that was asked for.
        time: T,
    },
    /// An event was scheduled for the current time and phase, which had already had this many rounds.
    RoundLimit(u32),
    /// A handler panicked with this message.
    Panic(String),
    /// A period was zero, negative, or too small to advance the time.
    Period,
    /// A handler tried to reschedule another entity's event or, under a lookahead, to cancel another
    /// entity's periodic event. Or it tried either on a multicast.
    ForeignKey,
    /// One rank of a cluster tried something that needs the whole model in one process: a serial event,
    /// a spawn, the concurrent queue, or scheduling for another rank's entity from outside a handler.
    OneProcessOnly,
    /// The run could not start or go on, for this reason: an unusable lookahead or number of threads, or a
    /// serial handler that tried to run or replace its own simulation, or ranks that cannot work together.
    Setup(String),
    /// A handler failed with an error of its own, through [`Context::fail`](crate::Context::fail) or
    /// [`Error::handler`].
    Handler(HandlerError),
    /// A group was freed, or never made. [`Group::ALL`] cannot be changed or freed.
    UnknownGroup(Group),
    /// A range to colocate has this entity, which is in another such range.
    Overlap(EntityId),
    /// An entity was spawned with an id that was not reserved, or has been used.
    NotReserved(EntityId),
}

/// A cause that has yet to be given its time and entity.
pub(crate) type Fault<T> = ErrorKind<T>;

impl<T: Time> Error<T> {
    pub(crate) fn new(kind: ErrorKind<T>, time: T, entity: Option<EntityId>) -> Self {
        Self {
            kind,
            time,
            entity,
            receiver: None,
            lookahead: None,
        }
    }

    /// Names the receiver of the refused event, and the model's lookahead if that was the cause.
    pub(crate) fn sent_to(self, receiver: Option<EntityId>, lookahead: Option<T::Delay>) -> Self {
        let lookahead = lookahead.filter(|_| matches!(self.kind, ErrorKind::Lookahead { .. }));
        Self {
            receiver,
            lookahead: lookahead.map(|delay| format!("{delay:?}").into()),
            ..self
        }
    }

    /// The same failure, as that of `entity`'s handler at `time`.
    pub(crate) fn in_handler(self, time: T, entity: EntityId) -> Self {
        Self {
            time,
            entity: Some(entity),
            ..self
        }
    }

    /// A model's own error at `time`, for [`handle_serial`](crate::Entity::handle_serial) to return.
    /// It may be any error type, or a message.
    pub fn handler(time: T, error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::new(ErrorKind::Handler(HandlerError::new(error)), time, None)
    }

    /// The cause.
    pub fn kind(&self) -> &ErrorKind<T> {
        &self.kind
    }

    /// The time of the handler or call that failed.
    pub fn time(&self) -> T {
        self.time
    }

    /// The entity whose handler failed. It is `None` in an `Executor`, and outside handlers.
    pub fn entity(&self) -> Option<EntityId> {
        self.entity
    }

    /// The entity that the refused call was for, if it was for one.
    pub fn receiver(&self) -> Option<EntityId> {
        self.receiver
    }
}

impl<T: Time> fmt::Display for ErrorKind<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Past { time, phase } => {
                write!(
                    f,
                    "scheduled for time {time:?}, phase {phase}, which has passed"
                )
            }
            Self::Time(error) => write!(f, "scheduled with a bad delay: {error}"),
            Self::UnknownEntity(EntityId::SERIAL) => f.write_str("`EntityId::SERIAL` is no entity"),
            Self::UnknownEntity(id) => write!(f, "{id} was never spawned"),
            Self::Lookahead { time } => {
                write!(
                    f,
                    "what it scheduled or cancelled for time {time:?} affects more than itself, \
                     and is less than the lookahead away"
                )
            }
            Self::RoundLimit(limit) => write!(
                f,
                "events keep scheduling events with no delay, for {limit} rounds; \
                 a bare number is a time, so write a delay as `after(delay)`, \
                 or raise `round_limit` if the rounds are meant"
            ),
            Self::Panic(message) => write!(f, "the handler panicked: {message}"),
            Self::Period => f.write_str("the period does not advance the time"),
            Self::ForeignKey => f.write_str(
                "the event is for another entity, which alone can reschedule it or, \
                 under a lookahead, cancel it if it is periodic; or it is a multicast, \
                 which only the owner or a serial event can",
            ),
            Self::OneProcessOnly => f.write_str(
                "serial events, spawning, the concurrent queue, and set-up for another rank's \
                 entities need the whole model in one process",
            ),
            Self::Setup(reason) => f.write_str(reason),
            Self::Handler(error) => write!(f, "{error}"),
            Self::UnknownGroup(Group::ALL) => {
                f.write_str("`Group::ALL` cannot be changed or freed")
            }
            Self::UnknownGroup(group) => write!(f, "{group:?} was freed, or never made"),
            Self::Overlap(id) => write!(f, "{id} is in another colocated range"),
            Self::NotReserved(id) => write!(f, "the id of {id} is not reserved"),
        }
    }
}

impl<T: Time> fmt::Display for Error<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "at time {:?}", self.time)?;
        if let Some(entity) = self.entity {
            write!(f, ", in {entity}")?;
        }
        let is_named = |id| self.entity == Some(id) || self.kind == ErrorKind::UnknownEntity(id);
        if let Some(receiver) = self.receiver.filter(|&id| !is_named(id)) {
            write!(f, ", in a call for {receiver}")?;
        }
        write!(f, ": {}", self.kind)?;
        if let Some(lookahead) = &self.lookahead {
            write!(
                f,
                " (the lookahead is {lookahead}; `colocate` lifts it among neighbours)"
            )?;
        }
        match self.kind {
            ErrorKind::Past { time, .. } if time == self.time => {
                f.write_str(" (a later phase has begun; `after(0)` stays in it)")
            }
            ErrorKind::Past { .. } => {
                f.write_str(" (for a delay, write `after(delay)`, which must not be negative)")
            }
            _ => Ok(()),
        }
    }
}

/// The same as `Display`, since this is what `main` and `unwrap` print.
impl<T: Time> fmt::Debug for Error<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl<T: Time> std::error::Error for Error<T> {
    /// A handler's own error, or the [`TimeError`] of a bad delay.
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match &self.kind {
            ErrorKind::Handler(error) => Some(error.get_ref()),
            ErrorKind::Time(error) => Some(error),
            _ => None,
        }
    }
}

/// An [`Error`], with the event that was refused because of it. `?` converts it to the error.
#[derive(Clone, PartialEq, Eq)]
pub struct Failure<E, T = u64> {
    /// What went wrong.
    pub error: Error<T>,
    /// The event that could not be scheduled, if the failure was about one.
    pub event: Option<E>,
}

impl<E, T: Time> fmt::Display for Failure<E, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.error, f)
    }
}

impl<E, T: Time> fmt::Debug for Failure<E, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.error, f)
    }
}

impl<E, T: Time> std::error::Error for Failure<E, T> {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.error.source()
    }
}

impl<E, T> From<Failure<E, T>> for Error<T> {
    fn from(failure: Failure<E, T>) -> Self {
        failure.error
    }
}

/// Runs user code, and turns its panic into a cause. It costs nothing unless there is one.
#[inline(always)]
pub(crate) fn catch<R, T>(code: impl FnOnce() -> R) -> Result<R, Fault<T>> {
    catch_unwind(AssertUnwindSafe(code)).map_err(|payload| ErrorKind::Panic(message(payload)))
}

/// Drops a copy or an undone value. A run without speculation would not have had it, so a `Drop` that
/// panics is no failure. Give it one of the user's values at a time: a second panic would abort.
#[inline(always)]
pub(crate) fn discard<V>(value: V) {
    _ = catch::<_, ()>(|| drop(value));
}

#[cold]
pub(crate) fn message(payload: Box<dyn Any + Send>) -> String {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    let text = text
        .or(payload.downcast_ref::<&str>().copied())
        .unwrap_or("(not a string)")
        .to_owned();
    // The payload is the user's too, and may panic as it is dropped. So may that panic's, and only
    // a third is leaked, to end the chain.
    let discard = |payload| catch_unwind(AssertUnwindSafe(|| drop(payload)));
    std::mem::forget(discard(payload).or_else(discard));
    text
}
