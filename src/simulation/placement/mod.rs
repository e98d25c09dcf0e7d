//! Which worker holds which entities, and how that changes.

mod governor;
mod migrate;

use std::ops::Range;

pub(crate) use governor::{Governor, Sample};

use crate::EntityId;

/// Each worker holds one range of ids, in ascending order. New entities join the last.
#[derive(Default, PartialEq)]
pub(crate) struct Layout {
    /// Where each worker but the first starts.
    starts: Vec<u64>,
}

impl Layout {
    pub(crate) fn workers(&self) -> usize {
        self.starts.len() + 1
    }

    #[inline(always)]
    pub(crate) fn owner(&self, id: EntityId) -> usize {
        self.starts.partition_point(|&start| start <= id.index())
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
