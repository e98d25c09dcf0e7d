//! A hierarchical radix wheel: eleven levels of 64 buckets, one level for each six bits of a time.
//!
//! No time is less than the base. An entry's level is that of the highest digit in which its time
//! differs from the base, and its bucket is that digit. So buckets are in time order, level by
//! level, and one time is always in one bucket. When the base moves into the first bucket, only
//! that bucket's entries change places, each to a lower level.
//!
//! The lowest level is a ring, and *slides* ahead of the base for as far as no other level has
//! entries. So a model whose delays are a few ticks uses no other.

use std::{iter, mem};

use super::bucket::{Bucket, Chunk, Pool};
use super::place::{DIGIT_BITS, DIGITS, LEVELS, Place};
use super::{Entry, Outflow};

/// The lowest level slides in steps of at least this many times, which shares out the cost.
const SLIDE: u64 = 8;

type Level<V> = [Bucket<V>; DIGITS];

/// A range of times, inclusive.
#[derive(Clone, Copy, Debug)]
struct Near {
    first: u64,
    last: u64,
}

impl Near {
    const fn at(base: u64) -> Self {
        Self {
            first: base,
            last: base | (DIGITS as u64 - 1),
        }
    }
}

#[derive(Debug)]
pub(super) struct Wheel<V> {
    base: u64,
    /// The times of the lowest level: at most 64, through the end of the base's 64 at least. No entry is
    /// earlier, and those of other levels are later.
    near: Near,
    len: usize,
    /// For each level, a bit for each bucket that has entries.
    occupied: [u64; LEVELS],
    /// Each is allocated on first use.
    levels: [Option<Box<Level<V>>>; LEVELS],
    pool: Pool<V>,
}

impl<V> Wheel<V> {
    pub const fn new() -> Self {
        Self {
            base: 0,
            near: Near::at(0),
            len: 0,
            occupied: [0; LEVELS],
            levels: [const { None }; LEVELS],
            pool: Vec::new(),
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// The least time that may be pushed.
    #[inline]
    pub fn start(&self) -> u64 {
        self.near.first
    }

    /// Adds an entry whose time is at least the start.
    #[inline(always)]
    pub fn push(&mut self, entry: Entry<V>) {
        debug_assert!(entry.time >= self.start());
        // Where delays are a few ticks this branch is predicted, and saves waiting for the level.
        if entry.time <= self.near.last {
            self.push_at(Place::lowest(entry.time), entry);
        } else {
            self.push_at(Place::of(entry.time, self.base), entry);
        }
    }

    /// Pushes entries until one is before `gate`, which is at least the start, and returns the rest.
    /// It keeps in registers what `push` loads and stores each time.
    #[inline(always)]
    pub fn fill<'a>(
        &mut self,
        gate: u64,
        mut entries: Outflow<'a, Entry<V>>,
    ) -> Outflow<'a, Entry<V>> {
        let Self {
            base,
            near: Near { last, .. },
            len,
            occupied,
            levels: [lowest, higher @ ..],
            pool,
        } = self;
        let (base, last, lowest) = (*base, *last, &mut **lowest.get_or_insert_with(new_level));
        // The times from the gate to the end of the lowest level.
        let near = last.saturating_add(1).saturating_sub(gate);
        let (count, mut digits) = (entries.len(), 0);
        while let Some(&Entry { time, .. }) = entries.as_slice().first() {
            if time.wrapping_sub(gate) < near {
                let digit = time as usize % DIGITS;
                digits |= 1 << digit;
                lowest[digit].push_next(time, &mut entries, pool);
            } else if time > last && time >= gate {
                let Place { level, digit } = Place::of(time, base);
                occupied[level as usize] |= 1 << digit;
                let bucket =
                    &mut higher[level as usize - 1].get_or_insert_with(new_level)[digit as usize];
                bucket.push_next(bucket.min_time().min(time), &mut entries, pool);
            } else {
                break;
            }
        }
        *len += count - entries.len();
        occupied[0] |= digits;
        entries
    }

    /// Adds entries that all have this time, which is at least the start.
    pub fn push_all(&mut self, time: u64, entries: Outflow<'_, Entry<V>>) {
        let Place { level, digit } = if time <= self.near.last {
            Place::lowest(time)
        } else {
            Place::of(time, self.base)
        };
        self.occupied[level as usize] |= 1 << digit;
        self.len += entries.len();
        let buckets = self.levels[level as usize].get_or_insert_with(new_level);
        buckets[digit as usize].push_all(time, entries, &mut self.pool);
    }

