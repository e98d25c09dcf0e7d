//! PHOLD's published digests.

use cotick::Placement;

#[path = "../../src/bin/cotick/phold/model.rs"]
#[allow(dead_code, reason = "the command uses more of it")]
pub mod model;

use model::Delay::{Continuous, Tick};
use model::{Phold, digest};

fn check(phold: Phold, until: u64, events: u64, expected: u64) {
    let placements = [
        (1, Placement::Measured),
        (2, Placement::Measured),
        (3, Placement::Even),
        (8, Placement::Even),
    ];
    for (threads, placement) in placements {
        let mut simulation = phold.simulation(threads).unwrap().placement(placement);
        simulation.run_until(until).unwrap();
        let digest = digest(simulation.entities().map(|(_, node)| node));
        assert_eq!(
            (simulation.stats().events, digest),
            (events, expected),
            "{threads} threads"
        );
    }
}

#[test]
fn four_entities() {
    check(
        Phold {
            events: 2,
            ..Phold::new(4, Tick)
        },
        20,
        18,
        0x4cf4_488e_d214_77fd,
    );
}

#[test]
fn ticks() {
    check(Phold::new(1024, Tick), 1000, 480_165, 0xf36a_8955_c992_538b);
}

#[test]
fn ticks_with_rounds() {
    check(
        Phold {
            lookahead: 0,
            ..Phold::new(1024, Tick)
        },
        1000,
        544_479,
        0xcf24_4124_eaa9_86db,
    );
}

#[test]
fn ticks_in_long_windows() {
    check(
        Phold {
            lookahead: 8,
            ..Phold::new(1024, Tick)
        },
        1000,
        262_256,
        0x16c0_e98f_09a0_865e,
    );
}

#[test]
fn skewed_work() {
    let phold = Phold {
        events: 3,
        work: 5,
        skew: true,
        seed: 7,
        ..Phold::new(1000, Tick)
    };
    check(phold, 500, 175_280, 0x0212_6ae2_28cb_4aff);
}

#[test]
fn continuous() {
    check(
        Phold::new(1024, Continuous),
        100_000_000_000,
        451_155,
        0xcdf5_c929_3951_b113,
    );
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow without optimisation")]
fn continuous_without_lookahead() {
    let phold = Phold {
        lookahead: 0,
        ..Phold::new(1024, Continuous)
    };
    check(phold, 50_000_000_000, 254_159, 0x16de_93b0_ec06_4bc0);
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow without optimisation")]
fn many_entities() {
    check(
        Phold::new(65_536, Tick),
        1000,
        30_729_549,
        0xf272_0b3f_e280_a851,
    );
}
