//! A run: the events of one skiplist entry, which share a time and have consecutive sequence numbers.
//!
//! Each slot has two bits in a state word, `written` and `gone`. Bits are only ever set, so a slot
//! is used once, and these are all its states:
//!
//! | written | gone | the slot's cell belongs to                                                  |
//! |---------|------|-----------------------------------------------------------------------------|
//! | no      | no   | the thread that drew its ticket, if any                                     |
//! | yes     | no   | the run: the event is *pending*                                             |
//! | first   | then | the thread that set `gone`, which has taken the event                       |
//! | then    | first| still the ticket's holder: the run was closed, so it takes its event back   |
//!
//! Nobody waits for a slow writer: takers step over its slot, and closing the run voids it.

#![allow(unsafe_code)]

use std::mem::{MaybeUninit, needs_drop};
use std::{iter, slice};

use crate::sync::UnsafeCell;
#[cfg(feature = "serde")]
use crate::sync::atomic::Ordering::AcqRel;
use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use crate::sync::atomic::{AtomicU64, fence};

/// Slots in a state word. Few under loom, so that its small models span several words.
const LANES: usize = if cfg!(test) { 2 } else { 32 };
/// State words in the longest run.
const WORDS: usize = if cfg!(test) { 2 } else { 8 };
/// The `written` bits are the low half of a word, and the `gone` bits the high half.
const GONE: u32 = 32;
const CLOSED: u64 = u64::MAX << GONE;

fn pending(state: u64) -> u32 {
    (state & !(state >> GONE)) as u32
}

/// The state of a word whose first `count` slots are pending.
fn filled(count: usize) -> AtomicU64 {
    AtomicU64::new((1 << count.min(LANES)) - 1)
}

type Slot<E> = UnsafeCell<MaybeUninit<E>>;

pub(super) struct Run<E>(Storage<E>);

enum Storage<E> {
    /// Inline, so that an event with a time of its own costs one allocation: the entry's.
    One(AtomicU64, Slot<E>),
    /// Boxed, so that writers do not dirty the cache line that searches read.
    Many(Box<Block<E>>),
}

struct Block<E> {
    /// The next slot to hand to a writer. It rises with each attempt on a full run, so 32 bits
    /// could wrap and hand out a slot twice.
    tickets: AtomicU64,
    words: [AtomicU64; WORDS],
    slots: Box<[Slot<E>]>,
}

// SAFETY: through `&Run`, an event is only moved in or out, by the one thread that owns its slot
// (see the table above), so events are sent and never shared. `Offer::peek` is unsafe.
unsafe impl<E: Send> Sync for Run<E> {}

impl<E> Run<E> {
    /// The most slots in a run. A run lives as long as its last event, so this bounds the waste.
    pub(super) const MAX: usize = match (16 * 1024_usize).checked_div(size_of::<E>()) {
        Some(0) => 1,
        Some(fit) if fit < LANES * WORDS => fit,
        _ => LANES * WORDS,
    };

    /// A run of `capacity` slots that starts with as many of `events` as fit.
    #[inline]
    pub(super) fn new(mut events: impl Iterator<Item = E>, capacity: usize) -> Self {
        assert!(capacity <= Self::MAX);
        let full = |event| UnsafeCell::new(MaybeUninit::new(event));
        let empty = || UnsafeCell::new(MaybeUninit::uninit());
        if capacity == 1
            && let Some(event) = events.next()
        {
            return Self(Storage::One(filled(1), full(event)));
        }
        let mut slots = Vec::with_capacity(capacity);
        slots.extend(events.take(capacity).map(full));
        let count = slots.len();
        slots.resize_with(capacity, empty);
        Self(Storage::Many(Box::new(Block {
            tickets: AtomicU64::new(count as u64),
            words: std::array::from_fn(|word| filled(count.saturating_sub(word * LANES))),
            slots: slots.into(),
        })))
    }

