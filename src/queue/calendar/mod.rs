//! The one ordering structure: entries by time, FIFO among equal times, sorted as late as possible.
//!
//! An entry is in one of three places.
//!
//! - The **front** is a short sorted list of the earliest entries. A small calendar has no more.
//! - The **wheel** holds the bulk in unsorted radix buckets, and refills the front.
//! - The **tree** takes, in O(log n), what the wheel is bad at: times before its start, and buckets
//!   that were searched by time. Most workloads never use it.
//!
//! There are no sequence numbers. Every move is stable, and of the entries with one time those in
//! the front are the oldest and those in the wheel the newest.

mod back;
mod bucket;
mod insert;
mod outflow;
mod place;
mod sorter;
#[cfg(test)]
mod tests;
mod tree;
mod wheel;

use std::mem;

use crate::scratch::reallocate;
use back::Back;
use insert::{insert_short, pop_in_place, replace_short};
pub(crate) use outflow::Outflow;

/// A front shorter than this is cheap to insert into. A calendar has no back until it outgrows it.
const SHORT: usize = 40;

/// A value and the ordinal of its time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Entry<V> {
    pub time: u64,
    pub value: V,
}

/// A priority queue that is FIFO among equal times.
#[derive(Clone, Debug)]
pub(crate) struct Calendar<V> {
    /// In reverse order, so that the first entry is popped from the end.
    front: Vec<Entry<V>>,
    back: Option<Box<Back<V>>>,
}

