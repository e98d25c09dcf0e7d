//! Compiles cotick's shipped protocol files against loom, and explores their races.

#![cfg(test)]

#[path = "../../src/clock.rs"]
mod clock;
mod concurrent;
mod meeting;
#[path = "../../src/prefetch.rs"]
#[expect(dead_code, reason = "the protocols use only some of it")]
mod prefetch;
mod realtime;
mod skiplist;
mod sync;

pub(crate) use concurrent::typed::{ConcurrentEventQueue, Time};
