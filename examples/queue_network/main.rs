//! A network of stations with random service and impatient customers, in float time, checked
//! against its closed-form steady state.
//!
//! ```text
//! cargo run --release --example queue_network -- [--threads P]
//! ```
//!
//! The table is the same on any number of threads. The run's statistics go to standard error.

#[path = "../common/mod.rs"]
mod common;
mod estimate;
mod model;
#[cfg(test)]
mod tests;
mod theory;

use std::io::{self, Write};
use std::process::ExitCode;

use common::Fallible;
use estimate::Estimate;
use model::{Kind, Network};

const NETWORK: Network = Network {
    kinds: &[
        Kind {
            name: "kiosk",
            servers: 1,
            service: 0.4,
            patience: 2.0,
        },
        Kind {
            name: "bank",
            servers: 4,
            service: 1.5,
            patience: 3.0,
        },
        // More arrive than it can serve. Only impatience keeps its queue finite.
        Kind {
            name: "helpline",
            servers: 2,
            service: 1.5,
            patience: 1.0,
        },
    ],
    stations_of_each_kind: 200,
    newcomers: 1.0,
    onward: 0.5,
};

const SEED: u64 = 1;
const STRETCH: f64 = 200.0;

fn main() -> ExitCode {
    common::run("queue_network [--threads P]", |arguments| {
        let threads = arguments.threads()?;
        arguments.finish()?;
        let mut queues = NETWORK.open(SEED)?.threads(threads);
        let estimates = estimate::measure(&mut queues, STRETCH)?;
        common::note(queues.stats());
        report(&NETWORK, &estimates, &mut io::stdout())
    })
}

/// Writes the estimates beside the theory, and fails if any is too far from it.
fn report(network: &Network, estimates: &[[Estimate; 3]], out: &mut impl Write) -> Fallible {
    let mut misses = 0;
    writeln!(out, "{:24}theory  simulated", "")?;
    for (kind, estimates) in network.kinds.iter().zip(estimates) {
        let expected = theory::MEASURES.iter().zip(theory::expected(network, kind));
        for ((measure, expected), estimate) in expected.zip(estimates) {
            let (name, Estimate { mean, margin }) = (kind.name, estimate);
            let agrees = estimate.agrees_with(expected);
            let verdict = if agrees { "agrees" } else { "DIFFERS" };
            misses += u32::from(!agrees);
            writeln!(
                out,
                "{name:9}{measure:15}{expected:.4}  {mean:.4} ± {margin:.4}  {verdict}"
            )?;
        }
    }
    match misses {
        0 => Ok(()),
        _ => Err(format!("{misses} of the estimates differ from the theory").into()),
    }
}