    #[inline]
    fn parts(&self) -> (&[AtomicU64], &[Slot<E>]) {
        match &self.0 {
            Storage::One(word, slot) => (slice::from_ref(word), slice::from_ref(slot)),
            Storage::Many(block) => {
                let used = block.slots.len().div_ceil(LANES);
                (&block.words[..used], &block.slots)
            }
        }
    }

    /// Whether it has one slot, filled from the start.
    pub(super) fn is_single(&self) -> bool {
        matches!(self.0, Storage::One(..))
    }

    /// Adds an event and returns its slot, or hands it back if the run is full or closed.
    #[inline]
    pub(super) fn append(&self, event: E) -> Result<usize, E> {
        let Storage::Many(block) = &self.0 else {
            return Err(event);
        };
        // Relaxed: a ticket need only be unique, and greater than those drawn before it.
        let index = usize::try_from(block.tickets.fetch_add(1, Relaxed)).unwrap_or(usize::MAX);
        let Some(slot) = block.slots.get(index) else {
            return Err(event);
        };
        // SAFETY: the ticket makes the slot ours, and nobody reads it until `written` is set.
        slot.with_mut(|cell| unsafe { cell.write(MaybeUninit::new(event)) });
        let written = 1 << (index % LANES);
        // Release: pairs with the load in `offer`. Nobody else sets this bit, so adding sets it.
        let before = block.words[index / LANES].fetch_add(written, Release);
        if before & (written << GONE) == 0 {
            return Ok(index);
        }
        // SAFETY: written just above. `gone` came first, so the slot was never pending to anyone.
        Err(unsafe { move_out(slot) })
    }

    #[inline]
    fn offer(&self, word: usize, state: &AtomicU64) -> Offer<'_, E> {
        // Acquire: pairs with the addition in `append`. Every later change to the word is a
        // read-modify-write, so it carries on that release.
        let lanes = pending(state.load(Acquire));
        Offer {
            run: self,
            word,
            lanes,
        }
    }

    /// The pending events in order, a word at a time.
    #[inline]
    pub(super) fn offers(&self) -> impl Iterator<Item = Offer<'_, E>> {
        (self.parts().0.iter().enumerate())
            .map(|(word, state)| self.offer(word, state))
            .filter(|offer| offer.lanes != 0)
    }

    /// As `offers`, and whoever takes one of these events later sees what this thread has done.
    #[cfg(feature = "serde")]
    pub(super) fn touch(&self) -> impl Iterator<Item = Offer<'_, E>> {
        self.parts().0.iter().enumerate().map(|(word, state)| {
            // Release: pairs with `take`. Acquire: as in `offer`.
            let lanes = pending(state.fetch_or(0, AcqRel));
            Offer {
                run: self,
                word,
                lanes,
            }
        })
    }

    /// The event in one slot, if there is such a slot and it is pending.
    pub(super) fn offer_at(&self, index: usize) -> Option<Offer<'_, E>> {
        let mut offer = self.offer(index / LANES, self.parts().0.get(index / LANES)?);
        offer.lanes &= 1 << (index % LANES);
        (offer.lanes != 0).then_some(offer)
    }

    /// How many events are pending.
    pub(super) fn len(&self) -> usize {
        self.offers().map(|offer| offer.len()).sum()
    }

    /// Voids every unwritten slot, unless an event is pending. After `true`, none ever will be.
    pub(super) fn close(&self) -> bool {
        let words = match &self.0 {
            // Its only slot was written from the start.
            Storage::One(word, _) => return pending(word.load(Relaxed)) == 0,
            Storage::Many(_) => self.parts().0,
        };
        // SeqCst: pairs with itself. Of two threads that each empty one of the last two words, at
        // least one sees both empty, so a spent run is not left in the middle of the queue.
        fence(SeqCst);
        // Look first, so as not to void the free slots of a run that lives on.
        // Relaxed: no event changes hands, and `append` learns its fate from the same word.
        let close = |state| (pending(state) == 0).then_some(state | CLOSED);
        words.iter().all(|word| pending(word.load(Relaxed)) == 0)
            && (words.iter()).all(|word| word.fetch_update(Relaxed, Relaxed, close).is_ok())
    }

    /// Takes out all the events.
    pub(super) fn drain(&mut self) -> impl Iterator<Item = E> {
        (self.offers().flat_map(Offer::take)).map(|(_, event)| event)
    }
}

