//! A block of the index: sorted places from one segment of the log. They never change.

use std::ops::Range;

use super::log::Log;
use super::place::{Place, partition_point};
use super::sort::Sorter;
use crate::sync::atomic::AtomicUsize;
use crate::sync::atomic::Ordering::Relaxed;
use crate::sync::skiplist::Guard;

pub(super) struct Block {
    pub(super) segment: u64,
    places: Places,
    /// The events of this many of the first places are gone. That stays true, so it is relaxed.
    skipped: AtomicUsize,
}

enum Places {
    Mixed(Box<[Place]>),
    /// Places with one time, in a quarter of the room: the first, and the offset of each from it.
    Tied(Place, Box<[u32]>),
}

#[inline(always)]
fn after(first: Place, offset: u32) -> Place {
    Place::from_rank(first.time, first.rank() + u64::from(offset))
}

impl Block {
    /// A block of sorted `places`, of which there is at least one.
    pub(super) fn new(segment: u64, places: &[Place]) -> Self {
        if places[0].time == places[places.len() - 1].time {
            return Self::tied(segment, places.iter().copied());
        }
        Self::of(segment, Places::Mixed(places.into()))
    }

    /// As `new`, for places with one time.
    pub(super) fn tied(segment: u64, places: impl Iterator<Item = Place> + Clone) -> Self {
        let first = places.clone().next().expect("no block is empty");
        let offsets = places.map(|place| (place.rank() - first.rank()) as u32);
        Self::of(segment, Places::Tied(first, offsets.collect()))
    }

    fn of(segment: u64, places: Places) -> Self {
        let skipped = AtomicUsize::new(0);
        Self {
            segment,
            places,
            skipped,
        }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        match &self.places {
            Places::Mixed(places) => places.len(),
            Places::Tied(_, offsets) => offsets.len(),
        }
    }

    #[inline]
    pub(super) fn place(&self, at: usize) -> Place {
        match &self.places {
            Places::Mixed(places) => places[at],
            Places::Tied(first, offsets) => after(*first, offsets[at]),
        }
    }

    #[inline]
    pub(super) fn places(&self, from: usize) -> impl Iterator<Item = Place> {
        (from..self.len()).map(|at| self.place(at))
    }

    /// Where the places from `from` on stop being `within` some bound.
    #[inline]
    pub(super) fn end_of(&self, from: usize, within: impl Fn(Place) -> bool) -> usize {
        from + match &self.places {
            Places::Mixed(places) => partition_point(&places[from..], |&place| within(place)),
            Places::Tied(first, offsets) => {
                partition_point(&offsets[from..], |&offset| within(after(*first, offset)))
            }
        }
    }

    /// Where its first place that is not gone is, if any. Those before `passed` are known to be gone.
    pub(super) fn first_left<E>(
        &self,
        passed: Place,
        log: &Log<E>,
        guard: &Guard,
    ) -> Option<usize> {
        let mut skipped = self.end_of(self.skipped.load(Relaxed), |place| place.last() < passed);
        skipped += (self.places(skipped))
            .take_while(|&place| log.is_gone(place, guard))
            .count();
        self.skipped.store(skipped, Relaxed);
        (skipped < self.len()).then_some(skipped)
    }

    #[inline]
    pub(super) fn copy_to(&self, sorter: &mut Sorter, range: Range<usize>) {
        match &self.places {
            Places::Mixed(places) => sorter.extend(places[range].iter().copied()),
            &Places::Tied(first, ref offsets) => {
                sorter.extend_tied(
                    offsets[range]
                        .iter()
                        .map(move |&offset| after(first, offset)),
                );
            }
        }
    }
}
