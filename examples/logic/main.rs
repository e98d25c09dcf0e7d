//! An event-driven gate simulator, with an entity for each gate and unit delays.
//!
//! ```text
//! cargo run --release --example logic -- CIRCUIT.blif VECTORS [--threads P]
//! ```
//!
//! `VECTORS` has a line of 0s and 1s for each input vector, in `.inputs` order. For each, the
//! settled outputs are printed in `.outputs` order. The event rate goes to standard error.

mod blif;
mod circuit;
#[path = "../common/mod.rs"]
mod common;
mod gate;
mod simulator;
#[cfg(test)]
mod tests;
mod text;
mod vectors;

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;

use common::Fallible;
use simulator::Simulator;
use text::Problem;

fn main() -> ExitCode {
    common::run("logic CIRCUIT.blif VECTORS [--threads P]", |arguments| {
        let circuit = arguments.operand("CIRCUIT.blif")?;
        let vectors = arguments.operand("VECTORS")?;
        let threads = arguments.threads()?;
        arguments.finish()?;
        simulate(circuit.as_ref(), vectors.as_ref(), threads)
    })
}

fn simulate(circuit_file: &Path, vector_file: &Path, threads: usize) -> Fallible {
    let circuit = read(circuit_file, blif::parse)?;
    let width = circuit.inputs.len();
    let vectors = read(vector_file, |text| vectors::parse(text, width))?;

    let mut simulator = Simulator::new(&circuit, |simulation| simulation.threads(threads));
    let start = Instant::now();
    for group in vectors.chunks(circuit.lanes()) {
        let outputs = simulator.apply(&vectors::pack(group)).map_err(|error| {
            let (file, line) = (vector_file.display(), group[0].line);
            match error {
                simulator::Error::Engine(error) => error.to_string(),
                unsettled => format!("{file}: line {line}: {unsettled}"),
            }
        })?;
        io::stdout().write_all(vectors::unpack(&outputs, group.len()).as_bytes())?;
    }

    let (events, seconds) = (simulator.stats().events, start.elapsed().as_secs_f64());
    let rate = events as f64 / seconds.max(1e-9);
    common::note(format_args!(
        "{} vectors, {events} events in {seconds:.3} s: {rate:.0} events/s",
        vectors.len()
    ));
    Ok(())
}

fn read<T>(path: &Path, parse: impl FnOnce(&str) -> Result<T, Problem>) -> Result<T, String> {
    let file = path.display();
    let bytes = std::fs::read(path).map_err(|error| format!("{file}: {error}"))?;
    // This follows a byte-order mark, and lets a comment in some other encoding pass.
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    parse(&text).map_err(|problem| format!("{file}: {problem}"))
}
