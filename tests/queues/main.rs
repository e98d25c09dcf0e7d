//! The single-threaded queues and the time types, and the recorded traces through all three queues.

mod memory;
mod model;
mod panics;
mod prioritized;
#[cfg(feature = "serde")]
mod saved;
mod sorted;
mod time;
mod traces;
mod tracked;
