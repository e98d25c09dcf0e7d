//! The checks for users' models name the exact batch and entity of a planted bug.

use std::cell::Cell;
use std::panic::resume_unwind;

use cotick::harness::{self, Batch, CheckError, Divergence, Variation};
use cotick::{Context, Entity, EntityId, ErrorKind, Simulation, World, after, at};

/// Serial events write to it.
#[derive(Clone, Debug, Default, PartialEq)]
struct Plain(Vec<u64>);

impl World for Plain {
    type Time = u64;
    type Record = u64;
}

#[derive(Clone)]
struct Register(u64);

#[derive(Clone, Copy)]
enum Event {
    /// Adds 1, now and at every later time.
    Tick,
    Add(u64),
    Double,
    /// Adds an amount so many rounds later.
    AddLater(u64, u8),
    Emit(u64),
    /// Emits its value, and then takes this one.
    Swap(u64),
    Despawn,
    Panic,
}

impl Entity<Plain> for Register {
    type Event = Event;

    fn handle(&mut self, event: Event, cx: &mut Context<Self, Plain>) {
        let again = after(0).phase(cx.phase());
        match event {
            Event::Tick => {
                self.0 += 1;
                cx.schedule(event, after(1));
            }
            Event::Add(amount) | Event::AddLater(amount, 0) => self.0 += amount,
            Event::Double => self.0 *= 2,
            Event::AddLater(amount, rounds) => {
                cx.schedule(Event::AddLater(amount, rounds - 1), again)
            }
            Event::Emit(record) => cx.emit(record),
            Event::Swap(value) => cx.emit(std::mem::replace(&mut self.0, value)),
            Event::Despawn => cx.despawn(),
            Event::Panic => resume_unwind(Box::new("planted")),
        }
    }

    fn handle_serial(event: Event, model: &mut Model) -> Result<(), cotick::Error> {
        let Event::Add(value) = event else {
            unreachable!()
        };
        model.world_mut().0.push(value);
        Ok(())
    }
}

type Model = Simulation<Register, Plain>;

/// Only the first entity ticks, so every batch is narrow.
fn model(entities: u64, lookahead: u64, events: &[(u64, Event, u64, u8)]) -> Model {
    let mut model = Simulation::with_world(Plain::default()).lookahead(lookahead);
    model.extend((0..entities).map(|_| Register(1)));
    model.send(EntityId::new(0), Event::Tick, 0).unwrap();
    for &(to, event, time, phase) in events {
        model
            .send(EntityId::new(to), event, at(time).phase(phase))
            .unwrap();
    }
    model
}

/// Builds with `true` and `false` in turn, which is a race that always happens.
fn in_turn(build: impl Fn(bool) -> Model) -> impl Fn() -> Model {
    let turn = Cell::new(false);
    move || build(turn.replace(!turn.get()))
}

pub fn diverged(result: Result<(), CheckError>) -> Divergence {
    match result {
        Err(CheckError::Diverged(divergence)) => *divergence,
        other => panic!("{other:?}"),
    }
}

#[track_caller]
pub fn assert_at(found: &Divergence, (time, phase, round): (u64, u8, u64), entity: Option<u64>) {
    let expected = (
        Some(Batch { time, phase, round }),
        entity.map(EntityId::new),
        true,
    );
    assert_eq!(
        (found.batch(), found.entity(), found.is_exact()),
        expected,
        "{found}"
    );
}

const SERIAL: u64 = EntityId::SERIAL.index();

/// Entities and lookaheads, for comparisons that are frequent or rare, and windows short or long.
pub const SHAPES: [(u64, u64); 4] = [(10, 0), (10, 50), (3000, 0), (3000, 7)];

#[test]
fn the_first_difference_between_runs_is_placed_exactly() {
    for (entities, lookahead) in SHAPES {
        for time in [0, 137, 199] {
            let build = in_turn(|odd| {
                let (early, late) = (Event::AddLater(odd.into(), 2), Event::Add(odd.into()));
                model(
                    entities,
                    lookahead,
                    &[(7, early, time, 3), (9, early, time, 3), (2, late, time, 4)],
                )
            });
            let found = diverged(harness::check_threads(build, 200, |register| register.0));
            assert_at(&found, (time, 3, 2), Some(7));
        }
    }
}

#[test]
fn the_first_tie_that_matters_is_placed_exactly() {
    let events = [
        (3, Event::Add(1), 20, 0),
        (3, Event::Add(2), 20, 0),
        (8, Event::Add(1), 61, 2),
        (8, Event::Double, 61, 2),
        (4, Event::Add(1), 62, 0),
        (4, Event::Double, 62, 0),
    ];
    for (entities, lookahead) in SHAPES {
        let build = || model(entities, lookahead, &events);
        assert_at(
            &diverged(harness::check_ties(build, 100, |register| register.0)),
            (61, 2, 0),
            Some(8),
        );
        assert_eq!(
            harness::check_ties(build, 61, |register| register.0),
            Ok(())
        );
        assert_eq!(
            harness::check_threads(build, 100, |register| register.0),
            Ok(())
        );
    }
}

#[test]
fn records_lives_failures_and_batches_are_compared_too() {
    let check = |one: (Event, u8), other: (Event, u8)| {
        let build = in_turn(|odd| {
            let (event, phase) = if odd { one } else { other };
            model(5, 0, &[(3, event, 9, phase)])
        });
        diverged(harness::check_threads(build, 20, |register| register.0))
    };
    let nothing = (Event::Add(0), 1);
    assert_at(
        &check((Event::Emit(1), 1), (Event::Emit(2), 1)),
        (9, 1, 0),
        None,
    );
    assert_at(&check(nothing, (Event::Despawn, 1)), (9, 1, 0), Some(3));
    assert_at(&check(nothing, (Event::Panic, 1)), (9, 1, 0), None);
    assert_at(&check(nothing, (Event::Add(0), 2)), (9, 1, 0), None);
}

