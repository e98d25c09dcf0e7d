//! Random choices that are named and not numbered.
//!
//! A choice is a hash of the seed, its purpose, its node or link, and its tick. In a stream, one draw
//! fewer would shift all later ones, and no fault could be removed without changing the whole run.

use std::ops::RangeInclusive;

use crate::mix::mix;

/// A random number, from which further independent ones can be derived.
#[derive(Clone, Copy)]
pub(super) struct Choice(pub(super) u64);

/// Keeps choices for different purposes apart.
#[derive(Clone, Copy)]
pub(super) enum Purpose {
    Node,
    Link,
    Timer,
    Workload,
    Loss,
    Duplicate,
    Reorder,
    Alter,
}

impl Choice {
    #[inline]
    pub(super) fn with(self, part: u64) -> Self {
        let spread = part.wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        Self(mix(self.0.wrapping_add(spread)))
    }

    #[inline]
    pub(super) fn about(self, purpose: Purpose) -> Self {
        // Counted down from the top, where no tick or index is.
        self.with(u64::MAX - 1 - purpose as u64)
    }

    #[inline]
    pub(super) fn within(self, range: RangeInclusive<u64>) -> u64 {
        let span = u128::from(range.end() - range.start()) + 1;
        range.start() + ((u128::from(self.0) * span) >> 64) as u64
    }

    pub(super) fn hits(self, percent: u8) -> bool {
        self.within(0..=99) < percent.into()
    }
}

/// The choices of one node or link, which starts counting afresh in each tick.
pub(super) struct Choices {
    pub(super) key: Choice,
    tick: u64,
    made: u64,
}

impl Choices {
    pub(super) fn new(key: Choice) -> Self {
        Self {
            key,
            tick: 0,
            made: 0,
        }
    }

    #[inline]
    pub(super) fn next(&mut self, tick: u64) -> Choice {
        self.made = if tick == self.tick { self.made + 1 } else { 1 };
        self.tick = tick;
        Choice(self.key.0 ^ self.made.wrapping_mul(0xD6E8_FEB8_6659_FD93)).with(tick)
    }
}
