//! The engine, one promise at a time. The oracle tests try them in combination.

mod batches;
mod executor;
mod failures;
mod keys;
mod lifecycle;
mod memory;
mod order;
mod own_errors;
mod phold;
mod probe;
mod random;
mod stats;
mod threads;
