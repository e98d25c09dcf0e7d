//! `check_effects` finds each way in which a handler can reach outside its entity.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use cotick::harness::{CheckError, Variation, check_effects};
use cotick::{Context, Entity, EntityId, Simulation, World, after, at};
use rand::Rng;

use crate::checks::{SHAPES, assert_at, diverged};

thread_local! {
    static TALLY: Cell<u64> = const { Cell::new(0) };
}

#[derive(Debug, Default)]
struct Counter(AtomicU64);

impl Counter {
    fn add(&self) {
        self.0.fetch_add(1, Relaxed);
    }

    fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

impl Clone for Counter {
    fn clone(&self) -> Self {
        Self(self.get().into())
    }
}

impl PartialEq for Counter {
    fn eq(&self, other: &Self) -> bool {
        self.get() == other.get()
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Meters {
    inline: Counter,
    shared: Arc<Counter>,
}

impl World for Meters {
    type Time = u64;
    type Record = u64;
}

#[derive(Clone, Default)]
struct Worker {
    own: u64,
    shared: Arc<Counter>,
}

type Action = fn(&mut Worker, &mut Context<Worker, Meters>);

impl Entity<Meters> for Worker {
    type Event = Do;

    fn handle(&mut self, action: Do, cx: &mut Context<Self, Meters>) {
        action.0(self, cx);
    }

    /// Has every kind of effect, as a serial event may.
    fn handle_serial(_: Do, model: &mut Simulation<Self, Meters>) -> Result<(), cotick::Error> {
        model.world().inline.add();
        model.world().shared.add();
        model[EntityId::new(1)].shared.add();
        TALLY.set(TALLY.get() + 1);
        Ok(())
    }
}

#[derive(Clone)]
struct Do(Action);

fn tick(worker: &mut Worker, cx: &mut Context<Worker, Meters>) {
    worker.own ^= cx.rng().next_u64();
    cx.emit(worker.own);
    cx.schedule(Do(tick), after(1));
    if cx.now().is_multiple_of(20) {
        cx.send(EntityId::SERIAL, Do(tick), after(57));
    }
}

/// Entity 7 does `action` once, at `time` and in phase 2, just after a serial event.
fn check((entities, lookahead): (u64, u64), time: u64, action: Action) -> Result<(), CheckError> {
    let build = || {
        let mut model = Simulation::default().lookahead(lookahead).speculate();
        model.extend((0..entities).map(|_| Worker::default()));
        model.send(EntityId::new(0), Do(tick), 0).unwrap();
        model
            .send(EntityId::SERIAL, Do(tick), at(time).phase(1))
            .unwrap();
        model
            .send(EntityId::new(7), Do(action), at(time).phase(2))
            .unwrap();
        model
    };
    check_effects(build, 200, |worker| {
        (worker.own, worker.shared.get(), TALLY.get())
    })
}

#[test]
fn each_effect_is_placed_exactly() {
    let effects: [(Action, Option<u64>); 4] = [
        (|worker, _| worker.shared.add(), Some(7)),
        (|_, cx| cx.world().inline.add(), None),
        (|_, cx| cx.world().shared.add(), None),
        // Every entity's view reads this.
        (|_, _| TALLY.set(TALLY.get() + 1), Some(0)),
    ];
    for shape in SHAPES {
        for ((action, entity), time) in effects.into_iter().zip([0, 137, 199, 64]) {
            let found = diverged(check(shape, time, action));
            assert_at(&found, (time, 2, 0), entity);
            assert_eq!(found.variation(), Variation::Undone);
        }
    }
}

#[test]
fn what_the_engine_can_undo_passes() {
    for shape in SHAPES {
        let result = check(shape, 30, |worker, cx| {
            cx.spawn(Worker::default(), Do(tick), after(150));
            cx.emit(worker.own);
            cx.despawn();
        });
        assert_eq!(result, Ok(()));
    }
}

#[test]
fn a_static_that_feeds_back_makes_even_plain_runs_differ() {
    let found = diverged(check(SHAPES[0], 30, |worker, _| {
        worker.own = TALLY.replace(TALLY.get() + 1)
    }));
    assert_at(&found, (30, 2, 0), Some(7));
    assert_eq!(found.variation(), Variation::Repeated);
}

#[test]
fn a_model_that_fails_or_never_runs_does_not_pass() {
    let result = check(SHAPES[0], 30, |_, cx| cx.fail("planted"));
    assert!(matches!(result, Err(CheckError::Failed(error)) if error.time() == 30));
    let empty = Simulation::<Worker, Meters>::default;
    assert_eq!(check_effects(empty, 9, |_| ()), Err(CheckError::NoEvents));
}