    #[inline(always)]
    fn push_at(&mut self, Place { level, digit }: Place, entry: Entry<V>) {
        let buckets = self.levels[level as usize].get_or_insert_with(new_level);
        buckets[digit as usize].push(entry, &mut self.pool);
        self.occupied[level as usize] |= 1 << digit;
        self.len += 1;
    }

    #[inline]
    fn bucket(&self, place: Place) -> &Bucket<V> {
        let buckets = self.levels[place.level as usize].as_ref();
        &buckets.expect("the level has entries")[place.digit as usize % DIGITS]
    }

    #[inline]
    fn bucket_mut(&mut self, place: Place) -> &mut Bucket<V> {
        bucket_in(&mut self.levels, place)
    }

    #[inline]
    pub fn len_of(&self, place: Place) -> usize {
        self.bucket(place).len()
    }

    #[inline]
    pub fn min_time(&self, place: Place) -> u64 {
        self.bucket(place).min_time()
    }

    #[inline]
    pub fn newest(&self, place: Place) -> Option<&Entry<V>> {
        self.bucket(place).newest()
    }

    /// The greatest time that an occupied bucket could hold.
    #[inline]
    pub fn end_of(&self, place: Place) -> u64 {
        self.min_time(place) | ((1 << place.width_log2()) - 1)
    }

    /// How many times of the lowest level have entries.
    #[inline]
    pub fn near_times(&self) -> u32 {
        self.occupied[0].count_ones()
    }

    /// The first occupied bucket.
    #[inline]
    pub fn first(&self) -> Option<Place> {
        self.first_near(!0).or_else(|| self.first_from_level(1))
    }

    /// The first occupied bucket of the lowest level, among the `times` whose bits are set from the start.
    #[inline]
    fn first_near(&self, times: u64) -> Option<Place> {
        let times = self.occupied[0].rotate_right(self.start() as u32) & times;
        (times != 0).then(|| Place::lowest(self.start() + u64::from(times.trailing_zeros())))
    }

    #[inline]
    fn first_from_level(&self, level: u32) -> Option<Place> {
        (level..LEVELS as u32)
            .find_map(|level| Place::first_of(level, self.occupied[level as usize]))
    }

    /// The first occupied bucket that covers `time` or later times.
    pub fn first_reaching(&self, time: u64) -> Option<Place> {
        if time <= self.near.last {
            let near = self.first_near(!0 << time.saturating_sub(self.start()));
            return near.or_else(|| self.first_from_level(1));
        }
        let Place { level, digit } = Place::of(time, self.base);
        Place::first_of(level, self.occupied[level as usize] & (!0 << digit))
            .or_else(|| self.first_from_level(level + 1))
    }

    #[inline]
    pub fn next_in_level(&self, Place { level, digit }: Place) -> Option<Place> {
        match level {
            0 => self.first_near(!1 << (digit.wrapping_sub(self.start() as u32) % DIGITS as u32)),
            _ => Place::first_of(level, self.occupied[level as usize] & (!1 << digit)),
        }
    }

    /// Slides the lowest level up to the `least` time, which is in it.
    #[inline]
    pub fn slide_to(&mut self, least: u64) {
        if least - self.start() >= SLIDE {
            let room = self
                .first_from_level(1)
                .map_or(u64::MAX, |place| self.min_time(place) - 1);
            self.near = Near {
                first: least,
                last: least.saturating_add(DIGITS as u64 - 1).min(room),
            };
        }
    }

    /// Moves the base into the first bucket, which is not in the lowest level and must then be emptied.
    #[inline]
    pub fn advance_to(&mut self, first: Place) {
        self.base = self.min_time(first);
        self.near = Near::at(self.base);
    }

    /// Empties a bucket through `empty`, which is lent its chunks in order.
    #[inline]
    pub fn take(&mut self, place: Place, mut empty: impl FnMut(&mut Chunk<V>)) {
        self.len -= self.len_of(place);
        self.occupied[place.level as usize] &= !(1 << place.digit);
        while let Some(mut chunk) = self.bucket_mut(place).pop_full() {
            empty(&mut chunk);
            self.pool.push(chunk);
        }
        let bucket = bucket_in(&mut self.levels, place);
        empty(bucket.last_chunk());
        // Most of the ring is idle at any time, and would crowd the cache with its chunks.
        if place.is_one_time()
            && let Some(chunk) = bucket.spare_chunk()
        {
            self.pool.push(chunk);
        }
    }

