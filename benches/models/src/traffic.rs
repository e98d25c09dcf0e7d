//! Road traffic in a city of 10,000 junctions with signals. Cars queue at the stop lines, and cross
//! one at a time on green. Time is in seconds, and each finished trip is a record.

use std::collections::{BinaryHeap, VecDeque};

use cotick::realtime::Checksum;
use cotick::{Context, Entity, EntityId, FloatTime, Timed, after};

use crate::keyed::Keyed;
use crate::random::mix;
use crate::suite::{Run, Setting, Suite};

const SIDE: u32 = 100;
const CARS: u32 = 100_000;
const GREEN: f64 = 30.0;
/// The time between two cars over one stop line.
const HEADWAY: f64 = 1.9;
/// No car gets from one junction to the next sooner.
const SHORTEST_DRIVE: f64 = 10.0;

#[derive(Clone, Copy)]
struct Car {
    set_out: f64,
    /// The state of its random numbers.
    luck: u64,
    goal: u32,
}

impl Car {
    fn draw(&mut self) -> f64 {
        self.luck = mix(self.luck);
        (self.luck >> 11) as f64 / (1u64 << 53) as f64
    }

    fn set_out(&mut self, now: f64, from: u32) {
        let mut near = |x: u32| {
            (x + (self.draw() * 21.0) as u32)
                .saturating_sub(10)
                .min(SIDE - 1)
        };
        self.goal = near(from / SIDE) * SIDE + near(from % SIDE);
        self.set_out = now;
    }
}

/// An approach is a heading: east, west, south or north.
#[derive(Clone, Copy)]
enum Event {
    Arrive(u8, Car),
    /// The stop line of an approach is free again.
    Clear(u8),
    Switch,
}

/// What a junction needs of a scheduler.
trait Roads {
    fn now(&self) -> f64;
    fn send(&mut self, to: u32, event: Event, delay: f64);
    fn trip(&mut self, seconds: f64);
}

#[derive(Clone, Default)]
struct Junction {
    queues: [VecDeque<Car>; 4],
    crossing: [bool; 4],
    /// 0 for east and west, or 1 for south and north.
    green: u8,
}

impl Junction {
    #[inline(always)]
    fn on(&mut self, me: u32, event: Event, roads: &mut impl Roads) {
        match event {
            Event::Arrive(approach, mut car) => {
                if car.goal == me {
                    roads.trip(roads.now() - car.set_out);
                    car.set_out(roads.now(), me);
                }
                self.queues[usize::from(approach)].push_back(car);
                self.release(me, approach, roads);
            }
            Event::Clear(approach) => {
                self.crossing[usize::from(approach)] = false;
                self.release(me, approach, roads);
            }
            Event::Switch => {
                self.green ^= 1;
                self.release(me, 2 * self.green, roads);
                self.release(me, 2 * self.green + 1, roads);
            }
        }
    }

    fn release(&mut self, me: u32, approach: u8, roads: &mut impl Roads) {
        let index = usize::from(approach);
        if approach / 2 != self.green || self.crossing[index] {
            return;
        }
        let Some(mut car) = self.queues[index].pop_front() else {
            return;
        };
        self.crossing[index] = true;
        roads.send(me, Event::Clear(approach), HEADWAY);
        let (heading, next) = match car.goal {
            goal if goal % SIDE > me % SIDE => (0, me + 1),
            goal if goal % SIDE < me % SIDE => (1, me - 1),
            goal if goal > me => (2, me + SIDE),
            goal if goal < me => (3, me - SIDE),
            _ => (approach, me),
        };
        let drive = SHORTEST_DRIVE + 20.0 * car.draw();
        roads.send(next, Event::Arrive(heading, car), drive);
    }
}

/// Each car's first junction, event and time.
fn cars() -> impl Iterator<Item = (u32, Event, f64)> {
    (0..CARS).map(|number| {
        let mut car = Car {
            set_out: 0.0,
            luck: number.into(),
            goal: 0,
        };
        let (junction, time) = (number % (SIDE * SIDE), GREEN * car.draw());
        car.set_out(time, junction);
        (
            junction,
            Event::Arrive((number / (SIDE * SIDE) % 4) as u8, car),
            time,
        )
    })
}

/// When a signal first switches. Adding periods to it never rounds.
fn offset(junction: u32) -> f64 {
    (mix(junction.into()) % (30 << 20)) as f64 / f64::from(1 << 20)
}

