//! Models of other shapes than PHOLD's. Each event updates its entity and sends one more.

use std::hint::{black_box, select_unpredictable};
use std::marker::PhantomData;

use cotick::{Context, Entity, EntityId, FloatTime, Simulation, Time, World};
use cotick_benches::random::{draw, seed};
use cotick_benches::serial::{Buckets, Heap, Queue};
use cotick_benches::{Case, Sample};

#[derive(Clone, Copy)]
enum Delay {
    /// 1 to 16 ticks.
    Ticks,
    /// The next tick, so that all events share one time.
    Next,
    /// 1 to 16 ticks, but one time in eight about a million.
    Bimodal,
    /// Into the first four ticks of the next thousand.
    Bursts,
    /// Up to 2^30 ticks, and at least a sixteenth of that.
    Scattered,
}

#[derive(Clone, Copy)]
enum Target {
    /// Another entity one time in four.
    Mostly,
    Own,
    /// The entity half-way round, which is on another worker.
    Opposite,
    First,
}

#[derive(Clone, Copy)]
struct Shape {
    entities: u64,
    pending: u64,
    delay: Delay,
    target: Target,
    events: u64,
    stepping: bool,
    /// Only one id in 2 to this power is alive.
    gaps: u32,
}

trait Payload: Send + 'static {
    fn new() -> Self;
    fn word(&mut self) -> &mut u64;
}

impl<const WORDS: usize> Payload for [u64; WORDS] {
    fn new() -> Self {
        [0; WORDS]
    }

    fn word(&mut self) -> &mut u64 {
        &mut self[0]
    }
}

impl<P: Payload> Payload for Box<P> {
    fn new() -> Self {
        Box::new(P::new())
    }

    fn word(&mut self) -> &mut u64 {
        P::word(self)
    }
}

/// A type of time, by its relation to the serial loops' ticks.
trait Clock: Time {
    fn from_ticks(ticks: u64) -> Self;
    fn ticks(self) -> u64;
    fn lookahead(ticks: u64) -> Self::Delay;
}

impl Clock for u64 {
    fn from_ticks(ticks: u64) -> Self {
        ticks
    }

    fn ticks(self) -> u64 {
        self
    }

    fn lookahead(ticks: u64) -> u64 {
        ticks
    }
}

const FLOAT_TICK: f64 = 1.0 / (1 << 20) as f64;

impl Clock for FloatTime {
    fn from_ticks(ticks: u64) -> Self {
        Self::new(Self::lookahead(ticks)).unwrap()
    }

    fn ticks(self) -> u64 {
        (self.get() / FLOAT_TICK) as i64 as u64
    }

    fn lookahead(ticks: u64) -> f64 {
        ticks as i64 as f64 * FLOAT_TICK
    }
}

struct Model<T>(Shape, PhantomData<T>);
struct Node<P>(u64, PhantomData<P>);

impl<T: Clock> World for Model<T> {
    type Time = T;
    type Record = ();
}

impl<P: Payload, T: Clock> Entity<Model<T>> for Node<P> {
    type Event = P;

    #[inline]
    fn handle(&mut self, mut event: P, cx: &mut Context<Self, Model<T>>) {
        let (shape, now) = (&cx.world().0, cx.now().ticks());
        let (to, time) = shape.react(
            &mut self.0,
            cx.id().index() >> shape.gaps,
            now,
            event.word(),
        );
        cx.send(EntityId::new(to << shape.gaps), event, T::from_ticks(time));
    }
}

impl Shape {
    /// The receiver and time of the next event.
    #[inline(always)]
    fn react(&self, state: &mut u64, id: u64, now: u64, word: &mut u64) -> (u64, u64) {
        let x = draw(state);
        *word ^= x;
        let to = match self.target {
            Target::Mostly => {
                select_unpredictable(x & 3 == 0, ((x >> 32) * self.entities) >> 32, id)
            }
            Target::Own => id,
            Target::Opposite => self.entities - 1 - id,
            Target::First => 0,
        };
        let time = match self.delay {
            Delay::Ticks => now + 1 + (x >> 2) % 16,
            Delay::Next => now + 1,
            Delay::Bimodal => now + 1 + (x >> 5) % select_unpredictable(x & 28 == 0, 1 << 21, 16),
            Delay::Bursts => (now / 1024 + 1) * 1024 + (x >> 2) % 4,
            Delay::Scattered => now + self.lookahead() + (x >> 2) % (1 << 30),
        };
        (to, time)
    }

    fn lookahead(&self) -> u64 {
        if let Delay::Scattered = self.delay {
            1 << 26
        } else {
            1
        }
    }

