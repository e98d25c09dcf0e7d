//! The hand-over: one letter from each worker to each, with no lock and no atomic of its own.
//!
//! The letters form a square matrix. In one call of the crew each seat holds its row, and in the
//! next its column. So each pair of seats swaps two letters at every call: a seat reads what its peer
//! wrote, and writes the answer over it, while those cache lines are on its core. No letter has two
//! holders in a call, and the crew orders each call after the one before.

#![allow(unsafe_code)]

use std::marker::PhantomData;

use crossbeam_utils::CachePadded;

/// The letters of a fixed number of seats.
pub(crate) struct Post<L> {
    letters: Box<[CachePadded<L>]>,
    seats: usize,
    by_column: bool,
}

/// The length of a row. It is odd, or a column's letters would compete for a few sets of the cache.
fn pitch(seats: usize) -> usize {
    seats | 1
}

impl<L: Default> Post<L> {
    pub(crate) fn new(seats: usize) -> Self {
        Self::of(seats, L::default)
    }
}

impl<L> Post<L> {
    pub(crate) fn of(seats: usize, letter: impl Fn() -> L) -> Self {
        let letters = (0..seats * pitch(seats)).map(|_| CachePadded::new(letter()));
        Self {
            letters: letters.collect(),
            seats,
            by_column: false,
        }
    }

    pub(crate) fn letters(&self) -> impl Iterator<Item = &L> {
        self.letters.iter().map(|letter| &**letter)
    }

    /// The desk of the only seat, which has nobody to meet.
    #[inline]
    pub(crate) fn only_desk(&mut self) -> Desk<'_, L> {
        // SAFETY: seat 0 is below 1, and the desk keeps the post borrowed, so there is no other.
        unsafe { self.open(1).desk(0) }
    }

    /// Starts a call of `seats` seats. A post of no seats suits any call, and carries nothing.
    #[inline]
    pub(super) fn open(&mut self, seats: usize) -> Desks<'_, L> {
        assert!(self.seats == 0 || self.seats == seats);
        self.by_column = !self.by_column;
        Desks {
            letters: self.letters.as_mut_ptr(),
            seats: self.seats as u32,
            by_column: self.by_column,
            post: PhantomData,
        }
    }
}

/// The whole post, for the length of one call.
pub(super) struct Desks<'a, L> {
    letters: *mut CachePadded<L>,
    seats: u32,
    by_column: bool,
    post: PhantomData<&'a mut Post<L>>,
}

// SAFETY: each letter is reached by one thread at a time, so this only ever sends an `L`.
unsafe impl<L: Send> Sync for Desks<'_, L> {}

impl<'a, L> Desks<'a, L> {
    /// # Safety
    ///
    /// `seat` is below the count that `open` was given, and no other desk exists for it.
    #[inline]
    pub(super) unsafe fn desk(&self, seat: usize) -> Desk<'a, L> {
        let peers = self.seats as usize;
        let (start, stride) = if self.by_column {
            (seat, pitch(peers))
        } else {
            (seat * pitch(peers), 1)
        };
        Desk {
            first: self.letters.wrapping_add(start),
            stride,
            peers,
            seat,
            letters: PhantomData,
        }
    }
}

/// One seat's letters: at first those from each peer, itself included, and then those to each.
pub(crate) struct Desk<'a, L> {
    first: *mut CachePadded<L>,
    stride: usize,
    peers: usize,
    seat: usize,
    letters: PhantomData<&'a mut [L]>,
}

impl<L> Desk<'_, L> {
    #[inline]
    pub(crate) fn seat(&self) -> usize {
        self.seat
    }

    #[inline]
    pub(crate) fn is_alone(&self) -> bool {
        self.peers == 1
    }

    #[inline(always)]
    pub(crate) fn letter(&mut self, peer: usize) -> &mut L {
        assert!(peer < self.peers);
        // SAFETY: the letter is within this desk's row or column, and borrows the desk.
        unsafe { &mut *self.first.add(peer * self.stride) }
    }

    /// The letters by peer.
    #[inline]
    pub(crate) fn letters(
        &mut self,
    ) -> impl DoubleEndedIterator<Item = &mut L> + ExactSizeIterator {
        let Self {
            first,
            stride,
            peers,
            ..
        } = *self;
        // SAFETY: as in `letter`, and each is yielded once.
        (0..peers).map(move |peer| unsafe { &mut **first.add(peer * stride) })
    }
}
