//! An event's place in the order, and searches in sorted places.

use std::cmp::Ordering;

/// The most slots that one place stands for.
const LONGEST: u64 = 32;

/// A time and a sequence number, which is the number of a slot in the log.
///
/// It may stand for a run of consecutive slots that share their time and their state word. No other
/// event can lie between those. A run sorts just before its first slot does on its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Place {
    pub(super) time: u64,
    /// The first sequence number, and in the low bits how much shorter than `LONGEST` the run is.
    slots: u64,
}

impl Place {
    pub(super) const MIN: Self = Self::first_at(0);
    pub(super) const MAX: Self = Self::last_at(u64::MAX);

    /// One slot.
    #[inline(always)]
    pub(super) const fn new(time: u64, sequence: u64) -> Self {
        Self::run(time, sequence, 1)
    }

    #[inline(always)]
    pub(super) const fn run(time: u64, sequence: u64, len: usize) -> Self {
        let slots = sequence * LONGEST + (LONGEST - len as u64);
        Self { time, slots }
    }

    /// Before every event at `time`.
    pub(super) const fn first_at(time: u64) -> Self {
        Self { time, slots: 0 }
    }

    /// After every event at `time`.
    #[inline(always)]
    pub(super) const fn last_at(time: u64) -> Self {
        Self {
            time,
            slots: u64::MAX,
        }
    }

    #[inline(always)]
    pub(super) fn sequence(self) -> u64 {
        self.slots / LONGEST
    }

    #[inline(always)]
    pub(super) fn len(self) -> usize {
        (LONGEST - self.slots % LONGEST) as usize
    }

    /// Its last slot.
    #[inline(always)]
    pub(super) fn last(self) -> Self {
        Self::new(self.time, self.sequence() + self.len() as u64 - 1)
    }

    /// What orders the places of one time.
    #[inline(always)]
    pub(super) fn rank(self) -> u64 {
        self.slots
    }

    #[inline(always)]
    pub(super) fn from_rank(time: u64, slots: u64) -> Self {
        Self { time, slots }
    }

    /// One number compares without a branch.
    #[inline]
    fn packed(self) -> u128 {
        u128::from(self.time) << 64 | u128::from(self.slots)
    }
}

impl Ord for Place {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        self.packed().cmp(&other.packed())
    }
}

impl PartialOrd for Place {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }

    #[inline]
    fn lt(&self, other: &Self) -> bool {
        self.packed() < other.packed()
    }

    #[inline]
    fn le(&self, other: &Self) -> bool {
        self.packed() <= other.packed()
    }
}

/// Merges two sorted lists. It is quickest if `few` is much the shorter.
pub(super) fn merge(mut many: &[Place], few: &[Place]) -> Vec<Place> {
    let mut merged = Vec::with_capacity(many.len() + few.len());
    for &place in few {
        let before = through(many, place);
        merged.extend_from_slice(before);
        merged.push(place);
        many = &many[before.len()..];
    }
    merged.extend_from_slice(many);
    merged
}

/// The start of a sorted list, as far as `last`.
#[inline]
pub(super) fn through(places: &[Place], last: Place) -> &[Place] {
    &places[..partition_point(places, |&place| place <= last)]
}

/// As the slice's method, but it reads only near the start if the answer is there.
#[inline]
pub(super) fn partition_point<T>(items: &[T], within: impl Fn(&T) -> bool) -> usize {
    let mut bound = 16;
    while items.get(bound).is_some_and(&within) {
        bound *= 4;
    }
    items[..bound.min(items.len())].partition_point(within)
}
