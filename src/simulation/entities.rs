//! The owner's access to the entities and the world: between runs, or in a serial event.

use std::ops::RangeInclusive;

use rayon::prelude::*;

use super::Simulation;
use super::model::{Entity, World};
use super::random::Random;
use super::state::roster::Roster;
use crate::engine::error::{Error, ErrorKind, Failure};
use crate::engine::id::EntityId;

/// Entities and the world.
impl<M: Entity<W>, W: World> Simulation<M, W> {
    /// Adds an entity and returns its id, in amortised constant time. It does nothing until it is
    /// [sent](Self::send) an event.
    ///
    /// # Panics
    ///
    /// After 2^48 - 2 ids have been given out, and in one rank's part of a cluster.
    #[inline]
    pub fn spawn(&mut self, entity: M) -> EntityId {
        let id = self.next_id();
        self.partitions.roster_mut(id).push(id, entity);
        id
    }

    /// Gives out an id for an entity that is yet to be built, so that two can know each other.
    ///
    /// ```
    /// use cotick::{Context, Entity, EntityId, Simulation};
    ///
    /// struct Twin { other: EntityId }
    ///
    /// impl Entity for Twin {
    ///     type Event = ();
    ///
    ///     fn handle(&mut self, (): (), _: &mut Context<Self>) {}
    /// }
    ///
    /// let mut family = Simulation::new();
    /// let first = family.reserve_id();
    /// let second = family.spawn(Twin { other: first });
    /// family.spawn_reserved(first, Twin { other: second })?;
    /// assert_eq!(family[first].other, second);
    /// # Ok::<(), cotick::Error>(())
    /// ```
    ///
    /// Events can be sent to it at once. One that falls due before its entity is spawned is
    /// [undelivered](Entity::undelivered).
    ///
    /// # Panics
    ///
    /// As [`spawn`](Self::spawn).
    pub fn reserve_id(&mut self) -> EntityId {
        let id = self.next_id();
        self.partitions.roster_mut(id).reserve(id);
        id
    }

    /// Adds an entity under an id from [`reserve_id`](Self::reserve_id).
    ///
    /// # Errors
    ///
    /// Hands the entity back, as the failure's `event`, if the id was not reserved or has been used.
    pub fn spawn_reserved(&mut self, id: EntityId, entity: M) -> Result<(), Failure<M, W::Time>> {
        let filled = self.partitions.roster_mut(id).fill(id, entity);
        filled.map_err(|entity| self.core.refuse(ErrorKind::NotReserved(id), Some(entity)))
    }

    #[inline]
    fn next_id(&mut self) -> EntityId {
        assert!(
            !self.partitions.layout().is_partial(),
            "one rank of a cluster cannot spawn"
        );
        let ids = &mut self.owner.ids;
        let id = ids.next();
        ids.visible = ids.spawned;
        id
    }

    /// Keeps these entities on one worker, so that no [lookahead](Self::lookahead) applies among them.
    ///
    /// A switch and its hosts, or a queue and its servers, may then send to, cancel for and despawn
    /// each other with no delay, while the rest of the model keeps a long lookahead. Spawn them one
    /// after another, so that their ids are consecutive. An empty range does nothing.
    ///
    /// # Errors
    ///
    /// If an id has not been given out, or is in another such range.
    pub fn colocate(&mut self, ids: RangeInclusive<EntityId>) -> Result<(), Error<W::Time>> {
        let (first, last, spawned) = (
            ids.start().index(),
            ids.end().index(),
            self.owner.ids.spawned,
        );
        let layout = self.partitions.layout();
        let colocated = if ids.is_empty() {
            Ok(())
        } else if last >= spawned {
            Err(ErrorKind::UnknownEntity(*ids.end()))
        } else if layout.is_remote(*ids.start()) || layout.is_remote(*ids.end()) {
            Err(ErrorKind::OneProcessOnly)
        } else {
            self.partitions
                .colocate(first..last + 1, spawned)
                .map_err(ErrorKind::Overlap)
        };
        colocated.map_err(|fault| self.core.error(fault, None))
    }

