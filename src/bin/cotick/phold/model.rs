//! PHOLD: entities pass events to themselves and to random others. `docs/phold.md` defines it.

use cotick::{Context, Entity, EntityId, Error, Simulation, World, after};

/// How delays are drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "harness", derive(clap::ValueEnum))]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Delay {
    /// One of 16 values, so that many events share a time
    Tick,
    /// Roughly exponential, so that almost none do
    Continuous,
}

impl Delay {
    pub fn default_lookahead(self) -> u64 {
        match self {
            Self::Tick => 1,
            Self::Continuous => 100_000_000,
        }
    }

    /// The most that is added to the lookahead.
    pub fn longest(self) -> u64 {
        match self {
            Self::Tick => 15,
            Self::Continuous => (65 << 29) - 1,
        }
    }

    /// The mean of what is added to the lookahead.
    pub fn mean(self) -> f64 {
        match self {
            Self::Tick => 7.5,
            Self::Continuous => 1.5 * f64::from(1 << 29),
        }
    }
}

/// The parameters of a model, which are also its world.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Phold {
    pub entities: u64,
    /// For each entity, at the start.
    pub events: u64,
    pub delay: Delay,
    pub lookahead: u64,
    /// Extra rounds of hashing for each event.
    pub work: u64,
    /// Whether only the first eighth of the entities do that work.
    pub skew: bool,
    pub seed: u64,
}

#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Node {
    state: u64,
    hash: u64,
}

/// The event that a handler sends on.
pub struct Sent {
    pub to: u64,
    pub delay: u64,
    pub payload: u64,
}

#[inline]
fn mix(z: u64) -> u64 {
    let z = (z ^ z >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let z = (z ^ z >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    z ^ z >> 31
}

impl Node {
    #[inline]
    fn draw(&mut self) -> u64 {
        self.state = self.state.wrapping_add(0x9E37_79B9_7F4A_7C15);
        mix(self.state)
    }

    #[inline]
    pub fn delay(&mut self, phold: &Phold) -> u64 {
        let x = self.draw();
        phold.lookahead.wrapping_add(match phold.delay {
            Delay::Tick => x & 15,
            Delay::Continuous => (u64::from(x.trailing_zeros()) << 29) + (x >> 35),
        })
    }

    /// The handler, for any engine.
    #[inline(always)]
    pub fn react(&mut self, phold: &Phold, id: u64, time: u64, payload: u64) -> Sent {
        self.hash = mix(self.hash ^ payload ^ time);
        if phold.work > 0 && (!phold.skew || id < phold.entities / 8) {
            for _ in 0..phold.work {
                self.hash = mix(self.hash);
            }
        }
        let x = self.draw();
        let other = (x >> 32).wrapping_mul(phold.entities) >> 32;
        let to = std::hint::select_unpredictable(x & 3 == 0, other, id);
        Sent {
            to,
            delay: self.delay(phold),
            payload: self.hash,
        }
    }
}

impl World for Phold {
    type Time = u64;
    type Record = ();
}

impl Entity<Phold> for Node {
    type Event = u64;

    #[inline]
    fn handle(&mut self, payload: u64, cx: &mut Context<Self, Phold>) {
        let sent = self.react(cx.world(), cx.id().index(), cx.now(), payload);
        cx.send(EntityId::new(sent.to), sent.payload, after(sent.delay));
    }
}

impl Phold {
    /// Four events for each entity, the default lookahead, no work and seed 1.
    pub fn new(entities: u64, delay: Delay) -> Self {
        Self {
            entities,
            events: 4,
            delay,
            lookahead: delay.default_lookahead(),
            work: 0,
            skew: false,
            seed: 1,
        }
    }

    pub fn node(&self, id: EntityId) -> Node {
        Node {
            state: mix(mix(self.seed).wrapping_add(id.index())),
            hash: 0,
        }
    }

    pub fn ids(&self) -> impl Iterator<Item = EntityId> + use<> {
        (0..self.entities).map(EntityId::new)
    }

    pub fn nodes(&self) -> impl Iterator<Item = Node> {
        self.ids().map(|id| self.node(id))
    }

    /// The time by which about `events` events have run.
    pub fn time_for(&self, events: f64) -> u64 {
        let each = events / (self.entities as f64 * self.events.max(1) as f64);
        (each * (self.lookahead as f64 + self.delay.mean())).ceil() as u64
    }

    /// The model without its entities.
    pub fn settings(self, threads: usize) -> Simulation<Node, Phold> {
        Simulation::with_world(self)
            .threads(threads)
            .lookahead(self.lookahead)
    }

    /// Schedules the first events of these entities.
    pub fn start(
        &self,
        ids: impl Iterator<Item = EntityId>,
        simulation: &mut Simulation<Node, Phold>,
    ) -> Result<(), Error> {
        for id in ids {
            for _ in 0..self.events {
                let time = simulation[id].delay(self);
                simulation.send(id, 0, time)?;
            }
        }
        Ok(())
    }

    /// The model at its start.
    pub fn simulation(self, threads: usize) -> Result<Simulation<Node, Phold>, Error> {
        let mut simulation = self.settings(threads);
        simulation.extend(self.nodes());
        self.start(self.ids(), &mut simulation)?;
        Ok(simulation)
    }
}

pub fn digest<'a>(nodes: impl IntoIterator<Item = &'a Node>) -> u64 {
    nodes
        .into_iter()
        .fold(0, |digest, node| mix(digest ^ node.hash))
}
