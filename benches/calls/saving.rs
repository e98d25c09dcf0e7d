//! Checkpoints in memory, beside building the same state anew. The `checkpoint` target uses files.

use cotick::Executor;

use crate::Call;
use crate::executor::scheduled;
use crate::model::{Event, Sim, loaded};

pub fn calls() -> Vec<Call> {
    let simulation = |len| loaded(len, Event::Add);
    vec![
        Call::new("simulation/save_to+load_from")
            .by("save and load", simulation, |sim, _| {
                let mut bytes = Vec::new();
                sim.save_to(&mut bytes).unwrap();
                *sim = Sim::load_from(&bytes[..], 1).unwrap();
                sim.pending() as u64
            })
            .by("set up anew", simulation, move |sim, len| {
                *sim = simulation(len);
                len
            }),
        Call::new("executor/save_to+load_from")
            .by("save and load", scheduled, |executor, _| {
                let mut bytes = Vec::new();
                executor.save_to(&mut bytes).unwrap();
                *executor = Executor::load_from(&bytes[..], 1).unwrap();
                executor.pending() as u64
            })
            .by("set up anew", scheduled, |executor, len| {
                *executor = scheduled(len);
                len
            }),
    ]
}
