//! The keys of the events that a queue was loaded with.
//!
//! Their numbers may be far apart, so the events go into the first slots of the log, in the order of
//! their numbers. Each chunk keeps its events' numbers, and frees them with itself.

use super::chunk::Chunk;
use super::log::Log;
use crate::sync::skiplist::pin;

/// A loaded queue honours the keys of the events that it was saved with, but issues new ones in its
/// own name: the queue that was saved may live on, and use the same numbers for other events.
#[derive(Default)]
pub(super) struct Loaded {
    /// Each earlier issuer after the end of its numbers, ascending.
    issuers: Vec<(u64, u64)>,
    /// The first number in each chunk.
    firsts: Vec<u64>,
    count: u64,
}

impl Loaded {
    /// Prepares an unused `log` for events with these `numbers`, which ascend, and which `issuers` gave out.
    pub(super) fn new<E: Send + 'static>(
        issuers: Vec<(u64, u64)>,
        numbers: &[u64],
        log: &Log<E>,
    ) -> Self {
        let chunks = numbers.chunks(Chunk::<E>::SLOTS);
        for (nth, numbers) in (0..).zip(chunks.clone()) {
            let mut chunk = Chunk::new();
            chunk.header.saved_as = numbers.into();
            log.chunks.insert(nth, || chunk, &pin());
        }
        Self {
            issuers,
            firsts: chunks.map(|numbers| numbers[0]).collect(),
            count: numbers.len() as u64,
        }
    }

    /// What to add to later events' sequence numbers, to put their keys after all of these.
    pub(super) fn offset(&self) -> u64 {
        self.issuers.last().map_or(0, |&(end, _)| end) - self.count
    }

    /// Who issued a number, if it is from before the load.
    #[inline]
    pub(super) fn issuer(&self, number: u64) -> Option<u64> {
        let index = self.issuers.partition_point(|&(end, _)| end <= number);
        self.issuers.get(index).map(|&(_, issuer)| issuer)
    }

    /// The sequence number of the event that was loaded with `number`, unless its chunk has gone.
    pub(super) fn sequence<E>(&self, number: u64, log: &Log<E>) -> Option<u64> {
        let nth = (self.firsts.partition_point(|&first| first <= number)).checked_sub(1)? as u64;
        let guard = &pin();
        let slot = (log.chunks.get(nth, guard).ok()?.header.saved_as).binary_search(&number);
        Some(nth * Log::<E>::SLOTS + slot.ok()? as u64)
    }
}
