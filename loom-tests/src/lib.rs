//! Compiles cotick's shipped protocol files against loom, and explores their races.

#![cfg(test)]

mod barrier;
mod concurrent;
#[path = "../../src/engine"]
#[expect(dead_code, reason = "the engine uses more of it")]
mod engine {
    pub(crate) mod barrier;
    pub(crate) mod mailbox;
}
#[path = "../../src/prefetch.rs"]
#[expect(dead_code, reason = "the protocols use only some of it")]
mod prefetch;
mod realtime;
mod skiplist;
mod sync;

pub(crate) use concurrent::typed::{ConcurrentEventQueue, Time};
