//! Everything behind the front: which of the wheel and the tree takes an entry, and gives the next.

use std::{iter, mem};

use super::Outflow;
use super::place::{DIGIT_BITS, Place};
use super::sorter::{self, Sorter};
use super::tree::Tree;
use super::wheel::Wheel;
use super::{Calendar, Entry, SHORT};
use crate::scratch::Usage;

/// The most entries that a refill takes where it need not sort: few enough to leave the front short.
const SHORT_REFILL: usize = 32;

/// A bucket this short is always sorted rather than split.
const MIN_SORT_LIMIT: usize = 24;

/// Short buckets are sorted together up to this length, which shares out the cost of a refill.
const GATHER: usize = 384;

/// A time with at most this many entries is not worth a refill of its own.
const SPARSE: usize = 2;
/// Such times are taken together if the lowest level has this many that are in use.
const GATHERED_TIMES: u32 = 16;

/// This many entries of one time are faster to copy than to push.
const LONG_RUN: usize = 16;
/// More edits than this to one front show that it was too long.
const FEW_EDITS: u32 = 6;

/// The edits that a long front takes before it is spilled. Each costs time linear in its length.
const MAX_EDITS: u32 = 32;

#[derive(Clone, Debug)]
pub(super) struct Back<V> {
    /// The greater of `floor` and the wheel's start, so that a push compares once.
    gate: u64,
    /// No time here is less, and none in the front is greater.
    floor: u64,
    /// Insertions into and removals from the middle of the front since it was filled.
    front_edits: u32,
    /// The most entries to sort at once. Sorting more saves splits, but more pushes then land in
    /// the front, so this doubles while none does and halves when many do.
    sort_limit: usize,
    /// Entries that the wheel has turned away. They pay for lowering its base.
    turned_away: usize,
    usage: Usage,
    /// The greatest length since memory was last freed, which stands for the capacity.
    high_water: usize,
    wheel: Wheel<V>,
    tree: Tree<V>,
    sorter: Sorter<V>,
}

impl<V> Back<V> {
    /// Takes over all of a front that has outgrown being alone.
    pub fn spilled_from(front: &mut Vec<Entry<V>>) -> Box<Self> {
        let mut back = Box::new(Self {
            gate: 0,
            floor: 0,
            front_edits: 0,
            sort_limit: sorter::MAX_LEN,
            turned_away: 0,
            usage: Usage::new(),
            high_water: 0,
            wheel: Wheel::new(),
            tree: Tree::new(),
            sorter: Sorter::new(),
        });
        back.spill(front);
        back
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.wheel.len() + self.tree.len()
    }

    /// The least time that may be pushed here.
    pub fn floor(&self) -> u64 {
        self.floor
    }

    /// Makes room in the front for `time`, which is at most the least time here.
    pub fn raise_floor(&mut self, time: u64) {
        self.set_floor(self.floor.max(time));
    }

    /// Whether the least time here is `time`. It is out of line, as it is seldom asked.
    #[inline(never)]
    pub fn starts_at(&self, time: u64) -> bool {
        self.min_time() == Some(time)
    }

    fn set_floor(&mut self, floor: u64) {
        self.floor = floor;
        self.gate = floor.max(self.wheel.start());
    }

    #[inline]
    pub fn wheel_takes(&self, time: u64) -> bool {
        time >= self.gate
    }

    #[inline(always)]
    pub fn push_to_wheel(&mut self, entry: Entry<V>) {
        self.wheel.push(entry);
    }

