//! Compiles cotick's shipped protocol files against loom, and explores their races.

#![cfg(test)]

mod concurrent;
mod meeting;
#[path = "../../src/prefetch.rs"]
mod prefetch;
mod realtime;
mod skiplist;
mod sync;

pub(crate) use concurrent::typed::{ConcurrentEventQueue, Time};
