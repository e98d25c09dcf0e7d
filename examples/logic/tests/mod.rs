mod arithmetic;
mod circuits;
mod files;

use cotick::Placement;

use crate::simulator::Simulator;
use crate::{blif, vectors};

/// What the example prints, or its error. Even the smallest circuit is spread over the threads.
fn simulate(circuit: &str, vectors: &str, threads: usize) -> Result<String, String> {
    let circuit = blif::parse(circuit).map_err(|problem| problem.to_string())?;
    let vectors = vectors::parse(vectors, circuit.inputs.len());
    let vectors = vectors.map_err(|problem| problem.to_string())?;
    let mut simulator = Simulator::new(&circuit, |gates| {
        gates.threads(threads).placement(Placement::Even)
    });
    simulator.patience = 20_000;
    let mut printed = String::new();
    for group in vectors.chunks(circuit.lanes()) {
        let outputs = simulator.apply(&vectors::pack(group));
        printed += &vectors::unpack(&outputs.map_err(|error| error.to_string())?, group.len());
    }
    Ok(printed)
}

/// A line of 0s and 1s.
fn line(bits: impl IntoIterator<Item = bool>) -> String {
    let digits = bits.into_iter().map(|bit| if bit { '1' } else { '0' });
    digits.chain(['\n']).collect()
}
