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
    /// In a cluster, the ids that this process holds.
    pub(crate) rank: Option<Range<u64>>,
}

impl Layout {
    pub(crate) fn workers(&self) -> usize {
        self.starts.len() + 1
    }

    #[inline(always)]
    pub(crate) fn owner(&self, id: EntityId) -> usize {
        self.starts.partition_point(|&start| start <= id.index())
    }

    /// Whether other processes hold the rest of the model.
    #[inline(always)]
    pub(crate) fn is_partial(&self) -> bool {
        cfg!(feature = "mpi") && self.rank.is_some()
    }

    /// Whether `id` belongs to another process.
    #[inline(always)]
    pub(crate) fn is_abroad(&self, id: EntityId) -> bool {
        self.is_partial() && !self.all(0).contains(&id.index())
    }

    /// The ids of all the workers, when `spawned` have been given out.
    #[inline]
    pub(crate) fn all(&self, spawned: u64) -> Range<u64> {
        self.rank.clone().unwrap_or(0..spawned)
    }

    /// The ids of `worker`. Workers beyond the last have none.
    #[inline]
    pub(crate) fn range(&self, worker: usize, spawned: u64) -> Range<u64> {
        let all = self.all(spawned);
        let start = |worker: usize| match worker.checked_sub(1) {
            Some(index) => self.starts.get(index).copied().unwrap_or(all.end),
            None => all.start,
        };
        start(worker)..start(worker + 1)
    }
}
