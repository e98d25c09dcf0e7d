//! Processes and what they share.

mod entities;
mod failures;
mod lifecycle;
mod memory;
mod races;
mod resources;
mod simpy;
mod statistics;

use cotick::Timed;
use cotick::process::{self, ProcessError};

/// Whole numbers keep the expected times exact.
type Env = process::Env<(), Timed<u64>>;

fn try_run<F: Future<Output: Send + 'static> + Send>(
    main: impl FnOnce(Env) -> F + Send + 'static,
) -> Result<F::Output, ProcessError<u64>> {
    process::run(0, main)
}

#[track_caller]
fn run<F: Future<Output: Send + 'static> + Send>(
    main: impl FnOnce(Env) -> F + Send + 'static,
) -> F::Output {
    try_run(main).unwrap()
}
