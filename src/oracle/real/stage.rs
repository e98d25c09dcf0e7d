//! A random model as a real `Simulation`: its world, its entity and its settings.

use std::any::Any;
use std::sync::Arc;

use parking_lot::Mutex;
use rayon::ThreadPool;
use serde::{Deserialize, Serialize};

use crate::oracle::api::{Address, Note};
use crate::oracle::clock::Clock;
use crate::oracle::dice::digest;
use crate::oracle::entity::{self, Event, Globe, Node, Token};
use crate::oracle::model::{Feature, Model};
use crate::oracle::owner;
use crate::oracle::setup::Setup;
use crate::{
    Context, Entity, EntityId, Error, EventKey, Group, Simulation, Snapshot, Stats, World,
};

/// Runs `model`, and returns its notes, a digest of the keys that it was given, and its statistics.
pub fn play<T: Clock>(
    model: Model,
    setup: Setup,
    lookahead: Option<T::Delay>,
    pacing: u64,
    token: &Token,
) -> (Vec<Note<T>>, u64, Stats) {
    setup.with_pool(|pool| {
        let stage = Stage {
            globe: Globe::new(model, token.clone()),
            groups: Vec::new(),
            runtime: Runtime {
                setup,
                pool,
                snapshot: Arc::default(),
            },
        };
        let mut sim = Simulation::with_world(stage)
            .seed(model.seed)
            .start_at(model.start());
        if let Some(limit) = model.round_limit() {
            sim = sim.round_limit(limit);
        }
        if let Some(delay) = lookahead {
            sim = sim.lookahead(delay);
        }
        if model.has(Feature::Shuffle) {
            sim = sim.shuffle_ties(model.seed);
        }
        let mut sim = set_up(sim);
        let notes = owner::play::<T, RealSimulation<T>>(&mut sim, pacing);
        // It holds a world, which holds it.
        sim.world().runtime.snapshot.lock().take();
        let keys = (sim.entities()).fold(0, |keys, (_, node)| digest((keys, node.keys_seen)));
        (notes, keys, sim.stats().clone())
    })
}

/// Makes the settings that no snapshot or checkpoint holds.
pub fn set_up<T: Clock>(sim: RealSimulation<T>) -> RealSimulation<T> {
    let Stage { globe, runtime, .. } = sim.world();
    let (model, setup) = (globe.model, runtime.setup);
    let mut sim = match runtime.pool.clone() {
        Some(pool) => sim.placement(setup.placement).pool(pool),
        None => sim.placement(setup.placement).threads(setup.threads),
    };
    if model.has(Feature::Speculate) {
        sim = sim.speculate();
    }
    if model.has(Feature::Trace) {
        sim.trace(model.traced());
    }
    sim
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Stage<T> {
    pub globe: Globe<T, EventKey>,
    pub groups: Vec<Group>,
    #[serde(skip)]
    pub runtime: Runtime,
}

/// What no result depends on.
#[derive(Clone, Default)]
pub struct Runtime {
    setup: Setup,
    pool: Option<Arc<ThreadPool>>,
    /// It is here for serial events to reach. Its own type would be defined by itself.
    pub snapshot: Arc<Mutex<Option<Box<dyn Any + Send>>>>,
}

impl<T: Clock> Stage<T> {
    pub fn group(&self, address: Address) -> Group {
        match address {
            Address::Group(group) => self.groups[group],
            _ => Group::ALL,
        }
    }
}

/// Calls `act` with the snapshot, if there is one.
pub fn with_snapshot<T: Clock>(
    sim: &mut RealSimulation<T>,
    act: fn(&mut RealSimulation<T>, &RealSnapshot<T>),
) -> bool {
    let shared = sim.world().runtime.snapshot.clone();
    let snapshot = shared.lock();
    let snapshot = snapshot.as_ref().and_then(|any| any.downcast_ref());
    snapshot.map(|snapshot| act(sim, snapshot)).is_some()
}

impl<T: Clock> World for Stage<T> {
    type Time = T;
    type Record = Note<T>;
}

pub type RealSimulation<T> = Simulation<Node<T, EventKey>, Stage<T>>;
type RealSnapshot<T> = Snapshot<Node<T, EventKey>, Stage<T>>;
pub type RealContext<'a, T> = Context<'a, Node<T, EventKey>, Stage<T>>;

impl<T: Clock> Entity<Stage<T>> for Node<T, EventKey> {
    type Event = Event<T, EventKey>;

    fn handle(&mut self, event: Self::Event, cx: &mut RealContext<'_, T>) {
        Context::world(cx).runtime.setup.trouble.strike(event.tag);
        Node::handle(self, event, cx);
    }

    fn handle_serial(event: Self::Event, sim: &mut RealSimulation<T>) -> Result<(), Error<T>> {
        match owner::serial(sim, event) {
            Some(message) => Err(Error::handler(Simulation::now(sim), message)),
            None => Ok(()),
        }
    }

    fn undelivered(event: Self::Event, to: EntityId, time: T) -> Option<Note<T>> {
        entity::undelivered(&event, to, time)
    }
}
