//! Sorting places, in linear time: by grouping where times are few, and by counting elsewhere.

use super::place::Place;
use super::ties::{Group, Groups};
use crate::sync::queue_sizes::{BLOCK, TIES};

/// Takes places in any order, and gives them sorted. It is quickest if those of one time come in order.
pub(super) struct Sorter {
    /// `None` if the places are too few to be worth grouping, or their times too many.
    groups: Option<Box<Groups>>,
    ungrouped: Vec<Place>,
    expected: usize,
}

impl Sorter {
    /// A sorter for about `expected` places.
    pub(super) fn new(expected: usize) -> Self {
        let groups = (expected >= BLOCK).then(Groups::new);
        let ungrouped = Vec::with_capacity(if groups.is_some() { 0 } else { expected });
        Self {
            groups,
            ungrouped,
            expected,
        }
    }

    #[inline(always)]
    pub(super) fn extend(&mut self, mut places: impl Iterator<Item = Place>) {
        if let Some(groups) = self.groups.as_deref_mut() {
            let refused = loop {
                let Some(place) = places.next() else { return };
                if !groups.push(place) {
                    break place;
                }
            };
            self.ungroup(refused);
        }
        self.ungrouped.extend(places);
    }

    /// As `extend`, for places that all have one time.
    #[inline(always)]
    pub(super) fn extend_tied(&mut self, mut places: impl Iterator<Item = Place>) {
        let Some(first) = places.next() else { return };
        self.extend([first].into_iter());
        match (self.groups.as_mut()).and_then(|groups| groups.find(first.time).ok()) {
            Some(group) => group.extend(places),
            None => self.ungrouped.extend(places),
        }
    }

    #[cold]
    fn ungroup(&mut self, refused: Place) {
        self.ungrouped.reserve(self.expected);
        for group in self
            .groups
            .take()
            .into_iter()
            .flat_map(|groups| groups.into_sorted())
        {
            self.ungrouped.extend(group.places());
        }
        self.ungrouped.push(refused);
    }

    /// The places in order, time by time, if their times have [`TIES`] each on average.
    pub(super) fn take_ties(&mut self) -> Option<Vec<Group>> {
        let groups = self
            .groups
            .take_if(|groups| groups.places() >= TIES * groups.times());
        Some(groups?.into_sorted())
    }

    pub(super) fn finish(mut self) -> Vec<Place> {
        match self.groups {
            None => sort(&mut self.ungrouped),
            Some(groups) => {
                self.ungrouped.reserve_exact(groups.places());
                for group in groups.into_sorted() {
                    self.ungrouped.extend(group.places());
                }
            }
        }
        self.ungrouped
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
