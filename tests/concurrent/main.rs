//! `ConcurrentEventQueue` through its public API.

mod edges;
mod events;
mod model;
#[cfg(feature = "serde")]
mod saving;
mod threads;
mod waiting;
