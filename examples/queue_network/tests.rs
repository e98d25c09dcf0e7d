use cotick::Placement;

use crate::estimate::{Estimate, measure};
use crate::model::{Kind, Network};
use crate::{NETWORK, SEED, STRETCH, report, theory};

const SMALL: Network = Network {
    stations_of_each_kind: 6,
    ..NETWORK
};

fn estimates(seed: u64, stretch: f64, threads: usize) -> Vec<[Estimate; 3]> {
    let queues = SMALL.open(seed).unwrap();
    let mut queues = queues.threads(threads).placement(Placement::Even);
    measure(&mut queues, stretch).unwrap()
}

#[test]
fn the_network_agrees_with_its_theory_and_not_with_a_slightly_wrong_one() {
    let estimates = estimates(SEED, STRETCH, 2);
    let mut table = Vec::new();
    let verdict = report(&SMALL, &estimates, &mut table);
    assert!(verdict.is_ok(), "{}", String::from_utf8_lossy(&table));
    let busier = Network {
        newcomers: SMALL.newcomers * 1.05,
        ..SMALL
    };
    assert!(report(&busier, &estimates, &mut table).is_err());
}

#[test]
fn results_depend_on_the_seed_and_not_on_the_threads() {
    let alone = estimates(SEED, 10.0, 1);
    for threads in [2, 3, 8] {
        assert_eq!(estimates(SEED, 10.0, threads), alone);
    }
    assert_ne!(estimates(SEED + 1, 10.0, 1), alone);
}

#[test]
fn the_theory_gives_the_textbook_cases() {
    let check = |servers, service, patience, textbook: [f64; 3]| {
        let kind = Kind {
            name: "",
            servers,
            service,
            patience,
        };
        let found = theory::expected(&NETWORK, &kind);
        let close = |(found, textbook): (&f64, f64)| (found - textbook).abs() < 1e-9;
        assert!(found.iter().zip(textbook).all(close), "{found:?}");
    };
    // Two arrive in a unit of time. With endless patience: M/M/1 at a load of 0.8, and M/M/2 at 0.5.
    check(1, 0.4, f64::INFINITY, [4.0, 0.8, 0.0]);
    check(2, 0.5, f64::INFINITY, [4.0 / 3.0, 1.0 / 3.0, 0.0]);
    // With patience equal to service, the number present is Poisson.
    let empty = (-1.0f64).exp();
    check(1, 0.5, 0.5, [1.0, 1.0 - empty, empty]);
}
