//! Where windows end, and so where a stop or a failure lands and when a computed id can be used.

use cotick::{Context, Entity, EntityId, ErrorKind, Group, Outcome, Placement, Simulation, after};

use crate::probe::*;

/// The ways to pause before a time. Only `run_while` waits for the end of a window.
const PAUSES: [fn(&mut Sim, u64); 5] = [
    |_, _| {},
    |sim, time| _ = sim.run_until(time).unwrap(),
    |sim, time| (1..=time).for_each(|time| _ = sim.run_until(time).unwrap()),
    |sim, time| {
        while sim.next_time() < Some(time) {
            sim.step().unwrap();
        }
    },
    |sim, time| {
        sim.run_until(time).unwrap();
        *sim = Sim::from_snapshot(&sim.snapshot());
    },
];

fn tick_everywhere(sim: &mut Sim) {
    for id in [A, B, C] {
        sim.send_periodic(id, act(|_, _| {}), 0, 1).unwrap();
    }
}

/// With an event at every time, the lengths are 1, 2, 4 ... 64, which ends at 127, and then 100.
#[test]
fn a_stop_or_a_failure_lands_in_the_same_place_after_any_pauses() {
    for (pause, fails) in PAUSES
        .iter()
        .flat_map(|pause| [(pause, false), (pause, true)])
    {
        on_any_threads(|sim| {
            let mut sim = sim.lookahead(100);
            tick_everywhere(&mut sim);
            let end = act(move |_, cx| if fails { cx.fail("no") } else { cx.stop() });
            sim.send(B, end, 399).unwrap();
            pause(&mut sim, 250);
            assert_eq!(sim.run().ok(), (!fails).then_some(Outcome::Stopped));
            assert_eq!((sim.now(), sim.stats().events), (426, 3 * 427 + 1));
        });
    }
}

#[test]
fn a_computed_id_is_usable_from_the_end_of_its_window_after_any_pauses() {
    for pause in PAUSES {
        on_any_threads(|sim| {
            let mut sim = sim.lookahead(100);
            tick_everywhere(&mut sim);
            let spawn = act(|_, cx| cx.spawn(Probe::default(), Say("born"), after(100)));
            sim.send(A, spawn, 240).unwrap();
            let child = EntityId::new(3);
            for time in [326, 327] {
                let send = act(move |_, cx| cx.send(child, Say("hello"), after(100)));
                sim.send(C, send, time).unwrap();
            }
            pause(&mut sim, 250);
            let error = sim.run_until(500).unwrap_err();
            assert_eq!(
                (error.kind(), error.time()),
                (&ErrorKind::UnknownEntity(child), 326)
            );
            sim.run_until(500).unwrap();
            assert_eq!(said(&mut sim), "born@340 hello@427");
        });
    }
}

/// There are so few events that one worker runs both windows in one go.
#[test]
fn a_computed_id_is_usable_in_the_very_next_window() {
    on_any_threads(|sim| {
        let mut sim = sim.lookahead(1);
        let spawn = act(|_, cx| cx.spawn(Probe::default(), Say("born"), after(1)));
        let send = act(|_, cx| cx.send(EntityId::new(3), Say("hello"), after(1)));
        sim.send(A, spawn, 0).unwrap();
        sim.send(C, send, 1).unwrap();
        assert_eq!(run(&mut sim), "born@1 hello@2");
    });
}

#[test]
fn a_pause_before_the_end_of_the_window_reports_a_stop_once() {
    on_any_threads(|sim| {
        let mut sim = sim.lookahead(100);
        tick_everywhere(&mut sim);
        sim.send(B, act(|_, cx| cx.stop()), 130).unwrap();
        assert_eq!((sim.run_until(150), sim.now()), (Ok(Outcome::Stopped), 149));
        assert_eq!(sim.run_until(300), Ok(Outcome::Reached));
    });
}

#[test]
fn a_stop_a_failure_and_a_condition_all_act_under_the_longest_lookahead() {
    on_any_threads(|sim| {
        let mut sim = sim.lookahead(u64::MAX);
        tick_everywhere(&mut sim);
        sim.send(A, act(|_, cx| cx.stop()), 100).unwrap();
        sim.send_periodic(B, act(|_, cx| cx.fail("again")), 600, 1)
            .unwrap();
        assert_eq!(
            (sim.run_until(10_000), sim.now()),
            (Ok(Outcome::Stopped), 126)
        );
        assert_eq!(
            (sim.run_while(10_000, || false), sim.now()),
            (Ok(Outcome::Paused), 254)
        );
        assert_eq!(
            (sim.run_until(10_000).unwrap_err().time(), sim.now()),
            (600, 1022)
        );
        assert_eq!(sim.drain_failures().count(), 1023 - 600);
    });
}

