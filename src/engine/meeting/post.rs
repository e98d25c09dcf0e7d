//! The hand-over: one letter from each worker to each, with no lock and no atomic of its own.
//!
//! The letters form two square matrices that change roles at each call of the crew. In a call, seat
//! `i` writes row `i` of one and reads column `i` of the other, which the previous call wrote. No
//! letter has two users in a call, and the crew orders each call after the one before.

#![allow(unsafe_code)]

use std::marker::PhantomData;

use crossbeam_utils::CachePadded;

/// The letters of a fixed number of seats.
pub(crate) struct Post<L> {
    sides: [Box<[CachePadded<L>]>; 2],
    seats: usize,
}

impl<L: Default> Post<L> {
    pub(crate) fn new(seats: usize) -> Self {
        let side = || (0..seats * seats).map(|_| CachePadded::default()).collect();
        Self {
            sides: [side(), side()],
            seats,
        }
    }
}

impl<L> Post<L> {
    /// What the last call sent.
    pub(crate) fn sent(&self) -> impl Iterator<Item = &L> {
        self.sides[0].iter().map(|letter| &**letter)
    }

    /// Starts a call of `seats` seats. A post of no seats suits any call, and carries nothing.
    pub(super) fn open(&mut self, seats: usize) -> Desks<'_, L> {
        assert!(self.seats == 0 || self.seats == seats);
        self.sides.swap(0, 1);
        let [outgoing, incoming] = self.sides.each_mut().map(|side| side.as_mut_ptr());
        Desks {
            outgoing,
            incoming,
            seats: self.seats,
            post: PhantomData,
        }
    }
}

/// The whole post, for the length of one call.
pub(super) struct Desks<'a, L> {
    outgoing: *mut CachePadded<L>,
    incoming: *mut CachePadded<L>,
    seats: usize,
    post: PhantomData<&'a mut Post<L>>,
}

// SAFETY: each letter is reached by one thread at a time, so this only ever sends an `L`.
unsafe impl<L: Send> Sync for Desks<'_, L> {}

impl<L> Desks<'_, L> {
    /// # Safety
    ///
    /// `seat` is below the count that `open` was given, and no other desk exists for it.
    pub(super) unsafe fn desk(&self, seat: usize) -> Desk<'_, L> {
        Desk {
            desks: self,
            seat,
            exclusive: PhantomData,
        }
    }
}

/// One seat's share of the post.
pub(crate) struct Desk<'a, L> {
    desks: &'a Desks<'a, L>,
    seat: usize,
    /// Keeps the desk invariant in `L`, as the letters are written through it.
    exclusive: PhantomData<&'a mut L>,
}

impl<'a, L> Desk<'a, L> {
    pub(crate) fn seat(&self) -> usize {
        self.seat
    }

    /// The letters to this seat from the previous call, by sender. The reader should empty them.
    pub(crate) fn incoming(&mut self) -> impl Iterator<Item = &mut L> {
        let Desks {
            incoming, seats, ..
        } = *self.desks;
        let seat = self.seat;
        // SAFETY: the index is within the matrix, the column belongs to this desk, each letter is
        // yielded once, and they all borrow the desk.
        (0..seats).map(move |sender| unsafe { &mut **incoming.add(sender * seats + seat) })
    }

    /// The letters from this seat, by receiver.
    pub(crate) fn into_outgoing(mut self) -> &'a mut [CachePadded<L>] {
        let Desks {
            outgoing, seats, ..
        } = *self.desks;
        let seat = self.seat;
        // SAFETY: the row is within the matrix (or empty), and belongs to this desk, which ends here.
        let row = unsafe { std::slice::from_raw_parts_mut(outgoing.add(seat * seats), seats) };
        // A seat's letter to itself is the largest. It was just read, so reuse it while it is in cache.
        if let Some(own) = self.incoming().nth(seat) {
            std::mem::swap(own, &mut row[seat]);
        }
        row
    }
}
