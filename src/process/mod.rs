//! Models as processes: `async` code that waits for time, for resources and for other processes.
//!
//! ```
//! use cotick::process::{self, Env, Resource};
//!
//! async fn car(env: Env, pump: Resource) {
//!     let _turn = pump.acquire().await; // released when it is dropped
//!     env.sleep(5.0).await;
//! }
//!
//! let closing_time = process::run(0, async |env: Env| {
//!     let pump = env.resource(2);
//!     for _ in 0..3 {
//!         env.spawn(car(env, pump));
//!     }
//!     env.idle().await;
//!     env.now()
//! })?;
//! assert_eq!(closing_time, 10.0);
//! # Ok::<(), process::ProcessError>(())
//! ```
//!
//! [`run`] runs one group of processes alone. [`Processes`] makes a group an entity of a
//! [`Simulation`](crate::Simulation), where many run in parallel and exchange messages. Everything
//! else starts from [`Env`]. The manual's page is `docs/processes.md`.
//!
//! # Handles
//!
//! An entity owns its resources, stores and statistics, and processes have `Copy` handles to them. A
//! handle works only in the processes of its own entity, which run one at a time, so it takes no lock.
//!
//! # Failures
//!
//! No call returns an error. A bad one ends its process there and then, as a panic does, which releases
//! what the process held. The run then returns a [`ProcessError`]. Outside any process, and with
//! `panic = "abort"`, a bad call panics.

mod combinators;
mod container;
mod entity;
mod env;
mod error;
mod executor;
mod handle;
mod interrupt;
mod lifecycle;
mod measures;
mod objects;
mod queue;
mod request;
mod resource;
mod runtime;
mod scheduler;
mod shared;
mod signal;
mod sleep;
mod slots;
mod store;
mod stream;
mod task;
mod time;
mod timers;
mod usage;
mod wait;
mod waiting;

pub use combinators::{Either, all_of, both, first, first_of};
pub use container::Container;
pub use entity::{Event, Processes, run};
pub use env::Env;
pub use error::{ProcessError, ProcessErrorKind, Waiting};
pub use interrupt::Interrupt;
pub use lifecycle::{Process, ProcessId};
pub use measures::{SharedLevel, SharedTally};
pub use resource::{Acquire, Grant, Preempted, Resource};
pub use shared::Shared;
pub use signal::Signal;
pub use sleep::Sleep;
pub use store::{Put, Store};
pub use stream::Stream;
pub use time::ProcessTime;
pub use usage::Usage;
