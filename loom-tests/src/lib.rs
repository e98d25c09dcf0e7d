//! Compiles cotick's shipped protocol files against loom, and explores their races.

#![cfg(test)]

mod admission;
mod barrier;
mod concurrent;
#[path = "../../src/engine"]
#[expect(dead_code, reason = "the engine uses more of it")]
mod engine {
    pub(crate) mod barrier;
    pub(crate) mod inbox;
    pub(crate) mod mailbox;
    pub(crate) mod moment;
}
mod horizon;
#[path = "../../src/prefetch.rs"]
#[expect(dead_code, reason = "the protocols use only some of it")]
mod prefetch;
#[path = "../../src/queue"]
#[expect(dead_code, unused_imports, reason = "the library exports more of it")]
mod queue {
    pub(crate) mod concurrent;
}
mod realtime;
mod skiplist;
mod sync;
#[path = "../../src/time/mod.rs"]
#[expect(dead_code, unused_imports, reason = "the library exports more of it")]
mod time;

pub(crate) use queue::concurrent::ConcurrentEventQueue;
