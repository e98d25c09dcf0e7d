//! The engine, one promise at a time. The oracle tests try them in combination.

mod batches;
mod bursts;
mod colocate;
mod executor;
mod failures;
mod first_batch;
mod floats;
mod groups;
mod inspect;
mod keys;
mod lifecycle;
mod memory;
mod order;
mod own_errors;
mod phold;
mod probe;
mod random;
mod setup;
mod snapshots;
mod speculate;
mod speculate_copies;
mod stats;
mod threads;
mod windows;
