//! What all handlers read while a stretch runs.

use std::sync::OnceLock;

use super::Context;
use crate::engine::id::EntityId;
use crate::simulation::key::new_instance;
use crate::simulation::model::{Entity, World};
use crate::simulation::state::group::Groups;
use crate::simulation::state::item::Item;
use crate::simulation::state::multicast::Part;
use crate::simulation::state::roster::Roster;
use crate::simulation::trace::Tracer;

/// A loop that hands a multicast to each of its members.
pub(crate) type FanOut<M, W> =
    fn(&mut Context<'_, M, W>, &mut Roster<M>, &Part<<M as Entity<W>>::Event>);

/// None of it changes during a stretch, and little between them.
pub(crate) struct Shared<M: Entity<W>, W: World> {
    pub(crate) world: W,
    pub(crate) seed: u64,
    pub(crate) groups: Groups,
    /// A seed for shuffling each entity's simultaneous events, to test whether a model depends on them.
    pub(crate) shuffle: Option<u64>,
    /// Tells this simulation's hints from those of others in the process.
    pub(crate) instance: u32,
    pub(crate) tracer: Option<Tracer<M::Event>>,
    /// Set by the first multicast, where the events are known to be `Clone`. A model that makes none
    /// has no such loop in its code.
    pub(crate) fan_out: OnceLock<FanOut<M, W>>,
}

impl<M: Entity<W>, W: World> Shared<M, W> {
    pub(crate) fn new(world: W) -> Self {
        Self {
            world,
            seed: 0,
            groups: Groups::default(),
            shuffle: None,
            instance: new_instance(),
            tracer: None,
            fan_out: OnceLock::new(),
        }
    }

    /// A copy that is traced by nobody. Its keys' hints may come to differ, so it is another instance.
    pub(crate) fn copy(&self) -> Self
    where
        W: Clone,
    {
        Self {
            world: self.world.clone(),
            groups: self.groups.clone(),
            instance: new_instance(),
            tracer: None,
            fan_out: self.fan_out.clone(),
            ..*self
        }
    }

    /// A plain event, which remembers its sender if its receiver is traced.
    #[inline(always)]
    pub(crate) fn item(
        &self,
        from: Option<EntityId>,
        to: EntityId,
        event: M::Event,
    ) -> Item<M::Event, W::Time> {
        match &self.tracer {
            Some(tracer) if tracer.has(to) => Item::traced(from, to, event),
            _ => Item::Plain(to, event),
        }
    }

    /// Has multicasts delivered by a loop that copies and handles each event in line.
    #[inline]
    pub(crate) fn use_multicasts(&self)
    where
        M::Event: Clone,
    {
        self.fan_out.get_or_init(|| super::fan_out::fan_out);
    }
}
