//! Checkpoints of simulations and executors.

#[cfg(feature = "harness")]
mod command;
mod damage;
mod files;
mod forged;
mod model;
mod resume;
mod version1;
