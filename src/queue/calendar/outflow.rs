//! Moves the items out of a vector one by one, as whole values.
//!
//! `Drain` does that too, but in an `Option`, whose tag goes into a spare value of the event's own.
//! The compiler then copies an enum in overlapping pieces, and the processor stalls on each.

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
    pub fn peek(&mut self) -> Option<&V> {
        self.as_mut_slice().first()
    }

    #[inline(always)]
    pub fn as_mut_slice(&mut self) -> &mut [V] {
        // SAFETY: every item is initialised, and `MaybeUninit<V>` is laid out as `V` is.
        unsafe { std::slice::from_raw_parts_mut(self.items.as_mut_ptr().cast(), self.items.len()) }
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
    assert_eq!(
        (first.len(), rest.peek().map(String::as_str)),
        (2, Some("c"))
    );
    assert_eq!([first.take(), first.take(), rest.take()], ["a", "b", "c"]);
    assert!(first.peek().is_none() && rest.peek().is_none() && words.is_empty());
}