#[test]
fn a_difference_in_the_build_has_no_batch() {
    let build = in_turn(|odd| model(4 + u64::from(odd), 0, &[]));
    let found = diverged(harness::check_threads(build, 20, |register| register.0));
    assert_eq!(
        (found.batch(), found.entity()),
        (None, Some(EntityId::new(4)))
    );
    let start = format!("{}, the runs part before any batch: ", found.variation());
    assert!(found.to_string().starts_with(&start), "{found}");
}

#[test]
fn a_race_that_happens_once_is_still_reported() {
    let first = Cell::new(true);
    let build = || {
        model(
            3000,
            0,
            &[(7, Event::Add(first.replace(false).into()), 137, 0)],
        )
    };
    let found = diverged(harness::check_threads(build, 400, |register| register.0));
    let times = [found.last_agreed(), found.batch()].map(|batch| batch.unwrap().time);
    assert!(
        !found.is_exact() && times[0] < 137 && (137..400).contains(&times[1]),
        "{found}"
    );
    assert_eq!(found.entity(), Some(EntityId::new(7)));
}

#[test]
fn a_model_that_never_runs_does_not_pass() {
    let build = || model(3, 0, &[]);
    assert_eq!(
        harness::check_threads(build, 0, |_| ()),
        Err(CheckError::NoEvents)
    );
    assert_eq!(
        harness::check_ties(build, 0, |_| ()),
        Err(CheckError::NoEvents)
    );
}

#[test]
fn a_model_that_fails_does_not_pass() {
    let build = || model(3, 0, &[(1, Event::Panic, 5, 0)]);
    for result in [
        harness::check_threads(build, 9, |_| ()),
        harness::check_ties(build, 9, |_| ()),
    ] {
        let Err(CheckError::Failed(error)) = result else {
            panic!("{result:?}")
        };
        assert_eq!(
            (error.time(), error.kind()),
            (5, &ErrorKind::Panic("planted".into()))
        );
    }
}

#[test]
fn looks_at_entities_grow_with_events_plus_entities() {
    let (entities, batches) = (10_000, 2000);
    let looks = Cell::new(0);
    let view = |register: &Register| {
        looks.set(looks.get() + 1);
        register.0
    };
    let build = in_turn(|odd| model(entities, 0, &[(7, Event::Add(odd.into()), batches - 9, 0)]));
    assert_at(
        &diverged(harness::check_threads(build, batches, view)),
        (batches - 9, 0, 0),
        Some(7),
    );
    // A look at every entity after every batch would make 120 million.
    assert!(looks.get() < 400 * (entities + batches), "{}", looks.get());
}

#[test]
fn the_order_of_a_hash_map_in_the_world_is_found_and_not_blamed_on_threads_or_ties() {
    let build = || {
        let keys = std::collections::HashSet::<u64>::from_iter(0..30).into_iter();
        let events = keys
            .zip(1..)
            .map(|(key, phase)| (SERIAL, Event::Add(key), 5, phase));
        model(3, 0, &Vec::from_iter(events))
    };
    let found = diverged(harness::check_ties(build, 9, |_| ()));
    assert_eq!(
        (found.variation(), found.batch().unwrap().time),
        (Variation::Repeated, 5)
    );
    assert!(
        found.to_string().contains("the world is Plain(["),
        "{found}"
    );
    let found = diverged(harness::check_threads(build, 9, |_| ()));
    assert_eq!(
        (found.variation(), found.batch().unwrap().time),
        (Variation::Repeated, 5)
    );
}

#[test]
fn shuffled_records_may_change_places_but_not_values() {
    let check = |events: [Event; 3]| {
        harness::check_ties(
            || model(3, 0, &events.map(|event| (1, event, 5, 1))),
            9,
            |_| (),
        )
    };
    assert_eq!(check([1, 2, 1].map(Event::Emit)), Ok(()));
    let found = diverged(check([7, 8, 9].map(Event::Swap)));
    assert_at(&found, (5, 1, 0), None);
    assert!(matches!(found.variation(), Variation::ShuffledTies(_)));
}

#[test]
fn a_large_world_is_shown_where_it_differs() {
    let build = in_turn(|odd| {
        let mut model = model(1, 0, &[(SERIAL, Event::Add(odd.into()), 777, 0)]);
        model.world_mut().0 = vec![5; 20_000];
        model
    });
    let found = diverged(harness::check_threads(build, 2000, |_| ()));
    assert_at(&found, (777, 0, 0), None);
    assert!(
        found.to_string().len() < 300 && found.to_string().contains("5, 1])"),
        "{found}"
    );
}

#[test]
fn a_tie_between_serial_events_is_found() {
    let build = |phase| {
        move || {
            model(
                3,
                0,
                &[
                    (SERIAL, Event::Add(1), 5, 1),
                    (SERIAL, Event::Add(2), 5, phase),
                ],
            )
        }
    };
    let found = diverged(harness::check_ties(build(1), 9, |_| ()));
    assert_at(&found, (5, 1, 0), None);
    assert!(matches!(found.variation(), Variation::ShuffledTies(_)));
    assert_eq!(harness::check_ties(build(2), 9, |_| ()), Ok(()));
}
