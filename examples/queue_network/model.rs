//! Stations with several servers and one queue, whose customers give up if they wait too long.
//!
//! A customer who leaves a station, served or not, may walk to any station and try again.

use std::collections::VecDeque;

use cotick::{Context, Entity, EntityId, Error, EventKey, FloatTime, Simulation, World, after};
use rand::RngExt;
use rand_distr::Exp1;

/// The time between stations. Nothing else connects them, so it is the lookahead.
const WALK: f64 = 2.0;

pub type Queues = Simulation<Station, Network>;

/// A kind of station. Service and patience are exponential, with these means.
#[derive(Clone, Copy, Debug)]
pub struct Kind {
    pub name: &'static str,
    pub servers: u32,
    pub service: f64,
    pub patience: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct Network {
    /// The stations take these in turn.
    pub kinds: &'static [Kind],
    pub stations_of_each_kind: u64,
    /// The rate of the Poisson arrivals from outside, at each station.
    pub newcomers: f64,
    /// The chance that a customer goes on to another visit.
    pub onward: f64,
}

impl World for Network {
    type Time = FloatTime;
    type Record = ();
}

impl Network {
    fn stations(&self) -> u64 {
        self.kinds.len() as u64 * self.stations_of_each_kind
    }

    /// Empty stations, at time zero.
    pub fn open(self, seed: u64) -> Result<Queues, Error<FloatTime>> {
        let mut queues = Simulation::with_world(self).lookahead(WALK).seed(seed);
        for &kind in self.kinds.iter().cycle().take(self.stations() as usize) {
            let id = queues.spawn(Station::new(kind));
            let first = exponential(1.0 / self.newcomers, queues.rng());
            queues.send(id, Event::Newcomer, after(first))?;
        }
        Ok(queues)
    }
}

#[derive(Debug)]
pub enum Event {
    Newcomer,
    Transfer,
    Served,
    GiveUp { ticket: u64 },
}

/// What a station has seen.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub arrived: u64,
    pub queued: u64,
    pub gave_up: u64,
    /// The integral over time of the number of customers present.
    pub customer_time: f64,
}

#[derive(Debug)]
pub struct Station {
    kind: Kind,
    busy: u32,
    /// Each waiting customer's ticket, in rising order, and the key of their `GiveUp`.
    queue: VecDeque<(u64, EventKey)>,
    tickets: u64,
    tally: Tally,
    tallied_until: f64,
}

type Cx<'a> = Context<'a, Station, Network>;

impl Entity<Network> for Station {
    type Event = Event;

    fn handle(&mut self, event: Event, cx: &mut Cx) {
        self.tally_until(cx.now());
        match event {
            Event::Newcomer => {
                let gap = exponential(1.0 / cx.world().newcomers, cx.rng());
                cx.schedule(Event::Newcomer, after(gap));
                self.arrive(cx);
            }
            Event::Transfer => self.arrive(cx),
            Event::Served => {
                self.busy -= 1;
                if let Some((_, timeout)) = self.queue.pop_front() {
                    cx.cancel(timeout);
                    self.serve(cx);
                }
                leave(cx);
            }
            Event::GiveUp { ticket } => {
                let place = self.queue.binary_search_by_key(&ticket, |entry| entry.0);
                self.queue
                    .remove(place.expect("service cancels the timeout"));
                self.tally.gave_up += 1;
                leave(cx);
            }
        }
    }
}

impl Station {
    fn new(kind: Kind) -> Self {
        Self {
            kind,
            busy: 0,
            queue: VecDeque::new(),
            tickets: 0,
            tally: Tally::default(),
            tallied_until: 0.0,
        }
    }

    /// What it has seen since the last call.
    pub fn take_tally(&mut self, now: FloatTime) -> Tally {
        self.tally_until(now);
        std::mem::take(&mut self.tally)
    }

    fn tally_until(&mut self, now: FloatTime) {
        let present = f64::from(self.busy) + self.queue.len() as f64;
        self.tally.customer_time += present * (now.get() - self.tallied_until);
        self.tallied_until = now.get();
    }

    fn arrive(&mut self, cx: &mut Cx) {
        self.tally.arrived += 1;
        if self.busy < self.kind.servers {
            return self.serve(cx);
        }
        self.tally.queued += 1;
        self.tickets += 1;
        let ticket = self.tickets;
        let patience = exponential(self.kind.patience, cx.rng());
        let timeout = cx.schedule_keyed(Event::GiveUp { ticket }, after(patience));
        self.queue.push_back((ticket, timeout));
    }

    fn serve(&mut self, cx: &mut Cx) {
        self.busy += 1;
        let service = exponential(self.kind.service, cx.rng());
        cx.schedule(Event::Served, after(service));
    }
}

fn leave(cx: &mut Cx) {
    let network = cx.world();
    if cx.rng().random_bool(network.onward) {
        let next = EntityId::new(cx.rng().random_range(0..network.stations()));
        cx.send(next, Event::Transfer, after(WALK));
    }
}

fn exponential(mean: f64, rng: &mut cotick::Random) -> f64 {
    mean * rng.sample::<f64, _>(Exp1)
}
