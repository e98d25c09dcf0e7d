//! One simulation across the ranks of an MPI communicator.

mod channel;
mod exchange;
mod job;
mod link;

use std::fmt;
use std::ops::RangeInclusive;

use mpi::traits::Communicator;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Simulation;
use super::model::{Entity, World};
use super::state::layout::Layout;
use crate::encoding::codec::Decoder;
use crate::engine::core::Ranked;
use crate::engine::drive::{Backend, Limit, Outcome};
use crate::engine::error::{Error, ErrorKind, Fault, catch};
use crate::engine::id::EntityId;
use crate::engine::moment::Moment;
use crate::mix::mix;
use crate::time::Time;
pub use job::with_mpi;
use link::Link;

/// A [`Simulation`] across MPI ranks, with threads inside each, and the result of one process.
///
/// Each rank builds and holds one range of the entities. Only events need to be serializable.
///
/// ```no_run
/// use cotick::{Cluster, Context, Entity, EntityId, Simulation, after};
///
/// struct Relay { count: u32 }
///
/// impl Entity for Relay {
///     type Event = ();
///
///     fn handle(&mut self, (): (), cx: &mut Context<Self>) {
///         self.count += 1;
///         cx.send(EntityId::new((cx.id().index() + 1) % 1000), (), after(5));
///     }
/// }
///
/// cotick::with_mpi(|world| {
///     let settings = Simulation::new().threads(4).lookahead(5);
///     let mut cluster = Cluster::new(settings, world, 1000, |_| Relay { count: 0 })?;
///     for id in cluster.ids() {
///         cluster.local_mut().send(id, (), 0)?;
///     }
///     cluster.run_until(100)?;
///     if let Some(counts) = cluster.gather(|relay| relay.count)? {
///         assert_eq!(counts.len(), 1000);
///     }
///     Ok::<(), cotick::Error>(())
/// })?;
/// # Ok::<(), cotick::Error>(())
/// ```
///
/// Calls that are *collective* block until every rank makes them, and give all ranks the same error.
/// MPI is called only by the thread that makes them. Once a rank has dropped its cluster, or MPI has
/// ended, they fail instead of waiting. A panic that drops a cluster aborts all ranks.
///
/// Serial events, spawning and the concurrent queue need one address space, and end a run with
/// [`ErrorKind::OneProcessOnly`].
pub struct Cluster<M: Entity<W>, W: World = ()> {
    local: Simulation<M, W>,
    link: Link,
    /// Has a worker for each rank.
    ranks: Layout,
    /// The least pending moment and the number of events run, over all ranks.
    next: Moment,
    events: u64,
    /// Why mail could not be read, which the other ranks have yet to be told.
    unreadable: Option<ErrorKind<W::Time>>,
}

