//! Entities that own their state, on the engine.

#[cfg(feature = "mpi")]
mod cluster;
mod entities;
#[cfg(feature = "testing")]
mod inspect;
mod key;
mod model;
mod pending;
mod placement;
mod random;
mod run;
#[cfg(feature = "serde")]
mod saved;
mod schedule;
mod serial;
mod timed;
mod worker;

use std::fmt;
use std::sync::Arc;

use crossbeam_utils::CachePadded;
use rayon::ThreadPool;

#[cfg(feature = "mpi")]
pub use cluster::{Cluster, with_mpi};
pub use key::EventKey;
pub use model::{Entity, World};
pub use random::Random;
pub use timed::Timed;
pub use worker::Context;

use crate::engine::mailbox::Mailboxes;
use crate::engine::{Core, Moment, Ranked, Sampler, Team};
use crate::queue::calendar::Entry;
use crate::{ConcurrentEventQueue, EntityId, Failure, Placement, Stats, Time};
use pending::{Addressees, Body, Pending};
use placement::{Governor, Layout};
use worker::{Counters, LetterOf, Report, Request, Shared, Worker};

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
    team: Team<Report>,
    /// On lines of its own, which stay in every worker's cache.
    shared: CachePadded<Shared<W>>,
    workers: Vec<Worker<M, W>>,
    post: Mailboxes<LetterOf<M, W>>,
    /// Set while there are letters that the workers have yet to receive.
    in_transit: Option<Addressees>,
    /// The least moment in the workers and the post. It is always known while there are letters.
    next: Option<Moment>,
    has_events: bool,

    serial: Option<Box<Pending<M::Event, W::Time>>>,
    in_serial_event: bool,
    /// The owner's random stream and keys.
    counters: Counters,
    /// The owner's records, and those of workers that have been rearranged.
    records: Vec<Ranked<W::Record>>,

    sampler: Sampler,
    governor: Governor,

    // Kept between windows for their memory.
    busy: Vec<f64>,
    requests: Vec<Ranked<Request<M, W>>>,
    serial_batch: Vec<Entry<Body<M::Event>>>,
}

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
        let shared = Shared {
            world,
            layout: Layout::default(),
            spawned: 0,
            seed: 0,
            instance: key::new_instance(),
            shuffle: None,
        };
        Self {
            core: Core::default(),
            team: Team::default(),
            shared: CachePadded::new(shared),
            workers: vec![Worker::default()],
            post: Mailboxes::new(1),
            in_transit: None,
            next: None,
            has_events: false,
            serial: None,
            in_serial_event: false,
            counters: Counters::default(),
            records: Vec::new(),
            sampler: Sampler::default(),
            governor: Governor::default(),
            busy: Vec::new(),
            requests: Vec::new(),
            serial_batch: Vec::new(),
        }
    }

    /// Runs on at most this many threads: the caller's, and a pool of its own for the rest. 0 goes
    /// back to the global pool, and a run with more than 1,024 is refused. Set it before the first
    /// event is sent: afterwards, the next run may move all entities and events.
    ///
    /// The pool's threads have rayon's default stack; for more, give a [`pool`](Self::pool).
    #[must_use]
    pub fn threads(mut self, threads: usize) -> Self {
        self.team.use_threads(threads);
        self.governor = Governor::default();
        self
    }

    /// Runs on as many threads as `pool` has: the caller's, and the pool's for the rest. To stay
    /// wholly inside the pool, call the run from its `install`. A busy pool only slows a run down.
    ///
    /// Handlers may use rayon. As with any rayon job, they must not hold a lock while they do, since
    /// their thread may run other handlers in the meantime.
    #[must_use]
    pub fn pool(mut self, pool: Arc<ThreadPool>) -> Self {
        self.team.use_pool(pool);
        self.governor = Governor::default();
        self
    }

    /// Sets how entities are spread over the threads. Tests use it to keep a small model parallel.
    #[must_use]
    pub fn placement(mut self, placement: Placement) -> Self {
        self.team.placement = placement;
        self.governor = Governor::default();
        self
    }

    /// Declares the least delay before an entity affects anything but itself.
    ///
    /// Workers then run a window of that length between meetings, and not one batch, which is what
    /// makes a model with few equal times parallel. A handler that breaks the promise gets
    /// [`ErrorKind::Lookahead`](crate::ErrorKind::Lookahead), on one thread too.
    #[must_use]
    pub fn lookahead(mut self, delay: <W::Time as Time>::Delay) -> Self {
        self.core.lookahead = Some(delay);
        self
    }

    /// Sets the seed of all [random streams](Random). The default is 0.
    #[must_use]
    pub fn seed(mut self, seed: u64) -> Self {
        self.shared.seed = seed;
        let entities = self
            .workers
            .iter_mut()
            .flat_map(|worker| worker.roster.counters_mut());
        entities
            .chain([&mut self.counters])
            .for_each(|counters| counters.random.forget_key());
        self
    }

    /// Sets how many rounds one time and phase may have, which ends an endless chain of events
    /// without delay. The default is a million, and the least is 1.
    #[must_use]
    pub fn round_limit(mut self, rounds: u32) -> Self {
        self.core.round_limit = rounds.max(1);
        self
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

    /// The number of pending events, with those in the [`queue`](Self::queue). A periodic event
    /// counts once, as does a despawn or a cancel that is on its way to another entity.
    pub fn pending(&self) -> usize {
        let queues = self
            .workers
            .iter()
            .map(|worker| &worker.pending)
            .chain(self.serial.as_deref());
        let in_letters: usize = self.post.slots().map(LetterOf::<M, W>::len).sum();
        self.core.queued() + in_letters.saturating_add_signed(queues.map(Pending::len).sum())
    }

    /// Adds a record, after all so far. It is for serial events.
    pub fn emit(&mut self, record: W::Record) {
        self.records.push(Ranked {
            moment: self.core.open,
            rank: 0,
            value: record,
        });
    }

    /// Takes the records emitted so far, in event order. They are kept until then, so a long run
    /// that emits many should go in stretches. Sorting *n* of them takes up to O(*n* log *n*).
    pub fn drain_records(&mut self) -> impl ExactSizeIterator<Item = W::Record> {
        self.gather_records();
        Ranked::sort(&mut self.records);
        self.records.drain(..).map(|record| record.value)
    }

    fn gather_records(&mut self) {
        self.workers
            .iter_mut()
            .for_each(|worker| self.records.append(&mut worker.records));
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
        let count = if self.in_serial_event {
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
