//! Models that use every feature. The committed checkpoints hold them, so they must not change.

use std::time::Duration;

use cotick::{
    Context, Entity, EntityId, Error, EventKey, Executor, ExecutorContext, FloatTime, Nanos,
    Placement, Simulation, Time, World, after,
};
use rand_core::Rng;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub trait Clock: Time<Delay: Serialize + DeserializeOwned> + Serialize + DeserializeOwned {
    fn delay(ticks: u64) -> Self::Delay;

    fn at(ticks: u64) -> Self {
        Self::ZERO.try_add(Self::delay(ticks)).unwrap()
    }
}

impl Clock for u64 {
    fn delay(ticks: u64) -> u64 {
        ticks
    }
}

impl Clock for FloatTime {
    fn delay(ticks: u64) -> f64 {
        ticks as f64 * 0.1
    }
}

impl Clock for Nanos {
    fn delay(ticks: u64) -> Duration {
        Duration::from_millis(ticks)
    }
}

pub const END: u64 = 24;

pub fn fold(hash: u64, value: u64) -> u64 {
    (hash.rotate_left(23) ^ value).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Town<T> {
    /// The least delay between entities.
    reach: u32,
    ids: u32,
    hash: u64,
    changed: T,
    alarm: Option<EventKey>,
}

impl<T: Time> World for Town<T> {
    type Time = T;
    type Record = (EntityId, u64);
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct House {
    hash: u64,
    keys: Vec<EventKey>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Post {
    /// Is passed on for ever.
    Parcel(u64),
    Note(String),
}

impl Post {
    fn value(&self) -> u64 {
        match self {
            Self::Parcel(value) => *value,
            Self::Note(text) => text.bytes().map(u64::from).fold(1, fold),
        }
    }
}

pub type Sim<T = u64> = Simulation<House, Town<T>>;

impl<T: Clock> Entity<Town<T>> for House {
    type Event = Post;

    fn handle(&mut self, post: Post, cx: &mut Context<'_, Self, Town<T>>) {
        let town = cx.world();
        self.hash = fold(fold(self.hash, post.value()), town.hash);
        let Post::Parcel(_) = post else { return };
        let mut draw =
            |below: u32| (cx.rng().next_u64() ^ self.hash >> 32) % u64::from(below.max(1));
        let (other, choice) = (EntityId::new(draw(town.ids)), draw(16));
        let (ticks, phase) = (u64::from(town.reach) + 1 + draw(3), draw(2) as u8 * 7);
        let soon = after(T::delay(ticks)).phase(phase);
        let late = after(T::delay(ticks + 6));
        let note = Post::Note(format!("{:x}", self.hash as u16));
        cx.send(other, Post::Parcel(self.hash), soon);
        match choice {
            0 | 1 => cx.schedule(note, after(T::delay(0)).phase(cx.phase())),
            2 | 3 => self.keys.push(cx.send_keyed(other, note, late)),
            4 => self.keys.push(cx.schedule_keyed(note, late)),
            5 => self
                .keys
                .push(cx.send_periodic(cx.id(), note, soon, T::delay(3))),
            6 => self.keys.push(cx.send_keyed(EntityId::SERIAL, note, late)),
            7..=9 => {
                // One that is too near for the lookahead fails, which is part of the result too.
                let cancelled = self.keys.pop().and_then(|key| cx.cancel(key));
                self.hash = fold(self.hash, cancelled.map_or(0, |post| post.value()));
            }
            10 => {
                let own = self.keys.pop_if(|key| key.entity() == cx.id());
                self.keys
                    .extend(own.and_then(|key| cx.reschedule(key, late)));
            }
            11 => cx.spawn(House::default(), Post::Parcel(self.hash), soon),
            12 if self.hash >> 62 == 0 => cx.despawn_at(other, late),
            13 => cx.send(EntityId::SERIAL, note, soon),
            _ => cx.emit((cx.id(), self.hash)),
        }
    }

    fn handle_serial(post: Post, sim: &mut Sim<T>) -> Result<(), Error<T>> {
        let hash = fold(fold(sim.world().hash, post.value()), sim.rng().next_u64());
        let cancelled = sim.world().alarm.and_then(|key| sim.cancel(key));
        let id = sim.spawn(House::default());
        sim.send(id, Post::Parcel(hash), after(T::delay(1)))?;
        let alarm = sim.send_keyed(id, post, after(T::delay(4)))?;
        sim.emit((EntityId::SERIAL, cancelled.map_or(0, |post| post.value())));
        *sim.world_mut() = Town {
            ids: id.index() as u32,
            hash,
            changed: sim.now(),
            alarm: Some(alarm),
            ..*sim.world()
        };
        Ok(())
    }

    fn undelivered(post: Post, to: EntityId, _: T) -> Option<(EntityId, u64)> {
        Some((to, post.value()))
    }
}

/// A town at its start. A `reach` of 0 declares no lookahead.
pub fn town<T: Clock>(seed: u64, houses: u32, reach: u32) -> Sim<T> {
    let world = Town {
        reach,
        ids: houses,
        hash: 0,
        changed: T::ZERO,
        alarm: None,
    };
    let mut sim = Sim::with_world(world).seed(seed).round_limit(50);
    if reach > 0 {
        sim = sim.lookahead(T::delay(reach.into()));
    }
    sim.extend((0..houses).map(|_| House::default()));
    for id in (0..houses.into()).map(EntityId::new) {
        sim.send(id, Post::Parcel(id.index()), T::at(id.index() % 3))
            .unwrap();
    }
    sim.despawn(EntityId::new(1));
    let bell = Post::Note("bell".into());
    sim.send_periodic(EntityId::SERIAL, bell, T::at(2), T::delay(7))
        .unwrap();
    sim
}

/// Adds outside events, of which the first is late.
pub fn visit<T: Clock>(sim: &Sim<T>) {
    for (to, time) in [
        (0, T::ZERO),
        (2, T::at(9)),
        (2, T::at(9)),
        (0, T::at(END - 2)),
    ] {
        let post = Post::Note(format!("{}", sim.queue().len()));
        sim.queue().enqueue((EntityId::new(to), post), time);
    }
}

/// Keeps a small model parallel, in ways that keep changing.
pub fn scattered<T: Clock>(sim: Sim<T>, seed: u64) -> Sim<T> {
    sim.placement(Placement::Random(seed))
}

/// Runs to `ticks`, past any failures.
pub fn run_to<T: Clock>(sim: &mut Sim<T>, ticks: u64) {
    while sim.run_until(T::at(ticks)).is_err() {}
}

/// Runs to the end, and describes all that can be seen there.
pub fn ending<T: Clock>(mut sim: Sim<T>) -> String {
    run_to(&mut sim, END);
    let records: Vec<_> = sim.drain_records().collect();
    let draw = sim.rng().next_u64();
    let houses: Vec<_> = sim.entities().collect();
    let stats = sim.stats();
    let counts = (stats.events, stats.late, stats.undelivered, sim.pending());
    let seen = (counts, draw, sim.world(), houses, records);
    // As bytes, since keys do not promise to print the same in every version.
    format!("{counts:?} {:016x}", digest(&seen))
}

pub fn digest(value: &impl Serialize) -> u64 {
    let bytes = postcard::to_allocvec(value).unwrap();
    bytes.into_iter().map(u64::from).fold(1, fold)
}

pub fn bytes<T: Clock>(sim: &mut Sim<T>) -> Vec<u8> {
    let mut bytes = Vec::new();
    sim.save_to(&mut bytes).unwrap();
    bytes
}

/// An event for executors. It is not `Clone`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Job(pub u64);

pub fn workshop<T: Clock>(jobs: u64) -> Executor<Job, T> {
    let mut executor = Executor::default();
    for job in 0..jobs {
        executor.schedule(Job(job), T::at(job % 3)).unwrap();
    }
    executor
}

pub fn work<T: Clock>(Job(job): Job, cx: &mut ExecutorContext<'_, Job, T>) -> u64 {
    let next = fold(job, 1);
    let (ticks, phase) = (next >> 62, (next >> 61 & 1) as u8);
    let phase = if ticks == 0 {
        phase.max(cx.phase())
    } else {
        phase
    };
    if cx.now() < T::at(END) {
        cx.schedule(Job(next), after(T::delay(ticks)).phase(phase));
    }
    job
}

/// What the remaining handlers return, in order, and the counts at the end.
pub fn results<T: Clock>(mut executor: Executor<Job, T>) -> (Vec<u64>, u64, u64) {
    let mut results = Vec::new();
    while executor.pending() > 0 {
        executor.step_into(&mut results, work).unwrap();
    }
    (results, executor.stats().events, executor.stats().late)
}
