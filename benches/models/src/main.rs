//! The suite that cotick is judged by: real models, each beside the best plain code for it.
//!
//! ```text
//! cargo run --release -p cotick-models -- [--quick] [--rounds N] [--tsv FILE] [NAME]...
//! ```
//!
//! Each model is written as its user would write it, from the manual. Its plain code must give the
//! same result, and may use all that is known about the model.

#![cfg_attr(
    not(feature = "default"),
    allow(dead_code, reason = "what the models share is used by only some")
)]

#[cfg(feature = "bank")]
mod bank;
#[cfg(feature = "brunel")]
mod brunel;
#[cfg(feature = "bulky")]
mod bulky;
#[cfg(feature = "cache")]
mod cache;
#[cfg(feature = "game")]
mod game;
#[cfg(feature = "grid")]
mod grid;
mod keyed;
#[cfg(feature = "logic")]
mod logic;
#[cfg(feature = "mm1")]
mod mm1;
#[cfg(feature = "network")]
mod network;
mod options;
#[cfg(feature = "raft")]
mod raft;
mod random;
#[cfg(feature = "sandpile")]
mod sandpile;
#[cfg(feature = "sir")]
mod sir;
#[cfg(feature = "snapshot")]
mod snapshot;
mod suite;
#[cfg(feature = "ticks")]
mod ticks;
#[cfg(feature = "traffic")]
mod traffic;

use std::process::ExitCode;

use options::Options;
use suite::Suite;

const MODELS: &[fn(&mut Suite)] = &[
    #[cfg(feature = "mm1")]
    mm1::cases,
    #[cfg(feature = "bank")]
    bank::cases,
    #[cfg(feature = "raft")]
    raft::cases,
    #[cfg(feature = "cache")]
    cache::cases,
    #[cfg(feature = "network")]
    network::cases,
    #[cfg(feature = "traffic")]
    traffic::cases,
    #[cfg(feature = "sir")]
    sir::cases,
    #[cfg(feature = "grid")]
    grid::cases,
    #[cfg(feature = "sandpile")]
    sandpile::cases,
    #[cfg(feature = "logic")]
    logic::cases,
    #[cfg(feature = "brunel")]
    brunel::cases,
    #[cfg(feature = "game")]
    game::cases,
    #[cfg(feature = "ticks")]
    ticks::cases,
    #[cfg(feature = "snapshot")]
    snapshot::cases,
    #[cfg(feature = "bulky")]
    bulky::cases,
];

fn main() -> ExitCode {
    let result = Options::parse().and_then(|options| {
        let mut suite = Suite::new(options)?;
        MODELS.iter().for_each(|cases| cases(&mut suite));
        suite.finish()
    });
    let result = result.inspect_err(|error| eprintln!("error: {error}"));
    result.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
