//! Groups, and the lists of their members.

use std::ops::Range;
use std::sync::Arc;

use crate::engine::id::{EntityId, Group};
use crate::prefetch::prefetch;

/// A multicast to at most this many is cheaper as plain sends, unless it needs a key.
pub(crate) const FEW: u64 = 8;
/// How far from its guess a search of a list first looks.
const RADIUS: usize = 16;
/// The cache lines of a list that are fetched ahead. The processor finds the rest by itself.
const FETCHED_LINES: usize = 16;

/// A group's ids, in ascending order. A multicast keeps a copy, which costs a reference count.
#[derive(Clone)]
pub(crate) struct Members {
    /// From the least id to just past the greatest. Keeping it here saves reading a cold list.
    bounds: Range<u64>,
    form: Form,
}

#[derive(Clone)]
enum Form {
    All,
    /// Each id within the bounds, once.
    Range,
    /// Half the memory traffic of the next, which is most of the cost of a delivery.
    Narrow(Arc<[u32]>),
    Wide(Arc<[u64]>),
}

/// Some of a group's members.
pub(crate) enum Selection<'a> {
    /// Those that are alive, and have joined, among these ids.
    Living(Range<u64>),
    Range(Range<u64>),
    Narrow(&'a [u32]),
    Wide(&'a [u64]),
}

impl Members {
    pub(crate) const ALL: Self = Self {
        bounds: 0..EntityId::MULTICAST.index(),
        form: Form::All,
    };

    pub(crate) fn new(ids: impl IntoIterator<Item = EntityId>) -> Self {
        // No id is as high as the serial handler's, and the bounds need room for one more.
        let ids = ids.into_iter().map(|id| id.index().min(u64::MAX - 1));
        let mut ids = ids.peekable();
        let start = ids.peek().copied().unwrap_or(0);
        let mut end = start;
        while ids.next_if_eq(&end).is_some() {
            end += 1;
        }
        if ids.peek().is_none() && !(1..=FEW).contains(&(end - start)) {
            return Self::range(start..end);
        }
        let mut list: Vec<u64> = (start..end).chain(ids).collect();
        list.sort_unstable();
        let bounds = list[0]..list[list.len() - 1] + 1;
        let form = if bounds.end <= u32::MAX.into() {
            Form::Narrow(list.iter().map(|&id| id as u32).collect())
        } else {
            Form::Wide(list.into())
        };
        Self { bounds, form }
    }

    pub(crate) fn range(bounds: Range<u64>) -> Self {
        let form = Form::Range;
        Self { bounds, form }
    }

    #[inline]
    pub(crate) fn bounds(&self) -> &Range<u64> {
        &self.bounds
    }

    /// How many there are, unless they are [`ALL`](Self::ALL).
    #[inline]
    pub(crate) fn len(&self) -> Option<u64> {
        match &self.form {
            Form::All => None,
            Form::Range => Some(self.bounds.end - self.bounds.start),
            Form::Narrow(list) => Some(list.len() as u64),
            Form::Wide(list) => Some(list.len() as u64),
        }
    }

    /// Their ids, if they are a short list of small ones.
    #[inline(always)]
    pub(crate) fn few(&self) -> Option<&[u32]> {
        match &self.form {
            Form::Narrow(list) if list.len() as u64 <= FEW => Some(list),
            _ => None,
        }
    }

    /// Those among `ids`.
    #[inline]
    pub(crate) fn select(&self, ids: &Range<u64>) -> Selection<'_> {
        let start = ids.start.max(self.bounds.start);
        let ids = start..ids.end.min(self.bounds.end).max(start);
        match &self.form {
            Form::All => Selection::Living(ids),
            Form::Range => Selection::Range(ids),
            Form::Narrow(list) => Selection::Narrow(self.slice(list, ids)),
            Form::Wide(list) => Selection::Wide(self.slice(list, ids)),
        }
    }

    /// Starts to bring the first of those among `ids` into the cache.
    #[inline]
    pub(crate) fn fetch(&self, ids: &Range<u64>) {
        if let Form::Narrow(list) = &self.form {
            // The count of references, which lies just before the list, changes when the part is dropped.
            prefetch(list.as_ptr().wrapping_sub(1));
            let start = self.guess(list.len(), ids.start).saturating_sub(RADIUS);
            let end = (self.guess(list.len(), ids.end) + RADIUS).min(list.len());
            (list[start..end].chunks(16).take(FETCHED_LINES))
                .for_each(|line| prefetch(line.as_ptr()));
        }
    }

    /// How many of `len` members would be below `id` if they were spread evenly.
    #[inline]
    fn guess(&self, len: usize, id: u64) -> usize {
        let Range { start, end } = self.bounds;
        ((len as f64 * id.saturating_sub(start) as f64 / (end - start) as f64) as usize).min(len)
    }

    /// Keeps those among `ids`, unless they are [`ALL`](Self::ALL).
    pub(crate) fn restrict(&mut self, ids: &Range<u64>) {
        *self = match self.select(ids) {
            Selection::Living(_) => return,
            Selection::Range(ids) => Self::range(ids),
            _ if ids.start <= self.bounds.start && self.bounds.end <= ids.end => return,
            list => Self::new(list.listed()),
        };
    }

    /// The listed ids in turn. There are none if they are [`ALL`](Self::ALL).
    #[inline]
    pub(crate) fn iter(&self) -> impl Iterator<Item = EntityId> {
        self.select(&self.bounds).listed()
    }

    #[inline]
    fn slice<'a, I: Copy + Into<u64>>(&self, list: &'a [I], ids: Range<u64>) -> &'a [I] {
        &list[self.count_below(list, ids.start)..self.count_below(list, ids.end)]
    }

    /// Searches outwards from where an even spread would put `id`. A list is seldom in the cache,
    /// and bisecting all of it would take as long as delivering hundreds of events.
    #[inline]
    fn count_below<I: Copy + Into<u64>>(&self, list: &[I], id: u64) -> usize {
        let Range { start, end } = self.bounds;
        if id <= start {
            return 0;
        } else if id >= end {
            return list.len();
        }
        let (guess, mut radius) = (self.guess(list.len(), id), RADIUS);
        loop {
            let (low, high) = (guess.saturating_sub(radius), list.len().min(guess + radius));
            if (low == 0 || list[low - 1].into() < id)
                && list.get(high).is_none_or(|&next| next.into() >= id)
            {
                return low + list[low..high].partition_point(|&member| member.into() < id);
            }
            radius *= 4;
        }
    }
}

