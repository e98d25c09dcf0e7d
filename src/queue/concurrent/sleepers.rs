//! Consumers that sleep until there is an event, and how they are woken without a lock.
//!
//! A sleeper lists itself, fences, looks for a reason to stay up, and parks. A waker makes such a
//! reason, fences, and unparks those who are listed. One of the two fences comes first, so either
//! the sleeper sees the reason or the waker sees the sleeper. An unpark that comes before the park
//! is kept by the thread.

use std::cmp::Reverse;

use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use crate::sync::atomic::{AtomicU64, fence};
use crate::sync::skiplist::{self, SkipList, pin};
use crate::sync::thread::{self, Thread};

pub(super) struct Sleepers {
    /// By the latest time that each cares for, so an enqueue visits only those that it wakes.
    listed: SkipList<(Reverse<u64>, u64), Thread>,
    /// Numbers the entries of `listed` in the order in which they were made.
    tickets: AtomicU64,
    /// Calls of `wake` so far.
    wakes: AtomicU64,
    /// The most of those that any waiter has reported.
    reported: AtomicU64,
}

impl Sleepers {
    pub(super) fn new() -> Self {
        Self {
            listed: skiplist::new(),
            tickets: AtomicU64::new(0),
            wakes: AtomicU64::new(0),
            reported: AtomicU64::new(0),
        }
    }

    /// Wakes those who wait for an event at `time`, which the caller has just published.
    #[inline]
    pub(super) fn notify(&self, time: u64) {
        fence(SeqCst); // Pairs with the fence in `sleep`.
        // An entry is counted before it is linked, and until after it is removed.
        if !self.listed.is_empty() {
            self.unpark(time);
        }
    }

    #[cold]
    fn unpark(&self, time: u64) {
        // Later tickets are left asleep, or those just woken could keep us here by listing themselves
        // again. Relaxed: one that this misses was drawn by a sleeper whose fence follows ours.
        let horizon = self.tickets.load(Relaxed);
        let guard = &pin();
        let mut next = self.listed.front(guard);
        while let Some(entry) = next.filter(|entry| time <= entry.key().0.0) {
            if entry.key().1 < horizon {
                // In this order, so that a waker that stalls in between hides nobody from the next.
                entry.value().unpark();
                entry.remove();
            }
            next = entry.next();
        }
    }

    /// Wakes every waiter, now or when it next waits.
    pub(super) fn wake(&self) {
        // Release: pairs with the load in `woken`, so a waiter sees what it was woken for.
        self.wakes.fetch_add(1, Release);
        self.notify(0);
    }

    /// Where a new waiter starts counting: a wake that nobody has reported is still news.
    pub(super) fn reported(&self) -> u64 {
        // Acquire: pairs with the maximum in `woken`. A waiter that will not hear of a wake sees
        // what came before it.
        self.reported.load(Acquire)
    }

    /// Whether there has been a wake beyond the `seen` ones, which it then counts.
    pub(super) fn woken(&self, seen: &mut u64) -> bool {
        // Acquire: pairs with the addition in `wake`.
        let wakes = self.wakes.load(Acquire);
        let woken = wakes > *seen;
        if woken {
            *seen = wakes;
            // Release: pairs with the load in `reported`.
            self.reported.fetch_max(wakes, Release);
        }
        woken
    }

    /// Calls `park` until `look` finds something. Any wake that `look` missed unparks the thread,
    /// and so does any event at or before `through`.
    pub(super) fn sleep<R>(
        &self,
        through: u64,
        mut look: impl FnMut() -> Option<R>,
        park: impl Fn(),
    ) -> R {
        let mut found = look();
        loop {
            if let Some(found) = found {
                return found;
            }
            // Listed anew each time, since whoever unparked us may yet remove the old entry.
            let key = (Reverse(through), self.tickets.fetch_add(1, Relaxed));
            let entry = self.listed.insert(key, thread::current(), &pin());
            fence(SeqCst); // Pairs with the fence in `notify`.
            found = look().or_else(|| {
                // No guard is held here: it would stop the collector for the whole process.
                park();
                look()
            });
            let guard = &pin();
            entry.remove(guard);
            entry.release(guard);
        }
    }
}