    /// Pushes entries until one is too early for the wheel, and returns the rest.
    #[inline(always)]
    pub fn fill_wheel<'a>(&mut self, entries: Outflow<'a, Entry<V>>) -> Outflow<'a, Entry<V>> {
        self.wheel.fill(self.gate, entries)
    }

    /// Pushes the first of `entries` as a block, for as long as many in a row share a time.
    #[inline(always)]
    pub fn push_runs(&mut self, entries: &mut Outflow<'_, Entry<V>>) {
        while let all @ [first, second, ..] = entries.as_slice()
            && let Some(later) = all.get(LONG_RUN)
            && let time = first.time
            && (time == second.time) & (time == later.time)
            && self.wheel_takes(time)
            && let count @ LONG_RUN.. = all.iter().take_while(|entry| entry.time == time).count()
        {
            self.wheel.push_all(time, entries.split(count));
        }
    }

    /// Adds an entry whose time is at least the floor.
    pub fn push(&mut self, entry: Entry<V>) {
        if !self.wheel_takes(entry.time) {
            self.turned_away += 1;
            if self.turned_away * 4 < self.wheel.len() {
                return self.tree.insert(entry);
            }
            self.turned_away = 0;
            self.wheel.reset_base();
            self.set_floor(self.floor);
        }
        self.wheel.push(entry);
    }

    /// Counts an edit of the front, and says whether it may be made. If not, it spills the front.
    #[inline]
    pub fn allow_edit(&mut self, front: &mut Vec<Entry<V>>) -> bool {
        self.front_edits = self.front_edits.saturating_add(1);
        let allowed = front.len() < SHORT || self.front_edits < MAX_EDITS;
        if !allowed {
            self.spill(front);
        }
        allowed
    }

    /// Takes all of the front, after which any time may be pushed here.
    fn spill(&mut self, front: &mut Vec<Entry<V>>) {
        // The wheel can only append, so it cannot take entries older than one with the same time.
        let tie = front.first().map(|last| last.time) == self.min_time();
        self.set_floor(0);
        if tie {
            front.drain(..).for_each(|entry| self.tree.prepend(entry));
        } else {
            front.drain(..).rev().for_each(|entry| self.push(entry));
        }
    }

    #[inline]
    pub fn min_time(&self) -> Option<u64> {
        let wheel = self.wheel.first().map(|place| self.wheel.min_time(place));
        earlier(wheel, self.tree.min_time())
    }

    #[inline]
    pub fn any_first(&self) -> Option<&Entry<V>> {
        let newest = self.wheel.newest(self.wheel.first()?);
        newest.filter(|entry| Some(entry.time) == self.min_time())
    }

    /// Moves some of the earliest entries, if there are any, to an empty front.
    #[cold]
    #[inline(never)]
    pub fn refill(&mut self, front: &mut Vec<Entry<V>>) {
        if let Some(place) = self.advance(front) {
            self.wheel.take_chunk(place, front);
        }
        self.refilled(front);
    }

    /// As [`refill`](Self::refill), but it leaves a bucket of one time where it is.
    #[inline(never)]
    pub fn sort_ahead(&mut self, front: &mut Vec<Entry<V>>) {
        self.advance(front);
        self.refilled(front);
    }

    /// Appends all the entries with the least time to `out` if they fill a bucket, and says so.
    /// Otherwise it refills the empty front.
    pub fn take_first_or_refill(
        &mut self,
        out: &mut Vec<Entry<V>>,
        front: &mut Vec<Entry<V>>,
    ) -> bool {
        let place = self.advance(front);
        if let Some(place) = place {
            (self.wheel).take(place, |chunk| Outflow::new(chunk).move_all_to(out));
        }
        self.refilled(front);
        place.is_some()
    }

    fn refilled(&mut self, front: &[Entry<V>]) {
        if mem::take(&mut self.front_edits) > FEW_EDITS {
            self.sort_limit /= 2;
        }
        self.set_floor(front.first().map_or(0, |last| last.time));
    }

    /// Splits buckets until the earliest entries are in `front`, or else in the bucket of one time
    /// that it returns.
    #[inline]
    fn advance(&mut self, front: &mut Vec<Entry<V>>) -> Option<Place> {
        self.usage.record(self.len());
        loop {
            let Some(place) = self.wheel.first() else {
                self.tree.take_through(u64::MAX, SHORT_REFILL, front);
                return None;
            };
            let min = self.wheel.min_time(place);
            if self.tree.has_through(min) {
                self.tree.take_through(min, SHORT_REFILL, front);
                return None;
            } else if place.is_one_time() {
                self.wheel.slide_to(min);
                return (!self.gather(place, front)).then_some(place);
            } else if self.sort_into(place, front) {
                return None;
            }
        }
    }

    /// Moves the first bucket to the front with those that follow, and says so, if the lowest level is sparse.
    /// A refill for each of its times would cost more than the entries do.
    #[inline]
    fn gather(&mut self, first: Place, front: &mut Vec<Entry<V>>) -> bool {
        let limit = (self.wheel.len() / 8).min(SHORT_REFILL);
        let is_sparse = self.wheel.len_of(first) <= SPARSE
            && self.wheel.near_times() >= GATHERED_TIMES
            && limit >= 4 * SPARSE
            && self.tree.len() == 0;
        if is_sparse {
            let mut next = Some(first);
            while let Some(place) = next
                && front.len() + self.wheel.len_of(place) <= limit
            {
                next = self.wheel.next_in_level(place);
                self.wheel.take(place, |chunk| front.append(chunk));
            }
            front.reverse();
        }
        is_sparse
    }

    /// Sorts the first bucket into the front, with some that follow. Where that would not pay, it
    /// splits the bucket or merges it with the tree, and returns false.
    #[inline(never)]
    fn sort_into(&mut self, mut place: Place, front: &mut Vec<Entry<V>>) -> bool {
        // The more of the entries the front has, the more pushes land in it. In a short one they cost little.
        let share = (self.wheel.len() / 8).max((self.wheel.len() / 3).min(2 * SHORT));
        let limit = self.sort_limit.min(share).max(MIN_SORT_LIMIT);
        let len = self.wheel.len_of(place);
        let too_wide = len > 1 && place.width_log2() > sorter::MAX_WIDTH_LOG2;
        if len > limit || too_wide || place.is_dense(len) {
            self.wheel.split(place);
            return false;
        }
        if self.tree.has_through(self.wheel.end_of(place)) {
            self.settle(place);
            return false;
        }
        let min = self.wheel.min_time(place);
        let mut end;
        loop {
            end = self.wheel.end_of(place);
            self.wheel.advance_to(place);
            self.wheel.take(place, |chunk| front.append(chunk));
            match self.wheel.next_in_level(place) {
                Some(next)
                    if front.len() + self.wheel.len_of(next) <= limit.min(GATHER)
                        && next.width_log2() + DIGIT_BITS <= sorter::MAX_WIDTH_LOG2
                        && !self.tree.has_through(self.wheel.end_of(next)) =>
                {
                    place = next;
                }
                _ => break,
            }
        }
        self.sorter.sort_reversed(front, min, end);
        if self.front_edits == 0 {
            self.sort_limit = (limit * 2).min(sorter::MAX_LEN);
        }
        true
    }

    /// Moves a bucket to the tree, where it can be searched. It stays there until it comes first.
    #[cold]
    fn settle(&mut self, place: Place) {
        let mut entries = Vec::with_capacity(self.wheel.len_of(place));
        self.wheel.take(place, |chunk| entries.append(chunk));
        self.wheel.free_spare_chunks();
        entries.sort_by_key(|entry| entry.time);
        self.tree.insert_sorted(entries);
    }

    /// Appends all the entries with this time to `out`.
    pub fn take_at(&mut self, time: u64, out: &mut Vec<Entry<V>>) {
        self.usage.record(self.len());
        let place = self.wheel.first_reaching(time);
        match place.filter(|&place| self.wheel.min_time(place) <= time) {
            Some(place) if place.is_one_time() => {
                self.tree.take_at(time, out);
                self.wheel.take(place, |chunk| out.append(chunk));
            }
            Some(place) => {
                self.settle(place);
                self.tree.take_at(time, out);
            }
            None => self.tree.take_at(time, out),
        }
    }

    /// The least time, from `time` on, of a `wanted` entry. The unwanted ones it meets are removed.
    pub fn next_time_from(&mut self, time: u64, mut wanted: impl FnMut(&V) -> bool) -> Option<u64> {
        self.usage.record(self.len());
        loop {
            let Some(place) = self.wheel.first_reaching(time) else {
                return self.tree.next_time_within(time, u64::MAX, wanted);
            };
            let min = self.wheel.min_time(place);
            if min >= time {
                let found = self.tree.next_time_within(time, min, &mut wanted);
                if found.is_some() {
                    return found;
                }
            }
            self.settle(place);
        }
    }

    pub fn find(&self, mut matches: impl FnMut(&V) -> bool) -> Option<&Entry<V>> {
        let mut matches = |entry: &&Entry<V>| matches(&entry.value);
        let older = self.tree.iter().find(&mut matches);
        let newer = (self.wheel.buckets())
            .find_map(|bucket| bucket.filter(&mut matches).min_by_key(|entry| entry.time));
        older
            .into_iter()
            .chain(newer)
            .min_by_key(|entry| entry.time)
    }

    /// Merges the tree with the wheel, whose buckets it sorts by reference, one at a time.
    pub fn iter(&self) -> impl Iterator<Item = &Entry<V>> {
        let mut tree = self.tree.iter().peekable();
        let mut buckets = self.wheel.buckets().fuse();
        let mut sorted = Calendar::new();
        iter::from_fn(move || {
            if sorted.is_empty()
                && let Some(bucket) = buckets.next()
            {
                bucket.for_each(|entry| sorted.push(entry.time, entry));
            }
            tree.next_if(|older| sorted.min_time().is_none_or(|newer| older.time <= newer))
                .or_else(|| Some(sorted.pop()?.value))
        })
    }

    pub fn iter_unordered(&self) -> impl Iterator<Item = &Entry<V>> {
        self.tree.iter().chain(self.wheel.buckets().flatten())
    }

    /// Offers each entry to `keep`, FIFO within each time, and keeps those that it gives back.
    pub fn filter(&mut self, mut keep: impl FnMut(Entry<V>) -> Option<Entry<V>>) {
        self.usage.record(self.len());
        self.tree.filter(&mut keep);
        self.wheel.filter(keep);
    }

    /// Frees spare memory if it has long been unused, and says so. The tree keeps none.
    pub fn trim(&mut self) -> bool {
        let len = self.len();
        self.high_water = self.high_water.max(self.usage.peak()).max(len);
        let Some(peak) = self.usage.review::<Entry<V>>(len, self.high_water) else {
            return false;
        };
        self.high_water = peak;
        self.sorter = Sorter::new();
        self.wheel.shrink();
        true
    }
}

#[inline]
fn earlier(a: Option<u64>, b: Option<u64>) -> Option<u64> {
    match (a, b) {
        (Some(a), Some(b)) => Some(a.min(b)),
        _ => a.or(b),
    }
}
