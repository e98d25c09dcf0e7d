//! What [`Executor`](crate::Executor) and [`Simulation`](crate::Simulation) share: the order of
//! batches, the loop that runs them window by window, and the threads that run the workers.

pub(crate) mod agenda;
mod barrier;
pub(crate) mod core;
pub(crate) mod drive;
pub(crate) mod error;
pub(crate) mod handler_error;
mod id;
mod inbox;
pub(crate) mod mailbox;
pub(crate) mod moment;
pub(crate) mod sampler;
#[cfg(feature = "serde")]
mod saved;
pub(crate) mod stats;
pub(crate) mod team;
pub(crate) mod when;

pub(crate) use agenda::Agenda;
pub(crate) use core::{Core, Ranked};
#[cfg(feature = "tracing")]
pub(crate) use drive::window_span;
pub(crate) use drive::{Backend, Limit, Window, drive, next_moment};
pub(crate) use error::{Fault, catch};
pub(crate) use moment::Moment;
pub(crate) use sampler::{Sampler, Stopwatch};
pub(crate) use team::Team;

pub use drive::Outcome;
pub use error::{Error, ErrorKind, Failure};
pub use handler_error::HandlerError;
pub use id::EntityId;
pub use stats::{Stats, WorkerStats};
pub use team::Placement;
pub use when::{When, after, at};
