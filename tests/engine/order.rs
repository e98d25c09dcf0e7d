//! Time, phase, round, and FIFO within a batch.

use std::time::Duration;

use cotick::{Context, Entity, Nanos, Outcome, Simulation, World, after, at};

use crate::probe::*;

#[test]
fn phases_then_rounds() {
    on_any_threads(|mut sim| {
        sim.send(A, Say("phase-2"), at(1).phase(2)).unwrap();
        sim.send(A, Say("later"), 2).unwrap();
        let first = act(|_, cx| {
            cx.send(A, Say("phase-1"), after(0).phase(1));
            cx.send(A, Say("round-1"), after(0));
        });
        sim.send(B, first, 1).unwrap();
        sim.send(C, Say("round-0"), 1).unwrap();
        assert_eq!(
            run(&mut sim),
            "round-0@1 round-1@1 phase-1@1 phase-2@1 later@2"
        );
        assert_eq!(sim.stats().batches, 5);
    });
}

#[test]
fn fifo_is_by_batch_then_sender_then_call_with_any_lookahead() {
    for lookahead in [0, 1, 5] {
        on_any_threads(|sim| {
            let mut sim = sim.lookahead(lookahead);
            let send = |labels: &'static [&str]| {
                act(move |_, cx| labels.iter().for_each(|label| cx.send(B, Say(label), 9)))
            };
            sim.send(B, Say("owner"), 9).unwrap();
            sim.send(A, send(&["a2"]), 2).unwrap();
            sim.send(C, send(&["c1", "c1'"]), 1).unwrap();
            sim.send(B, send(&["b1"]), 1).unwrap();
            sim.send(B, send(&["b3"]), 3).unwrap();
            sim.run_until(4).unwrap();
            sim.send(B, Say("paused"), 9).unwrap();
            sim.queue().enqueue((B, Say("outside")), 9);
            assert_eq!(sim.pending(), 8);
            assert_eq!(
                run(&mut sim),
                "outside@9 owner@9 b1@9 c1@9 c1'@9 a2@9 b3@9 paused@9"
            );
        });
    }
}

#[test]
fn a_serial_event_follows_its_batch_and_ends_the_window() {
    on_any_threads(|sim| {
        let mut sim = sim.lookahead(100);
        let read = || act(|_, cx| cx.emit(cx.world().value.to_string()));
        let write = alone(|sim| {
            sim.world_mut().value = 7;
            Ok(sim.send(A, Say("next-round"), after(0))?)
        });
        sim.send(SERIAL, write, 5).unwrap();
        sim.send(SERIAL, Say("serial"), 5).unwrap();
        sim.send(C, read(), 5).unwrap();
        sim.send(A, read(), 6).unwrap();
        assert_eq!(run(&mut sim), "0 serial@5 next-round@5 7");
    });
}

#[test]
fn an_outside_serial_event_leaves_later_ones_in_the_queue() {
    on_any_threads(|sim| {
        let mut sim = sim.lookahead(100);
        let key = sim.queue().enqueue((A, Say("cancelled")), 6);
        let cancel = alone(move |sim| {
            assert!(sim.queue().cancel(key).is_some());
            Ok(())
        });
        sim.queue().enqueue((SERIAL, cancel), 5);
        sim.queue().enqueue((B, Say("kept")), 7);
        assert_eq!(run(&mut sim), "kept@7");
    });
}

#[test]
fn a_late_event_runs_at_the_first_time_not_begun() {
    on_any_threads(|mut sim| {
        sim.send(A, Say("first"), 5).unwrap();
        sim.step().unwrap();
        sim.queue().enqueue((A, Say("late")), 5);
        assert_eq!(sim.next_time(), Some(6));
        assert_eq!(sim.run_until(10), Ok(Outcome::Reached));
        sim.queue().enqueue((A, Say("on-time")), 10);
        sim.queue().enqueue((A, Say("later")), 2);
        assert_eq!(run(&mut sim), "first@5 late@6 later@10 on-time@10");
        assert_eq!(sim.stats().late, 2);
    });
}

#[test]
fn runs_pause_and_go_on() {
    on_any_threads(|mut sim| {
        for time in 1..=6 {
            sim.send(A, Say("a"), time).unwrap();
        }
        sim.send(B, act(|_, cx| cx.stop()), 5).unwrap();
        assert_eq!((sim.step(), sim.now()), (Ok(Outcome::Paused), 1));
        assert_eq!((sim.run_until(3), sim.now()), (Ok(Outcome::Reached), 3));
        assert_eq!((sim.run_until(0), sim.now()), (Ok(Outcome::Reached), 3));
        assert_eq!(said(&mut sim), "a@1 a@2");
        assert_eq!(
            (sim.run_while(9, || false), sim.now()),
            (Ok(Outcome::Paused), 3)
        );
        assert_eq!((sim.run(), sim.now()), (Ok(Outcome::Stopped), 5));
        assert_eq!((sim.run(), sim.now()), (Ok(Outcome::Empty), 6));
        assert_eq!((sim.step(), sim.next_time()), (Ok(Outcome::Empty), None));
        assert_eq!(said(&mut sim), "a@3 a@4 a@5 a@6");
    });
}

#[test]
fn the_last_time_is_an_ordinary_one() {
    on_any_threads(|sim| {
        let mut sim = sim.lookahead(10);
        sim.send(
            A,
            act(|_, cx| cx.schedule(Say("end"), after(1))),
            u64::MAX - 1,
        )
        .unwrap();
        sim.send(B, Say("last"), at(u64::MAX).phase(255)).unwrap();
        assert_eq!(run(&mut sim), format!("end@{0} last@{0}", u64::MAX));
    });
}

#[test]
fn times_from_durations_and_events_that_borrow() {
    struct Clock;
    struct Reader<'a>(Vec<(&'a str, Nanos)>);
    impl World for Clock {
        type Time = Nanos;
        type Record = ();
    }
    impl<'a> Entity<Clock> for Reader<'a> {
        type Event = &'a str;
        fn handle(&mut self, word: &'a str, cx: &mut Context<Self, Clock>) {
            self.0.push((word, cx.now()));
        }
    }
    let text = String::from("soon century");
    let century = Duration::from_secs(100 * 365 * 86_400);
    let mut sim = Simulation::with_world(Clock);
    let reader = sim.spawn(Reader(Vec::new()));
    sim.send(reader, &text[5..], after(century)).unwrap();
    sim.send(reader, &text[..4], after(Duration::from_nanos(1)))
        .unwrap();
    sim.run().unwrap();
    assert_eq!(
        sim[reader].0,
        [
            ("soon", Nanos::from_nanos(1)),
            ("century", Nanos::new(century).unwrap())
        ]
    );
}
