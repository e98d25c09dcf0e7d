//! A worker: a range of entities with their events, which any thread may claim for a window.

mod batch;
mod context;
mod cursor;
mod ids;
mod order;
mod roster;
mod route;
mod run;
#[cfg(feature = "serde")]
mod saved;
mod special;

use batch::Batch;
pub use context::Context;
pub(crate) use cursor::{Shift, Sprint};
use ids::Ids;
pub(crate) use roster::{Counters, Roster};

use super::pending::{Addressees, Item, Letter, Pending};
use super::placement::Layout;
use crate::engine::{Moment, Ranked};
use crate::{Entity, EntityId, Failure, World};

pub(crate) type LetterOf<M, W> = Letter<<M as Entity<W>>::Event, <W as World>::Time>;

/// On a page of its own. Within one, the processor's prefetcher takes lines from the neighbour.
#[repr(align(4096))]
pub(crate) struct Worker<M: Entity<W>, W: World> {
    pub(crate) roster: Roster<M>,
    pub(crate) pending: Pending<M::Event, W::Time>,
    pub(crate) effects: Effects<M, W>,
    /// In event order. They wait here until the owner asks for them.
    pub(crate) records: Vec<Ranked<W::Record>>,
    batch: Batch<M::Event>,
}

/// What handlers ask of the whole simulation. It is done when the workers meet.
pub(crate) struct Effects<M: Entity<W>, W: World> {
    pub(crate) requests: Vec<Ranked<Request<M, W>>>,
    pub(crate) stop: bool,
    pub(crate) undelivered: u64,
}

pub(crate) enum Request<M: Entity<W>, W: World> {
    Spawn(Moment, M, M::Event),
    Serial(Moment, Item<M::Event, W::Time>),
    Fail(Failure<M::Event, W::Time>),
}

/// What all workers read during a window. None of it changes in one, and little between them.
pub(crate) struct Shared<W: World> {
    pub(crate) world: W,
    pub(crate) layout: Layout,
    /// The number of ids given out.
    pub(crate) spawned: u64,
    pub(crate) seed: u64,
    /// Tells this simulation's hints from those of others in the process.
    pub(crate) instance: u32,
    /// A seed for shuffling each entity's simultaneous events, to test whether a model depends on them.
    pub(crate) shuffle: Option<u64>,
}

/// A worker's account of a window. With the flag that announces it, it fills one cache line.
#[derive(Clone, Copy)]
pub(crate) struct Report {
    /// The least moment of what it holds or has sent.
    pub(crate) next: Moment,
    /// The moment after its last batch, if it ran any.
    pub(crate) open: Moment,
    pub(crate) events: u64,
    pub(crate) batches: u32,
    /// Nanoseconds, if the window is timed.
    pub(crate) busy: f32,
    pub(crate) addressees: Addressees,
    pub(crate) has_effects: bool,
}

impl Report {
    pub(crate) const IDLE: Self = Self {
        next: Moment::NEVER,
        open: Moment::new(0, 0),
        events: 0,
        batches: 0,
        busy: 0.0,
        addressees: Addressees::NONE,
        has_effects: false,
    };

    #[inline]
    pub(crate) fn merge(&mut self, other: Self) {
        self.next = self.next.min(other.next);
        self.open = self.open.max(other.open);
        self.events += other.events;
        self.batches = self.batches.max(other.batches);
        self.addressees = self.addressees.and(other.addressees);
        self.has_effects |= other.has_effects;
    }
}

impl<M: Entity<W>, W: World> Default for Worker<M, W> {
    fn default() -> Self {
        Self {
            roster: Roster::default(),
            pending: Pending::default(),
            effects: Effects {
                requests: Vec::new(),
                stop: false,
                undelivered: 0,
            },
            records: Vec::new(),
            batch: Batch::default(),
        }
    }
}

/// An entity's place within a batch.
pub(crate) fn rank(id: EntityId) -> u64 {
    id.index() + 1
}
