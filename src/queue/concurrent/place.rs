//! An event's place in the order, and how places are sorted.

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

/// Up to this many places are sorted by insertion.
const FEW: usize = 16;

/// Sorts places by counting. It takes linear time if those with one time are in order already.
pub(super) fn sort(places: &mut Vec<Place>) {
    if places.len() <= FEW {
        insert_each(places);
    } else if !places.is_sorted() {
        *places = sorted(places);
    }
}

/// Deals places into bins by time, which leaves them nearly in order, and mends the rest.
fn sorted(places: &[Place]) -> Vec<Place> {
    let (min, max) = (places.iter()).fold((u64::MAX, 0), |(min, max), place| {
        (place.time.min(min), place.time.max(max))
    });
    if min == max || u32::try_from(places.len()).is_err() {
        let mut sorted = places.to_vec();
        sorted.sort();
        return sorted;
    }
    let shift = ((max - min).ilog2()).saturating_sub(places.len().ilog2());
    let bin = |place: &Place| ((place.time - min) >> shift) as usize;

    let mut ends = vec![0_u32; ((max - min) >> shift) as usize + 1];
    places.iter().for_each(|place| ends[bin(place)] += 1);
    let (mut start, mut fullest) = (0, 0);
    for end in &mut ends {
        fullest |= *end;
        (*end, start) = (start, start + *end);
    }
    let mut sorted = vec![Place::MIN; places.len()];
    for place in places {
        let end = &mut ends[bin(place)];
        sorted[*end as usize] = *place;
        *end += 1;
    }

    if fullest as usize <= FEW {
        insert_each(&mut sorted);
        return sorted;
    }
    let mut start = 0;
    for end in ends {
        let bin = &mut sorted[start..end as usize];
        start = end as usize;
        if bin.len() <= FEW {
            insert_each(bin);
        } else if !bin.is_sorted() {
            // Its times span a sixteenth of the range at most, so this goes at most 16 deep.
            bin.copy_from_slice(&self::sorted(bin));
        }
    }
    sorted
}

#[inline]
fn insert_each(places: &mut [Place]) {
    for mut at in 1..places.len() {
        let place = places[at];
        if place < places[at - 1] {
            while at > 0 && place < places[at - 1] {
                places[at] = places[at - 1];
                at -= 1;
            }
            places[at] = place;
        }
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
    start(places, |&place| place <= last)
}

/// The start of a sorted list of runs that do not overlap, whose slots are all before `end`.
#[inline]
pub(super) fn before(places: &[Place], end: Place) -> &[Place] {
    start(places, |place| place.last() < end)
}

/// It reads only near the start if the answer is short.
#[inline]
fn start(places: &[Place], within: impl Fn(&Place) -> bool) -> &[Place] {
    let mut bound = FEW;
    while places.get(bound).is_some_and(&within) {
        bound *= 4;
    }
    &places[..places[..bound.min(places.len())].partition_point(within)]
}