    /// Appends the oldest chunk of a bucket of one time to `out`, reversed.
    #[inline]
    pub fn take_chunk(&mut self, place: Place, out: &mut Vec<Entry<V>>) {
        match self.bucket_mut(place).pop_full() {
            Some(mut chunk) => {
                self.len -= chunk.len();
                out.extend(chunk.drain(..).rev());
                self.pool.push(chunk);
            }
            None => self.take(place, |chunk| out.extend(chunk.drain(..).rev())),
        }
    }

    /// Moves the base into the first bucket, and deals its entries out to the level below.
    ///
    /// The bucket that the base is then in belongs lower still, unless it has one time. It is the
    /// first, and must be split or emptied before anything else is done.
    #[inline(never)]
    pub fn split(&mut self, first: Place) {
        self.advance_to(first);
        self.occupied[first.level as usize] &= !(1 << first.digit);
        let level = self.level_to_split(first) as usize;
        let (lower, upper) = self.levels.split_at_mut(level + 1);
        let source = bucket_in(
            upper,
            Place {
                level: first.level - level as u32 - 1,
                ..first
            },
        );
        let buckets = &mut **lower[level].get_or_insert_with(new_level);
        let mut occupied = 0;
        source.drain(&mut self.pool, |entry, pool| {
            let digit = (entry.time >> (level as u32 * DIGIT_BITS)) as usize % DIGITS;
            occupied |= 1 << digit;
            buckets[digit].push(entry, pool);
        });
        self.occupied[level] = occupied;
    }

    /// The highest level at which the times in the base's bucket differ. Usually it is the next one
    /// down, and the first few entries show that.
    fn level_to_split(&self, first: Place) -> u32 {
        let next_down = 1 << (first.width_log2() - DIGIT_BITS);
        let differences = self.bucket(first).iter().try_fold(0, |bits, entry| {
            (bits < next_down).then_some(bits | (entry.time ^ self.base))
        });
        Place::of(differences.unwrap_or(next_down), 0).level
    }

    /// Offers each entry to `keep`, FIFO within each time, and keeps those that it gives back.
    pub fn filter(&mut self, mut keep: impl FnMut(Entry<V>) -> Option<Entry<V>>) {
        let mut old = Bucket::new();
        let mut next = self.first();
        while let Some(place) = next {
            next = self.after(place);
            self.len -= self.len_of(place);
            self.occupied[place.level as usize] &= !(1 << place.digit);
            let new = bucket_in(&mut self.levels, place);
            mem::swap(new, &mut old);
            old.drain(&mut self.pool, |entry, pool| {
                if let Some(entry) = keep(entry) {
                    new.push(entry, pool);
                    self.len += 1;
                    self.occupied[place.level as usize] |= 1 << place.digit;
                }
            });
        }
        self.free_spare_chunks();
    }

    /// Lowers the base to zero, in O(len).
    #[cold]
    pub fn reset_base(&mut self) {
        let mut entries = Vec::with_capacity(self.len);
        while let Some(place) = self.first() {
            self.take(place, |chunk| entries.append(chunk));
        }
        (self.base, self.near) = (0, Near::at(0));
        entries.into_iter().for_each(|entry| self.push(entry));
    }

    pub fn free_spare_chunks(&mut self) {
        self.pool.clear();
    }

    /// Frees all the memory that no entry is in.
    #[cold]
    pub fn shrink(&mut self) {
        self.pool = Pool::new();
        for (level, occupied) in self.levels.iter_mut().zip(self.occupied) {
            level.take_if(|_| occupied == 0);
            let buckets = level.iter_mut().flat_map(|buckets| buckets.iter_mut());
            buckets.for_each(Bucket::shrink);
        }
    }

    /// The entries of each occupied bucket, with the buckets in time order.
    pub fn buckets(&self) -> impl Iterator<Item = impl Iterator<Item = &Entry<V>>> {
        iter::successors(self.first(), |&place| self.after(place))
            .map(|place| self.bucket(place).iter())
    }

    fn after(&self, place: Place) -> Option<Place> {
        self.next_in_level(place)
            .or_else(|| self.first_from_level(place.level + 1))
    }
}

impl<V: Clone> Clone for Wheel<V> {
    fn clone(&self) -> Self {
        Self {
            levels: self.levels.clone(),
            pool: Pool::new(),
            ..*self
        }
    }
}

#[cold]
#[inline(never)]
fn new_level<V>() -> Box<Level<V>> {
    Box::new([const { Bucket::new() }; DIGITS])
}

#[inline]
fn bucket_in<V>(levels: &mut [Option<Box<Level<V>>>], place: Place) -> &mut Bucket<V> {
    let buckets = levels[place.level as usize].as_mut();
    &mut buckets.expect("the level has entries")[place.digit as usize % DIGITS]
}
