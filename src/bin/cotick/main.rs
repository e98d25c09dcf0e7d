//! The `cotick` command. It uses the library as any other program would.

mod phold;

use std::error::Error;
use std::process::ExitCode;

use clap::Parser;

/// Benchmarks and checks for cotick.
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Runs PHOLD, the standard benchmark of parallel discrete-event engines.
    Phold(phold::Options),
}

fn main() -> ExitCode {
    let result: Result<(), Box<dyn Error>> = match Command::parse() {
        Command::Phold(options) => phold::run(&options),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
