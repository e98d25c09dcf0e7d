//! The comparison notices an order that is wrong in one place. Since it is symmetric, these tests
//! break the oracle, and leave the engine as it is.

use cotick::Placement;
use cotick::oracle::plain::timeline::{Slot, Timeline};
use cotick::oracle::plain::{PlainExecutor, PlainSimulation};
use cotick::oracle::{self, Feature, Mismatch, Model, Setup, Trouble, jobs, owner};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Flaw {
    None,
    Lost,
    Doubled,
    LastInFirstOut,
    PassedOver,
}

/// Spoils the first batch at time 2.
fn tamper<I: Clone, A>(flaw: Flaw) -> fn(&mut Timeline<I, A, u64>, Slot<u64>) {
    fn spoil<I: Clone, A>(flaw: Flaw, line: &mut Timeline<I, A, u64>, slot: Slot<u64>) {
        let places = line.places(slot);
        if slot.0 != 2 || line.now == 2 {
            return;
        }
        let first = line.items.remove(&places[0]).unwrap();
        match flaw {
            Flaw::None | Flaw::Lost => {}
            Flaw::Doubled => {
                line.items.insert(places[0], first.clone());
                line.push(slot, first);
            }
            Flaw::LastInFirstOut => {
                for place in places[1..].iter().rev() {
                    let item = line.items.remove(place).unwrap();
                    line.push(slot, item);
                }
                line.push(slot, first);
            }
            Flaw::PassedOver => drop(line.push((3, 0), first)),
        }
    }
    match flaw {
        Flaw::None => |_, _| {},
        Flaw::Lost => |line, slot| spoil(Flaw::Lost, line, slot),
        Flaw::Doubled => |line, slot| spoil(Flaw::Doubled, line, slot),
        Flaw::LastInFirstOut => |line, slot| spoil(Flaw::LastInFirstOut, line, slot),
        Flaw::PassedOver => |line, slot| spoil(Flaw::PassedOver, line, slot),
    }
}

fn check(flaw: Flaw, model: Model, setup: Setup) -> Option<Mismatch> {
    let expected = if model.has(Feature::Executor) {
        let mut oracle = PlainExecutor::new(model);
        oracle.line.tamper = tamper(flaw);
        jobs::play(model, &mut oracle, model.seed)
    } else {
        let mut oracle = PlainSimulation::new(model);
        oracle.line.tamper = tamper(flaw);
        owner::play(&mut oracle, model.seed)
    };
    oracle::compare(model, || &expected, &[setup]).err()
}

const MODEL: Model = Model {
    seed: 1,
    width: 40,
    fuel: 8,
    stages: 2,
    features: 0,
};
const SETUP: Setup = Setup {
    threads: 2,
    placement: Placement::Even,
    trouble: Trouble::None,
};

#[test]
fn each_broken_order_is_caught() {
    // An executor shows the order within a batch through its failures and its steps.
    let executor = Model {
        width: 600,
        ..MODEL
    }
    .with(Feature::Executor, true)
    .with(Feature::Panics, true);
    for model in [MODEL, executor] {
        assert!(check(Flaw::None, model, SETUP).is_none());
        for flaw in [
            Flaw::Lost,
            Flaw::Doubled,
            Flaw::LastInFirstOut,
            Flaw::PassedOver,
        ] {
            assert!(check(flaw, model, SETUP).is_some(), "{flaw:?} in {model:?}");
        }
    }
}

#[test]
fn a_mismatch_shrinks() {
    let model = MODEL
        .with(Feature::Records, true)
        .with(Feature::Spawn, true);
    let found = check(Flaw::Lost, model, SETUP).unwrap();
    let least = oracle::shrink(found, |model, setup| check(Flaw::Lost, model, setup));
    let Model {
        width,
        fuel,
        stages,
        features,
        ..
    } = least.model;
    assert!(width <= 3, "{least:?}");
    assert_eq!((fuel, stages, features, least.setup.threads), (1, 1, 0, 1));
}
