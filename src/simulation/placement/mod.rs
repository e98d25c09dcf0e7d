//! Which worker holds which entities, and how that changes.

mod governor;
mod migrate;

use std::ops::Range;

pub(crate) use governor::{Governor, Sample};

use crate::EntityId;

/// Each worker holds one range of ids, in ascending order. New entities join the last.
#[derive(PartialEq)]
pub(crate) struct Layout {
    /// Where each worker but the first starts.
    starts: Vec<u64>,
    /// The last of those, or `u64::MAX`. With one or two workers, it is the whole search.
    last_start: u64,
}

impl Default for Layout {
    fn default() -> Self {
        Self::new(Vec::new())
    }
}

impl Layout {
    fn new(starts: Vec<u64>) -> Self {
        Self {
            last_start: starts.last().copied().unwrap_or(u64::MAX),
            starts,
        }
    }

    pub(crate) fn workers(&self) -> usize {
        self.starts.len() + 1
    }

    /// An id that cannot have been given out may get a worker that does not exist.
    #[inline(always)]
    pub(crate) fn owner(&self, id: EntityId) -> usize {
        if self.starts.len() <= 1 {
            usize::from(id.index() >= self.last_start)
        } else {
            self.starts.partition_point(|&start| start <= id.index())
        }
    }

    /// The ids of `worker`, when `spawned` have been given out. Workers beyond the last have none.
    #[inline]
    pub(crate) fn range(&self, worker: usize, spawned: u64) -> Range<u64> {
        let start = |worker: usize| {
            worker.checked_sub(1).map_or(0, |index| {
                self.starts.get(index).map_or(spawned, |&start| start)
            })
        };
        start(worker)..start(worker + 1)
    }
}
