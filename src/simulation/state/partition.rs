//! One worker's share of the model.

use super::queue::LocalQueue;
use super::roster::Roster;
use crate::engine::core::Ranked;
use crate::scratch::Scratch;
use crate::time::Time;

/// A range of entities `M`, with the events `E` that are pending for them.
#[derive(Clone)]
pub(crate) struct Partition<M, E, T: Time, R> {
    pub(crate) roster: Roster<M>,
    pub(crate) queue: LocalQueue<E, T>,
    /// What they have emitted. It waits here until the owner asks for it.
    pub(crate) records: Scratch<Ranked<R>>,
}

impl<M, E, T: Time, R> Default for Partition<M, E, T, R> {
    fn default() -> Self {
        Self {
            roster: Roster::default(),
            queue: LocalQueue::default(),
            records: Scratch::new(),
        }
    }
}
