//! The `cotick` command. It uses the library as any other program would.

mod phold;
mod stress;

use std::error::Error;
use std::process::ExitCode;

use clap::Parser;

/// Benchmarks and checks for cotick.
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Runs PHOLD, the standard benchmark of parallel discrete-event engines.
    Phold(phold::Options),
    /// Checks the concurrent queue and the engine on seeded random workloads.
    Stress(stress::Options),
}

fn main() -> ExitCode {
    let result: Result<(), Box<dyn Error>> = match Command::parse() {
        Command::Phold(options) => phold::run(&options),
        Command::Stress(options) => stress::run(&options),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
