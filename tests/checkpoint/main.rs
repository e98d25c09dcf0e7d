//! Checkpoints of simulations and executors.

#[cfg(feature = "harness")]
mod command;
mod damage;
mod edits;
mod files;
mod forged;
mod model;
mod resume;
mod upgrades;
mod version1;
