//! Keeps the FIFO order between multicasts and the other events of their time and phase.
//!
//! Workers hold a multicast in parts, and know only the order of what they hold. So rows go by
//! receiver, with a multicast once, under its least member. Each row then names the first multicast
//! that is written before it, spans its receiver, and runs after it. That does not depend on the
//! workers, and putting each row just ahead of the one that it names gives every entity its order.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, VecDeque};

use super::Result;
use super::error::ensure;
use super::rows::Due;

/// Finds those multicasts while the entries of all workers go by, in the order of the rows. A later part
/// of a multicast comes first among the entries for its least id.
#[derive(Default)]
pub(crate) struct Sweep {
    due: Due,
    /// How many multicasts have been written for `due`.
    written: u64,
    /// The parts that span the current receiver: the number of each one's multicast, by its place in its queue.
    spanning: BTreeMap<usize, u64>,
    /// For each of those: its end, its place, and whether another part follows.
    ends: BinaryHeap<Reverse<(u64, usize, bool)>>,
    /// The multicasts whose next parts start at the current receiver. Those come in this same order.
    continuing: VecDeque<u64>,
}

impl Sweep {
    /// Moves on to the entry that has this `place` in its queue. Returns how many multicasts back the one
    /// is that it runs ahead of, or 0 for none.
    #[inline]
    pub(crate) fn ahead_of(&mut self, due: Due, to: u64, place: usize) -> u64 {
        if self.written == 0 {
            self.due = due;
            return 0;
        } else if due != self.due {
            *self = Self {
                due,
                ..Self::default()
            };
        }
        while let Some(&Reverse((end, place, continues))) = self.ends.peek()
            && end <= to
        {
            self.ends.pop();
            let number = self.spanning.remove(&place);
            self.continuing.extend(number.filter(|_| continues));
        }
        let later = self.spanning.range(place..).next();
        later.map_or(0, |(_, number)| self.written - number)
    }

    /// Notes that the current entry is a part of a multicast, for the ids up to `end`.
    pub(crate) fn add_part(&mut self, place: usize, end: u64, is_first: bool, continues: bool) {
        let number = match is_first {
            true => self.written,
            false => (self.continuing.pop_front()).expect("a part begins where another ends"),
        };
        self.written += u64::from(is_first);
        self.spanning.insert(place, number);
        self.ends.push(Reverse((end, place, continues)));
    }
}

/// Holds back the rows of one time and phase from its first multicast on, and puts them in order.
pub(crate) struct Sequencer<V> {
    /// The rows that are ahead of no multicast.
    last: Vec<Held<V>>,
    /// For each multicast, the rows that are just ahead of it.
    ahead: Vec<Vec<Held<V>>>,
}

/// A row, with its number if it is a multicast.
type Held<V> = (V, Option<usize>);

impl<V> Default for Sequencer<V> {
    fn default() -> Self {
        let (last, ahead) = Default::default();
        Self { last, ahead }
    }
}

impl<V> Sequencer<V> {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.last.is_empty()
    }

    /// `ahead_of` is what the [`Sweep`] gave.
    pub(crate) fn push(&mut self, row: V, ahead_of: u64, is_multicast: bool) -> Result {
        let count = self.ahead.len();
        ensure(
            ahead_of <= count as u64,
            "an event is ahead of no multicast",
        )?;
        let list = (self.ahead.get_mut(count - ahead_of as usize)).unwrap_or(&mut self.last);
        list.push((row, is_multicast.then_some(count)));
        self.ahead.extend(is_multicast.then(Vec::new));
        Ok(())
    }

    /// Takes all the rows, in an order that is FIFO for every entity.
    pub(crate) fn take(&mut self) -> impl Iterator<Item = V> + use<V> {
        let Self {
            mut last,
            mut ahead,
        } = std::mem::take(self);
        let mut backwards = Vec::new();
        while let Some((row, multicast)) = last.pop() {
            backwards.push(row);
            last.extend(
                multicast
                    .map(|number| std::mem::take(&mut ahead[number]))
                    .into_iter()
                    .flatten(),
            );
        }
        backwards.into_iter().rev()
    }
}
