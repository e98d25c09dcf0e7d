//! PHOLD on the engine, beside the serial loops.

#![allow(unexpected_cfgs, reason = "the command's features mean nothing here")]

use cotick::Simulation;
use cotick_benches::{Case, Sample, serial as queues};

#[path = "../../src/bin/cotick/phold/model.rs"]
#[allow(dead_code)]
mod model;
mod mpi;
#[path = "../../src/bin/cotick/phold/serial.rs"]
mod serial;

use model::{Delay, Node, Phold};
use queues::{Buckets, Heap, Queue};
use serial::{Event, SerialLoop};

/// A run from the start, without the set-up, of about `events` events.
#[derive(Clone, Copy)]
struct Run {
    phold: Phold,
    events: f64,
}

type Sim = Simulation<Node, Phold>;

impl Run {
    fn engine(self, threads: usize) -> impl FnMut() -> Sample {
        self.engine_with(threads, |simulation| simulation)
    }

    fn engine_with(self, threads: usize, setting: fn(Sim) -> Sim) -> impl FnMut() -> Sample {
        move || {
            let mut simulation = setting(self.phold.simulation(threads).unwrap());
            let sample = Sample::of(|| {
                simulation
                    .run_until(self.phold.time_for(self.events))
                    .unwrap();
                simulation.stats().events
            });
            assert_eq!(
                simulation.pending() as u64,
                self.phold.entities * self.phold.events
            );
            sample
        }
    }

    /// The slow loops run a `share` of the events. Their cost for each is the same throughout.
    fn serial<Q: Queue<Event>>(self, share: f64) -> impl FnMut() -> Sample {
        move || {
            let mut serial = SerialLoop::<Q>::new(self.phold);
            Sample::of(|| {
                serial.run_until(self.phold.time_for(self.events * share));
                serial.events
            })
        }
    }

    fn case(self, name: &str) -> Case {
        Case::new(format!("phold/{name}"))
            .with("cotick, 2 threads", self.engine(2))
            .with("cotick, 1 thread", self.engine(1))
    }

    fn against_serial(self, name: &str) -> Case {
        let buckets_share = if self.phold.delay == Delay::Tick {
            1.0
        } else {
            0.1
        };
        self.case(name)
            .with("BinaryHeap", self.serial::<Heap<_>>(0.1))
            .with("BTreeMap buckets", self.serial::<Buckets<_>>(buckets_share))
    }
}

fn main() {
    let mut cases = Vec::new();
    for (delay, kind) in [(Delay::Tick, "tick"), (Delay::Continuous, "continuous")] {
        for (entities, events) in [(1024, 8e6), (65_536, 8e6), (1_048_576, 30e6)] {
            let run = Run {
                phold: Phold::new(entities, delay),
                events,
            };
            cases.push(run.against_serial(&format!("cell/{kind}/{entities}")));
        }
        let run = Run {
            phold: Phold {
                work: 400,
                ..Phold::new(65_536, delay)
            },
            events: 4e5,
        };
        cases.push(run.case(&format!("work/{kind}")));
        let run = Run {
            phold: Phold::new(8, delay),
            events: 2e6,
        };
        cases.push(run.against_serial(&format!("narrow/{kind}/8")));
    }
    let run = Run {
        phold: Phold {
            work: 800,
            skew: true,
            ..Phold::new(4096, Delay::Tick)
        },
        events: 1e6,
    };
    cases.push(run.case("skew"));
    for entities in [1024, 65_536] {
        let run = Run {
            phold: Phold {
                lookahead: 0,
                ..Phold::new(entities, Delay::Continuous)
            },
            events: 3e6,
        };
        cases.push(run.against_serial(&format!("narrow/no-lookahead/{entities}")));
        for (work, events) in [(0, 3e6), (25, 2e6), (400, 3e5)] {
            let run = Run {
                phold: Phold { work, ..run.phold },
                events,
            };
            cases.push(
                Case::new(format!("phold/speculate/{entities}/work-{work}"))
                    .with("cotick, 2 threads", run.engine_with(2, Sim::speculate))
                    .with("cotick, 1 thread", run.engine(1))
                    .with("BinaryHeap", run.serial::<Heap<_>>(0.2)),
            );
        }
    }
    for work in [0, 400] {
        let run = Run {
            phold: Phold {
                work,
                ..Phold::new(65_536, Delay::Tick)
            },
            events: 8e6 / (1.0 + work as f64 / 20.0),
        };
        cases.push(
            run.case(&format!("surplus-threads/work-{work}"))
                .with("cotick, 8 threads", run.engine(8)),
        );
    }
    cotick_benches::run(cases.into_iter().chain(mpi::cases()));
}
