//! Checkpoints in version 1 of the format. Every later version must load these very files.

use cotick::{Executor, FloatTime, Nanos};

use crate::model::{Clock, Job, Sim, digest, ending, results, run_to, town, visit, work, workshop};

pub const SIMULATION: &[u8] = include_bytes!("version1/simulation.cotick");
const LOOKAHEAD: &[u8] = include_bytes!("version1/lookahead.cotick");
pub const EXECUTOR: &[u8] = include_bytes!("version1/executor.cotick");

/// The run that was saved, at its pause.
fn paused<T: Clock>(seed: u64, reach: u32) -> Sim<T> {
    let mut sim = town::<T>(seed, 8, reach);
    run_to(&mut sim, 1);
    visit(&sim);
    run_to(&mut sim, 8);
    let _ = sim.step();
    sim
}

fn paused_executor() -> Executor<Job, Nanos> {
    let mut executor = workshop(6);
    for _ in 0..5 {
        executor.step_into(&mut Vec::new(), work).unwrap();
    }
    executor.queue().enqueue(Job(70), Nanos::at(0));
    executor.queue().enqueue(Job(71), Nanos::at(9));
    executor
}

#[test]
fn a_simulation() {
    let loaded = Sim::<u64>::load_from(SIMULATION, 2).unwrap();
    assert_eq!(ending(loaded), "(117, 1, 15, 14) f869c3650050304b");
    assert_eq!(
        ending(paused::<u64>(32, 0)),
        "(117, 1, 15, 14) f869c3650050304b"
    );
}

#[test]
fn a_simulation_with_a_lookahead_and_float_times() {
    let loaded = Sim::<FloatTime>::load_from(LOOKAHEAD, 2).unwrap();
    assert_eq!(ending(loaded), "(86, 1, 5, 20) 12c99d61fc4f9f70");
    assert_eq!(
        ending(paused::<FloatTime>(374, 2)),
        "(86, 1, 5, 20) 12c99d61fc4f9f70"
    );
}

#[test]
fn an_executor() {
    let loaded = results(Executor::<Job, Nanos>::load_from(EXECUTOR, 2).unwrap());
    assert_eq!(digest(&loaded), 0x28f6_1990_6f88_74ba);
    assert_eq!(loaded, results(paused_executor()));
}
