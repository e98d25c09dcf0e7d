//! Counters that add up their events, on the engine and in a plain loop.

use std::collections::BTreeMap;
use std::hint::black_box;

use cotick::{Context, Entity, EntityId, Error, Simulation, World, after};
use cotick_benches::random::{draw, seed};
use cotick_benches::serial::{Buckets, Queue};
use rand_core::Rng;

use crate::Settle;

/// Every event is first due before this time.
pub const TIMES: u64 = 16;
/// All that they cause is over by this time.
pub const END: u64 = 4 * TIMES;

#[derive(Clone, Copy)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Event {
    Add(u64),
    Emit(u64),
    /// Draws a random number, and adds.
    Draw(u64),
    /// Spawns a counter, which adds.
    Spawn(u64),
    /// Adds, emits the count and despawns.
    Leave(u64),
}

/// Event `n` of `len`: its entity, in a scattered order that takes each once, and its time.
pub fn target(n: u64, len: u64) -> (u64, u64) {
    (n * 7919 % len, seed(n) % TIMES)
}

pub type Sim = Simulation<Counter, Ledger>;

#[derive(Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Ledger(u64);

impl World for Ledger {
    type Time = u64;
    type Record = u64;
}

#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Counter(pub u64);

impl Entity<Ledger> for Counter {
    type Event = Event;

    #[inline]
    fn handle(&mut self, event: Event, cx: &mut Context<Self, Ledger>) {
        match event {
            Event::Add(n) => self.0 += n,
            Event::Emit(n) => cx.emit(n),
            Event::Draw(n) => {
                black_box(cx.rng().next_u64());
                self.0 += n;
            }
            Event::Spawn(n) => cx.spawn(Self(1), Event::Add(n), after(1)),
            Event::Leave(n) => {
                cx.emit(self.0 + n);
                cx.despawn();
            }
        }
    }

    fn handle_serial(event: Event, simulation: &mut Sim) -> Result<(), Error> {
        let Event::Add(n) = event else {
            panic!("only additions are serial")
        };
        simulation.world_mut().0 += n;
        Ok(())
    }
}

/// `len` counters.
pub fn counters(len: u64) -> Sim {
    let mut sim = Sim::default().threads(1);
    sim.extend((0..len).map(Counter));
    sim
}

/// Sends each counter an event.
pub fn send_all(sim: &mut Sim, len: u64, event: impl Fn(u64) -> Event) {
    for n in 0..len {
        let (to, time) = target(n, len);
        sim.send(EntityId::new(to), event(n), time).unwrap();
    }
}

/// `len` counters with an event each.
pub fn loaded(len: u64, event: impl Fn(u64) -> Event) -> Sim {
    let mut sim = counters(len);
    send_all(&mut sim, len, event);
    sim
}

impl Settle for Sim {
    fn settle(mut self) -> u64 {
        self.run_until(END.max(self.now())).unwrap();
        let counts: u64 = self.entities().map(|(_, counter)| counter.0).sum();
        counts + self.world().0 + self.drain_records().sum::<u64>()
    }
}

/// The same without cotick.
#[derive(Default)]
pub struct Plain {
    pub counters: Vec<Option<u64>>,
    pub queue: Buckets<(u64, Event)>,
    /// Events that can be found again, by time and sequence number.
    pub keyed: BTreeMap<(u64, u64), (u64, Event)>,
    pub records: Vec<u64>,
}

impl Plain {
    pub fn counters(len: u64) -> Self {
        Self {
            counters: (0..len).map(Some).collect(),
            ..Self::default()
        }
    }

    pub fn send_all(&mut self, len: u64, event: impl Fn(u64) -> Event) {
        for n in 0..len {
            let (to, time) = target(n, len);
            self.queue.push(time, (to, event(n)));
        }
    }

    pub fn loaded(len: u64, event: impl Fn(u64) -> Event) -> Self {
        let mut plain = Self::counters(len);
        plain.send_all(len, event);
        plain
    }

    #[inline]
    pub fn handle(&mut self, now: u64, to: u64, event: Event) {
        let slot = &mut self.counters[to as usize];
        let Some(count) = slot else { return };
        match event {
            Event::Add(n) => *count += n,
            Event::Emit(n) => self.records.push(n),
            Event::Draw(n) => {
                black_box(draw(&mut (*count ^ n)));
                *count += n;
            }
            Event::Spawn(n) => {
                let child = self.counters.len() as u64;
                self.counters.push(Some(1));
                self.queue.push(now + 1, (child, Event::Add(n)));
            }
            Event::Leave(n) => self.records.extend(slot.take().map(|count| count + n)),
        }
    }

    pub fn run(&mut self) {
        while let Some((now, (to, event))) = self.queue.pop() {
            self.handle(now, to, event);
        }
    }
}

impl Settle for Plain {
    fn settle(mut self) -> u64 {
        for ((time, _), event) in std::mem::take(&mut self.keyed) {
            self.queue.push(time, event);
        }
        self.run();
        self.counters.iter().flatten().chain(&self.records).sum()
    }
}

/// For a contender whose whole result is in its state.
pub fn nothing<T>(_: T) -> u64 {
    0
}
