//! Conway's Life on an unbounded plane, with entities that are spawned and despawned as it moves.
//!
//! ```text
//! cargo run --release --example life -- r-pentomino|acorn GENERATIONS [--threads P]
//! ```
//!
//! The last line printed is the population.

#[path = "../common/mod.rs"]
mod common;
mod model;
#[cfg(test)]
mod tests;

use std::io::{self, Write};
use std::process::ExitCode;

use lexopt::ValueExt;

use model::Cells;

const USAGE: &str = "life PATTERN GENERATIONS [--threads P]";

/// The lowest bit of a row is its leftmost cell.
const R_PENTOMINO: Cells = [0b110, 0b011, 0b010, 0, 0, 0, 0, 0];
const ACORN: Cells = [0b000_0010, 0b000_1000, 0b111_0011, 0, 0, 0, 0, 0];

fn main() -> ExitCode {
    common::run(USAGE, |arguments| {
        let pattern = arguments.operand("PATTERN")?;
        let cells = match pattern.to_str() {
            Some("r-pentomino") => R_PENTOMINO,
            Some("acorn") => ACORN,
            _ => Err(format!("PATTERN is r-pentomino or acorn, not {pattern:?}"))?,
        };
        let count = arguments.operand("GENERATIONS")?;
        let generations = count.parse().map_err(|e| format!("GENERATIONS: {e}"))?;
        let threads = arguments.threads()?;
        arguments.finish()?;

        let mut life = model::start(cells)?.threads(threads);
        life.run_until(generations)?;

        let (tiles, events) = (life.entity_count(), life.stats().events);
        common::note(format_args!("{tiles} tiles, after {events} events"));
        Ok(writeln!(io::stdout(), "{}", model::population(&life))?)
    })
}
