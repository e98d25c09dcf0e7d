//! Reading events in place through `&self`, for serializing: takers are held back meanwhile.

#![allow(unsafe_code)]

use std::mem::ManuallyDrop;

use super::timeline::{Place, Timeline};
use crate::sync::RwLock;
use crate::sync::atomic::AtomicBool;
use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::sync::skiplist;

/// Where a taker, having won its events, waits for a viewer before it moves them.
///
/// The viewer shuts the gate and then touches each state word. A take of that word either comes
/// first, and the viewer does not see its events, or comes second and sees the gate shut.
pub(super) struct Gate {
    shut: AtomicBool,
    /// Held for writing while `shut`. It guards no data, so poison means nothing.
    lock: RwLock<()>,
}

impl Gate {
    pub(super) fn new() -> Self {
        Self {
            shut: AtomicBool::new(false),
            lock: RwLock::new(()),
        }
    }

    #[inline]
    pub(super) fn pass<T>(&self, taken: T) -> T {
        // The lock may panic if the viewer itself takes. Its events must not be dropped then.
        let taken = ManuallyDrop::new(taken);
        // Acquire: pairs with the store in `Reopen`, so the viewer's reads are over.
        if self.shut.load(Acquire) {
            drop(self.lock.read());
        }
        ManuallyDrop::into_inner(taken)
    }
}

struct Reopen<'a>(&'a Gate);

impl Drop for Reopen<'_> {
    fn drop(&mut self) {
        // Release: pairs with the load in `pass`.
        self.0.shut.store(false, Release);
    }
}

impl<E> Timeline<E> {
    /// Shows `view` the pending events in order. Takers wait until it returns; enqueuers do not.
    pub(super) fn hold<R>(&self, view: impl FnOnce(&[(Place, &E)]) -> R) -> R {
        let _lock = self.gate.lock.write();
        // Relaxed: `touch` publishes it.
        self.gate.shut.store(true, Relaxed);
        let _reopen = Reopen(&self.gate);
        let guard = &skiplist::pin();
        let horizon = self.horizon();
        let mut events = Vec::new();
        let mut parts = Vec::from([0..=self.last_time(u64::MAX, guard)]);
        while let Some(times) = parts.pop() {
            let entries = self.entries(*times.start(), guard);
            for (start, run) in entries.take_while(|(start, _)| times.contains(&start.time)) {
                if start.sequence >= horizon {
                    self.skip(start.time, *times.end(), &mut parts, guard);
                    break;
                }
                // SAFETY: whoever takes one of these stops at the gate, which outlives `events`,
                // and the lock keeps out other viewers.
                let seen = run.touch().flat_map(|offer| unsafe { offer.peek() });
                events.extend(seen.map(|(slot, event)| (start.plus(slot), event)));
            }
        }
        view(&events)
    }
}
