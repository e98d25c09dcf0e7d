//! Times a customer or a hold in three small models of processes.

#[path = "../common/mod.rs"]
mod common;
mod workloads;

use std::num::{NonZeroU32, NonZeroU64};
use std::process::ExitCode;

use common::{Arguments, Fallible, Summary};
use workloads::Workload;

const USAGE: &str =
    "processes store|resource|hold [--count N] [--processes N] [--in-simulation] [--json]";

fn measure(arguments: &mut Arguments) -> Fallible<Summary> {
    let (workload, usual_count) = match arguments.operand("the workload")?.to_str() {
        Some("store") => (Workload::Store, 1_000_000),
        Some("resource") => (Workload::Resource, 1_000_000),
        Some("hold") => {
            let processes = arguments.take("processes")?.map_or(30_000, NonZeroU32::get);
            if processes > 10_000_000 {
                return Err("--processes is at most 10,000,000".into());
            }
            (Workload::Hold(processes), 3_000_000)
        }
        _ => return Err("the workload is store, resource or hold".into()),
    };
    let count = arguments
        .take("count")?
        .map_or(usual_count, NonZeroU64::get);
    let in_simulation = arguments.take_raw("in-simulation").is_some();
    arguments.finish()?;

    let outcome = if in_simulation {
        workload.as_entity(count)?
    } else {
        workload.alone(count)?
    };
    if outcome.count == 0 {
        return Err("no hold ended: raise --count".into());
    }
    let nanos = outcome.elapsed.as_nanos() as f64 / outcome.count as f64;
    Ok(Summary::default()
        .with("ns", format_args!("{nanos:.1}"))
        .with("mean_time", outcome.mean_time))
}

fn main() -> ExitCode {
    common::summarize(USAGE, measure)
}

#[test]
fn times_are_near_the_theory() {
    let in_system = 1.0 / (1.0 - workloads::ARRIVAL_RATE);
    for (workload, expected, tolerance) in [
        (Workload::Store, in_system, 0.3),
        (Workload::Resource, in_system, 0.3),
        (Workload::Hold(100), 1.0, 0.02),
    ] {
        for run in [Workload::alone, Workload::as_entity] {
            let time = run(workload, 50_000).unwrap().mean_time;
            assert!(
                (time / expected - 1.0).abs() < tolerance,
                "{workload:?}: {time}"
            );
        }
    }
}
