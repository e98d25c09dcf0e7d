//! Moves the items out of a vector, one by one or in blocks.
//!
//! A `Drain` can be neither split nor copied from in blocks. `mem::take` on a slice can, but writes
//! each place back, which makes large events and same-time runs a fifth slower.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;

/// The items of a vector, which is left empty. Those that are never taken leak.
pub(crate) struct Outflow<'a, V> {
    /// All are initialised, and owned by this.
    items: &'a mut [MaybeUninit<V>],
}

impl<'a, V> Outflow<'a, V> {
    #[inline(always)]
    pub fn new(items: &'a mut Vec<V>) -> Self {
        let len = items.len();
        // SAFETY: shortening is always allowed. The items stay where they are, in the spare capacity.
        unsafe { items.set_len(0) };
        Self {
            items: &mut items.spare_capacity_mut()[..len],
        }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.items.len()
    }

    /// Splits off the next `count` items.
    #[inline(always)]
    pub fn split(&mut self, count: usize) -> Self {
        Self {
            items: self
                .items
                .split_off_mut(..count)
                .expect("there are that many"),
        }
    }

    #[inline(always)]
    pub fn as_slice(&self) -> &[V] {
        // SAFETY: every item is initialised, and `MaybeUninit<V>` is laid out as `V` is.
        unsafe { std::slice::from_raw_parts(self.items.as_ptr().cast(), self.items.len()) }
    }

    /// Appends the next `count` items to `list` and says so, if it has the capacity.
    #[inline(always)]
    pub fn move_to(&mut self, list: &mut Vec<V>, count: usize) -> bool {
        let len = list.len();
        let Some(room) = list.spare_capacity_mut().get_mut(..count) else {
            return false;
        };
        let items = self.split(count).items;
        // SAFETY: the items are initialised, and have just left the slice, so they are not read again.
        // They fill the `count` places after the end of the list.
        unsafe {
            room.as_mut_ptr()
                .copy_from_nonoverlapping(items.as_ptr(), count);
            list.set_len(len + count);
        }
        true
    }

    /// Appends all the items to `list`, in pieces of under 2 KiB. For more, glibc's `memcpy` uses an instruction
    /// that on some processors is twenty times slower at some alignments.
    #[inline]
    pub fn move_all_to(mut self, list: &mut Vec<V>) {
        let piece = (2000 / size_of::<V>().max(1)).max(1);
        list.reserve(self.len());
        while self.len() > 0 {
            self.move_to(list, piece.min(self.len()));
        }
    }

    /// The next item. It panics if there is none.
    #[inline(always)]
    pub fn take(&mut self) -> V {
        let item = self.items.split_off_first_mut().expect("there is an item");
        // SAFETY: it is initialised, and has just left the slice, so it is not read again.
        unsafe { item.assume_init_read() }
    }
}

#[test]
fn every_item_comes_out_once_and_in_order() {
    let mut words = Vec::from(["a", "b", "c"].map(String::from));
    let mut rest = Outflow::new(&mut words);
    let mut first = rest.split(2);
    assert_eq!((first.len(), rest.as_slice()), (2, &["c".into()][..]));
    let mut moved = Vec::new();
    assert!(!first.move_to(&mut moved, 1));
    moved.reserve(3);
    moved.push(first.take());
    assert!(first.move_to(&mut moved, 1) && rest.move_to(&mut moved, 1));
    assert_eq!(moved, ["a", "b", "c"]);
    assert!(first.len() + rest.len() == 0 && words.is_empty());
}
