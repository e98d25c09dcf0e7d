//! The three queues, and the ordering structure that they share with the engine.

pub(crate) mod calendar;
mod prioritized;
mod sorted;

pub use prioritized::{NanPriority, PrioritizedQueue};
pub use sorted::{QueueKey, SortedEventQueue, SortedIntoIter, SortedIter};
pub(crate) mod concurrent;
