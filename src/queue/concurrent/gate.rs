//! Reading events in place through `&self`, for serializing: takers are held back meanwhile.

#![allow(unsafe_code)]

use std::mem::ManuallyDrop;

use super::chunk::Word;
use super::place::Place;
use super::timeline::Timeline;
use super::view::in_order;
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

    #[inline(always)]
    pub(super) fn pass<T>(&self, taken: T) -> T {
        // The lock may panic if the viewer itself takes. Its events must not be dropped then.
        let taken = ManuallyDrop::new(taken);
        // Acquire: pairs with the store in `Reopen`, so the viewer's reads are over.
        if self.shut.load(Acquire) {
            self.wait();
        }
        ManuallyDrop::into_inner(taken)
    }

    #[cold]
    fn wait(&self) {
        drop(self.lock.read());
    }
}

struct Reopen<'a>(&'a Gate);

impl Drop for Reopen<'_> {
    fn drop(&mut self) {
        // Release: pairs with the load in `pass`.
        self.0.shut.store(false, Release);
    }
}

/// The number that an event was loaded with, if any, and the event.
pub(super) type Viewed<'a, E> = (Option<u64>, &'a E);

impl<E> Timeline<E> {
    /// Shows `view` the pending events in order. Takers wait until it returns; enqueuers do not.
    pub(super) fn hold<R>(&self, view: impl FnOnce(&[(Place, Viewed<'_, E>)]) -> R) -> R {
        // First, since pinning may run a destructor that takes from this queue. Inner pins run none.
        let guard = &skiplist::pin();
        let _lock = self.gate.lock.write();
        // Relaxed: `touch` publishes it.
        self.gate.shut.store(true, Relaxed);
        let _reopen = Reopen(&self.gate);
        let read = |word: &_, lane| {
            let saved = Word::saved_as(word, lane);
            // SAFETY: it was pending when touched, so whoever takes it stops at the gate, which outlives
            // the reference. The lock keeps out other viewers.
            (saved, unsafe { Word::peek(word, lane) })
        };
        view(&in_order(self.pending(Word::touch, read, guard)))
    }
}
