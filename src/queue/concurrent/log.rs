//! The log: every event, in the slot that its sequence number names. It alone says which are pending.
//!
//! An enqueuer reserves a slot, writes it, and commits it. Nobody waits for one that is slow: a
//! reader voids its slot, and it starts again. Readers void only slots below [`Log::end`], so an
//! enqueuer is put back only because a later one has succeeded.

#![allow(unsafe_code)]

use std::iter;
use std::ops::Range;

use crossbeam_utils::CachePadded;

use super::chunk::{Amount, Chunk, Taken, Word};
use super::directory::{Directory, Missing};
use super::link::Vacant;
use super::place::Place;
use super::state::Lanes;
use crate::sync::atomic::AtomicU64;
use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::sync::skiplist::Guard;

pub(super) struct Log<E> {
    /// Slots reserved so far. Relaxed: it only has to rise along happens-before, as any one atomic does.
    reserved: CachePadded<AtomicU64>,
    /// Slots taken or voided so far. Each is counted just after the fact.
    gone: CachePadded<AtomicU64>,
    /// Every slot below this is gone. That stays true, so any thread may store any such value.
    spent: AtomicU64,
    pub(super) chunks: Directory<Chunk<E>>,
}

impl<E> Log<E> {
    pub(super) const SLOTS: u64 = Chunk::<E>::SLOTS as u64;
    pub(super) const LANES: u64 = Chunk::<E>::LANES as u64;

    pub(super) fn new() -> Self {
        Self {
            reserved: AtomicU64::new(0).into(),
            gone: AtomicU64::new(0).into(),
            spent: AtomicU64::new(0),
            chunks: Directory::new(),
        }
    }

    #[inline(always)]
    pub(super) fn reserved(&self) -> u64 {
        self.reserved.load(Relaxed)
    }

    #[inline(always)]
    pub(super) fn gone(&self) -> u64 {
        self.gone.load(Relaxed)
    }

    /// The pending events, and those that calls under way are adding or taking.
    pub(super) fn len(&self) -> usize {
        let gone = self.gone();
        usize::try_from(self.reserved().saturating_sub(gone)).unwrap_or(usize::MAX)
    }

    /// `false` if a pending event's enqueue happened before: `spent` is at most its number, and
    /// `reserved` is above it. It becomes `true` again only by [`is_empty`](Self::is_empty).
    #[inline(always)]
    pub(super) fn looks_empty(&self) -> bool {
        self.spent.load(Relaxed) == self.reserved()
    }

    /// Whether every slot reserved so far is gone.
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        if self.looks_empty() {
            return true;
        }
        // Acquire: pairs with the addition in `count`, so `reserved` has every slot that this has.
        let gone = self.gone.load(Acquire);
        let empty = gone == self.reserved();
        if empty {
            self.spent.store(gone, Relaxed);
        }
        empty
    }

    #[inline(always)]
    fn lane(sequence: u64) -> usize {
        (sequence % Self::LANES) as usize
    }

    /// The slots of `place`, among those of their word.
    #[inline(always)]
    pub(super) fn lanes(place: Place) -> Lanes {
        Lanes::span(Self::lane(place.sequence()), place.len())
    }

    /// The sequence number of the first slot in the word of `sequence`.
    #[inline(always)]
    pub(super) fn word_start(sequence: u64) -> u64 {
        sequence - sequence % Self::LANES
    }

    #[inline(always)]
    fn word<'g>(&'g self, sequence: u64, guard: &'g Guard) -> Result<Word<'g, E>, Missing> {
        let chunk = self.chunks.get(sequence / Self::SLOTS, guard)?;
        Ok(chunk.word(sequence))
    }

    /// The first slot of `place` that is not known to be gone.
    #[inline(always)]
    pub(super) fn first_left(&self, place: Place, guard: &Guard) -> Option<Place> {
        let gone = match self.word(place.sequence(), guard) {
            Ok(word) => word.state().gone(),
            Err(missing) if missing.why == Vacant::Retired => return None,
            Err(_) => 0,
        };
        let lane = Lanes(Self::lanes(place).0 & !gone).next()?;
        Some(Place::new(
            place.time,
            Self::word_start(place.sequence()) + lane as u64,
        ))
    }

    /// The place of a slot's event, if that is pending.
    pub(super) fn place(&self, sequence: u64, guard: &Guard) -> Option<Place> {
        let (word, lane) = (self.word(sequence, guard).ok()?, Self::lane(sequence));
        (word.state().pending() >> lane & 1 == 1).then(|| Place::new(word.time(lane), sequence))
    }

    /// Whether all the slots of `place` are known to be gone. They then are for good.
    #[inline(always)]
    pub(super) fn is_gone(&self, place: Place, guard: &Guard) -> bool {
        self.first_left(place, guard).is_none()
    }

    /// Starts to fetch the slots of `places`, and their states.
    #[inline(never)]
    pub(super) fn prefetch(&self, places: &[Place], guard: &Guard) {
        for sequence in places.iter().map(|place| place.sequence()) {
            if let Ok(word) = self.word(sequence, guard) {
                word.prefetch(Self::lane(sequence));
            }
        }
    }

    /// The number after the last slot that is written. Every event that was there before is below it.
    #[inline]
    pub(super) fn end(&self, guard: &Guard) -> u64 {
        let mut end = self.reserved();
        while end > 0 {
            let start = Self::word_start(end - 1);
            match self.word(start, guard).map(|word| word.state().settled()) {
                Ok(settled @ 1..) => return start + u64::from(settled.ilog2()) + 1,
                Err(missing) if missing.why == Vacant::Retired => break,
                _ => end = start,
            }
        }
        end
    }

    /// The words of the chunks that are there, each with the sequence number of its first slot.
    pub(super) fn words<'g>(
        &'g self,
        guard: &'g Guard,
    ) -> impl Iterator<Item = (u64, Word<'g, E>)> {
        let (mut next, end) = (0, self.reserved());
        iter::from_fn(move || {
            while next < end {
                match self.word(next, guard) {
                    Ok(word) => {
                        next += Self::LANES;
                        return Some((next - Self::LANES, word));
                    }
                    Err(missing) => next = missing.until.saturating_mul(Self::SLOTS),
                }
            }
            None
        })
    }
}

