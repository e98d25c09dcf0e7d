//! An M/M/1 queue: one long run, and a study of many short ones. Every batch is one event, so this
//! is also where a fixed cost of the engine shows most.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use cotick::{Context, Entity, EntityId, FloatTime, Simulation, World, after};
use rand::RngExt;
use rand_distr::Exp1;
use rayon::prelude::*;

use crate::random::Stream;
use crate::suite::{Run, Setting, Suite};

struct Load(f64);

impl World for Load {
    type Time = FloatTime;
    type Record = ();
}

const SERVER: EntityId = EntityId::new(1);

#[derive(Clone)]
enum Event {
    Arrive,
    Depart,
}

#[derive(Clone)]
enum Actor {
    Source { left: u64 },
    Server { queue: VecDeque<f64>, total: f64 },
}

impl Entity<Load> for Actor {
    type Event = Event;

    fn handle(&mut self, event: Event, cx: &mut Context<Self, Load>) {
        match self {
            Actor::Source { left } => {
                cx.send(SERVER, Event::Arrive, after(0.0));
                let gap = cx.rng().sample::<f64, _>(Exp1) / cx.world().0;
                *left -= 1;
                if *left > 0 {
                    cx.schedule(Event::Arrive, after(gap));
                }
            }
            Actor::Server { queue, total } => {
                let begins = match event {
                    Event::Arrive => {
                        queue.push_back(cx.now().get());
                        queue.len() == 1
                    }
                    Event::Depart => {
                        *total += cx.now().get() - queue.pop_front().unwrap();
                        !queue.is_empty()
                    }
                };
                if begins {
                    let service: f64 = cx.rng().sample(Exp1);
                    cx.schedule(Event::Depart, after(service));
                }
            }
        }
    }
}

type Sim = Simulation<Actor, Load>;

fn run(sim: &mut Sim) {
    sim.run().unwrap();
}

/// The mean time in the system.
fn on_cotick(load: f64, customers: u64, seed: u64, setting: Setting, run: fn(&mut Sim)) -> f64 {
    let mut sim = setting.simulation(Load(load)).seed(seed);
    let source = sim.spawn(Actor::Source { left: customers });
    sim.spawn(Actor::Server {
        queue: VecDeque::new(),
        total: 0.0,
    });
    sim.send(source, Event::Arrive, after(0.0)).unwrap();
    run(&mut sim);
    let Actor::Server { total, .. } = sim[SERVER] else {
        unreachable!()
    };
    total / customers as f64
}

fn plain(load: f64, customers: u64, seed: u64) -> f64 {
    let (mut arrivals, mut services) = (Stream::new(seed, 0), Stream::new(seed, 1));
    let (mut queue, mut total, mut left) = (VecDeque::new(), 0.0, customers);
    let mut heap = BinaryHeap::from([Reverse((0, true))]);
    while let Some(Reverse((bits, arrival))) = heap.pop() {
        let now = f64::from_bits(bits);
        if arrival {
            queue.push_back(now);
            left -= 1;
            let gap = arrivals.sample::<f64, _>(Exp1) / load;
            if left > 0 {
                heap.push(Reverse(((now + gap).to_bits(), true)));
            }
        } else {
            total += now - queue.pop_front().unwrap();
        }
        let begins = if arrival {
            queue.len() == 1
        } else {
            !queue.is_empty()
        };
        if begins {
            heap.push(Reverse((
                (now + services.sample::<f64, _>(Exp1)).to_bits(),
                false,
            )));
        }
    }
    total / customers as f64
}

/// The mean at each of five loads over 30 replications, all `repeats` times over.
fn study(repeats: u64, run: impl Fn(f64, u64) -> f64 + Sync) -> Run<Vec<f64>> {
    const LOADS: [f64; 5] = [0.5, 0.6, 0.7, 0.8, 0.9];
    const REPLICATIONS: usize = 30;
    let job = |i: usize| run(LOADS[i / REPLICATIONS], (i % REPLICATIONS) as u64);
    let mean = |results: &[f64]| results.iter().sum::<f64>() / results.len() as f64;
    let mut results = Vec::new();
    let timed = Run::of(|| {
        for _ in 0..repeats {
            let jobs = (0..LOADS.len() * REPLICATIONS).into_par_iter();
            jobs.map(job).collect_into_vec(&mut results);
        }
    });
    timed.giving(results.chunks(REPLICATIONS).map(mean).collect())
}

pub fn cases(suite: &mut Suite) {
    let customers = suite.length(5_000_000);
    let long = |setting, run| Run::of(|| on_cotick(0.9, customers, 1, setting, run));
    suite
        .case("mm1/long")
        .against("heap", || Run::of(|| plain(0.9, customers, 1)))
        .run(|setting| long(setting, run));

    let repeats = suite.length(100);
    suite
        .case("mm1/150-short-runs")
        .against("heaps under par_iter", || {
            study(repeats, |load, seed| plain(load, 500, seed))
        })
        .run(|setting| {
            study(repeats, |load, seed| {
                on_cotick(load, 500, seed, setting, run)
            })
        });

    let run_while = |sim: &mut Sim| {
        sim.run_while(FloatTime::new(f64::MAX).unwrap(), || true)
            .unwrap();
    };
    let with_queue = |sim: &mut Sim| {
        let _queue = sim.queue().clone();
        run(sim);
    };
    for (name, variant) in [
        ("cost/run_while", run_while as fn(&mut Sim)),
        ("cost/unused-queue", with_queue),
    ] {
        suite
            .case(name)
            .against("run()", || long(Setting::Default, run))
            .run(|setting| long(setting, variant));
    }

    // Two customers are six events. Here the set-up is most of the work, and is timed.
    let runs = suite.length(100_000);
    let tiny = |setting| {
        let means = (0..runs).map(|seed| on_cotick(0.9, 2, seed, setting, run));
        Run::of(|| means.sum::<f64>())
    };
    suite
        .case("cost/six-events")
        .against("one thread", || tiny(Setting::OneThread))
        .run(tiny);
}
