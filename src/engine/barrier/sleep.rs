//! How the leader sleeps until the last worker is done.
//!
//! A leader that is itself a pool thread must not stop serving its pool: a handler on another thread
//! may be waiting for it, in `rayon::broadcast` or `install`. Rayon cannot be told to wake a thread
//! that sleeps elsewhere, so such a leader polls for the pool's jobs between timed sleeps.

use std::time::Duration;

use crate::sync::atomic::Ordering::{Relaxed, SeqCst};
use crate::sync::atomic::{AtomicBool, fence};
use crate::sync::{Condvar, Mutex, run_pool_job};

/// A shorter wait than this runs none of the pool's jobs, any of which could be long.
const FIRST_TIMEOUT: Duration = Duration::from_millis(1);
/// The time between polls starts at the least after each job, and doubles up to the greatest.
const MIN_TIMEOUT: Duration = Duration::from_micros(50);
const MAX_TIMEOUT: Duration = Duration::from_millis(4);

pub(super) struct Sleep {
    asleep: AtomicBool,
    lock: Mutex<()>,
    woken: Condvar,
}

impl Sleep {
    pub(super) fn new() -> Self {
        Self {
            asleep: AtomicBool::new(false),
            lock: Mutex::new(()),
            woken: Condvar::new(),
        }
    }

    /// Blocks until `ready` returns `true`. Whoever makes it so must then call [`wake`](Self::wake).
    #[cold]
    pub(super) fn until(&self, mut ready: impl FnMut() -> bool) {
        self.asleep.store(true, Relaxed);
        fence(SeqCst); // Pairs with the fence in `wake`.
        let mut timeout = Some(FIRST_TIMEOUT);
        while !self.sleep_once(&mut ready, timeout) {
            timeout = run_pool_job().map(|ran| match timeout {
                Some(timeout) if !ran => (timeout * 2).clamp(MIN_TIMEOUT, MAX_TIMEOUT),
                _ => Duration::ZERO,
            });
        }
        self.asleep.store(false, Relaxed);
    }

    /// Sleeps unless `ready`, and returns whether it is ready afterwards.
    fn sleep_once(&self, mut ready: impl FnMut() -> bool, timeout: Option<Duration>) -> bool {
        let mut guard = self.lock.lock();
        if !ready() {
            match timeout {
                Some(timeout) => _ = self.woken.wait_for(&mut guard, timeout),
                None => self.woken.wait(&mut guard),
            }
        }
        ready()
    }

    #[inline]
    pub(super) fn wake(&self) {
        // Either the sleeper sees what made it ready, or this sees it asleep.
        fence(SeqCst); // Pairs with the fence in `until`.
        if self.asleep.load(Relaxed) {
            // With the lock, the sleeper is either waiting already or has yet to call `ready`.
            let _guard = self.lock.lock();
            self.woken.notify_one();
        }
    }
}