impl<V> Calendar<V> {
    pub const fn new() -> Self {
        Self {
            front: Vec::new(),
            back: None,
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.front.len() + self.back.as_ref().map_or(0, |back| back.len())
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Adds an entry after all those with its time.
    #[inline(always)]
    pub fn push(&mut self, time: u64, value: V) {
        let entry = Entry { time, value };
        match &mut self.back {
            Some(back) if back.wheel_takes(time) => back.push_to_wheel(entry),
            None if self.front.len() < SHORT => insert_short(&mut self.front, entry),
            _ => self.push_early(entry),
        }
    }

    /// Whether it is no more than a sorted list, with room to spare.
    #[inline(always)]
    pub fn is_short(&self) -> bool {
        self.back.is_none() && self.front.len() < SHORT
    }

    /// As [`push`](Self::push), for a calendar that was [short](Self::is_short), and has had no other kind of push since.
    #[inline(always)]
    pub fn push_short(&mut self, time: u64, value: V) {
        debug_assert!(self.back.is_none());
        insert_short(&mut self.front, Entry { time, value });
    }

    /// As [`push_short`](Self::push_short), in place of an entry that matches. If none does, it hands the value back.
    #[inline(always)]
    pub fn replace_short(
        &mut self,
        mut matches: impl FnMut(&Entry<V>) -> bool,
        time: u64,
        value: V,
    ) -> Result<(), V> {
        debug_assert!(self.back.is_none());
        for at in 0..self.front.len() {
            if matches(&self.front[at]) {
                replace_short(&mut self.front, at, Entry { time, value });
                return Ok(());
            }
        }
        Err(value)
    }

    /// Whether [`push_short`](Self::push_short) is still quick.
    #[inline(always)]
    pub fn has_short_front(&self) -> bool {
        self.front.len() < SHORT
    }

    /// As [`append`](Self::append), and faster still if most entries have the time of the one before,
    /// as they do when a model runs every tick.
    #[inline(never)]
    pub fn append_all(&mut self, entries: &mut Vec<Entry<V>>) {
        let mut entries = Outflow::new(entries);
        if let Some(back) = &mut self.back {
            back.push_runs(&mut entries);
        } else if self.is_crowded() {
            self.back = Some(Back::spilled_from(&mut self.front));
        }
        self.append(entries);
    }

    /// Whether the front has several entries within a few ticks. The wheel takes those in constant
    /// time, which is worth its 4 KB to a worker, though not to each of a million small queues.
    fn is_crowded(&self) -> bool {
        matches!(&self.front[..], [last, .., first] if self.front.len() >= 8 && last.time - first.time < 32)
    }

    /// Pushes all the entries, faster than a call for each would.
    #[inline(always)]
    pub fn append(&mut self, mut entries: Outflow<'_, Entry<V>>) {
        loop {
            if let Some(back) = &mut self.back {
                entries = back.fill_wheel(entries);
            }
            match self.back {
                _ if entries.len() == 0 => return,
                None if self.front.len() < SHORT => insert_short(&mut self.front, entries.take()),
                _ => self.push_early(entries.take()),
            }
        }
    }

    #[inline(never)]
    fn push_early(&mut self, entry: Entry<V>) {
        let back = self
            .back
            .get_or_insert_with(|| Back::spilled_from(&mut self.front));
        if entry.time >= back.floor() || !back.allow_edit(&mut self.front) {
            back.push(entry);
        } else if self.front.len() < SHORT {
            insert_short(&mut self.front, entry);
        } else {
            self.front.insert(self.later_in_front(entry.time), entry);
        }
    }

    /// How many entries of the front are later than `time`.
    fn later_in_front(&self, time: u64) -> usize {
        self.front.partition_point(|entry| entry.time > time)
    }

    /// Whether the middle of the front may be changed. If not, the front has now been spilled.
    fn allow_edit(&mut self) -> bool {
        self.back
            .as_mut()
            .is_none_or(|back| back.allow_edit(&mut self.front))
    }

    /// The least time, in O(1).
    #[inline]
    pub fn min_time(&self) -> Option<u64> {
        match self.front.last() {
            Some(first) => Some(first.time),
            None => self.back.as_ref()?.min_time(),
        }
    }

    /// The entry that [`pop`](Self::pop) would return.
    #[inline]
    pub fn first(&mut self) -> Option<&Entry<V>> {
        self.filled_front().last()
    }

    #[inline]
    pub fn pop(&mut self) -> Option<Entry<V>> {
        self.filled_front().pop()
    }

    /// Some entry with the least time, if one can be seen without moving any.
    #[inline]
    pub fn any_first(&self) -> Option<&Entry<V>> {
        self.front
            .last()
            .or_else(|| self.back.as_ref()?.any_first())
    }

    /// The first entry, if it is in the front and no other has its time.
    #[inline(always)]
    pub fn lone_first(&self) -> Option<&Entry<V>> {
        let (first, later) = self.front.split_last()?;
        let is_tied = match later.last() {
            Some(second) => second.time == first.time,
            None => (self.back.as_ref()).is_some_and(|back| back.starts_at(first.time)),
        };
        (!is_tied).then_some(first)
    }

    /// All the entries with the least time, last first, if they are in the front and at most `most`.
    #[inline(always)]
    pub fn first_few(&self, most: usize) -> Option<&[Entry<V>]> {
        let time = self.front.last()?.time;
        let mut nearest = self.front.iter().rev().take(most + 1);
        match nearest.position(|entry| entry.time != time) {
            Some(count) => Some(&self.front[self.front.len() - count..]),
            None if self.front.len() > most => None,
            None => (!self.back.as_ref().is_some_and(|back| back.starts_at(time)))
                .then_some(&self.front),
        }
    }

    /// Appends the first `count` entries, which are in the front, to `out`.
    #[inline(always)]
    pub fn take_few(&mut self, count: usize, out: &mut Vec<Entry<V>>) {
        // For so few, a call of `memcpy` costs more than the copying.
        for _ in 0..count {
            if let Some(entry) = self.front.pop() {
                out.push(entry);
            }
        }
    }

    /// Pops the first entry, if it is in the front.
    #[inline(always)]
    pub fn pop_sorted(&mut self) -> Option<Entry<V>> {
        self.front.pop()
    }

    /// As [`pop_sorted`](Self::pop_sorted), but lends the value, and leaks what is left in it.
    #[inline(always)]
    pub fn pop_sorted_in_place(&mut self) -> Option<&mut V> {
        Some(&mut pop_in_place(&mut self.front)?.value)
    }

    /// Puts back an entry that was popped, ahead of all others. None may have an earlier time.
    pub fn unpop(&mut self, entry: Entry<V>) {
        if let Some(back) = &mut self.back {
            back.raise_floor(entry.time);
        }
        self.front.push(entry);
    }

    /// Refills an empty front, unless the first entries have a bucket to themselves.
    #[inline(always)]
    pub fn sort_ahead(&mut self) {
        if self.front.is_empty()
            && let Some(back) = &mut self.back
        {
            back.sort_ahead(&mut self.front);
        }
    }

    /// The front, which is empty only if the calendar is.
    #[inline]
    fn filled_front(&mut self) -> &mut Vec<Entry<V>> {
        if self.front.is_empty()
            && let Some(back) = &mut self.back
        {
            back.refill(&mut self.front);
        }
        &mut self.front
    }

    /// Appends all the entries with the least time to `out`, in order.
    #[inline]
    pub fn take_first(&mut self, out: &mut Vec<Entry<V>>) {
        if let [.., second, first] = &self.front[..]
            && second.time != first.time
            && let Some(first) = self.front.pop()
        {
            out.push(first);
        } else {
            self.take_first_batch(out);
        }
    }

    #[inline(never)]
    fn take_first_batch(&mut self, out: &mut Vec<Entry<V>>) {
        let Some(time) = self.min_time() else { return };
        loop {
            let later = self.front.iter().rposition(|entry| entry.time != time);
            out.extend(self.front.drain(later.map_or(0, |at| at + 1)..).rev());
            match &mut self.back {
                Some(back) if later.is_none() && back.min_time() == Some(time) => {
                    if back.take_first_or_refill(out, &mut self.front) {
                        return;
                    }
                }
                _ => return,
            }
        }
    }

    /// Appends all the entries with this time to `out`, in order, in amortised O(log n) and O(1) each.
    pub fn take_at(&mut self, time: u64, out: &mut Vec<Entry<V>>) {
        if self.min_time() == Some(time) {
            return self.take_first(out);
        }
        let start = self.later_in_front(time);
        let end = self.front.partition_point(|entry| entry.time >= time);
        if start < end && self.allow_edit() {
            out.extend(self.front.drain(start..end).rev());
        }
        if let Some(back) = &mut self.back {
            back.take_at(time, out);
        }
    }

    /// The least time after `time` of an entry that is `wanted`, in amortised O(log n). The
    /// unwanted entries that it meets are removed.
    pub fn next_time_after(
        &mut self,
        time: u64,
        mut wanted: impl FnMut(&V) -> bool,
    ) -> Option<u64> {
        for at in (0..self.later_in_front(time)).rev() {
            if wanted(&self.front[at].value) {
                return Some(self.front[at].time);
            }
            self.front.remove(at);
            if !self.allow_edit() {
                break;
            }
        }
        self.back
            .as_mut()?
            .next_time_from(time.checked_add(1)?, wanted)
    }

    /// The first entry whose value matches, in O(len).
    pub fn find(&self, mut matches: impl FnMut(&V) -> bool) -> Option<&Entry<V>> {
        let in_front = self.front.iter().rfind(|entry| matches(&entry.value));
        in_front.or_else(|| self.back.as_ref()?.find(matches))
    }

    /// Removes an entry that matches and says so, unless the calendar has outgrown its front. It
    /// searches from the last, since what is cancelled is mostly a timeout.
    #[inline(always)]
    pub fn remove_if_small(&mut self, matches: impl FnMut(&Entry<V>) -> bool) -> bool {
        self.back.is_none()
            && (self.front.iter().position(matches))
                .map(|at| self.front.remove(at))
                .is_some()
    }

    /// The value `n` places after the first, if it is sorted already: a hint for prefetching.
    #[inline]
    pub fn upcoming(&self, n: usize) -> Option<&V> {
        let at = self.front.len().wrapping_sub(n).wrapping_sub(1);
        self.front.get(at).map(|entry| &entry.value)
    }

    /// Moves the entries that match to `sink`, FIFO within each time, and frees spare memory.
    ///
    /// Takes O(len). If a closure panics, some entries are dropped, and the rest stay in order.
    pub fn extract_if(
        &mut self,
        mut pred: impl FnMut(&Entry<V>) -> bool,
        mut sink: impl FnMut(Entry<V>),
    ) {
        let mut front = mem::take(&mut self.front);
        front.reverse();
        front
            .extract_if(.., |entry| pred(entry))
            .for_each(&mut sink);
        front.reverse();
        self.front = front;
        if let Some(back) = &mut self.back {
            back.filter(|entry| {
                if pred(&entry) {
                    sink(entry);
                    None
                } else {
                    Some(entry)
                }
            });
        }
    }

    /// Frees spare memory if the calendar has long been far below its greatest length. Its owner
    /// calls this regularly, as [`crate::scratch`] describes. Otherwise it takes O(1).
    #[inline]
    pub fn trim(&mut self) {
        if let Some(back) = &mut self.back
            && back.trim()
        {
            let len = self.front.len();
            reallocate(&mut self.front, len);
        }
    }

    /// The entries in order. It sorts references to one bucket at a time.
    pub fn iter(&self) -> impl Iterator<Item = &Entry<V>> {
        let back = self.back.iter().flat_map(|back| back.iter());
        self.front.iter().rev().chain(back)
    }

    /// The entries, FIFO within each time but otherwise in no order.
    pub fn iter_unordered(&self) -> impl Iterator<Item = &Entry<V>> {
        let back = self.back.iter().flat_map(|back| back.iter_unordered());
        self.front.iter().rev().chain(back)
    }
}

impl<V> Default for Calendar<V> {
    fn default() -> Self {
        Self::new()
    }
}
