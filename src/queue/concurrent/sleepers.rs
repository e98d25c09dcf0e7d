//! Consumers that sleep until there is an event, and how they are woken without a lock.
//!
//! A sleeper lists itself, fences, looks for a reason to stay up, and parks. A waker makes such a
//! reason, fences, and unparks those who are listed. One of the two fences comes first, so either
//! the sleeper sees the reason or the waker sees the sleeper. An unpark that comes before the park
//! is kept by the thread, and a task's waker promises the same.

use std::cmp::Reverse;
use std::future::poll_fn;
use std::panic::catch_unwind;
use std::task::{Poll, Waker};

use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use crate::sync::atomic::{AtomicU64, AtomicUsize, fence};
use crate::sync::skiplist::{self, RefEntry, SkipList, pin};
use crate::sync::thread::{self, Thread};

/// The latest time that a sleeper cares for, and its ticket.
type Key = (Reverse<u64>, u64);

enum Sleeper {
    Thread(Thread),
    Task(Waker),
}

pub(super) struct Sleepers {
    /// By the latest time that each cares for, so an enqueue visits only those that it wakes.
    listed: SkipList<Key, Sleeper>,
    /// An entry is counted before it is linked, and until after it is removed.
    count: AtomicUsize,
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
            count: AtomicUsize::new(0),
            tickets: AtomicU64::new(0),
            wakes: AtomicU64::new(0),
            reported: AtomicU64::new(0),
        }
    }

    /// Wakes those who wait for an event at `time`. The caller has committed one, and then fenced.
    #[inline(always)]
    pub(super) fn notify(&self, time: u64) {
        if self.count.load(Relaxed) > 0 {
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
                match entry.value() {
                    Sleeper::Thread(thread) => thread.unpark(),
                    // A faulty waker must not cost a flush its events, or others their wake-ups.
                    Sleeper::Task(waker) => _ = catch_unwind(|| waker.wake_by_ref()),
                }
                self.count.fetch_sub(entry.remove().into(), Relaxed);
            }
            next = entry.next();
        }
    }

    /// Wakes every waiter, now or when it next waits.
    pub(super) fn wake(&self) {
        // Release: pairs with the load in `woken`, so a waiter sees what it was woken for.
        self.wakes.fetch_add(1, Release);
        fence(SeqCst); // Pairs with the fence in `list`.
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
            let _listing = self.list(through, Sleeper::Thread(thread::current()));
            found = look().or_else(|| {
                // No guard is held here: it would stop the collector for the whole process.
                park();
                look()
            });
        }
    }

    /// As `sleep`, for a task. Dropping the future takes the task off the list.
    pub(super) async fn sleep_async<R>(
        &self,
        through: u64,
        mut look: impl FnMut() -> Option<R>,
    ) -> R {
        let mut listing = None;
        poll_fn(|context| {
            let found = look().or_else(|| {
                listing = Some(self.list(through, Sleeper::Task(context.waker().clone())));
                look()
            });
            found.map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }

    /// A sleeper is listed anew for each sleep, since whoever woke it may yet remove the old entry.
    fn list(&self, through: u64, sleeper: Sleeper) -> Listing<'_> {
        let key = (Reverse(through), self.tickets.fetch_add(1, Relaxed));
        self.count.fetch_add(1, Relaxed);
        let entry = Some(self.listed.insert(key, sleeper, &pin()));
        fence(SeqCst); // Pairs with the fence before each `notify`.
        let count = &self.count;
        Listing { entry, count }
    }
}

/// A sleeper's entry, which it removes when dropped.
struct Listing<'a> {
    entry: Option<RefEntry<'a, Key, Sleeper>>,
    count: &'a AtomicUsize,
}

impl Drop for Listing<'_> {
    fn drop(&mut self) {
        if let Some(entry) = self.entry.take() {
            let guard = &pin();
            self.count.fetch_sub(entry.remove(guard).into(), Relaxed);
            entry.release(guard);
        }
    }
}