/// All types of time meet the bounds on `W::Time`.
impl<M, W> Cluster<M, W>
where
    M: Entity<W, Event: Serialize + DeserializeOwned>,
    W: World<Time: Time<Delay: Serialize + DeserializeOwned> + Serialize + DeserializeOwned>,
{
    /// Shares `entities` ids evenly among the ranks, and has each `build` its own. Collective.
    ///
    /// `settings` is a new simulation with the world, threads, lookahead and seed. The threads may
    /// differ from rank to rank. The rest must not, and each run checks all of it but the world.
    ///
    /// # Errors
    ///
    /// If on any rank `settings` has entities or events, `build` panics, `entities` differs, or there
    /// are several threads and MPI was initialized for one.
    pub fn new(
        settings: Simulation<M, W>,
        communicator: &impl Communicator,
        entities: u64,
        build: impl FnMut(EntityId) -> M,
    ) -> Result<Self, Error<W::Time>> {
        Self::with_colocated(settings, communicator, entities, [], build)
    }

    /// As [`new`](Self::new), but [colocates](Simulation::colocate) each of these ranges, and so never
    /// divides one between ranks. Every rank gives all of them. Collective.
    ///
    /// # Errors
    ///
    /// As `new`, and if the ranges overlap, go past the last id, or differ between ranks.
    pub fn with_colocated(
        settings: Simulation<M, W>,
        communicator: &impl Communicator,
        entities: u64,
        ranges: impl IntoIterator<Item = RangeInclusive<EntityId>>,
        build: impl FnMut(EntityId) -> M,
    ) -> Result<Self, Error<W::Time>> {
        let link = Link::new(communicator)
            .map_err(|reason| settings.core.error(ErrorKind::Setup(reason), None))?;
        let mut cluster = Self {
            local: settings,
            link,
            ranks: Layout::default(),
            next: Moment::NEVER,
            events: 0,
            unreadable: None,
        };
        let shared_out = cluster.share_out(entities, ranges.into_iter());
        let ends = (cluster.ranks.colocated_ranges()).flat_map(|ids| [ids.start, ids.end]);
        let terms = format!(
            "a set-up of {entities} entities at time {:?} with colocated ranges {:x}",
            cluster.local.now(),
            ends.fold(0, |digest, end| mix(digest ^ !end)),
        );
        if let Err(fault) = shared_out.and_then(|()| cluster.populate(entities, build)) {
            cluster.fail(fault);
        }
        cluster.agree(terms)?;
        Ok(cluster)
    }

    /// Decides which rank holds which ids.
    fn share_out(
        &mut self,
        entities: u64,
        ranges: impl Iterator<Item = RangeInclusive<EntityId>>,
    ) -> Result<(), Fault<W::Time>> {
        if entities > EntityId::MULTICAST.index() {
            let reason = format!("{entities} entities are more than there are ids");
            return Err(ErrorKind::Setup(reason));
        }
        let mut all = Layout::default().of_rank(0..entities);
        for (first, last) in ranges
            .filter(|ids| !ids.is_empty())
            .map(RangeInclusive::into_inner)
        {
            if last.index() >= entities {
                return Err(ErrorKind::UnknownEntity(last));
            }
            (all.colocate(first.index()..last.index() + 1)).map_err(ErrorKind::Overlap)?;
        }
        let ranks = self.link.ranks() as u128;
        let starts = (1..ranks).map(|rank| (u128::from(entities) * rank / ranks) as u64);
        self.ranks = all.with_starts(starts, entities);
        Ok(())
    }

    /// Builds this rank's entities.
    fn populate(
        &mut self,
        entities: u64,
        build: impl FnMut(EntityId) -> M,
    ) -> Result<(), Fault<W::Time>> {
        let (local, own) = (&mut self.local, self.ranks.range(self.link.rank()));
        if local.owner.ids.spawned > 0 || local.pending() > 0 || local.next() != Moment::NEVER {
            let reason = "a cluster needs a simulation with no entities or events";
            return Err(ErrorKind::Setup(reason.into()));
        } else if mpi::environment::threading_support() == mpi::Threading::Single
            && local.partitions.team.size() > 1
        {
            let reason = "MPI was initialized for one thread; start it with `cotick::with_mpi` or \
                          `Threading::Funneled`, or set `threads(1)`";
            return Err(ErrorKind::Setup(reason.into()));
        }
        local.owner.ids.spawned = own.start;
        let built = catch(|| local.extend(own.clone().map(EntityId::new).map(build)));
        (local.owner.ids.spawned, local.owner.ids.visible) = (entities, entities);
        local
            .partitions
            .join_cluster(self.ranks.clone().of_rank(own));
        built
    }

    /// As [`Simulation::run`]. Collective.
    ///
    /// # Errors
    ///
    /// The first failure in event order on any rank. All can then go on, unless it says that a value
    /// could not be sent: events are lost then.
    pub fn run(&mut self) -> Result<Outcome, Error<W::Time>> {
        self.drive(Limit::Empty)
    }

    /// As [`Simulation::run_until`]. Collective.
    ///
    /// # Errors
    ///
    /// As [`run`](Self::run).
    pub fn run_until(&mut self, time: W::Time) -> Result<Outcome, Error<W::Time>> {
        self.drive(Limit::Before(time))
    }

    /// As [`Simulation::step`]. Collective.
    ///
    /// # Errors
    ///
    /// As [`run`](Self::run).
    pub fn step(&mut self) -> Result<Outcome, Error<W::Time>> {
        self.drive(Limit::OneBatch)
    }

    /// Gives rank 0 a `view` of every living entity, in id order, and the others `None`. Collective.
    ///
    /// # Errors
    ///
    /// If the views cannot be sent.
    pub fn gather<V: Serialize + DeserializeOwned>(
        &mut self,
        view: impl Fn(&M) -> V,
    ) -> Result<Option<Vec<V>>, Error<W::Time>> {
        self.collect("a gathering of entities", |local| {
            local.entities().map(|(_, entity)| view(entity)).collect()
        })
    }

    /// Takes the records of all ranks, and gives them to rank 0 in event order. Collective.
    ///
    /// # Errors
    ///
    /// If the records cannot be sent.
    pub fn gather_records(&mut self) -> Result<Option<Vec<W::Record>>, Error<W::Time>>
    where
        W::Record: Serialize + DeserializeOwned,
    {
        let all = self.collect("a gathering of records", |local| {
            local.gather_records();
            local.owner.records.drain_all().collect()
        })?;
        Ok(all.map(|mut records| {
            Ranked::sort(&mut records);
            records.into_iter().map(|record| record.value).collect()
        }))
    }

    /// Sends each rank's `values` to rank 0.
    fn collect<V: Serialize + DeserializeOwned>(
        &mut self,
        what: &str,
        values: impl FnOnce(&mut Simulation<M, W>) -> Vec<V>,
    ) -> Result<Option<Vec<V>>, Error<W::Time>> {
        // The last run's are not this call's, and stay for the owner.
        let earlier = std::mem::take(&mut self.local.core.failures);
        let mut all = Vec::new();
        let gathered = self.agree(what.into()).and_then(|()| {
            let Self { local, link, .. } = self;
            let written = Self::convey(|| link.messages[0].put(&values(local)));
            self.check_messages(written);
            // Whatever keeps this from working ends the next exchange too.
            let _ = self.link.exchange(&());
            // If a rank could not write its part, then the next exchange says so.
            let read = Self::convey(|| {
                let ranks = if self.link.rank() == 0 {
                    self.link.received()
                } else {
                    0
                };
                (0..ranks).try_for_each(|sender| {
                    let mut mail = Decoder::new(self.link.message::<()>(sender).1)?;
                    if !mail.is_empty() {
                        all.append(&mut mail.take()?);
                    }
                    Ok(())
                })
            });
            self.unreadable = read.err();
            self.agree(what.into())
        });
        self.local.core.failures = earlier;
        gathered.map(|()| (self.link.rank() == 0).then_some(all))
    }
}

impl<M: Entity<W>, W: World> Cluster<M, W> {
    /// This rank's ids. There may be none.
    pub fn ids(&self) -> impl Iterator<Item = EntityId> + use<M, W> {
        self.local.partitions.layout().all().map(EntityId::new)
    }

    /// The events that all ranks have run.
    pub fn events(&self) -> u64 {
        self.events
    }

    /// This rank's part: its entities, events, records, failures and statistics, and the time.
    pub fn local(&self) -> &Simulation<M, W> {
        &self.local
    }

    /// This rank's part, to schedule events for its own entities or to change them. It cannot run,
    /// save or spawn by itself. A change to the world must be made on every rank.
    pub fn local_mut(&mut self) -> &mut Simulation<M, W> {
        &mut self.local
    }
}

impl<M: Entity<W>, W: World> fmt::Debug for Cluster<M, W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut cluster = f.debug_struct("Cluster");
        cluster
            .field("rank", &self.link.rank())
            .field("ranks", &self.link.ranks());
        cluster.field("local", &self.local).finish_non_exhaustive()
    }
}
