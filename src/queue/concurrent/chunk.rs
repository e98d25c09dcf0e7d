//! A chunk of the log: the slots in which events stay from their enqueue until they are taken.
//!
//! Each slot has two bits in a state word, `written` and `gone`. Bits are only ever set, so a slot
//! is used once, and these are all its states:
//!
//! | written | gone  | the slot's cell belongs to                                              |
//! |---------|-------|-------------------------------------------------------------------------|
//! | no      | no    | the thread that reserved it, if any                                     |
//! | yes     | no    | the queue: the event is *pending*                                       |
//! | first   | then  | the thread that set `gone`, which has taken the event                   |
//! | then    | first | still the thread that reserved it: the slot is *void*, so it tries anew |

#![allow(unsafe_code)]

use std::alloc::{Layout, alloc, handle_alloc_error};
use std::mem::{MaybeUninit, needs_drop};
use std::{array, ptr};

use super::link::Thin;
use super::state::{Lanes, State};
use crate::prefetch::prefetch;
use crate::sync::UnsafeCell;
use crate::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use crate::sync::atomic::{AtomicU64, AtomicUsize};
use crate::sync::queue_sizes::{LANES, WORDS};

struct Slot<E> {
    /// Relaxed: the `written` bit publishes it. It stays readable while the event is moved out.
    time: AtomicU64,
    event: UnsafeCell<MaybeUninit<E>>,
}

/// One allocation, so that the address of a slot follows from the chunk's without a load.
#[repr(C)]
pub(super) struct Chunk<E> {
    pub(super) header: Header,
    /// There are [`Self::SLOTS`].
    slots: [Slot<E>],
}

/// Aligned so that no slot of 16 bytes straddles two cache lines.
#[repr(align(16))]
pub(super) struct Header {
    words: [AtomicU64; WORDS],
    /// How many words have only slots that are gone.
    spent_words: AtomicUsize,
    /// In a loaded queue, the numbers under which its first slots' events were saved.
    #[cfg(feature = "serde")]
    pub(super) saved_as: Box<[u64]>,
}

// SAFETY: through `&Chunk`, an event is only moved in or out, by the one thread that owns its slot
// (see the table above), so events are sent and never shared. `Word::peek` is unsafe.
unsafe impl<E: Send> Sync for Chunk<E> {}

// SAFETY: `new` makes every chunk, with this many slots.
unsafe impl<E> Thin for Chunk<E> {
    #[inline(always)]
    fn widen(pointer: *mut ()) -> *mut Self {
        ptr::slice_from_raw_parts_mut(pointer, Self::SLOTS) as *mut Self
    }
}

impl<E> Chunk<E> {
    /// A power of two. A chunk lives as long as its last event, so this bounds the waste.
    pub(super) const SLOTS: usize = match 16 * 1024 / size_of::<Slot<E>>() {
        0 => 1,
        fit if fit < LANES * WORDS => 1 << fit.ilog2(),
        _ => LANES * WORDS,
    };
    /// The slots in each of its words.
    pub(super) const LANES: usize = if Self::SLOTS < LANES {
        Self::SLOTS
    } else {
        LANES
    };

    pub(super) fn new() -> Box<Self> {
        let header = Header {
            words: array::from_fn(|_| AtomicU64::new(0)),
            spent_words: AtomicUsize::new(0),
            #[cfg(feature = "serde")]
            saved_as: Box::default(),
        };
        let (layout, _) = Layout::array::<Slot<E>>(Self::SLOTS)
            .and_then(|slots| Layout::for_value(&header).extend(slots))
            .expect("an event fits in memory");
        let layout = layout.pad_to_align();
        // SAFETY: this is the layout that `repr(C)` gives a chunk, and it is not empty. Every field is
        // written before the box is made.
        unsafe {
            let chunk = Self::widen(alloc(layout).cast());
            if chunk.is_null() {
                handle_alloc_error(layout);
            }
            (&raw mut (*chunk).header).write(header);
            let slots = (&raw mut (*chunk).slots).cast::<Slot<E>>();
            for nth in 0..Self::SLOTS {
                slots.add(nth).write(Slot {
                    time: AtomicU64::new(0),
                    event: UnsafeCell::new(MaybeUninit::uninit()),
                });
            }
            Box::from_raw(chunk)
        }
    }

