//! A stable partition without branches.
//!
//! `Vec::extract_if` does the same job, but mispredicts a branch for each event that changes workers.

#![allow(unsafe_code)]

use std::hint::select_unpredictable;

/// Moves the items that are not to be kept to the end of `rest`. Both lists stay in order. `keep` is
/// given each item's first index, and if it panics the items leak.
#[inline(always)]
pub(super) fn sift<V>(
    items: &mut Vec<V>,
    rest: &mut Vec<V>,
    mut keep: impl FnMut(usize, &V) -> bool,
) {
    let (len, before) = (items.len(), rest.len());
    rest.reserve(len);
    let (own, other) = (
        items.as_mut_ptr(),
        rest.spare_capacity_mut().as_mut_ptr().cast::<V>(),
    );
    let mut kept = 0;
    // SAFETY: each of the `len` items is moved exactly once: down to `kept`, which is at most its
    // index and so is vacant or its own place, or to the next of `len` spare places in `rest`. Neither
    // list owns a moved item until its length is set, at the end.
    unsafe {
        items.set_len(0);
        for index in 0..len {
            let item = own.add(index);
            let stays = keep(index, &*item);
            item.copy_to(
                select_unpredictable(stays, own.add(kept), other.add(index - kept)),
                1,
            );
            kept += usize::from(stays);
        }
        items.set_len(kept);
        rest.set_len(before + len - kept);
    }
}
