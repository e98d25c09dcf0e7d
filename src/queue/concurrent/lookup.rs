//! Finds events by time in the middle of the queue, where the index's blocks overlap.
//!
//! This is a second skiplist, with an entry for each event. Only the calls that need it fill it, so
//! a queue that is used from its front alone pays nothing.

use std::iter;
use std::ops::Bound::Included;

use super::hint::Hint;
use super::log::Log;
use super::place::Place;
use super::sort::sort;
use crate::sync::atomic::AtomicU64;
use crate::sync::atomic::Ordering::{Acquire, Release};
use crate::sync::queue_sizes::SLACK;
use crate::sync::skiplist::{self, Guard, SkipList, pin};

pub(super) struct Lookup {
    places: SkipList<Place, ()>,
    /// Each pending event with a lower sequence number has an entry.
    end: AtomicU64,
    /// About how many entries there are.
    len: Hint,
}

impl Lookup {
    pub(super) fn new() -> Self {
        Self {
            places: skiplist::new(),
            end: AtomicU64::new(0),
            len: Hint::default(),
        }
    }

    /// Enters every event that is pending, and gives a sequence number above theirs.
    pub(super) fn update<E: Send + 'static>(&self, log: &Log<E>, guard: &Guard) -> u64 {
        let end = log.end(guard);
        // Acquire: pairs with the maximum below, so a search that follows meets those entries.
        let start = self.end.load(Acquire);
        if start < end {
            let mut places = Vec::new();
            log.scan(start..end, guard, |place| places.push(place));
            // In order, each insertion finds its path in the cache.
            sort(&mut places);
            self.len.add(places.len() as u64);
            for place in places {
                self.places.get_or_insert(place, (), guard).release(guard);
            }
            self.end.fetch_max(end, Release);
        }
        end
    }

    /// The places from `first` to `last` whose events are not gone. It removes the others that it meets.
    pub(super) fn between<'g, E>(
        &'g self,
        first: Place,
        last: Place,
        log: &'g Log<E>,
        guard: &'g Guard,
    ) -> impl Iterator<Item = Place> {
        let start = self.places.lower_bound(Included(&first), guard);
        iter::successors(start, |entry| entry.next())
            .take_while(move |entry| *entry.key() <= last)
            .filter_map(|entry| {
                if log.is_gone(*entry.key(), guard) {
                    entry.remove();
                    return None;
                }
                Some(*entry.key())
            })
    }

    /// Removes the entries of events that have gone, if those may be most.
    pub(super) fn sweep<E>(&self, log: &Log<E>) {
        let len = self.len.get();
        if len > 2 * log.len() as u64 + SLACK as u64 {
            self.len.set(0);
            let all = |guard| self.between(Place::MIN, Place::MAX, log, guard);
            // The limit keeps others' updates from leading it on.
            let left = all(&pin()).take(len as usize).count();
            self.len.add(left as u64);
            // Left alone, the collector would get to them only in the course of many more calls.
            (0..len / 256).for_each(|_| pin().flush());
        }
    }
}
