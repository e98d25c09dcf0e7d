//! The engine, one promise at a time. The oracle tests try them in combination.

mod batches;
mod executor;
mod failures;
mod keys;
mod lifecycle;
mod memory;
mod order;
mod phold;
mod probe;
mod stats;
mod threads;
