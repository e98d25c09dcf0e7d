//! Runs timed events in order, in parallel, with the same result on any number of threads.

#![warn(missing_docs)]

mod queue;
mod sync;
mod time;

pub use time::{FloatTime, Nanos, Time, TimeError};
