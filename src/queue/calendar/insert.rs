//! Insertion into a short front, which is nearly all that a small queue does.

#![allow(unsafe_code)]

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
            hole.copy_from_nonoverlapping(hole.sub(1), 1);
            hole = hole.sub(1);
        }
        hole.write(entry);
        front.set_len(len + 1);
    }
}
