//! The order of requests, holders and items: by priority, then first come, first served.

use std::collections::{BTreeMap, VecDeque};

use super::time::ordinal;
use crate::{FloatTime, Time};

/// Orders as the float that it was made from. Lower ones go first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Priority(i64);

impl Priority {
    const ZERO: Self = Self(0);

    /// NaN is taken as zero.
    pub(super) fn new(value: f64) -> Self {
        let value = FloatTime::new(value).unwrap_or_default();
        Self(ordinal(value).wrapping_sub(ordinal(FloatTime::ZERO)) as i64)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Position {
    pub(super) priority: Priority,
    arrival: u64,
}

/// Numbers the arrivals at one resource, container or store.
#[derive(Default)]
pub(super) struct Arrivals(u64);

impl Arrivals {
    #[inline]
    pub(super) fn next(&mut self, priority: Priority) -> Position {
        self.0 += 1;
        let arrival = self.0;
        Position { priority, arrival }
    }
}

/// A map by position, which is as fast as a plain queue while it is used as one.
pub(super) struct Queue<V> {
    /// Those of the default priority, by arrival. A removal leaves a gap, but never at either end.
    plain: VecDeque<(u64, Option<V>)>,
    prioritized: BTreeMap<Position, V>,
    len: usize,
}

impl<V> Default for Queue<V> {
    fn default() -> Self {
        Self {
            plain: VecDeque::new(),
            prioritized: BTreeMap::new(),
            len: 0,
        }
    }
}

const fn plain(arrival: u64) -> Position {
    let priority = Priority::ZERO;
    Position { priority, arrival }
}

impl<V> Queue<V> {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// As `insert`, for a position that arrived after all the others of its priority.
    #[inline(always)]
    pub(super) fn push(&mut self, position: Position, value: V) {
        if position.priority != Priority::ZERO {
            return self.push_prioritized((position, value));
        }
        debug_assert!((self.plain.back()).is_none_or(|&(last, _)| last < position.arrival));
        self.len += 1;
        self.plain.push_back((position.arrival, Some(value)));
    }

    /// It takes a new tuple, so that the caller's value need not be on the stack in the usual case too.
    #[inline(never)]
    fn push_prioritized(&mut self, (position, value): (Position, V)) {
        self.len += 1;
        self.prioritized.insert(position, value);
    }

    pub(super) fn insert(&mut self, position: Position, value: V) {
        let is_last = (self.plain.back()).is_none_or(|&(last, _)| last < position.arrival);
        if is_last || position.priority != Priority::ZERO {
            return self.push(position, value);
        }
        self.len += 1;
        match self.search(position) {
            Ok(gap) => self.plain[gap].1 = Some(value),
            Err(index) => self.plain.insert(index, (position.arrival, Some(value))),
        }
    }

    #[inline(always)]
    pub(super) fn first(&self) -> Option<(Position, &V)> {
        if self.len == 0 {
            return None;
        } else if !self.prioritized.is_empty() {
            return self.first_of_any();
        }
        let (arrival, value) = self.plain.front()?;
        Some((plain(*arrival), value.as_ref()?))
    }

    #[inline(never)]
    fn first_of_any(&self) -> Option<(Position, &V)> {
        match self.prioritized.first_key_value() {
            Some((&position, value)) if position < plain(0) || self.plain.is_empty() => {
                Some((position, value))
            }
            _ => self.iter().next(),
        }
    }

    #[inline(always)]
    pub(super) fn pop_first(&mut self) -> Option<(Position, V)> {
        if self.prioritized.is_empty() {
            return self.pop_plain();
        }
        let (position, _) = self.first_of_any()?;
        Some((position, self.remove(position)?))
    }

    #[inline(always)]
    fn pop_plain(&mut self) -> Option<(Position, V)> {
        let (arrival, value) = self.plain.pop_front()?;
        self.len -= 1;
        if self.plain.len() + self.prioritized.len() > self.len {
            self.close_leading_gaps();
        }
        Some((plain(arrival), value?))
    }

    #[inline(never)]
    fn close_leading_gaps(&mut self) {
        while let Some((_, None)) = self.plain.front() {
            self.plain.pop_front();
        }
    }

    pub(super) fn get_mut(&mut self, position: Position) -> Option<&mut V> {
        if position.priority != Priority::ZERO {
            return self.prioritized.get_mut(&position);
        }
        let index = self.search(position).ok()?;
        self.plain[index].1.as_mut()
    }

    #[inline(always)]
    pub(super) fn remove(&mut self, position: Position) -> Option<V> {
        // Arrivals are unique, whatever their priority.
        if (self.plain.front()).is_none_or(|&(first, _)| first != position.arrival) {
            return self.remove_anywhere(position);
        }
        self.pop_plain().map(|(_, value)| value)
    }

    #[inline(never)]
    fn remove_anywhere(&mut self, position: Position) -> Option<V> {
        let value = if position.priority == Priority::ZERO {
            let index = self.search(position).ok()?;
            self.plain[index].1.take()?
        } else {
            self.prioritized.remove(&position)?
        };
        self.len -= 1;
        while let Some((_, None)) = self.plain.back() {
            self.plain.pop_back();
        }
        if self.plain.len() > 2 * self.len {
            self.plain.retain(|(_, value)| value.is_some());
        }
        Some(value)
    }

    fn search(&self, position: Position) -> Result<usize, usize> {
        (self.plain).binary_search_by_key(&position.arrival, |&(arrival, _)| arrival)
    }

    pub(super) fn iter(&self) -> impl DoubleEndedIterator<Item = (Position, &V)> {
        let entry = |(&position, value)| (position, value);
        let before = self.prioritized.range(..plain(0)).map(entry);
        let after = self.prioritized.range(plain(0)..).map(entry);
        let between = (self.plain.iter())
            .filter_map(|(arrival, value)| Some((plain(*arrival), value.as_ref()?)));
        before.chain(between).chain(after)
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::Random;

    #[test]
    fn acts_as_a_sorted_map_and_closes_its_gaps() {
        let mut random = Random::new(1, "queue");
        let (mut queue, mut map) = (Queue::default(), BTreeMap::new());
        let (mut arrivals, mut known) = (Arrivals::default(), Vec::new());
        for step in 0..4000 {
            let priority = [0.0, 0.0, 0.0, 0.0, -1.0, 2.0][random.random_range(0..6)];
            known.push(arrivals.next(Priority::new(priority)));
            let recent = known.len().saturating_sub(random.random_range(1..40));
            let position = known[recent];
            if random.random_ratio(1, 5) {
                assert_eq!(queue.pop_first(), map.pop_first());
            } else if map.contains_key(&position) || random.random_ratio(1, 3) {
                assert_eq!(queue.get_mut(position), map.get_mut(&position));
                assert_eq!(queue.remove(position), map.remove(&position));
            } else {
                queue.insert(position, step);
                map.insert(position, step);
            }
            assert_eq!(queue.len(), map.len());
            assert!(queue.iter().eq(map.iter().map(|(&at, value)| (at, value))));
        }

        let mut queue = Queue::default();
        let mut last = arrivals.next(Priority::ZERO);
        queue.insert(last, ());
        for step in 0..1000 {
            let previous = std::mem::replace(&mut last, arrivals.next(Priority::ZERO));
            queue.insert(last, ());
            if step > 0 {
                queue.remove(previous);
            }
        }
        assert!(queue.plain.len() <= 4);
    }
}
