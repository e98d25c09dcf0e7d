//! What more workers cost. The pool is kept blocked, so the caller runs them all in turn, and two
//! cores can show the total work of 64.

use std::sync::{Arc, Barrier};

use cotick::{Context, Entity, EntityId, Placement, Simulation, after};
use cotick_benches::random::{draw, seed};
use cotick_benches::{Case, Sample};
use rayon::ThreadPoolBuilder;

struct Node {
    state: u64,
    entities: u64,
}

impl Entity for Node {
    type Event = u64;

    #[inline]
    fn handle(&mut self, payload: u64, cx: &mut Context<Self>) {
        let x = draw(&mut self.state);
        let to = std::hint::select_unpredictable(
            x & 3 == 0,
            ((x >> 32) * self.entities) >> 32,
            cx.id().index(),
        );
        cx.send(EntityId::new(to), payload ^ x, after(1 + (x >> 2) % 16));
    }
}

fn run(workers: usize, entities: u64, pending: u64, windows: u64) -> Sample {
    let pool = Arc::new(
        ThreadPoolBuilder::new()
            .num_threads(workers)
            .build()
            .unwrap(),
    );
    let gate = Arc::new(Barrier::new(workers + 1));
    let held = gate.clone();
    pool.spawn_broadcast(move |_| (0..2).for_each(|_| _ = held.wait()));
    gate.wait();
    let mut simulation = Simulation::new()
        .pool(pool)
        .placement(Placement::Even)
        .lookahead(1);
    simulation.extend((0..entities).map(|id| Node {
        state: seed(id),
        entities,
    }));
    for nth in 0..pending {
        simulation
            .send(EntityId::new(nth % entities), 0, seed(!nth) % 16)
            .unwrap();
    }
    let sample = Sample::of(|| {
        while simulation.stats().windows < windows {
            simulation.run_for(16).unwrap();
        }
        simulation.stats().windows
    });
    gate.wait();
    sample
}

/// Times are for each window.
pub fn cases() -> Vec<Case> {
    let case = |name: &str, entities, pending, windows| {
        [1, 2, 4, 8, 16, 32, 64].into_iter().fold(
            Case::new(format!("workers/{name}")),
            |case, workers| {
                case.with(format!("{workers} workers"), move || {
                    run(workers, entities, pending, windows)
                })
            },
        )
    };
    vec![
        case("one event a window", 64, 1, 5000),
        case("31,000 events a window", 65_536, 262_144, 160),
    ]
}