impl<E> Drop for Run<E> {
    fn drop(&mut self) {
        // Only a run that goes with its queue has events left. A `Vec` drops them all even if one panics.
        if needs_drop::<E>() {
            drop(self.drain().collect::<Vec<_>>());
        }
    }
}

/// # Safety
///
/// The slot holds an event, the caller owns the slot, and nobody reads it afterwards.
#[inline]
unsafe fn move_out<E>(slot: &Slot<E>) -> E {
    // SAFETY: the caller's promise.
    slot.with_mut(|cell| unsafe { cell.read().assume_init() })
}

/// Removes the lowest of `lanes`, and gives its slot's index in the run.
#[inline]
fn pop_lane(word: usize, lanes: &mut u32) -> Option<usize> {
    let lane = std::num::NonZero::new(*lanes)?.trailing_zeros();
    *lanes &= *lanes - 1;
    Some(word * LANES + lane as usize)
}

/// Slots of one word that were seen pending together. Others may take them first.
pub(super) struct Offer<'a, E> {
    run: &'a Run<E>,
    word: usize,
    lanes: u32,
}

impl<'a, E> Offer<'a, E> {
    pub(super) fn len(&self) -> usize {
        self.lanes.count_ones() as usize
    }

    pub(super) fn same_word(&self, other: &Self) -> bool {
        std::ptr::eq(self.run, other.run) && self.word == other.word
    }

    /// Narrows the offer to its first event.
    pub(super) fn first(mut self) -> Self {
        self.lanes &= self.lanes.wrapping_neg();
        self
    }

    /// Takes those of the events that are still there, in one step.
    #[inline]
    pub(super) fn take(self) -> Taken<'a, E> {
        let (words, slots) = self.run.parts();
        // Acquire: pairs with `touch`. The events themselves were acquired by `offer`.
        let before = words[self.word].fetch_or(u64::from(self.lanes) << GONE, Acquire);
        Taken {
            slots,
            word: self.word,
            lanes: pending(before) & self.lanes,
            emptied: pending(before) & !self.lanes == 0,
        }
    }

    /// The events where they lie, with their slots.
    ///
    /// # Safety
    ///
    /// While the references live, nobody moves these events and no other thread peeks at them.
    pub(super) unsafe fn peek(mut self) -> impl Iterator<Item = (usize, &'a E)> {
        iter::from_fn(move || {
            let index = pop_lane(self.word, &mut self.lanes)?;
            // SAFETY: the slot was pending, and by the caller's promise its event is ours to read.
            let event = self.run.parts().1[index].with(|cell| unsafe { (*cell).assume_init_ref() });
            Some((index, event))
        })
    }
}

/// Events that now belong to one thread, in order, with their slots.
pub(super) struct Taken<'a, E> {
    slots: &'a [Slot<E>],
    word: usize,
    lanes: u32,
    /// Whether their word has nothing pending left, so that the run may be spent.
    pub(super) emptied: bool,
}

impl<E> Iterator for Taken<'_, E> {
    type Item = (usize, E);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let index = pop_lane(self.word, &mut self.lanes)?;
        // SAFETY: `offer` acquired the slot's write, `take` was first to set its `gone` bit, and
        // its lane has just been removed.
        Some((index, unsafe { move_out(&self.slots[index]) }))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let len = self.lanes.count_ones() as usize;
        (len, Some(len))
    }
}

impl<E> ExactSizeIterator for Taken<'_, E> {}

impl<E> Drop for Taken<'_, E> {
    fn drop(&mut self) {
        self.for_each(drop);
    }
}
