//! A shared number that only steers when work is done. The protocol is correct whatever it reads.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// It is `std`'s atomic even under loom, which would otherwise try each stale value for nothing.
#[derive(Default)]
pub(super) struct Hint(AtomicU64);

impl Hint {
    #[inline(always)]
    pub(super) fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    #[inline(always)]
    pub(super) fn set(&self, value: u64) {
        self.0.store(value, Relaxed);
    }

    pub(super) fn add(&self, count: u64) {
        self.0.fetch_add(count, Relaxed);
    }

    pub(super) fn subtract(&self, count: u64) {
        self.0.fetch_sub(count, Relaxed);
    }
}
