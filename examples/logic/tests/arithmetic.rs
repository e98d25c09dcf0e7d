//! The adder and multiplier of the EPFL Combinational Benchmark Suite, against the processor's.
//!
//! ```text
//! COTICK_CIRCUITS=folder cargo test --release --example logic -- --ignored
//! ```

use std::path::PathBuf;

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use super::{line, simulate};

fn bits(value: u128, width: u32) -> impl Iterator<Item = bool> {
    (0..width).map(move |bit| value >> bit & 1 == 1)
}

/// Tries every pair of edge values, then random pairs: in all, more than fit in two words.
fn check(file: &str, width: u32, expected: impl Fn(u128, u128) -> String) {
    let folder = std::env::var_os("COTICK_CIRCUITS").expect("COTICK_CIRCUITS names a folder");
    let circuit = std::fs::read_to_string(PathBuf::from(folder).join(file)).unwrap();
    let max = u128::MAX >> (128 - width);
    let edges = [0, 1, 2, max / 3, max / 2, max / 2 + 1, max - 1, max];
    let mut pairs: Vec<_> = edges.iter().flat_map(|&a| edges.map(|b| (a, b))).collect();
    let mut rng = SmallRng::seed_from_u64(1);
    pairs.extend((0..100).map(|_| (rng.random_range(0..=max), rng.random_range(0..=max))));

    let vector = |&(a, b): &(u128, u128)| line(bits(a, width).chain(bits(b, width)));
    let vectors: String = pairs.iter().map(vector).collect();
    let printed = simulate(&circuit, &vectors, 2).unwrap();
    assert_eq!(printed.lines().count(), pairs.len());
    for (found, (a, b)) in printed.split_inclusive('\n').zip(pairs) {
        assert_eq!(found, expected(a, b), "for {a} and {b}");
    }
}

#[test]
#[ignore = "needs the circuits in COTICK_CIRCUITS"]
fn adds() {
    check("adder.blif", 128, |a, b| {
        let (sum, carry) = a.overflowing_add(b);
        line(bits(sum, 128).chain([carry]))
    });
}

#[test]
#[ignore = "needs the circuits in COTICK_CIRCUITS"]
fn multiplies() {
    check("multiplier.blif", 64, |a, b| line(bits(a * b, 128)));
}
