//! One run of a protocol: nodes as entities of a simulation, with a faulty network between them.

mod choice;
pub(super) mod fault;
mod host;
mod instant;
mod link;
pub(super) mod node;
pub(super) mod report;
pub(super) mod run;
pub(super) mod script;
pub(super) mod timeline;
mod timers;
pub(super) mod world;
