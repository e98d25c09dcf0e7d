//! What a checkpoint holds, whatever its version. Times are ordinals, and ids are numbers.
//!
//! The serde names here are part of the format.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::action::{Action, Members, form};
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
    /// The seed for shuffling ties.
    pub(crate) shuffle: Option<u64>,
    /// How many ids have been given out.
    pub(crate) spawned: u64,
    /// How many of those handlers may use yet.
    pub(crate) visible: u64,
    pub(crate) counts: Counts,
    /// The start and the end of each range.
    pub(crate) colocated: Vec<(u64, u64)>,
}

/// How far an entity, or the owner, has come in its sequences.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Counts {
    /// The random numbers that it has drawn.
    pub(crate) draws: u64,
    /// The keys that it has made.
    pub(crate) keys: u32,
    /// The key of its random stream, if the model has put another stream in the place of its own.
    pub(crate) stream: Option<u64>,
}

/// Is added to an entity's count of keys if the key of a stream follows.
pub(super) const HAS_STREAM: u64 = 1 << u32::BITS;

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

pub(crate) enum Row<E, M, R, T: Time> {
    Entity {
        id: u64,
        counts: Counts,
        entity: M,
    },
    /// An id that waits for its entity.
    Reserved(u64),
    /// A handler's child, which joins the group of all after this batch.
    Child {
        id: u64,
        due: Due,
        round: u64,
    },
    /// The next place in the table of groups: its generation, and its members unless it is free.
    Group(u32, Option<Members>),
    /// A free place. The last is the first to be used again.
    FreeGroup(u32),
    Event(Section, Event<E, T::Delay>),
    Record(R),
}

/// Something pending. `D` is a delay.
pub(crate) struct Event<E, D> {
    pub(crate) due: Due,
    /// The receiver, or a multicast's least member. It is 0 in an executor and for a series.
    pub(crate) to: u64,
    /// As [`ties`](super::ties) describes.
    pub(crate) ahead_of: u64,
    pub(crate) action: Action<E, D>,
}

impl<E, D> Event<E, D> {
    #[inline]
    pub(crate) fn new(due: Due, to: u64, action: Action<E, D>) -> Self {
        let ahead_of = 0;
        Self {
            due,
            to,
            ahead_of,
            action,
        }
    }
}

/// The first value of a frame of rows, which says what kind they are. They come in this order.
#[derive(Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
pub(crate) enum Section {
    /// With the reserved ids, by id.
    Entities,
    /// By id.
    Children,
    Groups,
    FreeGroups,
    /// The serial events that are left of a batch that has begun.
    SerialBatch,
    /// By time, phase, receiver, and then FIFO.
    Events,
    /// Periodic multicasts, by time, phase, and then FIFO. The next occurrence of each is among the events.
    Series,
    Records,
}

/// Names one of the model's values in an error.
#[derive(Clone, Copy)]
pub(super) enum Subject<T> {
    World,
    Entity(u64),
    /// An executor's has no receiver.
    Event(Option<u64>, T),
    Multicast(T),
    /// By its place among the records.
    Record(u64),
}

impl<T: Time> Subject<T> {
    #[inline]
    pub(super) fn event(kind: Kind, to: u64, time: T) -> Self {
        Self::Event((kind == Kind::Simulation).then_some(to), time)
    }

    /// For a row that has an action of this form.
    #[inline]
    pub(super) fn action(kind: Kind, form: u8, to: u64, time: T) -> Self {
        match form {
            form::MULTICAST.. => Self::Multicast(time),
            _ => Self::event(kind, to, time),
        }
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
            Self::Multicast(time) => write!(f, "a multicast at time {time:?}"),
            Self::Record(index) => write!(f, "record {index}"),
        }
    }
}
