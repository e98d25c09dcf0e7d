//! Insertion into a short front and removal from it, which is nearly all that a small queue does.

#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::ops::Range;

use super::Entry;

/// Inserts into a list in reverse order, ahead of (so, to be popped after) all with the same time.
///
/// One loop both searches and shifts, so one branch is mispredicted. A search and `Vec::insert`
/// mispredict two and call `memmove`, and a loop of swaps waits for each of its own stores.
#[inline(always)]
pub(super) fn insert_short<V>(front: &mut Vec<Entry<V>>, entry: Entry<V>) {
    front.reserve(1);
    let (start, len) = (front.as_mut_ptr(), front.len());
    // SAFETY: there is room for `len + 1` entries. Throughout, `hole` is the only one of those
    // places that holds no entry: each step moves the entry before it in, and never passes `start`.
    // The write fills it before the length grows, and nothing here can panic.
    unsafe {
        let mut hole = start.add(len);
        while hole != start && (*hole.sub(1)).time <= entry.time {
            copy_by_words(hole.sub(1), hole);
            hole = hole.sub(1);
        }
        hole.write(entry);
        front.set_len(len + 1);
    }
}

/// Drops the entry at `at`, and inserts as [`insert_short`] does. Only the entries between the two places move.
#[inline(always)]
pub(super) fn replace_short<V>(front: &mut [Entry<V>], at: usize, entry: Entry<V>) {
    assert!(at < front.len());
    let Range { start, end } = front.as_mut_ptr_range();
    // SAFETY: once the old entry has been read, `hole` is the only place that holds none: each step
    // moves a neighbour within the list in. Nothing can panic until the write has filled it.
    let old = unsafe {
        let mut hole = start.add(at);
        let old = hole.read();
        while hole != start && (*hole.sub(1)).time <= entry.time {
            copy_by_words(hole.sub(1), hole);
            hole = hole.sub(1);
        }
        while hole.add(1) != end && (*hole.add(1)).time > entry.time {
            copy_by_words(hole.add(1), hole);
            hole = hole.add(1);
        }
        hole.write(entry);
        old
    };
    drop(old);
}

/// Copies a small entry a word at a time. It was often written that way a moment ago, and a wider
/// read would have to wait until those writes had reached the cache.
///
/// # Safety
///
/// As for `copy_nonoverlapping`.
#[inline(always)]
unsafe fn copy_by_words<V>(from: *const Entry<V>, to: *mut Entry<V>) {
    type Word = MaybeUninit<usize>;
    // SAFETY: an entry has a `u64`, so it is a whole number of aligned words. They are copied as they
    // are, with any padding and provenance. The reads are volatile only so that they are not merged.
    unsafe {
        if size_of::<Entry<V>>() > 48 {
            return to.copy_from_nonoverlapping(from, 1);
        }
        for word in 0..size_of::<Entry<V>>() / size_of::<Word>() {
            (to.cast::<Word>().add(word)).write(from.cast::<Word>().add(word).read_volatile());
        }
    }
}

/// Removes the last entry, but lends it where it lies, so that its value can be moved straight to where it
/// is needed. What is left in it is never dropped.
#[inline(always)]
pub(super) fn pop_in_place<V>(front: &mut Vec<Entry<V>>) -> Option<&mut Entry<V>> {
    let last = front.len().checked_sub(1)?;
    // SAFETY: shortening is always allowed. The entry stays valid in the spare capacity, which nothing
    // else can reach while the result borrows the list.
    unsafe {
        front.set_len(last);
        Some(&mut *front.as_mut_ptr().add(last))
    }
}