    fn first_events(self) -> impl Iterator<Item = (u64, u64)> {
        (0..self.pending)
            .map(move |nth| self.react(&mut seed(!nth), nth % self.entities, 0, &mut 0))
    }

    fn on_engine<P: Payload, T: Clock>(self, threads: usize) -> Sample {
        let world = Model::<T>(self, PhantomData);
        let mut simulation = Simulation::with_world(world)
            .threads(threads)
            .lookahead(T::lookahead(self.lookahead()));
        let ids = 0..self.entities << self.gaps;
        simulation.extend(
            ids.clone()
                .map(|id| Node::<P>(seed(id >> self.gaps), PhantomData)),
        );
        for id in ids.filter(|id| id.trailing_zeros() < self.gaps) {
            simulation.despawn(EntityId::new(id));
        }
        for (to, time) in self.first_events() {
            simulation
                .send(
                    EntityId::new(to << self.gaps),
                    P::new(),
                    T::from_ticks(time),
                )
                .unwrap();
        }
        let mut stretch = self.lookahead();
        let sample = Sample::of(|| {
            while simulation.stats().events < self.events {
                let before = simulation.stats().events;
                if self.stepping {
                    simulation.step().unwrap();
                } else {
                    simulation.run_for(T::lookahead(stretch)).unwrap();
                    stretch <<= u32::from(simulation.stats().events - before < self.events / 64);
                }
            }
            simulation.stats().events
        });
        assert_eq!(simulation.pending() as u64, self.pending);
        sample
    }

    fn on_loop<P: Payload, Q: Queue<(u64, P)>>(self, events: u64) -> Sample {
        let mut states: Vec<_> = (0..self.entities).map(seed).collect();
        let mut queue = Q::default();
        self.first_events()
            .for_each(|(to, time)| queue.push(time, (to, P::new())));
        Sample::of(|| {
            for _ in 0..events {
                let (now, (id, mut event)) = queue.pop().unwrap();
                let (to, time) = self.react(&mut states[id as usize], id, now, event.word());
                queue.push(time, (to, event));
            }
            black_box(&states);
            events
        })
    }

    fn case<P: Payload, T: Clock>(self, name: &str) -> Case {
        let is_sparse = matches!(self.delay, Delay::Scattered);
        let bucket_events = if is_sparse {
            self.events / 8
        } else {
            self.events
        };
        Case::new(format!("shape/{name}"))
            .with("cotick, 2 threads", move || self.on_engine::<P, T>(2))
            .with("cotick, 1 thread", move || self.on_engine::<P, T>(1))
            .with("BinaryHeap", move || {
                self.on_loop::<P, Heap<_>>(self.events / 8)
            })
            .with("BTreeMap buckets", move || {
                self.on_loop::<P, Buckets<_>>(bucket_events)
            })
    }
}

pub fn cases() -> Vec<Case> {
    type Word = [u64; 1];
    let usual = Shape {
        entities: 16_384,
        pending: 65_536,
        delay: Delay::Ticks,
        target: Target::Mostly,
        events: 4_000_000,
        stepping: false,
        gaps: 0,
    };
    let scattered = Shape {
        delay: Delay::Scattered,
        ..usual
    };
    let huge = Shape {
        entities: 10_000_000,
        pending: 10_000_000,
        events: 30_000_000,
        ..usual
    };
    let case = Shape::case::<Word, u64>;
    vec![
        case(usual, "usual"),
        Shape {
            events: 2_000_000,
            ..usual
        }
        .case::<[u64; 32], u64>("256-byte events"),
        usual.case::<Box<[u64; 32]>, u64>("boxed events"),
        scattered.case::<Word, FloatTime>("float times"),
        usual.case::<Word, FloatTime>("float ticks"),
        case(
            Shape {
                delay: Delay::Bursts,
                ..usual
            },
            "bursts",
        ),
        case(
            Shape {
                delay: Delay::Bimodal,
                ..usual
            },
            "bimodal delays",
        ),
        case(
            Shape {
                delay: Delay::Next,
                ..usual
            },
            "all at one time",
        ),
        case(
            Shape {
                delay: Delay::Next,
                target: Target::Own,
                pending: 16_384,
                ..usual
            },
            "every entity, every tick",
        ),
        case(
            Shape {
                target: Target::First,
                ..usual
            },
            "all to one entity",
        ),
        case(
            Shape {
                target: Target::Opposite,
                ..usual
            },
            "all remote",
        ),
        case(
            Shape {
                stepping: true,
                ..usual
            },
            "stepping wide batches",
        ),
        case(
            Shape {
                stepping: true,
                events: 1_000_000,
                ..scattered
            },
            "stepping batches of one",
        ),
        case(Shape { gaps: 2, ..usual }, "three ids in four despawned"),
        case(huge, "ten million entities"),
    ]
}
