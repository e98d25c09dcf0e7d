//! Making a simulation, and its settings.

use std::sync::Arc;

use crossbeam_utils::CachePadded;
use rayon::ThreadPool;

use super::context::shared::Shared;
use super::model::{Entity, World};
use super::partitions::Partitions;
use super::partitions::balance::Balancer;
use super::state::owner::Owner;
use super::window::speculate::Speculator;
use super::{Runtime, Simulation};
use crate::engine::core::Core;
use crate::engine::drive::Backend;
use crate::engine::moment::Moment;
use crate::engine::team::Placement;
use crate::time::Time;

impl<M: Entity> Simulation<M> {
    /// An empty simulation at time 0, with `u64` times and no world, on rayon's global pool.
    pub fn new() -> Self {
        Self::with_world(())
    }
}

impl<M: Entity<W>, W: World + Default> Default for Simulation<M, W> {
    fn default() -> Self {
        Self::with_world(W::default())
    }
}

/// Setting up.
impl<M: Entity<W>, W: World> Simulation<M, W> {
    /// An empty simulation at time zero with a shared world, on rayon's global pool.
    pub fn with_world(world: W) -> Self {
        Self {
            core: Core::default(),
            shared: CachePadded::new(Shared::new(world)),
            owner: Owner::default(),
            partitions: Partitions::default(),
            runtime: Runtime::default(),
        }
    }

    /// Runs on at most this many threads: the caller's, and a pool of its own for the rest. 0 goes
    /// back to the global pool, and a run with more than 1,024 is refused. Set it before the first
    /// event is sent: afterwards, the next run may move all entities and events.
    ///
    /// By default a run starts on the calling thread, and takes to the global pool once that pays. With a
    /// number or a pool, it starts on all cores, and falls back to one if that is faster.
    ///
    /// The pool's threads have rayon's default stack; for more, give a [`pool`](Self::pool).
    #[must_use]
    pub fn threads(mut self, threads: usize) -> Self {
        self.partitions.team.use_threads(threads);
        self.runtime.balancer = Balancer::default();
        self
    }

    /// Runs on as many threads as `pool` has: the caller's, and the pool's for the rest. To stay
    /// wholly inside the pool, call the run from its `install`. A busy pool only slows a run down.
    ///
    /// Handlers may use rayon. As with any rayon job, they must not hold a lock while they do, since
    /// their thread may run other handlers in the meantime.
    #[must_use]
    pub fn pool(mut self, pool: Arc<ThreadPool>) -> Self {
        self.partitions.team.use_pool(pool);
        self.runtime.balancer = Balancer::default();
        self
    }

    /// Sets how entities are spread over the threads. Tests use it to keep a small model parallel.
    #[must_use]
    pub fn placement(mut self, placement: Placement) -> Self {
        self.partitions.team.placement = placement;
        self.runtime.balancer = Balancer::default();
        self
    }

    /// Declares the least delay before an entity affects anything but itself.
    ///
    /// Workers then run a window of that length between meetings, and not one batch, which is what
    /// makes a model with few equal times parallel. A handler that breaks the promise gets
    /// [`ErrorKind::Lookahead`](crate::ErrorKind::Lookahead), on one thread too.
    #[must_use]
    pub fn lookahead(mut self, delay: <W::Time as Time>::Delay) -> Self {
        let (clock, zero) = (&mut self.core.clock, W::Time::ZERO);
        clock.rules.lookahead = Some(delay).filter(|&delay| zero.try_add(delay) != Ok(zero));
        clock.window.end = 0;
        self
    }

    /// Lets workers run ahead of each other, and undo what turns out to have been too early.
    ///
    /// This makes a model with continuous time and no lookahead parallel. The result is exactly that
    /// without it. The engine speculates only while that proves faster, and never under a
    /// [`lookahead`](Self::lookahead). [`Stats::undone`](crate::Stats::undone) counts the waste.
    ///
    /// A handler may be run twice, and on a state that it would not otherwise have met. So it must have
    /// **no effect outside its entity and its context**: no I/O, no static, and no write through an `Arc`
    /// or to an atomic or a lock in the world. The same goes for `Clone` and `Drop`, and `clone` must not
    /// panic. A handler's panic that is undone is no failure, but still prints through the panic hook.
    /// [`check_effects`](crate::harness::check_effects) finds handlers that break this rule.
    #[must_use]
    #[doc(alias = "optimistic")]
    pub fn speculate(mut self) -> Self
    where
        M: Entity<W, Event: Clone> + Clone,
    {
        self.runtime.speculator = Some(Speculator::new());
        self
    }

    /// Sets the time at which the run starts, which may be negative.
    ///
    /// # Panics
    ///
    /// If an event is pending before `time`, or if events have run and `time` has passed.
    #[must_use]
    pub fn start_at(mut self, time: W::Time) -> Self {
        let start = Moment::start_of(time);
        assert!(
            self.next() >= start,
            "an event is pending before the start, {time:?}"
        );
        assert!(
            self.core.stats.events == 0 || start >= self.core.clock.open,
            "events have run, so the clock cannot go back to {time:?}"
        );
        self.core.clock.open = start;
        self.core.clock.window.end = 0;
        self
    }

    /// Runs each entity's simultaneous events, and the serial ones, in an order drawn from `seed` in place
    /// of FIFO. It tests whether a model depends on ties, and is the same on any number of threads.
    #[must_use]
    pub fn shuffle_ties(mut self, seed: u64) -> Self {
        self.shared.shuffle = Some(seed);
        self
    }

    /// Sets the seed of all [random streams](crate::Random). The default is 0.
    #[must_use]
    pub fn seed(mut self, seed: u64) -> Self {
        self.shared.seed = seed;
        let entities = self
            .partitions
            .rosters_mut()
            .flat_map(|roster| &mut roster.columns.counters);
        (entities.chain([&mut self.owner.counters]))
            .for_each(|counters| counters.random.forget_key());
        self
    }

    /// Sets how many rounds one time and phase may have, which ends an endless chain of events
    /// without delay. The least is 1. The default is a million, or fewer where they are wide: the rounds of
    /// one instant may cost about 100 million events.
    #[must_use]
    pub fn round_limit(mut self, rounds: u32) -> Self {
        self.core.clock.rules.round_limit = Some(rounds.max(1));
        self
    }
}
