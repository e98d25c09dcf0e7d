//! Values by index, whose places are reused.

use std::mem;
use std::ops::{Index, IndexMut};

enum Slot<T> {
    Full(T),
    /// With the next that is free.
    Free(u32),
}

/// As the crate `slab`, whose insertion is not inlined, and so copies each value through the stack.
/// That was a tenth of a simple model's time.
pub(super) struct Slots<T> {
    slots: Vec<Slot<T>>,
    first_free: u32,
}

impl<T> Default for Slots<T> {
    fn default() -> Self {
        let slots = Vec::new();
        Self {
            slots,
            first_free: 0,
        }
    }
}

impl<T> Slots<T> {
    /// The most values that it has held at once.
    #[inline]
    pub(super) fn peak(&self) -> usize {
        self.slots.len()
    }

    /// The value is made once its place is known, so that it is written straight there.
    #[inline(always)]
    pub(super) fn insert(&mut self, make: impl FnOnce() -> T) -> u32 {
        let index = self.first_free;
        let slot = match self.slots.get_mut(index as usize) {
            Some(slot) => slot,
            None => self.grow(),
        };
        let Slot::Free(next) = *slot else {
            unreachable!("the free list has only free slots")
        };
        mem::forget(mem::replace(slot, Slot::Full(make())));
        self.first_free = next;
        index
    }

    #[cold]
    fn grow(&mut self) -> &mut Slot<T> {
        let next = self.first_free.checked_add(1);
        let next = next.expect("an entity has under 2^32 processes, waits and objects");
        self.slots.push(Slot::Free(next));
        &mut self.slots[self.first_free as usize]
    }

    #[inline(always)]
    pub(super) fn remove(&mut self, index: u32) -> T {
        let free = Slot::Free(mem::replace(&mut self.first_free, index));
        match mem::replace(&mut self.slots[index as usize], free) {
            Slot::Full(value) => value,
            Slot::Free(_) => panic!("the slot is free"),
        }
    }

    #[inline(always)]
    pub(super) fn get(&self, index: u32) -> Option<&T> {
        match self.slots.get(index as usize)? {
            Slot::Full(value) => Some(value),
            Slot::Free(_) => None,
        }
    }

    #[inline(always)]
    pub(super) fn get_mut(&mut self, index: u32) -> Option<&mut T> {
        match self.slots.get_mut(index as usize)? {
            Slot::Full(value) => Some(value),
            Slot::Free(_) => None,
        }
    }

    pub(super) fn indices(&self) -> impl Iterator<Item = u32> {
        (0..self.slots.len() as u32).filter(|&index| self.get(index).is_some())
    }
}

impl<T> Index<u32> for Slots<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, index: u32) -> &T {
        self.get(index).expect("the slot is full")
    }
}

impl<T> IndexMut<u32> for Slots<T> {
    #[inline(always)]
    fn index_mut(&mut self, index: u32) -> &mut T {
        self.get_mut(index).expect("the slot is full")
    }
}
