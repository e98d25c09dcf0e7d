//! Instants that never end.
//!
//! This is a target of its own, so that the full-width test is quick to build with optimisation.

use cotick::{Context, Entity, EntityId, Error, ErrorKind, Executor, Placement, Simulation, after};

struct Spinner;

/// `depth` rounds of one event, then rounds of `width` events for ever.
#[derive(Clone, Copy)]
struct Shape {
    depth: u32,
    width: u64,
}

impl Entity for Spinner {
    type Event = Shape;

    fn handle(&mut self, Shape { depth, width }: Shape, cx: &mut Context<Self>) {
        match depth {
            // The mistake: this is the time 1, and not a delay.
            0 => cx.schedule(Shape { depth, width }, 1),
            1 => (0..width)
                .for_each(|id| cx.send(EntityId::new(id), Shape { depth: 0, width }, after(0))),
            _ => cx.schedule(
                Shape {
                    depth: depth - 1,
                    width,
                },
                after(0),
            ),
        }
    }
}

/// The error, and the events that were handled.
fn spin(mut sim: Simulation<Spinner>, shape: Shape) -> (Error, u64) {
    sim.extend((0..shape.width).map(|_| Spinner));
    sim.send(EntityId::new(0), shape, 1).unwrap();
    let error = sim.run().unwrap_err();
    assert_eq!(
        (sim.drain_failures().count() as u64, sim.pending()),
        (shape.width, 0)
    );
    (error, sim.stats().events)
}

fn simulations() -> impl Iterator<Item = Simulation<Spinner>> {
    let on = |threads| {
        Simulation::new()
            .threads(threads)
            .placement(Placement::Even)
    };
    [Simulation::new(), on(2), on(2).lookahead(5)].into_iter()
}

/// 10,000 events × round 10,000 is the budget, so round 10,001 is the last.
const DEEP: Shape = Shape {
    depth: 9_998,
    width: 10_000,
};

#[test]
fn a_wide_round_ends_an_endless_instant_at_the_same_point_on_any_threads() {
    for sim in simulations().take(2) {
        let (error, events) = spin(sim, DEEP);
        assert_eq!(
            (error.kind(), events),
            (&ErrorKind::RoundLimit(10_002), 9_998 + 4 * 10_000)
        );
        assert!(error.to_string().contains("`after(delay)`"), "{error}");
    }
}

#[test]
fn wide_rounds_are_counted_over_all_workers_within_a_window() {
    struct Countdown;
    impl Entity for Countdown {
        type Event = (u32, u32);
        fn handle(&mut self, (depth, width): (u32, u32), cx: &mut Context<Self>) {
            let copies = if depth == 1 { width } else { 1 };
            (0..copies).for_each(|_| cx.schedule((depth.saturating_sub(1), width), after(0)));
        }
    }
    for (threads, widths) in [(1, [5_000; 2]), (2, [5_000; 2]), (2, [9_999, 1])] {
        let sim = Simulation::new()
            .threads(threads)
            .placement(Placement::Even);
        let mut sim = sim.lookahead(5);
        for width in widths {
            let id = sim.spawn(Countdown);
            // With a window before it, the one with the rounds reaches past their time.
            sim.send(id, (1, 0), 0).unwrap();
            sim.send(id, (9_998, width), 1).unwrap();
        }
        assert_eq!(
            sim.run().unwrap_err().kind(),
            &ErrorKind::RoundLimit(10_002)
        );
        assert_eq!(sim.stats().events, 2 + 2 * 9_998 + 4 * 10_000);
    }
}

#[test]
fn mail_arrives_from_workers_that_end_a_window_in_different_rounds() {
    /// Goes on for so many rounds, and writes to the other of two entities in each.
    struct Writer(u32);
    impl Entity for Writer {
        type Event = Option<u32>;
        fn handle(&mut self, rounds: Option<u32>, cx: &mut Context<Self>) {
            let Some(rounds) = rounds else {
                return self.0 += 1;
            };
            cx.send(EntityId::new(1 - cx.id().index()), None, after(5));
            if rounds > 1 {
                cx.schedule(Some(rounds - 1), after(0));
            }
        }
    }
    for rounds in [[1, 17], [1, 18], [18, 19], [40, 20]] {
        let sim = Simulation::new().threads(2).placement(Placement::Even);
        let mut sim = sim.lookahead(5);
        let ids = rounds.map(|_| sim.spawn(Writer(0)));
        for (id, rounds) in ids.into_iter().zip(rounds) {
            sim.send(id, Some(rounds), 1).unwrap();
        }
        sim.run().unwrap();
        assert_eq!([sim[ids[1]].0, sim[ids[0]].0], rounds);
    }
}

#[test]
fn an_explicit_limit_replaces_the_rule_for_wide_rounds() {
    let (error, events) = spin(Simulation::new().round_limit(10_005), DEEP);
    assert_eq!(
        (error.kind(), events),
        (&ErrorKind::RoundLimit(10_005), 9_998 + 7 * 10_000)
    );
}

#[test]
fn an_executor_has_the_same_rule() {
    for threads in [1, 2] {
        let mut executor = Executor::new().threads(threads).placement(Placement::Even);
        executor.schedule(DEEP.depth, 1).unwrap();
        let result = executor.run(|depth, cx| {
            let copies = if depth == 1 { DEEP.width } else { 1 };
            (0..copies).for_each(|_| cx.schedule(depth.saturating_sub(1), 1));
        });
        assert_eq!(result.unwrap_err().kind(), &ErrorKind::RoundLimit(10_002));
    }
}

#[test]
#[ignore = "100 million events for each set-up; run it in a release build"]
fn an_endless_instant_of_100_000_entities_ends_after_a_thousand_rounds() {
    for mut sim in simulations() {
        let shape = Shape {
            depth: 0,
            width: 100_000,
        };
        for _ in 0..shape.width {
            let id = sim.spawn(Spinner);
            sim.send(id, shape, 1).unwrap();
        }
        assert_eq!(sim.run().unwrap_err().kind(), &ErrorKind::RoundLimit(1002));
        assert_eq!(sim.stats().events, 1002 * shape.width);
    }
}

#[cfg(feature = "serde")]
#[test]
fn a_checkpoint_in_the_last_phase_of_the_last_time_loads() {
    let (mut executor, mut bytes) = (Executor::new(), Vec::new());
    executor
        .schedule((), cotick::at(u64::MAX).phase(255))
        .unwrap();
    executor.run(|(), _| {}).unwrap();
    executor.save_to(&mut bytes).unwrap();
    assert_eq!(
        Executor::<()>::load_from(&bytes[..], 1).unwrap().now(),
        u64::MAX
    );
}
