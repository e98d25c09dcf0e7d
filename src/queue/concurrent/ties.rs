//! Groups places by time, in one pass, for as long as the times are few.

use std::slice;

use super::place::Place;
use crate::sync::queue_sizes::BLOCK;

const MOST_TIMES: usize = 64;
/// The size of the hash table. It is sparse, since a collision costs a mispredicted branch.
const TABLE: usize = 8 * MOST_TIMES;

pub(super) struct Groups {
    /// Indices into `groups`, by the hash of the time, with linear probing. Vacant ones are out of range.
    table: [u8; TABLE],
    groups: Vec<Group>,
}

impl Groups {
    pub(super) fn new() -> Box<Self> {
        Box::new(Self {
            table: [u8::MAX; TABLE],
            groups: Vec::with_capacity(MOST_TIMES),
        })
    }

    pub(super) fn times(&self) -> usize {
        self.groups.len()
    }

    pub(super) fn places(&self) -> usize {
        self.groups.iter().map(|group| group.ranks().len()).sum()
    }

    /// The group of `time`, or else where the table has room for it.
    #[inline(always)]
    pub(super) fn find(&mut self, time: u64) -> Result<&mut Group, usize> {
        let mut at = (time.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - TABLE.ilog2())) as usize;
        loop {
            let nth = usize::from(self.table[at]);
            if self.groups.get(nth).ok_or(at)?.time == time {
                return Ok(&mut self.groups[nth]);
            }
            at = (at + 1) % TABLE;
        }
    }

    /// Adds a place, unless its time is one too many.
    #[inline(always)]
    pub(super) fn push(&mut self, place: Place) -> bool {
        match self.find(place.time) {
            Ok(Group { ranks, .. }) if ranks.len() < ranks.capacity() => ranks.push(place.rank()),
            Ok(group) => group.extend([place].into_iter()),
            Err(vacant) => return self.add_group(vacant, place),
        }
        true
    }

    #[cold]
    fn add_group(&mut self, vacant: usize, place: Place) -> bool {
        let has_room = self.times() < MOST_TIMES;
        if has_room {
            self.table[vacant] = self.times() as u8;
            let (time, first, ranks) = (place.time, place.rank(), Vec::new());
            self.groups.push(Group { time, first, ranks });
        }
        has_room
    }

    pub(super) fn into_sorted(mut self) -> Vec<Group> {
        self.groups.sort_unstable_by_key(|group| group.time);
        // One pass, unless a segment was indexed late or twice and left them out of order.
        self.groups
            .iter_mut()
            .for_each(|group| group.ranks.sort_unstable());
        self.groups
    }
}

/// The places with one time, by their [`Place::rank`].
pub(super) struct Group {
    time: u64,
    first: u64,
    /// Empty while there is only the first, so that distinct times allocate nothing.
    ranks: Vec<u64>,
}

impl Group {
    #[inline(never)]
    pub(super) fn extend(&mut self, places: impl Iterator<Item = Place>) {
        if self.ranks.is_empty() {
            self.ranks.reserve(2 * BLOCK);
            self.ranks.push(self.first);
        }
        self.ranks.extend(places.map(Place::rank));
    }

    #[inline]
    fn ranks(&self) -> &[u64] {
        match &self.ranks[..] {
            [] => slice::from_ref(&self.first),
            ranks => ranks,
        }
    }

    #[inline]
    pub(super) fn places(&self) -> impl Iterator<Item = Place> + Clone {
        let time = self.time;
        self.ranks()
            .iter()
            .map(move |&rank| Place::from_rank(time, rank))
    }
}
