//! What each thread writes on every call, kept in stripes so that threads do not fight over a cache
//! line. Threads may share a stripe. The protocol depends on none of it, so all access is relaxed.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicIsize, AtomicUsize};

use crossbeam_utils::CachePadded;

const STRIPES: usize = 8;

/// After this many enqueues in a row at times of their own, a thread rarely looks for a run to join.
const PATIENCE: usize = 32;
/// It then looks on one enqueue in this many. A prime, to keep out of step with regular patterns.
const SAMPLING: usize = 13;

#[derive(Default)]
pub(super) struct Stripes([CachePadded<Stripe>; STRIPES]);

impl Stripes {
    #[inline]
    pub(super) fn local(&self) -> &Stripe {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        thread_local!(static THREAD: usize = THREADS.fetch_add(1, Relaxed));
        &self.0[THREAD.with(|thread| thread % STRIPES)]
    }

    /// Stripes are read one by one, so the sum can dip below zero while events come and go.
    pub(super) fn len(&self) -> usize {
        let stripes = self.0.iter().map(|stripe| stripe.len.load(Relaxed));
        stripes.fold(0, isize::wrapping_add).max(0) as usize
    }
}

#[derive(Default)]
pub(super) struct Stripe {
    /// Events added less events taken.
    len: AtomicIsize,
    /// Enqueues since one found that its time had a run.
    lonely: AtomicUsize,
}

impl Stripe {
    #[inline]
    pub(super) fn added(&self, count: usize) {
        self.len.fetch_add(count as isize, Relaxed);
    }

    #[inline]
    pub(super) fn taken(&self, count: usize) {
        self.len.fetch_sub(count as isize, Relaxed);
    }

    /// Whether this enqueue should look for a run to join. Where times are all distinct, that search
    /// finds nothing and costs half as much as the insertion; a run of its own is always correct.
    #[inline]
    pub(super) fn should_search(&self) -> bool {
        let lonely = self.lonely.load(Relaxed);
        self.lonely.store(lonely.wrapping_add(1), Relaxed);
        lonely < PATIENCE || lonely.is_multiple_of(SAMPLING)
    }

    #[inline]
    pub(super) fn found_run(&self) {
        self.lonely.store(0, Relaxed);
    }
}
