//! A simulation's state as a value.

use std::fmt;

use super::Simulation;
use super::context::shared::Shared;
use super::model::{Entity, World};
use super::state::layout::Layout;
use super::state::owner::Owner;
use super::window::PartitionOf;
use crate::engine::core::Clock;

/// A copy of a [`Simulation`]'s state, to go back to or to branch from. [`Simulation::snapshot`] takes one.
///
/// It has the entities, pending events, world, groups, undrained records, clock and rules, and the counts
/// that are part of the result. It leaves out the threads, speculation, the trace, and the
/// [concurrent queue](Simulation::queue).
pub struct Snapshot<M: Entity<W>, W: World = ()> {
    clock: Clock<W::Time>,
    /// Whether a stop has yet to be reported.
    stop: bool,
    /// Of events, late ones and undelivered ones.
    counts: [u64; 3],
    #[cfg(feature = "serde")]
    model_version: u32,
    shared: Shared<M, W>,
    owner: Owner<M::Event, W::Time, W::Record>,
    layout: Layout,
    partitions: Vec<PartitionOf<M, W>>,
}

impl<M: Entity<W>, W: World> Snapshot<M, W> {
    /// The simulation's time when it was taken.
    pub fn now(&self) -> W::Time {
        self.clock.open.time()
    }
}

/// Snapshots, for a model whose entities, events, world and records are `Clone`.
impl<M, W> Simulation<M, W>
where
    M: Entity<W, Event: Clone> + Clone,
    W: World<Record: Clone> + Clone,
{
    /// Copies all that the rest of the run depends on, in time proportional to the entities and pending events.
    ///
    /// ```
    /// use cotick::{Context, Entity, Simulation, after};
    ///
    /// #[derive(Clone)]
    /// struct Account { balance: i64 }
    ///
    /// impl Entity for Account {
    ///     type Event = i64;
    ///
    ///     fn handle(&mut self, amount: i64, _: &mut Context<Self>) {
    ///         self.balance += amount;
    ///     }
    /// }
    ///
    /// let mut bank = Simulation::new();
    /// let account = bank.spawn(Account { balance: 0 });
    /// bank.send_periodic(account, 10, 0, 1)?;
    /// bank.run_until(5)?;
    /// let saved = bank.snapshot();
    ///
    /// let mut what_if = Simulation::from_snapshot(&saved);
    /// what_if.send(account, -100, after(1))?;
    /// what_if.run_until(10)?;
    /// bank.run_until(10)?;
    /// assert_eq!((bank[account].balance, what_if[account].balance), (100, 0));
    ///
    /// bank.restore(&saved);
    /// assert_eq!((bank.now(), bank[account].balance), (5, 50));
    /// # Ok::<(), cotick::Error>(())
    /// ```
    ///
    /// One that a serial event takes holds the serial events of its batch that have yet to run.
    pub fn snapshot(&self) -> Snapshot<M, W> {
        let stats = &self.core.stats;
        Snapshot {
            clock: self.core.clock,
            stop: self.core.stop,
            counts: [stats.events, stats.late, stats.undelivered],
            #[cfg(feature = "serde")]
            model_version: self.core.model_version,
            shared: self.shared.copy(),
            owner: self.owner.clone(),
            layout: self.partitions.layout().clone(),
            partitions: self.partitions.iter().cloned().collect(),
        }
    }

    /// Goes back, or forward, to a snapshot. The run then goes on as it would have from there, with the
    /// same keys and random streams. It keeps its threads, and does not touch the [`queue`](Self::queue).
    ///
    /// Ids, keys and groups that were given out since the snapshot will be given out again.
    ///
    /// The last run's failures are discarded. In a serial event, the run goes on from the snapshot.
    #[doc(alias = "rollback")]
    pub fn restore(&mut self, snapshot: &Snapshot<M, W>) {
        let (mut shared, owner) = (snapshot.shared.copy(), snapshot.owner.clone());
        (self.partitions).restore(&snapshot.partitions, &snapshot.layout, owner.ids.spawned);
        shared.tracer = self.shared.tracer.take();
        (*self.shared, self.owner) = (shared, owner);

        let core = &mut self.core;
        (core.clock, core.stop) = (snapshot.clock, snapshot.stop);
        [core.stats.events, core.stats.late, core.stats.undelivered] = snapshot.counts;
        core.failures.clear();
        #[cfg(feature = "serde")]
        {
            core.model_version = snapshot.model_version;
        }
    }

    /// A new simulation in the state of a snapshot, with default threads and an empty [`queue`](Self::queue).
    #[doc(alias = "branch")]
    pub fn from_snapshot(snapshot: &Snapshot<M, W>) -> Self {
        let mut simulation = Self::with_world(snapshot.shared.world.clone());
        simulation.restore(snapshot);
        simulation
    }
}

impl<M, W> Clone for Snapshot<M, W>
where
    M: Entity<W, Event: Clone> + Clone,
    W: World<Record: Clone> + Clone,
{
    fn clone(&self) -> Self {
        Self {
            shared: self.shared.copy(),
            owner: self.owner.clone(),
            layout: self.layout.clone(),
            partitions: self.partitions.clone(),
            ..*self
        }
    }
}

impl<M: Entity<W>, W: World> fmt::Debug for Snapshot<M, W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snapshot")
            .field("now", &self.now())
            .finish_non_exhaustive()
    }
}
