//! Runs timed events in order, in parallel, with the same result on any number of threads.
//!
//! | to | start at |
//! |---|---|
//! | simulate entities that own their state | [`Simulation`] and [`Entity`] |
//! | write a model as `async` processes that share resources, as in SimPy | [`process`] |
//! | replicate any model over a grid of parameters, with confidence intervals | [`study`] and [`statistics`] |
//! | run each batch of same-time events through a closure | [`Executor`] |
//! | pace either by a clock, as a game or a load generator does | [`realtime`] |
//! | test a protocol under faults, or a model for ordering bugs | [`harness`] |
//! | queue events by time, FIFO among equals, on one thread | [`SortedEventQueue`], [`PrioritizedQueue`] |
//! | the same, from any thread and without locks | [`ConcurrentEventQueue`] |
//!
//! | feature | adds |
//! |---|---|
//! | `serde` | checkpoints, and serde for queues, times and keys |
//! | `harness` | the `cotick` command |
//! | `tracing` | a span for each worker's part of each window |
//! | `mpi` | `Cluster`: one simulation across MPI ranks |
//!
//! The manual is in the `docs` folder of the source: begin with `guide.md` and `ordering.md`.

#![warn(missing_docs)]

#[cfg(feature = "serde")]
mod checkpoint;
mod clock;
mod encoding;
mod engine;
mod executor;
pub mod harness;
mod mix;
#[cfg(feature = "harness")]
#[doc(hidden)]
pub mod oracle;
mod prefetch;
pub mod process;
mod queue;
pub mod realtime;
mod scratch;
mod simulation;
pub mod statistics;
pub mod study;
mod sync;
mod time;

#[cfg(feature = "serde")]
pub use checkpoint::{error::CheckpointError, open::Checkpoint, upgrade::Upgrade};
pub use engine::{
    EntityId, Error, ErrorKind, Failure, Group, HandlerError, Outcome, Placement, Stats, When,
    WorkerStats, after, at,
};
pub use executor::{Executor, ExecutorContext};
pub use queue::concurrent::{
    ConcurrentEventQueue, ConcurrentIntoIter, ConcurrentKey, Producer, Waiter, Wakeup,
};
pub use queue::{NanPriority, PrioritizedQueue};
pub use queue::{QueueKey, SortedEventQueue, SortedIntoIter, SortedIter};
pub use simulation::{
    Context, Entity, EventKey, PendingEvent, Random, Simulation, Snapshot, Timed, TracedEvent,
    World,
};
pub use time::{FloatTime, Nanos, Time, TimeError};
#[cfg(feature = "mpi")]
pub use {mpi, simulation::Cluster, simulation::with_mpi};

/// Has the tests compile and run the code in the manual.
#[cfg(doctest)]
mod manual {
    macro_rules! pages {
        ($($(#[$condition:meta])? $name:ident: $path:literal,)*) => {$(
            $(#[$condition])?
            #[doc = include_str!($path)]
            mod $name {}
        )*};
    }

    pages! {
        readme: "../README.md",
        #[cfg(feature = "serde")] checkpoints: "../docs/checkpoints.md",
        concurrent_queue: "../docs/concurrent-queue.md",
        guide: "../docs/guide.md",
        processes: "../docs/processes.md",
        protocols: "../docs/protocols.md",
        queues: "../docs/queues.md",
        real_time: "../docs/real-time.md",
        testing: "../docs/testing.md",
    }
}
