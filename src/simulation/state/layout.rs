//! Which worker holds which entities, and which entities must stay together.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use crate::engine::id::EntityId;

/// Each worker holds one range of ids, in ascending order. New entities join the last.
#[derive(Clone, Default)]
pub(crate) struct Layout {
    /// Where each worker but the first starts. None is within a colocated range.
    starts: Vec<u64>,
    /// The end of each colocated range, by its start.
    colocated: Option<Arc<BTreeMap<u64, u64>>>,
    /// In a cluster, the ids that this process holds.
    rank: Option<Range<u64>>,
}

impl Layout {
    #[inline]
    pub(crate) fn workers(&self) -> usize {
        self.starts.len() + 1
    }

    pub(crate) fn starts(&self) -> &[u64] {
        &self.starts
    }

    /// The same, with workers that start as near to these ascending ids as they may, when `spawned`
    /// ids have been given out.
    pub(crate) fn with_starts(&self, starts: impl Iterator<Item = u64>, spawned: u64) -> Self {
        let allowed = |start: u64| match self.colocated_with(EntityId::new(start)) {
            Some(range) if start - range.start <= range.end - start => range.start,
            Some(range) => range.end,
            None => start.min(spawned),
        };
        Self {
            starts: starts.map(allowed).collect(),
            colocated: self.colocated.clone(),
            rank: self.rank.clone(),
        }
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
    pub(crate) fn is_remote(&self, id: EntityId) -> bool {
        self.is_partial() && !self.all().contains(&id.index())
    }

    /// The ids of all the workers, whether or not they have been given out.
    #[inline]
    pub(crate) fn all(&self) -> Range<u64> {
        (self.rank.clone()).unwrap_or(0..EntityId::MULTICAST.index())
    }

    /// The ids of `worker`. Workers beyond the last have none.
    #[inline]
    pub(crate) fn range(&self, worker: usize) -> Range<u64> {
        let all = self.all();
        let start = |worker: usize| match worker.checked_sub(1) {
            Some(index) => self.starts.get(index).copied().unwrap_or(all.end),
            None => all.start,
        };
        start(worker)..start(worker + 1)
    }

    /// The ids strictly within `ids` at which another worker or process takes over, each once.
    pub(crate) fn cuts_within(&self, ids: Range<u64>) -> impl Iterator<Item = u64> {
        let all = self.all();
        let starts = &self.starts[self.owner(EntityId::new(ids.start))..];
        let cuts = [all.start]
            .into_iter()
            .chain(starts.iter().copied())
            .chain([all.end]);
        let mut last = ids.start;
        cuts.take_while(move |&cut| cut < ids.end)
            .filter(move |&cut| cut > last && std::mem::replace(&mut last, cut) != cut)
    }

    /// The colocated range that has `id`.
    pub(crate) fn colocated_with(&self, id: EntityId) -> Option<Range<u64>> {
        let (&start, &end) = self.colocated.as_ref()?.range(..=id.index()).next_back()?;
        (id.index() < end).then_some(start..end)
    }

    #[cfg(feature = "serde")]
    pub(crate) fn colocated_ranges(&self) -> impl Iterator<Item = Range<u64>> {
        let ranges = self.colocated.iter().flat_map(|ranges| ranges.iter());
        ranges.map(|(&start, &end)| start..end)
    }

    /// The layout of one worker that holds only `ids`, with the same colocated ranges.
    #[cfg(feature = "mpi")]
    pub(crate) fn of_rank(self, ids: Range<u64>) -> Self {
        let (starts, rank) = (Vec::new(), Some(ids));
        Self {
            starts,
            rank,
            ..self
        }
    }

    /// Adds a colocated range that is not empty, or gives an id that is in one already. The workers'
    /// starts may then have to move.
    pub(crate) fn colocate(&mut self, ids: Range<u64>) -> Result<(), EntityId> {
        let ranges = self.colocated.get_or_insert_default();
        match ranges.range(..ids.end).next_back() {
            Some((&start, &end)) if end > ids.start => Err(EntityId::new(start.max(ids.start))),
            _ => {
                Arc::make_mut(ranges).insert(ids.start, ids.end);
                Ok(())
            }
        }
    }
}
