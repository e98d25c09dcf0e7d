//! The index: a skiplist of blocks of sorted places, keyed by (time, sequence number).
//!
//! The log is cut into segments. The enqueuer that fills one sorts its places, links them as blocks,
//! and marks the segment *indexed*. From then on, each of its pending events is in a block whose key
//! is at most the event's place.
//!
//! A block's places never change. It is removed once its events are gone, or once a copy with the
//! rest has been linked under a greater key. So a walk in the order of the keys meets the block or
//! its copy. Threads may do the same work twice, which is harmless: a place only names an event.

use std::iter;
use std::ops::Bound::Included;
use std::ops::Range;

use super::block::Block;
use super::hint::Hint;
use super::log::Log;
use super::place::{self, Place};
use super::sort::Sorter;
use crate::sync::atomic::AtomicU64;
use crate::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use crate::sync::queue_sizes::{BLOCK, LAG, SEGMENT, SLACK, TIES};
use crate::sync::skiplist::{self, Guard, SkipList, pin};

/// A block's first place, and a number that tells it from its copies.
type Key = (Place, u64);

pub(super) type Entry<'g> = skiplist::Entry<'g, 'g, Key, Block>;

/// Which segments are indexed: the first that is not, and in the low byte a bit for each from there on.
#[derive(Clone, Copy)]
pub(super) struct Indexed(u64);

impl Indexed {
    pub(super) fn first_missing(self) -> u64 {
        self.0 >> 8
    }

    pub(super) fn has(self, segment: u64) -> bool {
        (segment.checked_sub(self.first_missing()))
            .is_none_or(|nth| nth < 8 && self.0 >> nth & 1 == 1)
    }

    fn with(self, segment: u64) -> Self {
        let bits = self.0 as u8 | 1 << (segment - self.first_missing());
        let passed = bits.trailing_ones();
        Self((self.first_missing() + u64::from(passed)) << 8 | u64::from(bits) >> passed)
    }
}

/// The slots of a segment.
pub(super) fn slots(segment: u64) -> Range<u64> {
    segment * SEGMENT..(segment + 1) * SEGMENT
}

/// Cuts a segment's places into blocks. One of a single time is used up at once, and so stays out of
/// the way of other walks.
fn blocks(segment: u64, mut sorter: Sorter) -> Vec<Block> {
    if let Some(groups) = sorter.take_ties() {
        return Vec::from_iter(
            groups
                .iter()
                .map(|group| Block::tied(segment, group.places())),
        );
    }
    let mut rest = &sorter.finish()[..];
    Vec::from_iter(iter::from_fn(|| {
        let ties = place::through(rest, Place::last_at(rest.first()?.time)).len();
        let len = if ties < TIES {
            rest.len().min(BLOCK)
        } else {
            ties
        };
        Some(Block::new(segment, rest.split_off(..len)?))
    }))
}

pub(super) struct Index {
    blocks: SkipList<Key, Block>,
    indexed: AtomicU64,
    /// Blocks made so far. Relaxed: it only has to rise along happens-before.
    made: AtomicU64,
    /// The places in all blocks.
    places: Hint,
    /// The time and sequence number at which the last sweep stopped.
    swept: [Hint; 2],
}

impl Index {
    pub(super) fn new() -> Self {
        Self {
            blocks: skiplist::new(),
            indexed: AtomicU64::new(0),
            made: AtomicU64::new(0),
            places: Hint::default(),
            swept: Default::default(),
        }
    }

    pub(super) fn indexed(&self) -> Indexed {
        // Acquire: pairs with the update in `add`, so a walk that follows meets their blocks.
        Indexed(self.indexed.load(Acquire))
    }

    pub(super) fn first<'g>(&'g self, guard: &'g Guard) -> Option<Entry<'g>> {
        self.blocks.front(guard)
    }

    /// Indexes a segment whose last slot is written, and before it any that others are late with.
    #[cold]
    pub(super) fn add_through<E: Send + 'static>(&self, segment: u64, log: &Log<E>) {
        while let late = self.indexed().first_missing()
            && late + LAG < segment
        {
            self.add(late, log);
        }
        self.add(segment, log);
    }

    fn add<E: Send + 'static>(&self, segment: u64, log: &Log<E>) {
        let guard = &pin();
        let mut sorter = Sorter::new(log.len().min(SEGMENT as usize));
        log.collect(slots(segment), Place::MAX, &mut sorter, guard);
        self.link(blocks(segment, sorter), guard, || {
            let mark = |bits| (!Indexed(bits).has(segment)).then(|| Indexed(bits).with(segment).0);
            // Release: pairs with the load in `indexed`.
            self.indexed.fetch_update(AcqRel, Acquire, mark).is_ok()
        });
    }

    /// Links blocks, and takes them out again unless `commit` says that no other thread was first.
    fn link(
        &self,
        blocks: impl IntoIterator<Item = Block>,
        guard: &Guard,
        commit: impl FnOnce() -> bool,
    ) {
        let linked = Vec::from_iter(blocks.into_iter().map(|block| {
            let len = block.len();
            self.places.add(len as u64);
            let key = (block.place(0), self.made.fetch_add(1, Relaxed));
            (self.blocks.insert(key, block, guard), len)
        }));
        let committed = commit();
        for (entry, len) in linked {
            if !committed && entry.remove(guard) {
                self.places.subtract(len as u64);
            }
            // An entry from `insert` is counted, and leaks its node unless released.
            entry.release(guard);
        }
    }

    /// Puts `rest`, which has all of a block's pending events, in the place of the block.
    pub(super) fn replace(&self, entry: &Entry<'_>, rest: &[Place], guard: &Guard) {
        let block = entry.value();
        let copy = Some(rest).filter(|rest| !rest.is_empty());
        self.link(
            copy.map(|rest| Block::new(block.segment, rest)),
            guard,
            || {
                let removed = entry.remove();
                if removed {
                    self.places.subtract(block.len() as u64);
                }
                removed
            },
        );
    }

    /// Shrinks blocks, going on from the last sweep, while most places are of events that have gone.
    pub(super) fn sweep<E>(&self, log: &Log<E>) {
        let mut budget = self.places.get();
        while budget > 0 && self.places.get() > 3 * log.len() as u64 + SLACK as u64 {
            let guard = &pin();
            let [time, sequence] = self.swept.each_ref().map(Hint::get);
            let next =
                (self.blocks).lower_bound(Included(&(Place::new(time, sequence), u64::MAX)), guard);
            let Some(entry) = next.or_else(|| self.first(guard)) else {
                return;
            };
            let block = entry.value();
            let mut pending = Vec::with_capacity(block.len());
            pending.extend(block.places(0).filter(|&place| !log.is_gone(place, guard)));
            if pending.len() <= block.len() / 2 {
                self.replace(&entry, &pending, guard);
            }
            self.swept[0].set(entry.key().0.time);
            self.swept[1].set(entry.key().0.sequence());
            budget = budget.saturating_sub(block.len() as u64);
        }
    }
}
