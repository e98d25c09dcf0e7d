//! What [`Executor`](crate::Executor) and [`Simulation`](crate::Simulation) share: the order of
//! batches, the loop that runs them window by window, and the threads that run the workers.

pub(crate) mod agenda;
mod barrier;
pub(crate) mod core;
pub(crate) mod drive;
pub(crate) mod error;
pub(crate) mod handler_error;
pub(crate) mod id;
pub(crate) mod inbox;
pub(crate) mod mailbox;
pub(crate) mod moment;
pub(crate) mod rules;
pub(crate) mod sampler;
#[cfg(feature = "serde")]
mod saved;
pub(crate) mod stats;
pub(crate) mod team;
pub(crate) mod when;
pub(crate) mod window;

pub use drive::Outcome;
pub use error::{Error, ErrorKind, Failure};
pub use handler_error::HandlerError;
pub use id::{EntityId, Group};
pub use stats::{Stats, WorkerStats};
pub use team::Placement;
pub use when::{When, after, at};
