//! The workloads of the `processes` example, on cotick and on odem-rs.
//!
//! Both draw from the same streams, so they must find the same mean time. The Python files here are the
//! same models on SimPy.

mod on_odem;
#[path = "../../examples/processes/workloads.rs"]
mod workloads;

use cotick_benches::{Case, Referee, Sample};

use on_odem::Spawning;
use workloads::{Outcome, Workload};

const COUNT: u64 = 1_000_000;

fn sample(outcome: Outcome) -> Sample {
    Sample {
        elapsed: outcome.elapsed,
        operations: outcome.count,
    }
}

fn case(name: &str, workload: Workload) -> Case {
    let referee = Referee::default();
    let checked = |run: Box<dyn Fn() -> Outcome>| {
        let referee = referee.clone();
        move || {
            let outcome = run();
            referee.check(0, outcome.mean_time.to_bits());
            sample(outcome)
        }
    };
    let odem = |spawning| checked(Box::new(move || on_odem::run(workload, spawning, COUNT)));
    let alone = checked(Box::new(move || workload.alone(COUNT).unwrap()));
    // An entity's streams depend on its id, so its mean time differs.
    let as_entity = move || sample(workload.as_entity(COUNT).unwrap());
    let case = Case::new(format!("processes/{name}"))
        .with("cotick, run", alone)
        .with("cotick, in a simulation", as_entity)
        .with("odem-rs, jobs", odem(Spawning::Jobs));
    match workload {
        Workload::Store => case,
        _ => case.with("odem-rs, agents", odem(Spawning::Agents)),
    }
}

fn main() {
    cotick_benches::run([
        case("store", Workload::Store),
        case("resource", Workload::Resource),
        case("hold", Workload::Hold(30_000)),
    ]);
}