struct Idle;

impl Entity for Idle {
    type Event = ();

    fn handle(&mut self, (): (), _: &mut Context<Self>) {}
}

#[test]
fn the_length_follows_the_count_of_the_window_before() {
    for threads in [1, 2] {
        let sim = Simulation::new()
            .threads(threads)
            .placement(Placement::Even);
        let mut sim = sim.lookahead(1000);
        sim.extend((0..1 << 14).map(|_| Idle));
        let crowd = sim.multicast_periodic(Group::ALL, (), 0, 1).unwrap();
        sim.send_periodic(A, (), 46, 1).unwrap();
        // The windows have 2^14, 2^15, 2^16, 2^17 and 2^18 events. The next has over 2^19.
        for _ in 0..16 {
            sim.multicast(Group::ALL, (), 40).unwrap();
        }
        let window = |sim: &mut Simulation<Idle>| {
            sim.run_while(u64::MAX, || false).unwrap();
            sim.now() + 1
        };
        assert_eq!([(); 6].map(|()| window(&mut sim)), [1, 3, 7, 15, 31, 47]);
        sim.cancel(crowd).unwrap();
        // 16 × 2^18 / (2^19 + 1) is just under 8.
        assert_eq!([(); 2].map(|()| window(&mut sim)), [47 + 7, 47 + 7 + 15]);
    }
}

#[test]
fn a_window_shortens_the_next_only_past_the_limit() {
    for (lookahead, extra, next_length) in [(8, 0, 8), (8, 1, 3), (1000, 0, 8)] {
        let mut sim = Simulation::new().threads(1).lookahead(lookahead);
        sim.extend((0..1 << 12).map(|_| Idle));
        // These give the window from 7 to 15 just 2^19 events, and the extra one.
        sim.send_periodic(A, (), 0, 1).unwrap();
        (8..(1 << 12) + extra).for_each(|_| sim.send(A, (), 10).unwrap());
        (1..1 << 7).for_each(|_| sim.multicast(Group::ALL, (), 10).unwrap());
        let ends = [(); 5].map(|()| {
            sim.run_while(u64::MAX, || false).unwrap();
            sim.now() + 1
        });
        assert_eq!(ends, [1, 3, 7, 15, 15 + next_length]);
    }
}

#[test]
fn a_window_that_serial_events_ended_does_not_lengthen_the_next() {
    on_any_threads(|sim| {
        let mut sim = sim.lookahead(100);
        tick_everywhere(&mut sim);
        sim.send(SERIAL, Say("serial"), 9).unwrap();
        let ends = [(); 6].map(|()| {
            sim.run_while(1000, || false).unwrap();
            sim.now() + 1
        });
        assert_eq!(ends, [1, 3, 7, 10, 18, 34]);
    });
}

#[test]
fn a_cancel_that_is_alone_in_its_batch_does_not_move_the_clock() {
    on_any_threads(|sim| {
        let mut sim = sim.lookahead(100);
        let key = sim.send_keyed(C, Say("cancelled"), 500).unwrap();
        sim.send(A, act(move |_, cx| _ = cx.cancel(key)), 4)
            .unwrap();
        assert_eq!(
            (run(&mut sim), sim.now(), sim.pending()),
            (String::new(), 4, 0)
        );

        // This is before the window that the cancel had.
        sim.send(C, act(|_, cx| cx.send(A, Say("far"), after(100))), 5)
            .unwrap();
        sim.send(A, Say("next"), 106).unwrap();
        assert_eq!(run(&mut sim), "far@105 next@106");
    });
}

#[test]
fn a_shorter_lookahead_ends_the_window_that_was_paused() {
    on_any_threads(|sim| {
        let mut sim = sim.lookahead(100);
        tick_everywhere(&mut sim);
        sim.run_until(130).unwrap();
        let mut sim = sim.lookahead(1);
        sim.send(A, act(|_, cx| cx.send(C, Say("first"), after(1))), 140)
            .unwrap();
        sim.send(C, Say("second"), 142).unwrap();
        sim.send(B, act(|_, cx| cx.stop()), 150).unwrap();
        assert_eq!((sim.run(), sim.now()), (Ok(Outcome::Stopped), 150));
        assert_eq!(said(&mut sim), "first@141 second@142");
    });
}
