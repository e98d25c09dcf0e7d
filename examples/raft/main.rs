//! Tests Raft under crashes and a faulty network. `scenario.rs` is the test, and `protocol.rs` is Raft.
//!
//! ```text
//! cargo run --release --example raft -- --seeds 100000
//! cargo run --release --example raft -- --bug forget-vote
//! ```
//!
//! The summary goes to standard output, and a failure's timeline to standard error.

mod bug;
#[path = "../common/mod.rs"]
mod common;
mod message;
mod protocol;
mod scenario;
#[cfg(test)]
mod tests;

use std::process::ExitCode;
use std::time::Instant;

use common::{Arguments, Fallible, Summary};
use cotick::harness::{Node, NodeContext, Scenario, ScenarioError};

const USAGE: &str = "raft [--seeds N | --replay SCRIPT] [--bug NAME] [--threads N] [--json]";

fn test(arguments: &mut Arguments) -> Fallible<Summary> {
    let scenario = scenario::scenario(arguments.take("bug")?).threads(arguments.threads()?);
    let script: Option<String> = arguments.take("replay")?;
    let seeds = match script {
        Some(_) => 1,
        None => arguments.take("seeds")?.unwrap_or(20_000),
    };
    arguments.finish()?;

    let start = Instant::now();
    let result = match script {
        Some(script) => scenario.replay(&script),
        None => scenario.explore(0..seeds).map(common::note),
    };
    let seconds = start.elapsed().as_secs_f64();
    let failure = match result {
        Ok(()) => None,
        Err(ScenarioError::Failed(failure)) => Some(failure),
        // A few seeds cannot be expected to reach everything.
        Err(unreached @ ScenarioError::Unreached(_)) => {
            common::note(unreached);
            None
        }
        Err(other) => return Err(other.into()),
    };
    failure.iter().for_each(common::note);
    let failure = failure.as_ref();
    Ok(Summary::default()
        .with("failed", failure.is_some())
        .with(
            "faults",
            failure.map_or(0, |failure| failure.script.faults.len()),
        )
        .with("seconds", format_args!("{seconds:.6}"))
        .with(
            "seed",
            failure.map_or("null".into(), |failure| failure.seed.to_string()),
        ))
}

fn main() -> ExitCode {
    common::summarize(USAGE, test)
}
