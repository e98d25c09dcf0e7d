//! The time that speculating workers tell each other not to run past.
//!
//! It is only advice. Each worker also reports where it stopped, and the least of those decides what is
//! undone. So a stale value costs wasted work and nothing else, and no access needs an ordering. What
//! does matter is that the value is never below the least that has been given: a worker that stopped
//! sooner than that could keep the window from holding any event.
//!
//! loom runs this file under model workers that send, lower, stop and report as `speculate` does. It checks
//! that the window makes progress and always ends at the same batch, that what stands is what a serial
//! run handles, and that the value ends as the least given. It does not see the real workers, their short
//! path or their undoing.

use crossbeam_utils::CachePadded;

use crate::sync::atomic::AtomicU64;
use crate::sync::atomic::Ordering::Relaxed;

/// The ordinal of a time. Every worker reads it for each batch, and lowers it a few times in a window.
pub(crate) struct Horizon(CachePadded<AtomicU64>);

impl Horizon {
    /// The start of a call publishes it to the workers.
    pub(crate) fn new() -> Self {
        Self(CachePadded::new(AtomicU64::new(u64::MAX)))
    }

    #[inline(always)]
    pub(crate) fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    #[inline]
    pub(crate) fn lower(&self, time: u64) {
        // Most calls change nothing, and must not take the cache line from the readers.
        if time < self.get() {
            self.0.fetch_min(time, Relaxed);
        }
    }
}
