//! Bad calls and panics.

use std::panic::resume_unwind;

use cotick::{
    Context, Entity, EntityId, ErrorKind, FloatTime, Outcome, Simulation, TimeError, World, after,
    at,
};

use crate::probe::*;

#[test]
fn a_bad_call_names_its_time_and_entity_and_hands_the_event_back() {
    type Call = fn(&mut Cx<'_>, Event);
    let calls: [(Call, ErrorKind); 6] = [
        (
            |cx, event| cx.schedule(event, 4),
            ErrorKind::Past { time: 4, phase: 0 },
        ),
        (
            |cx, event| cx.schedule(event, at(5).phase(1)),
            ErrorKind::Past { time: 5, phase: 1 },
        ),
        (
            |cx, event| cx.schedule(event, after(u64::MAX)),
            ErrorKind::Time(TimeError::Overflow),
        ),
        (
            |cx, event| cx.send(EntityId::new(3), event, 9),
            ErrorKind::UnknownEntity(EntityId::new(3)),
        ),
        (
            |cx, event| cx.send(A, event, 7),
            ErrorKind::Lookahead { time: 7 },
        ),
        (
            |cx, event| cx.spawn(Probe::default(), event, 7),
            ErrorKind::Lookahead { time: 7 },
        ),
    ];
    for (call, kind) in calls {
        on_any_threads(|sim| {
            let mut sim = sim.lookahead(3);
            // Two short windows come first.
            (1..3).for_each(|time| sim.send(A, act(|_, _| {}), time).unwrap());
            sim.send(
                B,
                act(move |_, cx| call(cx, Say("refused"))),
                at(5).phase(2),
            )
            .unwrap();
            sim.send(A, Say("same-window"), 7).unwrap();
            sim.send(A, Say("next-window"), 8).unwrap();
            let error = sim.run().unwrap_err();
            assert_eq!(
                (error.kind(), error.time(), error.entity()),
                (&kind, 5, Some(B))
            );
            assert!(error.to_string().starts_with("at time 5, in entity 1"));
            assert_eq!(said(&mut sim), "same-window@7");
            let refused = sim.drain_failures().next().unwrap().event.unwrap();
            sim.send(B, refused, 9).unwrap();
            assert_eq!(run(&mut sim), "next-window@8 refused@9");
        });
    }
}

#[test]
fn the_first_panic_in_event_order_is_returned_and_all_else_runs_once() {
    on_any_threads(|sim| {
        let mut sim = sim.lookahead(10);
        let panic = |message: &'static str| {
            act(move |_, cx| {
                cx.schedule(Say("stands"), 20);
                resume_unwind(Box::new(message));
            })
        };
        // The first window is too short for both.
        sim.send(B, act(|_, _| {}), 0).unwrap();
        sim.send(A, panic("second"), 2).unwrap();
        sim.send(C, panic("first"), 1).unwrap();
        sim.send(C, Say("same-batch"), 1).unwrap();
        let error = sim.run().unwrap_err();
        assert_eq!(
            (error.kind(), error.time(), error.entity()),
            (&ErrorKind::Panic("first".into()), 1, Some(C))
        );
        assert_eq!(sim.drain_failures().count(), 2);
        assert_eq!(run(&mut sim), "same-batch@1 stands@20 stands@20");
    });
}

#[test]
fn an_endless_chain_ends_at_the_round_limit() {
    fn chain(left: u32) -> Event {
        act(move |_, cx| {
            cx.schedule(
                if left == 0 {
                    Say("done")
                } else {
                    chain(left - 1)
                },
                after(0),
            )
        })
    }
    on_any_threads(|sim| {
        let mut sim = sim.round_limit(10);
        sim.send(B, chain(9), 3).unwrap();
        let error = sim.run().unwrap_err();
        assert_eq!(
            (error.kind(), error.time(), error.entity()),
            (&ErrorKind::RoundLimit(10), 3, Some(B))
        );
        let mut sim = sim.round_limit(11);
        sim.send(B, chain(9), 4).unwrap();
        assert_eq!(run(&mut sim), "done@4");
    });
}

#[test]
fn bad_outside_and_serial_events_fail_the_run() {
    on_any_threads(|mut sim| {
        let nobody = EntityId::new(u64::MAX);
        sim.queue().enqueue((nobody, Say("outside")), 1);
        assert_eq!(
            sim.run().unwrap_err().kind(),
            &ErrorKind::UnknownEntity(nobody)
        );
        assert!(sim.drain_failures().next().unwrap().event.is_some());

        sim.send(SERIAL, alone(|sim| sim.run().map(drop)), 2)
            .unwrap();
        sim.send(SERIAL, Say("still-runs"), 2).unwrap();
        let error = sim.run().unwrap_err();
        assert!(matches!(error.kind(), ErrorKind::Setup(_)));
        assert_eq!(
            (error.entity(), said(&mut sim).as_str()),
            (Some(SERIAL), "still-runs@2")
        );
    });
}