    /// The word that has the slot of `sequence`, which must be in this chunk to mean anything.
    #[inline(always)]
    pub(super) fn word(&self, sequence: u64) -> Word<'_, E> {
        let index = sequence as usize % Self::SLOTS / Self::LANES;
        let slots = &self.slots[index * Self::LANES..][..Self::LANES];
        Word {
            header: &self.header,
            slots,
            index,
        }
    }
}

impl<E> Drop for Chunk<E> {
    fn drop(&mut self) {
        // Only a chunk that goes with its queue has events left. A `Vec` drops them all even if one panics.
        if needs_drop::<E>() {
            let words = (0..Self::SLOTS as u64).step_by(Self::LANES);
            let left = words.flat_map(|first| self.word(first).take(Lanes::ALL, Amount::All).0);
            drop(Vec::from_iter(left));
        }
    }
}

/// One state word and its slots.
pub(super) struct Word<'a, E> {
    header: &'a Header,
    slots: &'a [Slot<E>],
    index: usize,
}

/// How many of some events to take.
#[derive(Clone, Copy)]
pub(super) enum Amount {
    First,
    All,
}

/// What setting some `gone` bits did.
#[derive(Clone, Copy)]
pub(super) struct Removal {
    pub(super) lanes: Lanes,
    /// The word's slots that are still pending.
    pub(super) left: Lanes,
    /// Whether they were the chunk's last. That is so for exactly one removal.
    pub(super) spent: bool,
}

