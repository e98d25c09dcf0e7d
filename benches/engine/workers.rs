//! What more workers cost. The pool is kept blocked, so the caller runs them all in turn, and two
//! cores can show the total work of 64.

use std::sync::{Arc, Barrier};

use cotick::{Context, Entity, EntityId, Placement, Simulation, after};
use cotick_benches::random::{draw, seed};
use cotick_benches::{Case, Sample};
use rayon::ThreadPoolBuilder;

#[derive(Clone)]
struct Node {
    state: u64,
    entities: u64,
    /// The longest delay, less one.
    mask: u64,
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
        cx.send(
            EntityId::new(to),
            payload ^ x,
            after(1 + (x >> 2 & self.mask)),
        );
    }
}

#[derive(Clone, Copy)]
struct Load {
    entities: u64,
    pending: u64,
    windows: u64,
    /// With continuous delays and no lookahead. Otherwise delays are 1 to 16 ticks.
    speculative: bool,
}

fn run(workers: usize, load: Load) -> Sample {
    let Load {
        entities,
        pending,
        windows,
        speculative,
    } = load;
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
    let simulation = Simulation::new().pool(pool).placement(Placement::Even);
    let (mut simulation, mask) = match speculative {
        true => (simulation.speculate(), (1 << 30) - 1),
        false => (simulation.lookahead(1), 15),
    };
    simulation.extend((0..entities).map(|id| Node {
        state: seed(id),
        entities,
        mask,
    }));
    for nth in 0..pending {
        simulation
            .send(EntityId::new(nth % entities), 0, seed(!nth) & mask)
            .unwrap();
    }
    let sample = Sample::of(|| {
        while simulation.stats().windows < windows {
            simulation.run_for(mask + 1).unwrap();
        }
        simulation.stats().windows
    });
    gate.wait();
    if speculative {
        let width = simulation.stats().events / simulation.stats().windows;
        println!("  ({entities} entities, {workers} workers: {width} events a window)");
    }
    sample
}

/// Times are for each window.
pub fn cases() -> Vec<Case> {
    let case = |name: &str, load: Load| {
        let counts = [1, 2, 4, 8, 16, 32, 64]
            .into_iter()
            .skip(load.speculative.into());
        counts.fold(Case::new(name), |case, workers| {
            case.with(format!("{workers} workers"), move || run(workers, load))
        })
    };
    let load = |entities, pending, windows, speculative| Load {
        entities,
        pending,
        windows,
        speculative,
    };
    let mut cases = vec![
        case("workers/one event a window", load(64, 1, 5000, false)),
        case(
            "workers/31,000 events a window",
            load(65_536, 262_144, 160, false),
        ),
    ];
    for entities in [1024, 65_536, 1_048_576] {
        cases.push(case(
            &format!("horizon/{entities}"),
            load(entities, 4 * entities, 200, true),
        ));
    }
    cases
}