impl<E: Send + 'static> Log<E> {
    /// The word of a slot that has been reserved. If its chunk is spent, the next slot whose may not be.
    #[inline(always)]
    pub(super) fn reserved_word<'g>(
        &'g self,
        sequence: u64,
        guard: &'g Guard,
    ) -> Result<Word<'g, E>, u64> {
        loop {
            match self.word(sequence, guard) {
                Ok(word) => return Ok(word),
                Err(Missing {
                    why: Vacant::Retired,
                    until,
                }) => {
                    return Err(until.saturating_mul(Self::SLOTS));
                }
                Err(_) => (self.chunks).insert(sequence / Self::SLOTS, Chunk::new, guard),
            }
        }
    }

    /// Makes an event pending, and gives its sequence number.
    #[inline(always)]
    pub(super) fn append(&self, time: u64, mut event: E, guard: &Guard) -> u64 {
        loop {
            let sequence = self.reserved.fetch_add(1, Relaxed);
            let Ok(word) = self.reserved_word(sequence, guard) else {
                continue;
            };
            // SAFETY: the addition gave this slot to us alone.
            let mut void = unsafe {
                word.write(Self::lane(sequence), time, event);
                word.commit(Lanes::span(Self::lane(sequence), 1))
            };
            match void.next() {
                Some((_, returned)) => event = returned,
                None => return sequence,
            }
        }
    }

    /// Makes the first few events of `order` pending, in one chunk, and gives their sequence numbers.
    /// There are none if the slots were voided. `order` has times, and indices into `events`.
    pub(super) fn append_some(
        &self,
        order: &[Place],
        events: &mut [Option<E>],
        guard: &Guard,
    ) -> Range<u64> {
        let wanted = order.len() as u64;
        let end_from = |start: u64| start + wanted.min(Self::SLOTS - start % Self::SLOTS);
        let reserve = |start| Some(end_from(start));
        let (Ok(start) | Err(start)) = self.reserved.fetch_update(Relaxed, Relaxed, reserve);
        let (mut next, end) = (start, end_from(start));
        while next < end
            && let Ok(word) = self.reserved_word(next, guard)
        {
            let lanes = Self::lanes_within(next..end);
            let order = &order[(next - start) as usize..];
            for (lane, place) in lanes.zip(order) {
                let event = events[place.sequence() as usize].take();
                // SAFETY: the update gave these slots to us alone.
                unsafe { word.write(lane, place.time, event.expect("each index occurs once")) };
            }
            // SAFETY: each was written just above, since `order` has a place for each reserved slot.
            let void = unsafe { word.commit(lanes) };
            if void.len() > 0 {
                // The scan that voided these voids the reservation's later slots too.
                assert_eq!(void.len(), lanes.len());
                for ((_, event), place) in void.zip(order) {
                    events[place.sequence() as usize] = Some(event);
                }
                break;
            }
            next += lanes.len() as u64;
        }
        start..next
    }

    /// Those of `slots` that share a word with the first.
    #[inline(always)]
    pub(super) fn lanes_within(slots: Range<u64>) -> Lanes {
        let end = slots.end.min(Self::word_start(slots.start) + Self::LANES);
        Lanes::span(Self::lane(slots.start), (end - slots.start) as usize)
    }

    /// Takes pending events among `lanes`, in the word of `sequence`, and says whether it left any.
    #[inline(always)]
    pub(super) fn take<'g>(
        &'g self,
        sequence: u64,
        lanes: Lanes,
        amount: Amount,
        guard: &'g Guard,
    ) -> Option<(Taken<'g, E>, bool)> {
        let (taken, removal) = self.word(sequence, guard).ok()?.take(lanes, amount);
        let count = match amount {
            _ if removal.lanes.is_empty() => return None,
            Amount::First => 1,
            Amount::All => removal.lanes.len(),
        };
        self.count(sequence, count, removal.spent, guard);
        Some((taken, removal.left.0 & lanes.0 != 0))
    }

    /// Counts slots that have just gone from the chunk of `sequence`, and retires it if it is `spent`.
    #[inline(always)]
    pub(super) fn count(&self, sequence: u64, count: usize, spent: bool, guard: &Guard) {
        // Release: pairs with the load in `is_empty`.
        self.gone.fetch_add(count as u64, Release);
        if spent {
            self.chunks.retire(sequence / Self::SLOTS, guard);
        }
    }
}
