//! What a model asks of whatever runs it, be that the engine or the oracle, and what it writes down.

use std::hash::Hash;

use crate::{EntityId, ErrorKind, FloatTime, Outcome, Time};

use super::entity::{Event, Globe, Node};

/// A type of time that models count in ticks.
pub trait Clock: Time {
    /// A delay that cannot be added to any time after zero.
    const BAD_DELAY: Self::Delay;

    fn ticks(count: u64) -> Self::Delay;

    /// The least later time.
    fn next(self) -> Self;

    fn plus(self, ticks: u64) -> Self {
        let sum = self.try_add(Self::ticks(ticks));
        sum.expect("models end long before time does")
    }
}

impl Clock for u64 {
    const BAD_DELAY: u64 = u64::MAX;

    fn ticks(count: u64) -> u64 {
        count
    }

    fn next(self) -> u64 {
        self + 1
    }
}

impl Clock for FloatTime {
    const BAD_DELAY: f64 = f64::NAN;

    /// Tenths round, so sums give both equal times and times that are one bit apart.
    fn ticks(count: u64) -> f64 {
        count as f64 * 0.1
    }

    fn next(self) -> Self {
        Self::new(self.get().next_up()).expect("only NaN is followed by NaN")
    }
}

/// A `When` that the oracle can look into: a time or a delay, and a phase.
#[derive(Clone, Copy, Debug)]
pub enum Date<T: Time> {
    At(T, u8),
    After(T::Delay, u8),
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

/// A `Failure` that the oracle can make.
#[derive(Clone, Debug, PartialEq)]
pub struct Fault<T> {
    pub kind: ErrorKind<T>,
    pub time: T,
    pub entity: Option<EntityId>,
    /// The tag of the refused event.
    pub event: Option<u64>,
}

pub type Reply<V, T> = Result<V, Box<Fault<T>>>;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counts {
    pub events: u64,
    pub late: u64,
    pub undelivered: u64,
}

/// One thing that a run let its owner see. Two runs agree if their lists of these are equal.
#[derive(Clone, Debug, PartialEq)]
pub enum Note<T> {
    Handled { time: T, entity: EntityId, tag: u64 },
    Undelivered { time: T, entity: EntityId, tag: u64 },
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
        to: EntityId,
        event: Event<T, Self::Key>,
        date: Date<T>,
        mode: Mode<T>,
    ) -> Reply<Option<Self::Key>, T>;
    fn cancel(&mut self, key: Self::Key) -> Option<Event<T, Self::Key>>;
    fn reschedule(&mut self, key: Self::Key, date: Date<T>) -> Reply<Option<Self::Key>, T>;
}

pub trait Handler<T: Time>: Calls<T> {
    fn phase(&self) -> u8;
    fn is_last_in_batch(&self) -> bool;
    fn spawn(&mut self, node: Node<T, Self::Key>, event: Event<T, Self::Key>, date: Date<T>);
    fn despawn(&mut self);
    fn despawn_at(&mut self, id: EntityId, date: Date<T>);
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
}
