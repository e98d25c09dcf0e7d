//! Runs timed events in order, in parallel, with the same result on any number of threads.

#![warn(missing_docs)]

mod prefetch;
mod queue;
mod sync;
mod time;

pub use queue::concurrent::{
    ConcurrentEventQueue, ConcurrentIntoIter, ConcurrentKey, Producer, Waiter, Wakeup,
};
pub use queue::{NanPriority, PrioritizedQueue};
pub use queue::{QueueKey, SortedEventQueue, SortedIntoIter, SortedIter};
pub use time::{FloatTime, Nanos, Time, TimeError};