#[test]
fn too_many_threads_are_refused() {
    let error = Sim::default().threads(1025).run().unwrap_err();
    assert!(error.to_string().contains("the limit is 1024"));
}

#[test]
fn a_failure_does_not_swallow_a_stop() {
    on_any_threads(|mut sim| {
        sim.send(A, act(|_, cx| cx.stop()), 1).unwrap();
        sim.send(B, act(|_, cx| cx.schedule(Say("past"), 0)), 1)
            .unwrap();
        sim.send(C, Say("later"), 2).unwrap();
        assert!(sim.run().is_err());
        assert_eq!((sim.run(), sim.now()), (Ok(Outcome::Stopped), 1));
        assert_eq!(run(&mut sim), "later@2");
    });
}

#[test]
fn a_serial_handler_that_replaces_its_simulation_is_told() {
    let mut sim = Sim::default();
    let replace = alone(|sim| {
        *sim = Sim::default();
        Ok(())
    });
    sim.send(SERIAL, replace, 1).unwrap();
    sim.send_keyed(SERIAL, Say("orphan"), 1).unwrap();
    assert!(sim.run().unwrap_err().to_string().contains("replaced"));
}

#[test]
fn a_panic_while_dropping_loses_no_other_event() {
    struct Bomb;
    impl Drop for Bomb {
        fn drop(&mut self) {
            resume_unwind(Box::new("dropped"));
        }
    }
    on_any_threads(|mut sim| {
        let bomb = Bomb;
        let key = sim.send_keyed(C, act(move |_, _| _ = &bomb), 9).unwrap();
        sim.send(A, act(|_, _| resume_unwind(Box::new(Bomb))), 1)
            .unwrap();
        sim.send(A, Say("same-batch"), 1).unwrap();
        sim.send(B, act(move |_, cx| _ = cx.cancel(key)), 2)
            .unwrap();
        sim.send(C, Say("later"), 3).unwrap();
        for (message, entity) in [("(not a string)", A), ("dropped", C)] {
            let error = sim.run().unwrap_err();
            assert_eq!(
                (error.kind(), error.entity()),
                (&ErrorKind::Panic(message.into()), Some(entity))
            );
        }
        assert_eq!(run(&mut sim), "same-batch@1 later@3");
    });
}

/// An entity with only the method that it must have, in a world whose delays can be bad.
struct Bare;
struct Floats;

impl World for Floats {
    type Time = FloatTime;
    type Record = ();
}

impl Entity<Floats> for Bare {
    type Event = ();
    fn handle(&mut self, (): (), _: &mut Context<Self, Floats>) {}
}

#[test]
fn a_bad_lookahead_is_refused_and_loses_no_event() {
    for delay in [-1.0, f64::NAN] {
        let mut sim = Simulation::with_world(Floats).threads(1).lookahead(delay);
        let id = sim.spawn(Bare);
        sim.send(id, (), after(1.0)).unwrap();
        let error = sim.run().unwrap_err();
        assert!(matches!(error.kind(), ErrorKind::Setup(why) if why.contains("lookahead")));
        let mut sim = sim.lookahead(0.0);
        assert_eq!((sim.run(), sim.stats().events), (Ok(Outcome::Empty), 1));
    }
}

#[test]
fn a_serial_event_without_a_handler_fails_the_run() {
    let mut sim = Simulation::<Bare, _>::with_world(Floats).threads(1);
    sim.send(SERIAL, (), after(1.0)).unwrap();
    let error = sim.run().unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::Panic(why) if why.contains("handle_serial")));
}

#[test]
fn the_owner_cannot_send_to_the_next_id() {
    on_any_threads(|mut sim| {
        let failure = sim.send(EntityId::new(3), Say("early"), 1).unwrap_err();
        assert_eq!(failure.to_string(), "at time 0: entity 3 was never spawned");
        assert!(matches!(failure.event, Some(Say("early"))));
    });
}

/// Cancels act before the rest of their batch, so these failures happen out of order.
#[test]
fn a_panic_in_a_cancelled_events_drop_takes_its_entitys_place() {
    struct Bomb;
    impl Drop for Bomb {
        fn drop(&mut self) {
            resume_unwind(Box::new("drop"));
        }
    }
    on_any_threads(|mut sim| {
        let bomb = Bomb;
        let armed = act(move |_, _| _ = &bomb);
        let key = sim.send_keyed(C, armed, 9).unwrap();
        let cancel = act(move |_, cx| {
            cx.cancel(key);
            cx.schedule(act(|_, _| resume_unwind(Box::new("handler"))), after(0));
        });
        sim.send(A, cancel, 1).unwrap();
        assert_eq!(sim.run().unwrap_err().entity(), Some(A));
        let entities = sim.drain_failures().map(|failure| failure.error.entity());
        assert_eq!(Vec::from_iter(entities), [Some(A), Some(C)]);
    });
}
