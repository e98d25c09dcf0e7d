//! What a checkpoint holds, whatever its version. Times are ordinals, and ids are numbers.
//!
//! The serde names here are part of the format.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::action::Action;
use crate::time::Time;

/// The receiver of serial events. Every other id is lower.
pub(crate) const SERIAL: u64 = (1 << 48) - 1;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Kind {
    Simulation,
    Executor,
}

/// What can be read without knowing the model's types.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Header {
    pub(super) kind: Kind,
    /// The name of the type of time.
    pub(super) time: String,
    pub(super) model_version: u32,
}

/// All that comes before the rows. An executor has the default owner, and `()` for a world.
pub(crate) struct Head<E, W, T: Time> {
    pub(crate) model_version: u32,
    pub(crate) clock: Clock<T::Delay>,
    pub(crate) owner: Owner,
    pub(crate) world: W,
    pub(crate) queue: Option<Queue<E, T>>,
}

/// The state that every run has. `D` is a delay.
#[derive(Serialize, Deserialize)]
pub(crate) struct Clock<D> {
    /// With the phase and the round, the first batch that can still run.
    pub(crate) time: u64,
    pub(crate) phase: u8,
    pub(crate) round: u64,
    pub(crate) lookahead: Option<D>,
    /// `None` for the default rules.
    pub(crate) round_limit: Option<u32>,
    /// Set if those rules have made this round the last of the current time and phase.
    pub(crate) last_round: Option<u64>,
    pub(crate) window: Window,
    pub(crate) events: u64,
    pub(crate) late: u64,
    pub(crate) undelivered: u64,
}

/// The latest window under a lookahead.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Window {
    pub(crate) start: u64,
    /// 0 once it is closed.
    pub(crate) end: u64,
    pub(crate) length: f64,
    /// The events handled in it so far.
    pub(crate) count: u64,
}

/// The state of a simulation's owner.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Owner {
    pub(crate) seed: u64,
    /// How many ids have been given out.
    pub(crate) spawned: u64,
    /// How many of those handlers may use yet.
    pub(crate) visible: u64,
    pub(crate) counts: Counts,
}

/// How far an entity, or the owner, has come in its sequences.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Counts {
    /// The random numbers that it has drawn.
    pub(crate) draws: u64,
    /// The keys that it has made.
    pub(crate) keys: u32,
}

/// The contents of the concurrent queue.
pub(crate) struct Queue<E, T> {
    pub(crate) issuers: Vec<(u64, u64)>,
    /// Time, sequence number, receiver and event.
    pub(crate) events: Vec<(T, u64, (u64, E))>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Due {
    pub(crate) time: u64,
    pub(crate) phase: u8,
}

/// Rows come in the order of these variants.
pub(crate) enum Row<E, M, R, T: Time> {
    /// By id.
    Entity {
        id: u64,
        counts: Counts,
        entity: M,
    },
    /// By time, phase, receiver, and then FIFO. In an executor the receiver is 0.
    Event {
        due: Due,
        to: u64,
        action: Action<E, T::Delay>,
    },
    Record(R),
}

/// The first value of a frame of rows, which says what kind they are.
#[derive(Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
pub(super) enum Section {
    Entities,
    Events,
    Records,
}

/// Names one of the model's values in an error.
#[derive(Clone, Copy)]
pub(super) enum Subject<T> {
    World,
    Entity(u64),
    /// An executor's has no receiver.
    Event(Option<u64>, T),
    /// By its place among the records.
    Record(u64),
}

impl<T: Time> Subject<T> {
    #[inline]
    pub(super) fn event(kind: Kind, to: u64, time: T) -> Self {
        Self::Event((kind == Kind::Simulation).then_some(to), time)
    }
}

impl<T: Time> fmt::Display for Subject<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::World => f.write_str("the world"),
            Self::Entity(id) => write!(f, "entity {id}"),
            Self::Event(None, time) => write!(f, "an event at time {time:?}"),
            Self::Event(Some(SERIAL), time) => write!(f, "a serial event at time {time:?}"),
            Self::Event(Some(to), time) => write!(f, "an event for entity {to} at time {time:?}"),
            Self::Record(index) => write!(f, "record {index}"),
        }
    }
}
