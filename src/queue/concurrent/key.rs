//! Keys, and how a queue tells its own from those of other queues.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[cfg(feature = "serde")]
use super::loaded::Loaded;
use super::log::Log;

/// Names one event of one [`ConcurrentEventQueue`](super::ConcurrentEventQueue), for cancelling it.
///
/// Once the event has gone, or on any other queue, the key matches nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct ConcurrentKey {
    issuer: u64,
    /// Part of the stored form. The number alone finds the event.
    time: u64,
    #[cfg_attr(feature = "serde", serde(rename = "sequence"))]
    number: u64,
}

/// Turns sequence numbers into keys and back.
pub(super) struct Keys {
    issuer: u64,
    /// What turns a new event's sequence number into its key's number. It is 0 unless loaded.
    offset: u64,
    #[cfg(feature = "serde")]
    loaded: Loaded,
}

impl Keys {
    pub(super) fn new() -> Self {
        // Counting keeps apart the queues of a process, and a random start those of two.
        static NEXT: LazyLock<AtomicU64> =
            LazyLock::new(|| AtomicU64::new(RandomState::new().hash_one(())));
        Self {
            issuer: NEXT.fetch_add(1, Relaxed),
            offset: 0,
            #[cfg(feature = "serde")]
            loaded: Loaded::default(),
        }
    }

    #[inline(always)]
    pub(super) fn issue(&self, time: u64, sequence: u64) -> ConcurrentKey {
        ConcurrentKey {
            issuer: self.issuer,
            time,
            number: sequence + self.offset,
        }
    }

    /// The sequence number of a key's event. It may have gone.
    #[inline(always)]
    #[cfg_attr(not(feature = "serde"), expect(unused_variables))]
    pub(super) fn sequence<E>(&self, key: ConcurrentKey, log: &Log<E>) -> Option<u64> {
        #[cfg(feature = "serde")]
        if let Some(issuer) = self.loaded.issuer(key.number) {
            return (self.loaded.sequence(key.number, log)).filter(|_| key.issuer == issuer);
        }
        (key.issuer == self.issuer).then(|| key.number - self.offset)
    }
}

#[cfg(feature = "serde")]
impl Keys {
    /// The keys of a queue that starts with the `loaded` events.
    pub(super) fn after(loaded: Loaded) -> Self {
        let offset = loaded.offset();
        Self {
            offset,
            loaded,
            ..Self::new()
        }
    }

    /// The number in an event's key, given the one that it was loaded with, if any.
    pub(super) fn number(&self, sequence: u64, saved_as: Option<u64>) -> u64 {
        saved_as.unwrap_or(sequence + self.offset)
    }

    /// Those who issued these numbers, each after the end of its own, ascending.
    pub(super) fn issuers(&self, numbers: impl Iterator<Item = u64>) -> Vec<(u64, u64)> {
        let mut ends = std::collections::BTreeMap::new();
        for number in numbers {
            let issuer = self.loaded.issuer(number).unwrap_or(self.issuer);
            let end = ends.entry(issuer).or_default();
            *end = (number + 1).max(*end);
        }
        let mut issuers = Vec::from_iter(ends.into_iter().map(|(issuer, end)| (end, issuer)));
        issuers.sort_unstable();
        issuers
    }
}
