//! Keys, and how a queue tells its own from those of other queues.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::timeline::Place;

/// Names one event of one [`ConcurrentEventQueue`](super::ConcurrentEventQueue), for cancelling it.
///
/// Once the event has gone, or on any other queue, the key matches nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct ConcurrentKey {
    issuer: u64,
    time: u64,
    sequence: u64,
}

/// Which queue gave out the key of each sequence number.
///
/// A loaded queue honours the keys of the events that it was saved with, but issues new ones in its
/// own name: the queue that was saved may live on, and use the same numbers for other events.
pub(super) struct Issuers {
    own: u64,
    /// Each earlier issuer after the end of its sequence numbers, ascending.
    earlier: Vec<(u64, u64)>,
}

impl Issuers {
    pub(super) fn new(earlier: Vec<(u64, u64)>) -> Self {
        // Counting keeps apart the queues of a process, and a random start those of two.
        static NEXT: LazyLock<AtomicU64> =
            LazyLock::new(|| AtomicU64::new(RandomState::new().hash_one(())));
        let own = NEXT.fetch_add(1, Relaxed);
        Self { own, earlier }
    }

    #[inline]
    fn of(&self, sequence: u64) -> u64 {
        let index = self.earlier.partition_point(|&(end, _)| end <= sequence);
        self.earlier.get(index).map_or(self.own, |&(_, id)| id)
    }

    /// The `earlier` issuers of a queue that is loaded with just these sequence numbers.
    #[cfg(feature = "serde")]
    pub(super) fn among(&self, sequences: impl Iterator<Item = u64>) -> Vec<(u64, u64)> {
        let mut ends = std::collections::BTreeMap::new();
        for sequence in sequences {
            let end = ends.entry(self.of(sequence)).or_default();
            *end = (sequence + 1).max(*end);
        }
        let mut earlier: Vec<_> = ends.into_iter().map(|(id, end)| (end, id)).collect();
        earlier.sort_unstable();
        earlier
    }

    #[inline]
    pub(super) fn key(&self, Place { time, sequence }: Place) -> ConcurrentKey {
        ConcurrentKey {
            issuer: self.of(sequence),
            time,
            sequence,
        }
    }

    pub(super) fn place(&self, key: ConcurrentKey) -> Option<Place> {
        let ConcurrentKey { time, sequence, .. } = key;
        (key.issuer == self.of(sequence)).then_some(Place { time, sequence })
    }
}
