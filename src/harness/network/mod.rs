//! One run of a protocol: nodes, with a faulty network between them.
//!
//! Invariants read all nodes after every event, and it is seeds that run in parallel. So a run takes its
//! events one by one from a `SortedEventQueue`, and has no use for a `Simulation`'s batches and workers.

mod choice;
pub(super) mod fault;
mod host;
mod instant;
mod link;
pub(super) mod node;
pub(super) mod report;
pub(super) mod run;
pub(super) mod script;
mod shared;
pub(super) mod system;
pub(super) mod timeline;
mod timers;
