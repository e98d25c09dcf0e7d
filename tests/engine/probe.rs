//! A model whose events are closures, so that each test can say in place what happens.

use std::fmt;
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Barrier, Mutex};

use cotick::{Context, Entity, EntityId, Error, EventKey, Placement, Simulation, World};
use rayon::{ThreadPool, ThreadPoolBuilder};

/// What an entity remembers.
#[derive(Clone, Default)]
pub struct Probe {
    pub key: Option<EventKey>,
    /// Held to show when the entity is dropped.
    pub token: Option<Arc<()>>,
}

#[derive(Clone, Default)]
pub struct Board {
    pub key: Option<EventKey>,
    pub value: u64,
}

impl World for Board {
    type Time = u64;
    type Record = String;
}

pub type Cx<'a> = Context<'a, Probe, Board>;
pub type Sim = Simulation<Probe, Board>;
type Parallel = dyn Fn(&mut Probe, &mut Cx<'_>) + Send + Sync;
type Serial = dyn Fn(&mut Sim) -> Result<(), Error> + Send + Sync;

#[derive(Clone)]
pub enum Event {
    /// Emits `label@time`.
    Say(&'static str),
    Do(Arc<Parallel>),
    Alone(Arc<Serial>),
}

pub use Event::Say;

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if let Say(label) = self { label } else { "act" })
    }
}

pub fn act(handler: impl Fn(&mut Probe, &mut Cx<'_>) + Send + Sync + 'static) -> Event {
    Event::Do(Arc::new(handler))
}

pub fn alone(handler: impl Fn(&mut Sim) -> Result<(), Error> + Send + Sync + 'static) -> Event {
    Event::Alone(Arc::new(handler))
}

impl Entity<Board> for Probe {
    type Event = Event;

    fn handle(&mut self, event: Event, cx: &mut Cx<'_>) {
        match event {
            Say(label) => cx.emit(format!("{label}@{}", cx.now())),
            Event::Do(handler) => handler(self, cx),
            Event::Alone(_) => unreachable!(),
        }
    }

    fn handle_serial(event: Event, sim: &mut Sim) -> Result<(), Error> {
        match event {
            Say(label) => sim.emit(format!("{label}@{}", sim.now())),
            Event::Alone(handler) => handler(sim)?,
            Event::Do(_) => unreachable!(),
        }
        Ok(())
    }

    fn undelivered(_: Event, to: EntityId, time: u64) -> Option<String> {
        Some(format!("lost-{}@{time}", to.index()))
    }
}

pub const A: EntityId = EntityId::new(0);
pub const B: EntityId = EntityId::new(1);
pub const C: EntityId = EntityId::new(2);
pub const SERIAL: EntityId = EntityId::SERIAL;

/// Runs `test` on entities `A`, `B` and `C`: on one worker, on one each, and on changing ones.
pub fn on_any_threads(test: impl Fn(Sim)) {
    for (threads, placement) in [
        (1, Placement::Even),
        (3, Placement::Even),
        (3, Placement::Random(1)),
    ] {
        let mut sim = Sim::default().threads(threads).placement(placement);
        sim.extend((0..3).map(|_| Probe::default()));
        test(sim);
    }
}

/// A pool whose threads are blocked until the sender is dropped. The caller then does the work of all
/// workers, so its own allocations are all of them, and do not depend on when helpers come and go.
pub fn blocked_pool(threads: usize) -> (Arc<ThreadPool>, Sender<()>) {
    let pool = ThreadPoolBuilder::new().num_threads(threads).build();
    let (pool, (gate, closed)) = (pool.unwrap(), channel());
    let (closed, all) = (Mutex::new(closed), Arc::new(Barrier::new(threads + 1)));
    let started = all.clone();
    pool.spawn_broadcast(move |_| {
        started.wait();
        _ = closed.lock().unwrap().recv();
    });
    all.wait();
    (Arc::new(pool), gate)
}

/// Emits `label` and the receiver's id.
pub fn greet(label: &'static str) -> Event {
    act(move |_, cx| cx.emit(format!("{label}{}@{}", cx.id().index(), cx.now())))
}

/// The records so far.
pub fn said(sim: &mut Sim) -> String {
    sim.drain_records().collect::<Vec<_>>().join(" ")
}

/// Runs to the end, and returns the records.
pub fn run(sim: &mut Sim) -> String {
    sim.run().unwrap();
    said(sim)
}
