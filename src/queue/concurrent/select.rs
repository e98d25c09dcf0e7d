//! Finds the earliest events, for a new front: most in the index, and the newest in the log.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::ops::Range;

use super::block::Block;
use super::front::Front;
use super::index::{self, Entry, Index};
use super::log::Log;
use super::place::Place;
use super::sort::Sorter;
use crate::sync::queue_sizes::{FRONT, SEGMENT, STRIDE};
use crate::sync::skiplist::Guard;

/// How many samples stand for a front's worth of unsorted events.
const SAMPLES: usize = FRONT.div_ceil(128);

/// What to select from.
pub(super) struct Selection<'g, E> {
    pub(super) log: &'g Log<E>,
    pub(super) index: &'g Index,
    /// What this has got past need not be looked up in the log.
    pub(super) old: &'g Front,
    /// Only the slots below this count.
    pub(super) end: u64,
    /// The selection must reach this far.
    pub(super) at_least: Place,
    pub(super) guard: &'g Guard,
}

/// A block that may have some of the earliest events, and where the first that is pending is.
type Open<'g> = (Entry<'g>, usize);

impl<'g, E: Send + 'static> Selection<'g, E> {
    /// Chooses a last place, and gives it with the sorted places of all pending events as far as that.
    pub(super) fn earliest(&self) -> (Vec<Place>, Place) {
        let unsorted = self.unsorted();
        let at_most = self.enough_of(&unsorted).max(self.at_least);
        let Some((mut open, last)) = self.walk(at_most) else {
            let mut all = Sorter::new(self.log.len());
            (self.log).collect(0..self.end, Place::MAX, &mut all, self.guard);
            return (all.finish(), Place::MAX);
        };

        // This puts equal times in order, which makes the sort linear.
        open.sort_by_key(|(entry, _)| entry.value().segment);
        let mut sorter = Sorter::new(self.log.len().min(2 * FRONT.max(STRIDE * open.len())));
        for (entry, from) in open {
            let block = entry.value();
            let end = block.end_of(from, |place| place <= last);
            if from < end {
                block.copy_to(&mut sorter, from..end);
            } else if from > 0 {
                // Its key has fallen behind its events, so it would be in the way of every walk.
                let rest = Vec::from_iter(block.places(from));
                self.index.replace(&entry, &rest, self.guard);
            }
        }
        for slots in unsorted {
            self.log.collect(slots, last, &mut sorter, self.guard);
        }
        (sorter.finish(), last)
    }

    /// The slots of the segments that are not indexed. It must be called before `walk`.
    fn unsorted(&self) -> Vec<Range<u64>> {
        let (indexed, whole) = (self.index.indexed(), self.end / SEGMENT);
        let missing = (indexed.first_missing()..whole).filter(|&segment| !indexed.has(segment));
        let last = whole * SEGMENT..self.end;
        missing.map(index::slots).chain([last]).collect()
    }

    /// A place that about a front's worth of the events in `unsorted` come before, if there are more.
    fn enough_of(&self, unsorted: &[Range<u64>]) -> Place {
        // An odd step keeps out of phase with the commonest patterns of times.
        let step = (FRONT / SAMPLES) | 1;
        let count: u64 = unsorted.iter().map(|slots| slots.end - slots.start).sum();
        if count <= 2 * FRONT as u64 {
            return Place::MAX;
        }
        let slots = unsorted
            .iter()
            .flat_map(|slots| slots.clone().step_by(step));
        let mut samples = Vec::from_iter(slots.filter_map(|slot| self.log.place(slot, self.guard)));
        match samples.len() {
            len if len > 2 * SAMPLES => *samples.select_nth_unstable(SAMPLES).1,
            _ => Place::MAX,
        }
    }

    fn first_left(&self, block: &Block) -> Option<usize> {
        let known = index::slots(block.segment).end <= self.old.end;
        let passed = if known { self.old.passed() } else { Place::MIN };
        block.first_left(passed, self.log, self.guard)
    }

    /// Merges the blocks a stride at a time, until it has passed enough places to pay for the walk.
    /// Gives the place that it has reached, and every block with a key up to there.
    ///
    /// Enqueuers could link new blocks ahead of it for ever. It gives up once it has stepped over so
    /// many that reading the whole log would have been as quick.
    fn walk(&self, at_most: Place) -> Option<(Vec<Open<'g>>, Place)> {
        let mut open: Vec<Open<'g>> = Vec::new();
        // For each open block that is not used up: the end of its next stride, and where that is.
        let mut strides = BinaryHeap::new();
        let stride = |nth, block: &Block, from: usize| {
            let at = (from + STRIDE).min(block.len()) - 1;
            Reverse((block.place(at), nth, at))
        };
        let (mut passed, mut patience) = (0, self.log.len());
        // Each selection reads the log's unsorted end, so a large queue selects more at once.
        let enough = (self.log.len() / 64).clamp(FRONT, 4 * FRONT);
        let mut next = self.index.first(self.guard);
        loop {
            let reached = strides.peek().map_or(at_most, |&Reverse((place, _, _))| {
                Place::clamp(place, self.at_least, at_most)
            });
            if let Some(entry) = next.take_if(|entry| entry.key().0 <= reached) {
                next = entry.next();
                let block = entry.value();
                if block.segment >= self.end / SEGMENT {
                    patience = patience.checked_sub(1)?;
                } else if let Some(from) = self.first_left(block) {
                    let required = block.end_of(from, |place| place <= self.at_least);
                    strides.push(stride(open.len(), block, required));
                    open.push((entry, from));
                } else {
                    self.index.replace(&entry, &[], self.guard);
                }
            } else if reached == at_most || passed >= strides.len().max(enough / STRIDE) {
                return Some((open, reached));
            } else if let Some(mut least) = strides.peek_mut() {
                passed += 1;
                let Reverse((_, nth, at)) = *least;
                let block = open[nth].0.value();
                if at + 1 < block.len() {
                    *least = stride(nth, block, at + 1);
                } else {
                    PeekMut::pop(least);
                }
            }
        }
    }
}
