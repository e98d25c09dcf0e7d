//! The few distributions that drawing and shrinking need. No version of another crate can change them.

use rand_core::Rng;

use crate::simulation::Random;

pub(super) struct Dice(pub(super) Random);

impl Dice {
    /// 0 if `bound` is.
    pub(super) fn below(&mut self, bound: u64) -> u64 {
        ((u128::from(self.0.next_u64()) * u128::from(bound)) >> 64) as u64
    }

    pub(super) fn index(&mut self, len: usize) -> usize {
        self.below(len as u64) as usize
    }

    pub(super) fn one_in(&mut self, odds: u64) -> bool {
        self.below(odds) == 0
    }

    /// A length from 1 up to `most`, or 1 if that is 0. Each order of magnitude is about as likely.
    pub(super) fn any_length(&mut self, most: u64) -> u64 {
        let halvings = self.below(u64::from(most.max(1).ilog2()) + 1);
        1 + self.below(most >> halvings)
    }

    /// As `any_length`, but seldom very short.
    pub(super) fn length(&mut self, most: u64) -> u64 {
        self.any_length(most).max(self.any_length(most))
    }
}
