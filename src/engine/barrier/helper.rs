//! The pool job that runs one worker of a barrier, epoch after epoch.

#![deny(unsafe_code)]

use crate::engine::barrier::{CLOSED, Shared, workers_of};
use crate::prefetch::prefetch;
use crate::sync::atomic::Ordering::{Acquire, Relaxed};
use crate::sync::{Arc, Patience};

/// The status of a worker's helper. This is a hint: no safety or progress depends on it.
pub(super) const ABSENT: u8 = 0;
const QUEUED: u8 = 1;
pub(super) const RUNNING: u8 = 2;

/// Decides when a helper gives its thread back to the pool.
pub(crate) trait IdlePolicy {
    /// Asked each time that the helper begins to wait. After `true`, it runs at most one more epoch.
    fn must_leave(&mut self) -> bool;

    /// Asked now and then while the helper waits, once it has spun for some microseconds.
    fn may_keep_waiting(&mut self) -> bool;
}

/// The right to help with one worker. Dropping it makes the next epoch spawn another.
pub(crate) struct Helper<R> {
    shared: Arc<Shared<R>>,
    worker: usize,
}

impl<R> Helper<R> {
    /// Passes `spawn` a helper for each of the first `count` workers that needs one and has none.
    #[inline]
    pub(super) fn replace_absent(
        shared: &Arc<Shared<R>>,
        count: usize,
        mut spawn: impl FnMut(Self),
    ) {
        for worker in 1..count {
            if shared.helpers[worker].load(Relaxed) == ABSENT {
                shared.helpers[worker].store(QUEUED, Relaxed);
                let shared = shared.clone();
                spawn(Self { shared, worker });
            }
        }
    }

    pub(crate) fn worker(&self) -> usize {
        self.worker
    }

    /// Runs its worker in each epoch, until they stop coming or `policy` sends it back.
    pub(crate) fn run(self, policy: &mut impl IdlePolicy) {
        let (shared, worker) = (self.shared.clone(), self.worker);
        shared.helpers[worker].store(RUNNING, Relaxed);
        let (mut helper, mut seen) = (Some(self), 0);
        // Any address that is mapped will do.
        let mut last_job: *const u8 = std::ptr::from_ref(&shared.published).cast();
        while helper.is_some() {
            let leaving = policy.must_leave();
            let mut next = None;
            let ready = || {
                // The next job is likely to be where the last was. Asking for those lines too lets
                // them arrive with the epoch, and not a cache miss after it.
                prefetch(last_job);
                prefetch(last_job.wrapping_add(64));
                next = Self::poll(&shared, worker, seen);
                next.is_some()
            };
            let timed_out = !Patience::LONG.wait_while(ready, || policy.may_keep_waiting());
            if leaving || timed_out {
                // Before the worker is done, so that the very next epoch spawns a successor.
                helper = None;
            }
            // An epoch that began as this one timed out saw it running, and spawned no other.
            match next.or_else(|| Self::poll(&shared, worker, seen)) {
                None | Some(CLOSED) => return,
                Some(epoch) => seen = epoch,
            }
            last_job = shared.try_run(seen, worker).unwrap_or(last_job);
            shared.run_unattended(seen);
        }
    }

    /// The current epoch, if it is `CLOSED`, or is newer than `seen` and includes `worker`.
    #[inline]
    fn poll(shared: &Shared<R>, worker: usize, seen: u64) -> Option<u64> {
        // Pairs with the store in `OpenEpoch::publish`.
        let epoch = shared.published.epoch.load(Acquire);
        (epoch == CLOSED || (epoch != seen && worker < workers_of(epoch))).then_some(epoch)
    }
}

impl<R> Drop for Helper<R> {
    fn drop(&mut self) {
        self.shared.helpers[self.worker].store(ABSENT, Relaxed);
    }
}
