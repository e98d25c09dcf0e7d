//! Runs timed events in order, in parallel, with the same result on any number of threads.

#![warn(missing_docs)]

#[cfg(feature = "serde")]
mod checkpoint;
mod engine;
mod executor;
#[cfg(feature = "harness")]
pub mod harness;
mod prefetch;
mod queue;
pub mod realtime;
mod simulation;
mod sync;
mod time;

#[cfg(feature = "serde")]
pub use checkpoint::CheckpointError;
pub use engine::{
    EntityId, Error, ErrorKind, Failure, Outcome, Placement, Stats, When, WorkerStats, after, at,
};
pub use executor::{Executor, ExecutorContext};
pub use queue::concurrent::{
    ConcurrentEventQueue, ConcurrentIntoIter, ConcurrentKey, Producer, Waiter, Wakeup,
};
pub use queue::{NanPriority, PrioritizedQueue};
pub use queue::{QueueKey, SortedEventQueue, SortedIntoIter, SortedIter};
pub use simulation::{Context, Entity, EventKey, Random, Simulation, World};
pub use time::{FloatTime, Nanos, Time, TimeError};
#[cfg(feature = "mpi")]
pub use {mpi, simulation::Cluster};
