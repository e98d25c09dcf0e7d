//! The three queues, and the ordering structure that they share with the engine.

pub(crate) mod calendar;
