//! Reading events where they lie. They need not be `Sync`, and a taker would move them from under
//! the reader, so this needs either `&mut` or a gate that holds takers back.

#![allow(unsafe_code)]

use std::iter;

use super::run::Run;
use super::timeline::{Place, Timeline};
use crate::sync::skiplist::{self, Guard};

impl<E> Timeline<E> {
    fn entries<'g>(&'g self, guard: &'g Guard) -> impl Iterator<Item = (Place, &'g Run<E>)> {
        iter::successors(self.runs.front(guard), |entry| entry.next())
            .map(|entry| (*entry.key(), entry.value()))
    }

    /// The pending events in order.
    pub(super) fn iter(&mut self) -> impl Iterator<Item = (Place, &E)> {
        // SAFETY: while `self` is borrowed, no entry is removed, so none that we see is freed.
        let guard = unsafe { skiplist::unprotected() };
        self.entries(guard).flat_map(|(start, run)| {
            // SAFETY: while `self` is borrowed, nobody else takes or peeks.
            let events = run.offers().flat_map(|offer| unsafe { offer.peek() });
            events.map(move |(slot, event)| (start.plus(slot), event))
        })
    }
}

#[cfg(feature = "serde")]
pub(super) use gate::Gate;

#[cfg(feature = "serde")]
mod gate {
    use super::{Place, Timeline, skiplist};
    use crate::sync::RwLock;
    use crate::sync::atomic::AtomicBool;
    use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};

    /// Where a taker, having won its events, waits for a viewer before it moves them.
    ///
    /// The viewer shuts the gate and then touches each state word. A take of that word either comes
    /// first, and the viewer does not see its events, or comes second and sees the gate shut.
    pub(in super::super) struct Gate {
        shut: AtomicBool,
        /// Held for writing while `shut`. It guards no data, so poison means nothing.
        lock: RwLock<()>,
    }

    impl Gate {
        pub(in super::super) fn new() -> Self {
            Self {
                shut: AtomicBool::new(false),
                lock: RwLock::new(()),
            }
        }

        #[inline]
        pub(in super::super) fn pass(&self) {
            // Acquire: pairs with the store in `Reopen`, so the viewer's reads are over.
            if self.shut.load(Acquire) {
                drop(self.lock.read());
            }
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
        pub(in super::super) fn hold<R>(&self, view: impl FnOnce(&[(Place, &E)]) -> R) -> R {
            let _lock = self.gate.lock.write();
            // Relaxed: `touch` publishes it.
            self.gate.shut.store(true, Relaxed);
            let _reopen = Reopen(&self.gate);
            let guard = &skiplist::pin();
            let horizon = self.horizon();
            let mut events = Vec::new();
            for (start, run) in self.entries(guard) {
                if start.sequence < horizon {
                    // SAFETY: whoever takes one of these stops at the gate, which outlives `events`,
                    // and the lock keeps out other viewers.
                    let seen = run.touch().flat_map(|offer| unsafe { offer.peek() });
                    events.extend(seen.map(|(slot, event)| (start.plus(slot), event)));
                }
            }
            view(&events)
        }
    }
}
