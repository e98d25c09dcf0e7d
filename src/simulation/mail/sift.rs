//! A stable partition without branches.
//!
//! `Vec::extract_if` does the same job, but mispredicts a branch for each event that changes workers.
#![allow(unsafe_code)]

use std::hint::select_unpredictable;

/// Moves the items from `start` on that are not to be kept to the end of `rest`. Both lists stay in
/// order. `keep` is asked about each in turn, and if it panics they leak.
#[inline(always)]
pub(super) fn sift<V>(
    items: &mut Vec<V>,
    start: usize,
    rest: &mut Vec<V>,
    mut keep: impl FnMut(&V) -> bool,
) {
    let count = items[start..].len();
    rest.reserve(count);
    // SAFETY: each of the `count` items is moved exactly once: down to `kept`, which is not past it and
    // so is vacant or its own place, or to `moved`, the next of `count` spare places in `rest`. Neither
    // list owns a moved item until its length is set, at the end.
    unsafe {
        items.set_len(start);
        let first = items.as_mut_ptr().add(start);
        let (mut kept, mut moved) = (first, rest.as_mut_ptr().add(rest.len()));
        for index in 0..count {
            let item = first.add(index);
            let stays = keep(&*item);
            let place = select_unpredictable(stays, kept, moved);
            item.copy_to(place, 1);
            kept = select_unpredictable(stays, place.add(1), kept);
            moved = select_unpredictable(stays, moved, place.add(1));
        }
        let stayed = kept.offset_from_unsigned(first);
        items.set_len(start + stayed);
        rest.set_len(rest.len() + count - stayed);
    }
}
