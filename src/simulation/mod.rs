//! Entities that own their state, on the engine.

#[cfg(feature = "mpi")]
mod cluster;
mod context;
mod entities;
mod inspect;
mod key;
mod mail;
mod model;
mod multicast;
mod partitions;
mod random;
mod rules;
mod run;
#[cfg(feature = "serde")]
mod saved;
mod schedule;
mod serial;
mod setup;
mod snapshot;
mod state;
mod timed;
mod trace;
mod window;

use std::fmt;
use std::sync::Arc;

use crossbeam_utils::CachePadded;

#[cfg(feature = "mpi")]
pub use cluster::{Cluster, with_mpi};
pub use context::Context;
pub use inspect::PendingEvent;
pub use key::EventKey;
pub use model::{Entity, World};
pub use random::Random;
pub use snapshot::Snapshot;
pub use timed::Timed;
pub use trace::TracedEvent;

use crate::engine::core::{Core, Ranked};
use crate::engine::error::Failure;
use crate::engine::id::EntityId;
use crate::engine::stats::Stats;
use crate::queue::calendar::Entry;
use crate::queue::concurrent::ConcurrentEventQueue;
use context::output::Output;
use context::shared::Shared;
use partitions::Partitions;
use partitions::balance::Balancer;
use state::body::Body;
use state::multicast::Multicast;
use state::owner::Owner;
use window::speculate::Speculator;

/// An event with its receiver.
type Addressed<M, W> = (EntityId, <M as Entity<W>>::Event);

/// Entities and their events, run in order, in parallel, with the same result on any number of threads.
///
/// ```
/// use cotick::{Context, Entity, EntityId, Simulation, after};
///
/// struct Player { hits: u32 }
///
/// impl Entity for Player {
///     type Event = EntityId; // the ball, from this player
///
///     fn handle(&mut self, from: EntityId, cx: &mut Context<Self>) {
///         self.hits += 1;
///         cx.send(from, cx.id(), after(10));
///     }
/// }
///
/// let mut game = Simulation::new();
/// let ping = game.spawn(Player { hits: 0 });
/// let pong = game.spawn(Player { hits: 0 });
/// game.send(ping, pong, 0)?;
/// game.run_until(100)?;
/// assert_eq!(game[pong].hits, 5);
/// # Ok::<(), cotick::Error>(())
/// ```
///
/// # Order
///
/// Events run by time, then phase, then round, and those that share all three run in parallel as one
/// batch. One entity's events in a batch run FIFO: by the batch that scheduled them, then by the id
/// of the entity that did, then in call order.
///
/// # Cost
///
/// An event costs an enqueue and a dequeue, as in a [`SortedEventQueue`](crate::SortedEventQueue), and
/// entities without events are not visited. Reading the time, a count or the world takes no longer in
/// a larger model.
pub struct Simulation<M: Entity<W>, W: World = ()> {
    core: Core<Addressed<M, W>, M::Event, W::Time>,
    /// On lines of its own, which stay in every worker's cache.
    shared: CachePadded<Shared<M, W>>,
    owner: Owner<M::Event, W::Time, W::Record>,
    partitions: Partitions<M, W>,
    runtime: Runtime<M, W>,
}

/// What no result depends on, and no snapshot holds.
struct Runtime<M: Entity<W>, W: World> {
    balancer: Balancer,
    /// Set if the model has asked for speculation.
    speculator: Option<Speculator<M, W>>,
    trace: Vec<TracedEvent<W::Time>>,
    /// Whether any event has been sent to an entity.
    has_events: bool,
    in_serial_event: bool,
    /// The work since buffers were last reviewed, in events.
    since_trim: u64,
    // Kept between stretches for their memory.
    output: Output<M, W>,
    due_series: Vec<Entry<Body<Multicast<M::Event>>>>,
}

impl<M: Entity<W>, W: World> Default for Runtime<M, W> {
    fn default() -> Self {
        Self {
            balancer: Balancer::default(),
            speculator: None,
            trace: Vec::new(),
            has_events: false,
            in_serial_event: false,
            since_trim: 0,
            output: Output::default(),
            due_series: Vec::new(),
        }
    }
}

/// Input and output.
impl<M: Entity<W>, W: World> Simulation<M, W> {
    /// The time of the last batch, or the time that a run has reached since.
    pub fn now(&self) -> W::Time {
        self.core.now()
    }

    /// The queue through which any thread can schedule events, during a run too.
    ///
    /// They stay there, and can be cancelled, until their window begins, and then go first in their
    /// batch. One whose time has begun runs at the next that has not, and is counted as
    /// [late](Stats::late).
    pub fn queue(&self) -> &Arc<ConcurrentEventQueue<Addressed<M, W>, W::Time>>
    where
        M::Event: 'static,
    {
        self.core.queue()
    }

    /// Adds a record, after all so far. It is for serial events.
    pub fn emit(&mut self, record: W::Record) {
        self.owner.records.push(Ranked {
            moment: self.core.clock.open,
            rank: 0,
            value: record,
        });
    }

    /// Takes the records emitted so far, in event order. They are kept until then, so a long run
    /// that emits many should go in stretches. Sorting *n* of them takes up to O(*n* log *n*).
    pub fn drain_records(&mut self) -> impl ExactSizeIterator<Item = W::Record> {
        self.gather_records();
        self.owner.records.drain_all().map(|record| record.value)
    }

    /// Brings all records to the owner, in event order.
    fn gather_records(&mut self) {
        self.partitions.gather_records(&mut self.owner.records);
        Ranked::sort(&mut self.owner.records);
    }

    /// From a serial event, ends the run once the other serial events of this batch have run. Called
    /// between runs, it ends the next before it starts.
    pub fn stop(&mut self) {
        self.core.stop = true;
    }

    /// Takes all failures of the last run, in event order, with the events that they refused. The
    /// run returned only the first. The next run discards them.
    pub fn drain_failures(&mut self) -> impl Iterator<Item = Failure<M::Event, W::Time>> {
        // In a serial event the run is still going on, and has yet to return its failures.
        let count = if self.runtime.in_serial_event {
            0
        } else {
            self.core.failures.len()
        };
        self.core
            .failures
            .drain(..count)
            .map(|failure| failure.value)
    }

    /// Counts over all runs so far.
    pub fn stats(&self) -> &Stats {
        &self.core.stats
    }
}

impl<M: Entity<W>, W: World> fmt::Debug for Simulation<M, W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Simulation")
            .field("now", &self.now())
            .field("entities", &self.entity_count())
            .field("pending", &self.pending())
            .finish_non_exhaustive()
    }
}