type City = Timed<FloatTime, f64>;

impl Roads for Context<'_, Junction, City> {
    fn now(&self) -> f64 {
        Context::now(self).get()
    }

    fn send(&mut self, to: u32, event: Event, delay: f64) {
        Context::send(self, EntityId::new(to.into()), event, after(delay));
    }

    fn trip(&mut self, seconds: f64) {
        self.emit(seconds);
    }
}

impl Entity<City> for Junction {
    type Event = Event;

    fn handle(&mut self, event: Event, cx: &mut Context<Self, City>) {
        self.on(cx.id().index() as u32, event, cx);
    }
}

fn on_cotick(seconds: u64, setting: Setting) -> Run<u64> {
    let mut sim = setting
        .simulation(City::default())
        .lookahead(SHORTEST_DRIVE);
    for junction in 0..SIDE * SIDE {
        let id = sim.spawn(Junction::default());
        sim.send_periodic(id, Event::Switch, after(offset(junction)), GREEN)
            .unwrap();
    }
    for (junction, event, time) in cars() {
        sim.send(EntityId::new(junction.into()), event, after(time))
            .unwrap();
    }
    let mut trips = Vec::new();
    let run = Run::of(|| {
        sim.run_for(seconds as f64).unwrap();
        trips.extend(sim.drain_records());
    });
    run.giving(Checksum::of(trips.into_iter().map(f64::to_bits)))
        .with_stats(sim.stats())
}

/// The key is the bits of the time.
type Item = Keyed<u64, (u32, Event)>;

/// A bucket is shorter than any delay, so it is complete when its turn comes.
const BUCKETS_A_SECOND: u64 = 256;
const BUCKETS: usize = 32 * BUCKETS_A_SECOND as usize;

struct Plain<const RING: bool> {
    now: f64,
    heap: BinaryHeap<Item>,
    ring: Vec<Vec<Item>>,
    trips: Vec<f64>,
}

impl<const RING: bool> Roads for Plain<RING> {
    fn now(&self) -> f64 {
        self.now
    }

    fn send(&mut self, to: u32, event: Event, delay: f64) {
        let time = self.now + delay;
        let item = Item {
            key: time.to_bits(),
            event: (to, event),
        };
        if RING {
            self.ring[(time * BUCKETS_A_SECOND as f64) as usize % BUCKETS].push(item);
        } else {
            self.heap.push(item);
        }
    }

    fn trip(&mut self, seconds: f64) {
        self.trips.push(seconds);
    }
}

fn plain<const RING: bool>(seconds: u64) -> Run<u64> {
    let mut roads = Plain::<RING> {
        now: 0.0,
        heap: BinaryHeap::new(),
        ring: vec![Vec::new(); BUCKETS],
        trips: Vec::new(),
    };
    let mut junctions = vec![Junction::default(); (SIDE * SIDE) as usize];
    (0..SIDE * SIDE).for_each(|junction| roads.send(junction, Event::Switch, offset(junction)));
    cars().for_each(|(junction, event, time)| roads.send(junction, event, time));
    let mut handle = |Item {
                          key,
                          event: (to, event),
                      },
                      roads: &mut Plain<RING>| {
        roads.now = f64::from_bits(key);
        if let Event::Switch = event {
            roads.send(to, event, GREEN);
        }
        junctions[to as usize].on(to, event, roads);
    };
    let run = Run::of(|| {
        let mut due = Vec::new();
        for bucket in 0..if RING { seconds * BUCKETS_A_SECOND } else { 0 } {
            std::mem::swap(&mut due, &mut roads.ring[bucket as usize % BUCKETS]);
            due.sort_unstable_by_key(|item| item.key);
            due.drain(..).for_each(|item| handle(item, &mut roads));
        }
        while let Some(item) = roads
            .heap
            .pop()
            .filter(|item| item.key < (seconds as f64).to_bits())
        {
            handle(item, &mut roads);
        }
    });
    run.giving(Checksum::of(roads.trips.into_iter().map(f64::to_bits)))
}

pub fn cases(suite: &mut Suite) {
    let seconds = suite.length(600);
    suite
        .case("traffic")
        .against("ring of buckets", || plain::<true>(seconds))
        .against("heap", || plain::<false>(seconds))
        .run(|setting| on_cotick(seconds, setting));
}
