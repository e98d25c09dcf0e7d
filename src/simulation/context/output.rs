//! What a worker's handlers ask of the whole simulation.

use crate::engine::core::Ranked;
use crate::engine::error::Failure;
use crate::engine::id::EntityId;
use crate::engine::moment::Moment;
use crate::scratch::Scratch;
use crate::simulation::model::{Entity, World};
use crate::simulation::state::body::Body;
use crate::simulation::state::item::{Item, Named};
use crate::simulation::state::multicast::Multicast;
use crate::simulation::trace::TracedEvent;

/// The caller collects it when the workers meet.
pub(crate) struct Output<M: Entity<W>, W: World> {
    pub(crate) children: Scratch<Ranked<Child<M, W>>>,
    pub(crate) requests: Scratch<Ranked<Request<M, W>>>,
    /// The first batch that asked to stop, or `NEVER`.
    pub(crate) stop: Moment,
    pub(crate) undelivered: u64,
    /// What a batch that does not run in id order has sent so far, each with its sender.
    pub(crate) unordered: Scratch<(EntityId, Moment, Body<M::Event>)>,
}

/// An entity that a handler has spawned, with its first event.
pub(crate) struct Child<M: Entity<W>, W: World> {
    pub(crate) entity: M,
    pub(crate) due: Moment,
    pub(crate) event: M::Event,
}

pub(crate) enum Request<M: Entity<W>, W: World> {
    Serial(Moment, Item<M::Event, W::Time>),
    /// Goes on with a periodic multicast whose first occurrence has been sent.
    Series(Moment, Named<Multicast<M::Event>, W::Time>),
    Fail(Failure<M::Event, W::Time>),
    Trace(Box<TracedEvent<W::Time>>),
}

impl<M: Entity<W>, W: World> Default for Output<M, W> {
    fn default() -> Self {
        Self {
            children: Scratch::new(),
            requests: Scratch::new(),
            stop: Moment::NEVER,
            undelivered: 0,
            unordered: Scratch::new(),
        }
    }
}

impl<M: Entity<W>, W: World> Output<M, W> {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.children.is_empty()
            && self.requests.is_empty()
            && self.stop == Moment::NEVER
            && self.undelivered == 0
    }

    /// Gives back the memory of bursts that are over.
    pub(crate) fn trim(&mut self) {
        self.children.trim();
        self.requests.trim();
        self.unordered.trim();
    }
}

/// An entity's place within a batch.
#[inline(always)]
pub(crate) fn rank(id: EntityId) -> u64 {
    id.index() + 1
}

/// The inverse of [`rank`].
pub(crate) fn ranked_entity(rank: u64) -> EntityId {
    EntityId::new(rank - 1)
}
