//! The concurrent queue's shipped source on the real skiplist and collector, but with tiny sizes, and
//! with atomics that can stop a thread before any one of its steps.

// The tests of `concurrent` then run here too, where a few events reach every path.
extern crate self as cotick;

#[path = "../concurrent/events.rs"]
mod events;
#[path = "../concurrent/model.rs"]
mod model;
#[path = "../../src/prefetch.rs"]
#[expect(dead_code, reason = "the queue uses only some of it")]
mod prefetch;
#[path = "../../src/queue"]
#[expect(dead_code, unused_imports, reason = "the library exports more of it")]
mod queue {
    pub(crate) mod concurrent;
}
mod stalls;
mod sync;
#[path = "../concurrent/threads.rs"]
mod threads;
#[path = "../../src/time/mod.rs"]
#[expect(dead_code, unused_imports, reason = "the library exports more of it")]
mod time;

use queue::concurrent::{ConcurrentEventQueue, ConcurrentKey};
