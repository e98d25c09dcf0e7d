//! The owner's access to the entities and the world: between runs, or in a serial event.

use crate::{Entity, EntityId, Random, Simulation, World};

/// Entities and the world.
impl<M: Entity<W>, W: World> Simulation<M, W> {
    /// Adds an entity and returns its id, in amortised constant time. It does nothing until it is
    /// [sent](Self::send) an event.
    ///
    /// # Panics
    ///
    /// After 2^48 - 1 ids have been given out, and in one rank's part of a cluster.
    #[inline]
    pub fn spawn(&mut self, entity: M) -> EntityId {
        let id = EntityId::new(self.shared.spawned);
        assert!(id < EntityId::SERIAL, "all entity ids have been used");
        assert!(
            !self.shared.layout.is_partial(),
            "one rank of a cluster cannot spawn"
        );
        self.shared.spawned += 1;
        let last = self.workers.len() - 1;
        self.workers[last].roster.push(id, entity);
        id
    }

    /// Removes an entity and returns it. Its pending events become [undelivered](Entity::undelivered).
    /// It takes as long as [`entity`](Self::entity), amortised.
    pub fn despawn(&mut self, id: EntityId) -> Option<M> {
        self.workers[self.shared.layout.owner(id)].roster.remove(id)
    }

    /// The entity with this id, if it is alive. Indexing does the same, and panics if it is not.
    ///
    /// It takes constant time, or up to O(log *n*) once despawns have left wide gaps in the ids.
    #[inline]
    pub fn entity(&self, id: EntityId) -> Option<&M> {
        self.workers[self.shared.layout.owner(id)].roster.get(id)
    }

    /// As [`entity`](Self::entity), to change it.
    #[inline]
    pub fn entity_mut(&mut self, id: EntityId) -> Option<&mut M> {
        self.workers[self.shared.layout.owner(id)]
            .roster
            .get_mut(id)
    }

    /// The living entities, in id order, in amortised constant time each.
    pub fn entities(&self) -> impl Iterator<Item = (EntityId, &M)> {
        self.workers.iter().flat_map(|worker| worker.roster.iter())
    }

    /// As [`entities`](Self::entities), to change them.
    pub fn entities_mut(&mut self) -> impl Iterator<Item = (EntityId, &mut M)> {
        self.workers
            .iter_mut()
            .flat_map(|worker| worker.roster.iter_mut())
    }

    /// The number of living entities.
    pub fn entity_count(&self) -> usize {
        self.workers.iter().map(|worker| worker.roster.len()).sum()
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
        let entities = self
            .workers
            .iter_mut()
            .flat_map(|worker| worker.roster.iter_mut());
        (&mut self.shared.world, entities)
    }

    /// A random stream for set-up and serial events, apart from every entity's.
    pub fn rng(&mut self) -> &mut Random {
        self.counters.random.of(self.shared.seed, EntityId::SERIAL)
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
