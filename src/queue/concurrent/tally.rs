//! The number of events, kept in stripes so that threads do not fight over one cache line.
//!
//! Nothing in the protocol depends on it, so every access is relaxed.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicIsize, AtomicUsize};

use crossbeam_utils::CachePadded;

const STRIPES: usize = 8;

#[derive(Default)]
pub(super) struct Tally([CachePadded<AtomicIsize>; STRIPES]);

impl Tally {
    #[inline]
    fn stripe(&self) -> &AtomicIsize {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        thread_local!(static THREAD: usize = THREADS.fetch_add(1, Relaxed));
        &self.0[THREAD.with(|thread| thread % STRIPES)]
    }

    #[inline]
    pub(super) fn add(&self, count: usize) {
        self.stripe().fetch_add(count as isize, Relaxed);
    }

    #[inline]
    pub(super) fn subtract(&self, count: usize) {
        self.stripe().fetch_sub(count as isize, Relaxed);
    }

    /// Stripes are read one by one, so the sum can dip below zero while events come and go.
    pub(super) fn sum(&self) -> usize {
        let stripes = self.0.iter().map(|stripe| stripe.load(Relaxed));
        stripes.fold(0, isize::wrapping_add).max(0) as usize
    }
}
