//! The workers' mailboxes: one slot from each worker to each, with no lock and no atomic of its own.
//!
//! The slots form a square matrix. In one epoch of the barrier each worker holds its row, and in the
//! next its column. So each pair of workers swaps two slots at every epoch: a worker reads what its peer
//! wrote, and writes its own messages over that, while those cache lines are on its core. No slot has
//! two holders in an epoch, and the barrier orders each epoch after the one before.

#![allow(unsafe_code)]

use std::marker::PhantomData;

use crossbeam_utils::CachePadded;

/// The mailboxes of a fixed number of workers. A slot holds an `L`.
pub(crate) struct Mailboxes<L> {
    slots: Box<[CachePadded<L>]>,
    workers: usize,
    by_column: bool,
}

/// The length of a row. It is odd, or a column's slots would compete for a few sets of the cache.
fn pitch(workers: usize) -> usize {
    workers | 1
}

impl<L: Default> Mailboxes<L> {
    pub(crate) fn new(workers: usize) -> Self {
        Self::of(workers, L::default)
    }
}

impl<L> Mailboxes<L> {
    pub(crate) fn of(workers: usize, slot: impl Fn() -> L) -> Self {
        let slots = (0..workers * pitch(workers)).map(|_| CachePadded::new(slot()));
        Self {
            slots: slots.collect(),
            workers,
            by_column: false,
        }
    }

    /// Has the next epoch give each worker the slots that it had in the last.
    pub(crate) fn repeat_epoch(&mut self) {
        self.by_column ^= true;
    }

    /// Runs an epoch on this thread, and gives `job` each worker's mailbox in turn.
    #[inline]
    pub(crate) fn in_turn(&mut self, mut job: impl FnMut(Mailbox<'_, L>)) {
        let workers = self.workers;
        let lease = self.lease(workers);
        // SAFETY: each worker is below the count, and is given its mailbox once.
        (0..workers).for_each(|worker| job(unsafe { lease.mailbox(worker) }));
    }

    /// The mailbox of a single worker, for running it without the barrier.
    #[inline]
    pub(crate) fn only_mailbox(&mut self) -> Mailbox<'_, L> {
        // SAFETY: worker 0 is below 1, and the result keeps `self` borrowed, so there is no other.
        unsafe { self.lease(1).mailbox(0) }
    }

    /// Begins an epoch of `workers` workers. Mailboxes made for 0 workers suit any, and have no slots.
    #[inline]
    pub(super) fn lease(&mut self, workers: usize) -> Lease<'_, L> {
        assert!(self.workers == 0 || self.workers == workers);
        self.by_column = !self.by_column;
        Lease {
            slots: self.slots.as_mut_ptr(),
            workers: self.workers as u32,
            by_column: self.by_column,
            mailboxes: PhantomData,
        }
    }
}

/// All the mailboxes, lent out for one epoch.
pub(super) struct Lease<'a, L> {
    slots: *mut CachePadded<L>,
    workers: u32,
    by_column: bool,
    mailboxes: PhantomData<&'a mut Mailboxes<L>>,
}

// SAFETY: each slot is reached by one thread at a time, so this only ever sends an `L`.
unsafe impl<L: Send> Sync for Lease<'_, L> {}

impl<'a, L> Lease<'a, L> {
    /// # Safety
    ///
    /// `worker` is below the count that `lease` was given, and no other mailbox exists for it.
    #[inline]
    pub(super) unsafe fn mailbox(&self, worker: usize) -> Mailbox<'a, L> {
        let peers = self.workers as usize;
        let (start, stride) = if self.by_column {
            (worker, pitch(peers))
        } else {
            (worker * pitch(peers), 1)
        };
        Mailbox {
            first: self.slots.wrapping_add(start),
            stride,
            peers,
            worker,
            slots: PhantomData,
        }
    }
}

/// One worker's slot for each peer, itself included. A slot begins the epoch with what that peer sent,
/// and the peer gets whatever it ends the epoch with.
pub(crate) struct Mailbox<'a, L> {
    first: *mut CachePadded<L>,
    stride: usize,
    peers: usize,
    worker: usize,
    slots: PhantomData<&'a mut [L]>,
}

impl<L> Mailbox<'_, L> {
    #[inline]
    pub(crate) fn worker(&self) -> usize {
        self.worker
    }

    #[inline(always)]
    pub(crate) fn slot(&mut self, peer: usize) -> &mut L {
        assert!(peer < self.peers);
        // SAFETY: the slot is within this mailbox's row or column, and borrows the mailbox.
        unsafe { &mut *self.first.add(peer * self.stride) }
    }

    /// The slots by peer.
    #[inline]
    pub(crate) fn slots(&mut self) -> impl DoubleEndedIterator<Item = &mut L> + ExactSizeIterator {
        let Self {
            first,
            stride,
            peers,
            ..
        } = *self;
        // SAFETY: as in `slot`, and each is yielded once.
        (0..peers).map(move |peer| unsafe { &mut **first.add(peer * stride) })
    }
}
