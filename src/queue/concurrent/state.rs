//! The values of a chunk's state words. `chunk` says what their bits mean.

use std::num::NonZero;

/// A set of the slots of one word.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Lanes(pub(super) u32);

impl Lanes {
    pub(super) const ALL: Self = Self(u32::MAX);

    /// `count` lanes from `first` on. It must be at least one.
    #[inline(always)]
    pub(super) fn span(first: usize, count: usize) -> Self {
        Self(u32::MAX >> (32 - count) << first)
    }

    #[inline(always)]
    pub(super) fn is_empty(self) -> bool {
        self.0 == 0
    }
}

impl Iterator for Lanes {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let lane = NonZero::new(self.0)?.trailing_zeros();
        self.0 &= self.0 - 1;
        Some(lane as usize)
    }

    #[inline(always)]
    fn size_hint(&self) -> (usize, Option<usize>) {
        let len = self.0.count_ones() as usize;
        (len, Some(len))
    }
}

impl ExactSizeIterator for Lanes {}

/// A value of a state word: the `written` bits are its low half, and the `gone` bits its high half.
#[derive(Clone, Copy)]
pub(super) struct State(pub(super) u64);

impl State {
    #[inline(always)]
    pub(super) fn gone(self) -> u32 {
        (self.0 >> 32) as u32
    }

    #[inline(always)]
    pub(super) fn pending(self) -> u32 {
        self.0 as u32 & !self.gone()
    }

    /// The slots that are written or void.
    #[inline(always)]
    pub(super) fn settled(self) -> u32 {
        self.0 as u32 | self.gone()
    }
}
