//! Gives memory back after a burst, without allocating in a steady state.
//!
//! An owner calls `trim` on all its buffers, idle ones included, when its [`TrimClock`] says. A buffer
//! shrinks once it has stayed under a quarter full through several such calls in a row. If the burst
//! then comes again, it waits longer the next time, so bursts that keep coming keep their memory.

use std::ops::{Deref, DerefMut};
use std::vec::Drain;

/// A buffer of at most this many bytes is not worth shrinking.
const SMALL: usize = 16 << 10;
/// The fewest and the most reviews in a row that must find a buffer underused before it shrinks.
const MIN_DELAY: u16 = 4;
const MAX_DELAY: u16 = 256;

/// The fewest windows and runs between two trims.
const TRIM_EVERY: u64 = 16;

/// Tells an owner when to trim.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct TrimClock {
    /// The count of windows at which the next trim is due.
    due: u64,
}

impl TrimClock {
    /// Counts a run as a window, so that memory also comes back in runs that find no event.
    #[inline]
    pub(crate) fn count_run(&mut self) {
        self.due = self.due.saturating_sub(1);
    }

    /// Whether to trim now, after this many windows in all.
    #[inline(always)]
    pub(crate) fn is_due(&mut self, windows: u64) -> bool {
        let is_due = windows >= self.due;
        if is_due {
            self.due = windows + TRIM_EVERY;
        }
        is_due
    }
}

/// Decides when a container should shrink. [`Scratch`] applies it to a vector.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Usage {
    /// The greatest length since the last review that found the container well used.
    peak: usize,
    /// Reviews in a row that have found it underused.
    underused: u16,
    /// How many of those it takes to shrink.
    delay: u16,
    /// The base-2 logarithm of the capacity that it last shrank from.
    shrank_from: u8,
}

impl Usage {
    pub(crate) const fn new() -> Self {
        Self {
            peak: 0,
            underused: 0,
            delay: MIN_DELAY,
            shrank_from: u8::MAX,
        }
    }

    /// Records the container's length. Call it before removing items.
    #[inline(always)]
    pub(crate) fn record(&mut self, len: usize) {
        self.peak = self.peak.max(len);
    }

    /// The greatest length recorded lately.
    pub(crate) fn peak(&self) -> usize {
        self.peak
    }

    /// Returns the capacity that a container of `T`s should shrink to, if it should now.
    #[inline]
    pub(crate) fn review<T>(&mut self, len: usize, capacity: usize) -> Option<usize> {
        self.record(len);
        if capacity.saturating_mul(size_of::<T>()) <= SMALL || self.peak >= capacity / 4 {
            (self.peak, self.underused) = (0, 0);
            return None;
        }
        self.underused += 1;
        if self.underused < self.delay {
            return None;
        }
        let size = capacity.ilog2() as u8;
        // A steady decline shrinks from ever smaller sizes, and is no reason to wait longer.
        if size + 1 >= self.shrank_from {
            self.delay = (self.delay * 4).min(MAX_DELAY);
        }
        (self.shrank_from, self.underused) = (size, 0);
        Some(std::mem::take(&mut self.peak))
    }
}

impl Default for Usage {
    fn default() -> Self {
        Self::new()
    }
}

/// A vector that is reused for its memory, and gives back what a burst left in it.
///
/// Empty it with [`clear`](Self::clear) or [`drain_all`](Self::drain_all), or call
/// [`record`](Self::record) first. Otherwise it looks unused, and is reallocated now and then.
#[derive(Clone, Debug)]
pub(crate) struct Scratch<T> {
    items: Vec<T>,
    usage: Usage,
}

impl<T> Scratch<T> {
    pub(crate) const fn new() -> Self {
        Self {
            items: Vec::new(),
            usage: Usage::new(),
        }
    }

    /// Counts the present length as used, and lends the vector to be emptied.
    #[inline(always)]
    pub(crate) fn record(&mut self) -> &mut Vec<T> {
        self.usage.record(self.items.len());
        &mut self.items
    }

    #[inline(always)]
    pub(crate) fn clear(&mut self) {
        self.record().clear();
    }

    #[inline(always)]
    pub(crate) fn drain_all(&mut self) -> Drain<'_, T> {
        self.record().drain(..)
    }

    /// Shrinks the vector if it has long been underused. It keeps its items.
    #[inline]
    pub(crate) fn trim(&mut self) {
        if let Some(capacity) = (self.usage).review::<T>(self.items.len(), self.items.capacity()) {
            reallocate(&mut self.items, capacity);
        }
    }
}

/// Moves the items to a new allocation. One that shrank in place would stay among the addresses of
/// the burst, and keep the allocator from returning them to the system.
#[cold]
pub(crate) fn reallocate<T>(items: &mut Vec<T>, capacity: usize) {
    let mut moved = Vec::with_capacity(capacity);
    moved.append(items);
    *items = moved;
}

impl<T> Default for Scratch<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Deref for Scratch<T> {
    type Target = Vec<T>;

    #[inline(always)]
    fn deref(&self) -> &Vec<T> {
        &self.items
    }
}

impl<T> DerefMut for Scratch<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Vec<T> {
        &mut self.items
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BURST: usize = 100_000;

    /// Uses `len` items and trims, and says whether that shrank the vector.
    fn shrinks(scratch: &mut Scratch<u64>, len: usize) -> bool {
        scratch.resize(len, 0);
        scratch.clear();
        let before = scratch.capacity();
        scratch.trim();
        scratch.capacity() < before
    }

    #[test]
    fn one_burst_is_given_back_and_the_items_stay() {
        let mut scratch = Scratch::new();
        shrinks(&mut scratch, BURST);
        scratch.extend([1, 2, 3]);
        (0..MIN_DELAY).for_each(|_| scratch.trim());
        assert_eq!((&scratch[..], scratch.capacity()), (&[1, 2, 3][..], 3));
    }

    #[test]
    fn bursts_that_keep_coming_keep_their_memory_until_they_stop() {
        for period in [1, 3, 20, 200] {
            let mut scratch = Scratch::new();
            let mut cycle = || {
                let lens = (0..period).map(|at| if at == 0 { BURST } else { 10 });
                lens.filter(|&len| shrinks(&mut scratch, len)).count()
            };
            (0..4).for_each(|_| _ = cycle());
            assert_eq!((0..10).map(|_| cycle()).sum::<usize>(), 0, "{period}");
            assert!((0..MAX_DELAY).any(|_| shrinks(&mut scratch, 10)));
        }
    }

    #[test]
    fn a_decline_is_followed_without_growing_delay() {
        let mut scratch = Scratch::new();
        shrinks(&mut scratch, 10 * BURST);
        for len in [BURST, BURST / 10, BURST / 100] {
            assert!((0..MIN_DELAY).any(|_| shrinks(&mut scratch, len)), "{len}");
        }
    }
}
