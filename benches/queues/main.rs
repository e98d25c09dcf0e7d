//! The single-threaded queues beside their peers.

mod hold;
mod operations;
mod peers;
mod scaling;
#[cfg(feature = "peers")]
mod timers;

use std::cell::RefCell;
use std::rc::Rc;

/// SplitMix64.
struct Random(u64);

impl Random {
    #[inline]
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let z = (self.0 ^ self.0 >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let z = (z ^ z >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        z ^ z >> 31
    }

    #[inline]
    fn below(&mut self, bound: u64) -> u64 {
        ((u128::from(self.next()) * u128::from(bound)) >> 64) as u64
    }

    fn shuffle<T>(&mut self, items: &mut [T]) {
        for at in 1..items.len() {
            items.swap(at, self.below(at as u64 + 1) as usize);
        }
    }
}

/// Folds a value into a digest that depends on order.
#[inline]
fn digest(so_far: u64, value: u64) -> u64 {
    so_far.rotate_left(5).wrapping_add(value)
}

/// The digests that a case's first contender gave, which the others must match.
#[derive(Clone, Default)]
struct Referee(Rc<RefCell<Vec<u64>>>);

impl Referee {
    fn check(&self, round: usize, digest: u64) {
        let mut digests = self.0.borrow_mut();
        match digests.get(round) {
            Some(&first) => assert_eq!(digest, first, "the contenders disagree"),
            None => digests.push(digest),
        }
    }
}

fn main() {
    let cases = [
        hold::cases(),
        scaling::cases(),
        operations::cases(),
        #[cfg(feature = "peers")]
        timers::cases(),
    ];
    cotick_benches::run(cases.into_iter().flatten());
}
