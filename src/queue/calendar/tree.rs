//! Fully sorted entries: a B-tree of short runs, with every operation in amortised O(log n).

use std::collections::{BTreeMap, VecDeque};
use std::mem;

use super::Entry;

/// A run longer than this has only one time.
const RUN: usize = 64;

type Run<V> = VecDeque<Entry<V>>;

#[derive(Clone, Debug)]
pub(super) struct Tree<V> {
    /// A run holds the times above the key before it, through its own key. None is empty.
    runs: BTreeMap<u64, Run<V>>,
    len: usize,
    min_time: Option<u64>,
}

impl<V> Tree<V> {
    pub const fn new() -> Self {
        Self {
            runs: BTreeMap::new(),
            len: 0,
            min_time: None,
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn min_time(&self) -> Option<u64> {
        self.min_time
    }

    /// Whether any entry is at or before `time`.
    #[inline]
    pub fn has_through(&self, time: u64) -> bool {
        self.min_time.is_some_and(|min| min <= time)
    }

    /// Adds an entry after all those with its time.
    pub fn insert(&mut self, entry: Entry<V>) {
        self.insert_at(entry, |run, time| match run.back() {
            Some(last) if last.time > time => end_of(run, time),
            _ => run.len(),
        });
    }

    /// Adds an entry that is to be the first of all.
    pub fn prepend(&mut self, entry: Entry<V>) {
        self.insert_at(entry, |_, _| 0);
    }

    /// Adds entries that are in order, each after those with its time.
    pub fn insert_sorted(&mut self, entries: Vec<Entry<V>>) {
        let mut entries = entries.into_iter();
        while let Some(next) = entries.as_slice().first() {
            let covering = self.runs.range(next.time..).next();
            let (key, len) = covering.map_or((u64::MAX, 0), |(&key, run)| (key, run.len()));
            let count = entries
                .as_slice()
                .partition_point(|entry| entry.time <= key);
            let share = entries.by_ref().take(count);
            if count * 4 < len {
                share.for_each(|entry| self.insert(entry));
            } else {
                let older = self.runs.remove(&key).unwrap_or_default();
                let mut merged: Vec<_> = older.into_iter().chain(share).collect();
                merged.sort_by_key(|entry| entry.time);
                self.len += count;
                self.add_runs(merged);
            }
        }
    }

    /// Cuts sorted entries, which no run covers, into runs.
    fn add_runs(&mut self, entries: Vec<Entry<V>>) {
        self.min_time = self
            .min_time
            .into_iter()
            .chain(entries.first().map(|first| first.time))
            .min();
        let mut entries = entries.into_iter();
        while let rest @ [first, ..] = entries.as_slice() {
            let count = match rest.get(RUN / 2) {
                Some(cut) if cut.time == first.time => {
                    rest.partition_point(|entry| entry.time == cut.time)
                }
                Some(cut) => rest[..RUN / 2].partition_point(|entry| entry.time < cut.time),
                None => rest.len(),
            };
            self.runs
                .insert(rest[count - 1].time, entries.by_ref().take(count).collect());
        }
    }

    fn insert_at(&mut self, entry: Entry<V>, position: impl FnOnce(&Run<V>, u64) -> usize) {
        let time = entry.time;
        self.len += 1;
        self.min_time = Some(self.min_time.map_or(time, |min| min.min(time)));
        let run = match self.runs.range_mut(time..).next() {
            Some((_, run)) => run,
            None => self.runs.entry(u64::MAX).or_default(),
        };
        if run.len() == run.capacity() {
            run.reserve_exact(run.len() / 4 + 8);
        }
        run.insert(position(run, time), entry);
        if run.len() > RUN && run[0].time != run[run.len() - 1].time {
            let lower = split_off_lower(run);
            self.runs.insert(lower[lower.len() - 1].time, lower);
        }
    }

    /// Appends to `front`, reversed, up to `limit` of the first entries, none later than `time`.
    pub fn take_through(&mut self, time: u64, limit: usize, front: &mut Vec<Entry<V>>) {
        if let Some((&key, run)) = self.runs.iter_mut().next() {
            let count = end_of(run, time).min(limit);
            front.extend(run.drain(..count).rev());
            let emptied = shrink(run);
            self.removed(count, emptied.then_some(key), true);
        }
    }

    /// Appends all the entries with this time to `out`.
    pub fn take_at(&mut self, time: u64, out: &mut Vec<Entry<V>>) {
        if let Some((&key, run)) = self.runs.range_mut(time..).next() {
            let range = start_of(run, time)..end_of(run, time);
            out.extend(run.drain(range.clone()));
            let emptied = shrink(run);
            self.removed(range.len(), emptied.then_some(key), self.has_through(time));
        }
    }

    /// The least time in `from..=through` of a `wanted` entry. The unwanted ones before it are removed.
    pub fn next_time_within(
        &mut self,
        from: u64,
        through: u64,
        mut wanted: impl FnMut(&V) -> bool,
    ) -> Option<u64> {
        loop {
            let (key, run, at) = self.runs.range_mut(from..).find_map(|(&key, run)| {
                let at = start_of(run, from);
                (at < run.len()).then_some((key, run, at))
            })?;
            let time = run[at].time;
            if time > through {
                return None;
            } else if wanted(&run[at].value) {
                return Some(time);
            }
            run.remove(at);
            let emptied = shrink(run);
            self.removed(1, emptied.then_some(key), self.has_through(time));
        }
    }

    fn removed(&mut self, count: usize, emptied: Option<u64>, were_first: bool) {
        self.len -= count;
        if let Some(key) = emptied {
            self.runs.remove(&key);
        }
        if were_first {
            self.min_time = self.runs.first_key_value().map(|(_, run)| run[0].time);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Entry<V>> {
        self.runs.values().flatten()
    }

    /// Offers each entry to `keep`, in order, and keeps those that it gives back.
    pub fn filter(&mut self, keep: impl FnMut(Entry<V>) -> Option<Entry<V>>) {
        let runs = mem::replace(self, Self::new()).runs;
        self.insert_sorted(runs.into_values().flatten().filter_map(keep).collect());
    }
}

fn start_of<V>(run: &Run<V>, time: u64) -> usize {
    run.partition_point(|entry| entry.time < time)
}

fn end_of<V>(run: &Run<V>, time: u64) -> usize {
    run.partition_point(|entry| entry.time <= time)
}

/// Splits a run between two times, near its middle. Only the shorter part is moved.
fn split_off_lower<V>(run: &mut Run<V>) -> Run<V> {
    let (len, middle) = (run.len(), run[run.len() / 2].time);
    let (start, end) = (start_of(run, middle), end_of(run, middle));
    if start >= len - end {
        run.drain(..start).collect()
    } else {
        let upper = run.split_off(end);
        mem::replace(run, upper)
    }
}

/// Frees the room that a run no longer needs, and says whether it is empty.
fn shrink<V>(run: &mut Run<V>) -> bool {
    if !run.is_empty() && run.len() * 4 < run.capacity() {
        run.shrink_to_fit();
    }
    run.is_empty()
}