impl<'a, E> Word<'a, E> {
    #[inline(always)]
    fn slot(&self, lane: usize) -> &'a Slot<E> {
        &self.slots[lane % Chunk::<E>::LANES]
    }

    #[inline(always)]
    fn bits(&self) -> &'a AtomicU64 {
        &self.header.words[self.index]
    }

    #[inline(always)]
    pub(super) fn state(&self) -> State {
        // Acquire: pairs with the addition in `commit`. Every later change to the word is a
        // read-modify-write, so it carries on that release.
        State(self.bits().load(Acquire))
    }

    /// The time of a slot that was seen written.
    #[inline(always)]
    pub(super) fn time(&self, lane: usize) -> u64 {
        self.slot(lane).time.load(Relaxed)
    }

    /// The slots whose times are at most `time`, found with no branch. It may err for unwritten ones.
    #[inline(always)]
    pub(super) fn times_through(&self, time: u64) -> Lanes {
        let bit = |slot: &Slot<E>| u32::from(slot.time.load(Relaxed) <= time);
        Lanes(
            self.slots
                .iter()
                .rfold(0, |lanes, slot| 2 * lanes + bit(slot)),
        )
    }

    /// A guess at whether many neighbours share a time: whether the first or last three do.
    #[inline(always)]
    pub(super) fn may_have_runs(&self) -> bool {
        let tied = |three: &[Slot<E>; 3]| {
            let [a, b, c] = three.each_ref().map(|slot| slot.time.load(Relaxed));
            (a ^ b) | (a ^ c) == 0
        };
        self.slots.first_chunk().is_none_or(tied) || self.slots.last_chunk().is_none_or(tied)
    }

    #[inline(always)]
    pub(super) fn prefetch(&self, lane: usize) {
        prefetch(self.bits());
        prefetch(&self.slot(lane).event);
    }

    /// # Safety
    ///
    /// The caller has reserved the slot, and has not committed it.
    #[inline(always)]
    pub(super) unsafe fn write(&self, lane: usize, time: u64, event: E) {
        let slot = self.slot(lane);
        slot.time.store(time, Relaxed);
        // SAFETY: the slot is ours, and nobody reads it until `written` is set.
        (slot.event).with_mut(|cell| unsafe { cell.write(MaybeUninit::new(event)) });
    }

    /// Makes events pending, and hands back those whose slots are void.
    ///
    /// # Safety
    ///
    /// The caller has written these slots, and has not committed them.
    #[inline(always)]
    pub(super) unsafe fn commit(self, lanes: Lanes) -> Taken<'a, E> {
        // Release: pairs with the load in `state`. Nobody else sets these bits, so adding sets them.
        let before = State(self.bits().fetch_add(lanes.0.into(), Release));
        // `gone` came first in these, so they were never pending to anyone.
        let lanes = Lanes(lanes.0 & before.gone());
        Taken { word: self, lanes }
    }

    /// Takes, in one step, the first or all of those of the events that are pending.
    #[inline(always)]
    pub(super) fn take(self, lanes: Lanes, amount: Amount) -> (Taken<'a, E>, Removal) {
        // The exchange holds up later loads, but not this.
        prefetch(self.slot(lanes.0.trailing_zeros() as usize));
        let removal = self.remove(|state| {
            let pending = lanes.0 & state.pending();
            match amount {
                Amount::First => pending & pending.wrapping_neg(),
                Amount::All => pending,
            }
        });
        let lanes = removal.lanes;
        (Taken { word: self, lanes }, removal)
    }

    /// Voids those of the slots that are not written.
    pub(super) fn void(&self, lanes: Lanes) -> Removal {
        self.remove(|state| lanes.0 & !state.settled())
    }

    #[inline(always)]
    fn remove(&self, choose: impl Fn(State) -> u32) -> Removal {
        let mut state = self.state();
        loop {
            let lanes = Lanes(choose(state));
            if lanes.is_empty() {
                let (left, spent) = (Lanes(state.pending()), false);
                return Removal { lanes, left, spent };
            }
            let after = State(state.0 | u64::from(lanes.0) << 32);
            // Acquire: pairs with `touch`, and on failure with `commit`.
            match (self.bits()).compare_exchange(state.0, after.0, Acquire, Acquire) {
                Ok(_) => {
                    let all = Lanes::span(0, Chunk::<E>::LANES);
                    let spent = after.gone() == all.0 && self.was_last();
                    let left = Lanes(after.pending());
                    return Removal { lanes, left, spent };
                }
                Err(now) => state = State(now),
            }
        }
    }

    /// Counts this word as spent, and says whether all the others are.
    fn was_last(&self) -> bool {
        // AcqRel: pairs with itself, so whoever drops the chunk sees nothing pending in it.
        self.header.spent_words.fetch_add(1, AcqRel) + 1 == Chunk::<E>::SLOTS / Chunk::<E>::LANES
    }

    /// As `state`, and whoever takes an event of this word later sees what this thread has done.
    #[cfg(feature = "serde")]
    pub(super) fn touch(&self) -> State {
        // Release: pairs with the exchange in `remove`. Acquire: as in `state`.
        State(self.bits().fetch_or(0, AcqRel))
    }

    /// The number under which a slot's event was saved, if it was loaded.
    #[cfg(feature = "serde")]
    pub(super) fn saved_as(&self, lane: usize) -> Option<u64> {
        let slot = self.index * Chunk::<E>::LANES + lane;
        self.header.saved_as.get(slot).copied()
    }

    /// An event where it lies.
    ///
    /// # Safety
    ///
    /// The slot was seen pending. While the reference lives, nobody moves the event and no other
    /// thread peeks at it.
    pub(super) unsafe fn peek(&self, lane: usize) -> &'a E {
        // SAFETY: the caller's promise.
        (self.slot(lane).event).with(|cell| unsafe { (*cell).assume_init_ref() })
    }
}

/// Events that now belong to one thread, with their times, in the order of their slots.
pub(super) struct Taken<'a, E> {
    word: Word<'a, E>,
    lanes: Lanes,
}

impl<E> Iterator for Taken<'_, E> {
    type Item = (u64, E);

    #[inline(always)]
    fn next(&mut self) -> Option<(u64, E)> {
        let slot = self.word.slot(self.lanes.next()?);
        // SAFETY: the slot is written and ours, by `commit` or `take`, and its lane has just been removed.
        let event = (slot.event).with_mut(|cell| unsafe { cell.read().assume_init() });
        Some((slot.time.load(Relaxed), event))
    }

    #[inline(always)]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.lanes.size_hint()
    }
}

impl<E> ExactSizeIterator for Taken<'_, E> {}

impl<E> Drop for Taken<'_, E> {
    #[inline(always)]
    fn drop(&mut self) {
        if needs_drop::<E>() {
            self.for_each(drop);
        }
    }
}