    /// Removes an entity and returns it. Its pending events become [undelivered](Entity::undelivered).
    /// It takes as long as [`entity`](Self::entity), amortised.
    pub fn despawn(&mut self, id: EntityId) -> Option<M> {
        self.partitions.roster_mut(id).remove(id)
    }

    /// The entity with this id, if it is alive. Indexing does the same, and panics if it is not.
    ///
    /// It takes constant time, or up to O(log *n*) once despawns have left wide gaps in the ids.
    #[inline]
    pub fn entity(&self, id: EntityId) -> Option<&M> {
        self.partitions.roster(id).get(id)
    }

    /// As [`entity`](Self::entity), to change it.
    #[inline]
    pub fn entity_mut(&mut self, id: EntityId) -> Option<&mut M> {
        self.partitions.roster_mut(id).get_mut(id)
    }

    /// The living entities, in id order, in amortised constant time each.
    pub fn entities(&self) -> impl Iterator<Item = (EntityId, &M)> {
        self.partitions.rosters().flat_map(Roster::iter)
    }

    /// As [`entities`](Self::entities), to change them.
    pub fn entities_mut(&mut self) -> impl Iterator<Item = (EntityId, &mut M)> {
        self.partitions.rosters_mut().flat_map(Roster::iter_mut)
    }

    /// As [`entities`](Self::entities), as a rayon iterator on the current pool. `collect` keeps their order.
    pub fn par_entities(&self) -> impl ParallelIterator<Item = (EntityId, &M)>
    where
        M: Sync,
    {
        let rosters = Vec::from_iter(self.partitions.rosters());
        rosters.into_par_iter().flat_map(Roster::par_iter)
    }

    /// As [`par_entities`](Self::par_entities), to change them.
    pub fn par_entities_mut(&mut self) -> impl ParallelIterator<Item = (EntityId, &mut M)> {
        self.world_and_par_entities().1
    }

    /// The number of living entities.
    pub fn entity_count(&self) -> usize {
        self.partitions.entity_count()
    }

    /// The shared world.
    pub fn world(&self) -> &W {
        &self.shared.world
    }

    /// The shared world, to change it.
    pub fn world_mut(&mut self) -> &mut W {
        &mut self.shared.world
    }

    /// The world to change, together with the entities as [`entities_mut`](Self::entities_mut) gives them.
    pub fn world_and_entities(&mut self) -> (&mut W, impl Iterator<Item = (EntityId, &mut M)>) {
        let entities = self.partitions.rosters_mut().flat_map(Roster::iter_mut);
        (&mut self.shared.world, entities)
    }

    /// As [`world_and_entities`](Self::world_and_entities), with a rayon iterator.
    pub fn world_and_par_entities(
        &mut self,
    ) -> (&mut W, impl ParallelIterator<Item = (EntityId, &mut M)>) {
        let rosters = Vec::from_iter(self.partitions.rosters_mut());
        (
            &mut self.shared.world,
            rosters.into_par_iter().flat_map(Roster::par_iter_mut),
        )
    }

    /// A random stream for set-up and serial events, apart from every entity's.
    pub fn rng(&mut self) -> &mut Random {
        self.owner
            .counters
            .random
            .of(self.shared.seed, EntityId::SERIAL)
    }
}

impl<M: Entity<W>, W: World> Extend<M> for Simulation<M, W> {
    fn extend<I: IntoIterator<Item = M>>(&mut self, entities: I) {
        for entity in entities {
            self.spawn(entity);
        }
    }
}

impl<M: Entity<W>, W: World> std::ops::Index<EntityId> for Simulation<M, W> {
    type Output = M;

    /// # Panics
    ///
    /// If the entity is not alive.
    #[track_caller]
    fn index(&self, id: EntityId) -> &M {
        let Some(entity) = self.entity(id) else {
            panic!("{id} is not alive")
        };
        entity
    }
}

impl<M: Entity<W>, W: World> std::ops::IndexMut<EntityId> for Simulation<M, W> {
    /// # Panics
    ///
    /// If the entity is not alive.
    #[track_caller]
    fn index_mut(&mut self, id: EntityId) -> &mut M {
        let Some(entity) = self.entity_mut(id) else {
            panic!("{id} is not alive")
        };
        entity
    }
}
