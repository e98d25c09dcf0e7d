//! What a model asks of whatever runs it, be that the engine or the oracle, and what it writes down.

use std::hash::Hash;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::entity::{Event, Globe, Node};
use crate::{EntityId, Outcome, Time, TimeError};

/// A `When` that the oracle can look into: a time or a delay, and the phase if it names one.
#[derive(Clone, Copy, Debug)]
pub enum Date<T: Time> {
    At(T, Option<u8>),
    After(T::Delay, Option<u8>),
}

/// Whom an event is for.
#[derive(Clone, Copy, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub enum Address {
    One(EntityId),
    /// Groups are numbered in the order in which they were made.
    Group(usize),
    All,
}

#[derive(Clone, Copy)]
pub enum Mode<T: Time> {
    Plain,
    Keyed,
    Periodic(T::Delay),
}

/// One call that runs events.
#[derive(Clone, Copy)]
pub enum Pace<T> {
    Run,
    Step,
    Until(T),
    /// Up to this time, but for this many windows at most.
    While(T, u64),
}

/// An `ErrorKind` that the oracle can make.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Cause<T> {
    Past {
        time: T,
        phase: u8,
    },
    Time(TimeError),
    UnknownEntity(EntityId),
    UnknownGroup,
    Lookahead {
        time: T,
    },
    RoundLimit(u32),
    Panic(String),
    Handler(String),
    Period,
    ForeignKey,
    Overlap,
    NotReserved(EntityId),
    /// One that no model should meet.
    Other(String),
}

/// A `Failure` that the oracle can make.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fault<T> {
    pub kind: Cause<T>,
    pub time: T,
    pub entity: Option<EntityId>,
    /// The tag of the refused event.
    pub event: Option<u64>,
}

pub type Reply<V, T> = Result<V, Box<Fault<T>>>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counts {
    pub events: u64,
    pub late: u64,
    pub undelivered: u64,
}

/// An event, as `pending_events` or a trace shows it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shown<T> {
    pub time: T,
    pub phase: u8,
    pub receiver: EntityId,
    pub text: String,
}

/// One thing that a run let its owner see. Two runs agree if their lists of these are equal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Note<T> {
    Handled {
        time: T,
        entity: EntityId,
        tag: u64,
    },
    Undelivered {
        time: T,
        entity: EntityId,
        tag: u64,
    },
    /// It is never a record, so no checkpoint holds one.
    #[serde(skip)]
    Returned(Reply<Outcome, T>),
    Failed(Box<Fault<T>>),
    Refused(Box<Fault<T>>),
    Cancelled(Option<u64>),
    Spawned(EntityId),
    Despawned(EntityId, Option<u64>),
    Result(u64),
    Now(T),
    Next(Option<T>),
    Pending(usize),
    Counts(Counts),
    State(EntityId, u64),
    Listed(Shown<T>),
    /// With its sender.
    Traced(Shown<T>, Option<EntityId>),
}

/// What both handlers and the owner can do. A handler's refused calls reply `Ok`.
pub trait Calls<T: Time> {
    type Key: Copy + Hash;

    fn now(&self) -> T;
    /// The caller, which for the owner is `SERIAL`.
    fn id(&self) -> EntityId;
    fn world(&self) -> &Globe<T, Self::Key>;
    fn draw(&mut self) -> u64;
    fn emit(&mut self, note: Note<T>);
    fn stop(&mut self);
    fn send(
        &mut self,
        to: Address,
        event: Event<T, Self::Key>,
        date: Date<T>,
        mode: Mode<T>,
    ) -> Reply<Option<Self::Key>, T>;
    fn cancel(&mut self, key: Self::Key) -> Option<Event<T, Self::Key>>;
    fn reschedule(&mut self, key: Self::Key, date: Date<T>) -> Reply<Option<Self::Key>, T>;
    fn time_of(&mut self, key: Self::Key) -> Option<T>;
}

pub trait Handler<T: Time>: Calls<T> {
    fn phase(&self) -> u8;
    fn is_last_in_batch(&self) -> bool;
    fn spawn(&mut self, node: Node<T, Self::Key>, event: Event<T, Self::Key>, date: Date<T>);
    fn despawn(&mut self);
    fn despawn_at(&mut self, id: EntityId, date: Date<T>);
    fn fail(&mut self, message: String);
}

/// What the owners of a simulation and of an executor can both do. `A` is an outside event.
pub trait Runner<A, T: Time> {
    type Ticket;

    fn enqueue(&mut self, arrival: A, time: T) -> Self::Ticket;
    fn withdraw(&mut self, ticket: Self::Ticket) -> Option<A>;
    /// Runs, and notes the results of an executor's step.
    fn go(&mut self, pace: Pace<T>, notes: &mut Vec<Note<T>>) -> Reply<Outcome, T>;
    fn failures(&mut self) -> Vec<Fault<T>>;
    fn clock(&self) -> T;
    fn next_time(&mut self) -> Option<T>;
    fn pending(&self) -> usize;
    fn counts(&self) -> Counts;
}

pub type Letter<T, K> = (EntityId, Event<T, K>);

pub trait Owner<T: Time>: Calls<T> + Runner<Letter<T, <Self as Calls<T>>::Key>, T> {
    fn world_mut(&mut self) -> &mut Globe<T, Self::Key>;
    fn spawn(&mut self, node: Node<T, Self::Key>) -> EntityId;
    fn despawn(&mut self, id: EntityId) -> Option<Node<T, Self::Key>>;
    fn node(&mut self, id: EntityId) -> Option<&mut Node<T, Self::Key>>;
    /// The living entities with their hashes, in id order.
    fn states(&self) -> Vec<(EntityId, u64)>;
    fn records(&mut self, notes: &mut Vec<Note<T>>);

    fn reserve_id(&mut self) -> EntityId;
    fn spawn_reserved(&mut self, id: EntityId, node: Node<T, Self::Key>) -> Reply<(), T>;
    fn colocate(&mut self, ids: RangeInclusive<EntityId>) -> Reply<(), T>;
    /// Makes the group with the next number.
    fn group(&mut self, members: Vec<EntityId>);
    fn set_group(&mut self, group: usize, members: Vec<EntityId>) -> Reply<(), T>;
    fn free_group(&mut self, group: usize) -> Reply<(), T>;

    fn pending_events(&mut self) -> Vec<Shown<T>>;
    /// Moves what has been traced to `notes`.
    fn traces(&mut self, notes: &mut Vec<Note<T>>);

    /// Takes a snapshot, in place of the last.
    fn snapshot(&mut self);
    /// Goes back to the snapshot, if there is one.
    fn restore(&mut self);
    /// Becomes a new simulation that is made from the snapshot, and says whether there was one.
    fn branch(&mut self) -> bool;
    /// Becomes a new simulation that is loaded from its own checkpoint.
    fn save_and_load(&mut self);
}
