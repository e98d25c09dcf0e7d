//! Checkpoints of simulations and executors.

#[cfg(feature = "harness")]
mod command;
mod crowd;
mod damage;
mod edits;
mod files;
mod forged;
mod groups;
mod model;
mod resume;
mod upgrades;
mod version1;