impl<'a> Selection<'a> {
    /// The ids in turn. There are none if they are `Living`.
    #[inline]
    pub(crate) fn listed(self) -> impl Iterator<Item = EntityId> + use<'a> {
        let (range, narrow, wide): (_, &[u32], &[u64]) = match self {
            Self::Living(_) => (0..0, &[], &[]),
            Self::Range(range) => (range, &[], &[]),
            Self::Narrow(list) => (0..0, list, &[]),
            Self::Wide(list) => (0..0, &[], list),
        };
        let listed = narrow
            .iter()
            .map(|&id| id.into())
            .chain(wide.iter().copied());
        range.chain(listed).map(EntityId::new)
    }
}

/// All groups. A copy shares them until either changes one.
#[derive(Clone, Default)]
pub(crate) struct Groups(Option<Arc<GroupTable>>);

#[derive(Clone, Default)]
struct GroupTable {
    /// The generation of each place, and its members unless it is free.
    places: Vec<(u32, Option<Members>)>,
    free: Vec<u32>,
}

impl Groups {
    #[inline]
    pub(crate) fn get(&self, group: Group) -> Option<&Members> {
        if group == Group::ALL {
            return Some(const { &Members::ALL });
        }
        let (generation, members) = self.0.as_ref()?.places.get(group.index() as usize)?;
        members
            .as_ref()
            .filter(|_| *generation == group.generation())
    }

    pub(crate) fn insert(&mut self, members: Members) -> Group {
        let table = self.table();
        let index = table.free.pop().unwrap_or_else(|| {
            table.places.push((0, None));
            u32::try_from(table.places.len()).expect("there are under 2^32 groups") - 1
        });
        let place = &mut table.places[index as usize];
        place.1 = Some(members);
        Group::new(index, place.0)
    }

    /// Gives the group new members, or frees it, and says whether it was there.
    pub(crate) fn replace(&mut self, group: Group, members: Option<Members>) -> bool {
        if group == Group::ALL || self.get(group).is_none() {
            return false;
        }
        let table = self.table();
        let place = &mut table.places[group.index() as usize];
        place.1 = members;
        // A place that has used up its generations is not used again.
        if place.1.is_none() && place.0 < u32::MAX {
            place.0 += 1;
            table.free.push(group.index());
        }
        true
    }

    fn table(&mut self) -> &mut GroupTable {
        Arc::make_mut(self.0.get_or_insert_default())
    }
}

/// The table as a checkpoint holds it.
#[cfg(feature = "serde")]
impl Groups {
    pub(crate) fn places(&self) -> impl Iterator<Item = (u32, Option<&Members>)> {
        let places = self.0.iter().flat_map(|table| &table.places);
        places.map(|(generation, members)| (*generation, members.as_ref()))
    }

    pub(crate) fn free_places(&self) -> &[u32] {
        self.0.as_ref().map_or(&[], |table| &table.free)
    }

    pub(crate) fn add_place(&mut self, generation: u32, members: Option<Members>) {
        self.table().places.push((generation, members));
    }

    pub(crate) fn add_free_place(&mut self, index: u32) {
        self.table().free.push(index);
    }
}

#[cfg(test)]
mod tests {
    use super::{EntityId, Members};
    use crate::mix::mix;

    #[test]
    fn a_selection_has_the_members_within_its_range() {
        for (len, offset) in [(0, 0), (1, 5), (40, 0), (3000, 7), (3000, 1 << 32)] {
            // Squares are spread unevenly, so that the first guess misses.
            let mut ids = Vec::from_iter((0..len).map(|n| offset + (mix(n) % 100).pow(2)));
            let members = Members::new(ids.iter().copied().map(EntityId::new));
            ids.sort_unstable();
            for cut in (0..10_100).step_by(37).map(|cut| offset + cut) {
                let range = cut..cut + 2000;
                let selected = members.select(&range).listed().map(EntityId::index);
                assert!(selected.eq(ids.iter().copied().filter(|id| range.contains(id))));
            }
        }
    }
}
