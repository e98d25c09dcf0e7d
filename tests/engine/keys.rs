//! Cancelling, rescheduling and periodic events.

use std::sync::{Arc, Mutex};

use cotick::{
    Context, Entity, EntityId, ErrorKind, FloatTime, Outcome, Simulation, Time, World, after, at,
};

use crate::probe::*;

fn cancel_shared() -> Event {
    act(|_, cx| {
        let cancelled = cx.cancel(cx.world().key.unwrap()).is_some();
        cx.emit(cancelled.to_string());
    })
}

#[test]
fn an_entity_cancels_its_own_event_within_the_batch() {
    on_any_threads(|mut sim| {
        sim.send(B, cancel_shared(), 5).unwrap();
        sim.world_mut().key = sim.send_keyed(B, Say("timeout"), 5).ok();
        sim.send(B, cancel_shared(), 5).unwrap();
        assert_eq!(run(&mut sim), "true false");
    });
}

#[test]
fn another_entitys_cancel_holds_from_the_next_batch() {
    for (phase, expected) in [(0, "false timeout@5"), (1, "false")] {
        on_any_threads(|mut sim| {
            sim.world_mut().key = sim.send_keyed(C, Say("timeout"), at(5).phase(phase)).ok();
            sim.send(A, cancel_shared(), 5).unwrap();
            assert_eq!(run(&mut sim), expected);
        });
    }
}

#[test]
fn another_entitys_cancel_obeys_the_lookahead() {
    on_any_threads(|sim| {
        let mut sim = sim.lookahead(3);
        sim.world_mut().key = sim.send_keyed(C, Say("in-reach"), 5).ok();
        sim.send(A, cancel_shared(), 2).unwrap();
        assert_eq!(run(&mut sim), "false");

        sim.world_mut().key = sim.send_keyed(C, Say("too-soon"), 9).ok();
        sim.send(A, cancel_shared(), 7).unwrap();
        assert_eq!(
            sim.run().unwrap_err().kind(),
            &ErrorKind::Lookahead { time: 9 }
        );
        sim.send(A, cancel_shared(), 10).unwrap();
        assert_eq!(run(&mut sim), "false too-soon@9 false");
    });
}

#[test]
fn a_cancelled_event_is_dropped_at_once_and_moves_no_clock() {
    on_any_threads(|mut sim| {
        let token = Arc::new(());
        let held = Arc::downgrade(&token);
        sim[A].token = Some(token);
        let start = act(move |probe, cx| {
            let token = probe.token.take();
            let key = cx.schedule_keyed(act(move |_, _| unreachable!("{token:?}")), 50);
            drop(cx.cancel(key));
            assert_eq!(held.strong_count(), 0);
        });
        sim.send(A, start, 1).unwrap();
        sim.step().unwrap();
        assert_eq!((sim.pending(), sim.next_time()), (0, None));
    });
}

#[test]
fn rescheduling_goes_to_the_back_and_retires_the_old_key() {
    on_any_threads(|mut sim| {
        let key = sim.send_keyed(B, Say("moved"), 3).unwrap();
        sim.send(B, Say("there"), 8).unwrap();
        let second = sim.reschedule(key, 7).unwrap().unwrap();
        assert!(sim.cancel(key).is_none());
        assert_eq!(sim.reschedule(key, 9), Ok(None));
        sim.send(
            B,
            act(move |probe, cx| probe.key = cx.reschedule(second, 8)),
            1,
        )
        .unwrap();
        sim.run_until(2).unwrap();
        let third = sim[B].key.unwrap();
        assert_eq!(
            sim.reschedule(third, 1).unwrap_err().kind(),
            &ErrorKind::Past { time: 1, phase: 0 }
        );
        sim.send(
            A,
            act(move |_, cx| assert_eq!(cx.reschedule(third, 4), None)),
            2,
        )
        .unwrap();
        assert_eq!(sim.run().unwrap_err().kind(), &ErrorKind::ForeignKey);
        assert_eq!(run(&mut sim), "there@8 moved@8");
    });
}

#[test]
fn keys_are_the_same_on_any_threads() {
    let seen = Mutex::new(Vec::new());
    on_any_threads(|mut sim| {
        for id in [A, B, C] {
            sim.send(
                id,
                act(|probe, cx| probe.key = Some(cx.send_keyed(B, Say("x"), 5))),
                1,
            )
            .unwrap();
        }
        sim.run().unwrap();
        seen.lock()
            .unwrap()
            .push([A, B, C].map(|id| sim[id].key.unwrap()));
    });
    let seen = seen.into_inner().unwrap();
    assert!(seen.iter().all(|keys| *keys == seen[0]) && seen[0][0] != seen[0][1]);
}

#[test]
fn a_periodic_event_repeats_until_it_is_cancelled() {
    for id in [B, SERIAL] {
        on_any_threads(|mut sim| {
            let key = sim
                .send_periodic(id, Say("tick"), at(2).phase(1), 3)
                .unwrap();
            sim.world_mut().key = Some(key);
            sim.send(A, cancel_shared(), 11).unwrap();
            assert_eq!(run(&mut sim), "tick@2 tick@5 tick@8 false");
            let refused = sim.send_periodic(id, Say("never"), 20, 0).unwrap_err();
            assert!(refused.event.is_some() && refused.error.kind() == &ErrorKind::Period);
        });
    }
}

#[test]
fn a_float_period_never_drifts() {
    struct Floats;
    struct Metronome(u32);
    impl World for Floats {
        type Time = FloatTime;
        type Record = ();
    }
    impl Entity<Floats> for Metronome {
        type Event = ();
        fn handle(&mut self, (): (), cx: &mut Context<Self, Floats>) {
            assert_eq!(cx.now().get(), f64::from(self.0) * 0.1);
            self.0 += 1;
        }
    }
    let mut sim = Simulation::with_world(Floats);
    let id = sim.spawn(Metronome(0));
    sim.send_periodic(id, (), FloatTime::ZERO, 0.1).unwrap();
    sim.run_until(FloatTime::new(1000.05).unwrap()).unwrap();
    assert_eq!(sim[id].0, 10_001);
    assert!(matches!(
        sim.run_for(-1.0).unwrap_err().kind(),
        ErrorKind::Past { .. }
    ));
    let error = sim.send(id, (), after(f64::NAN)).unwrap_err().error;
    assert_eq!(
        error.kind(),
        &ErrorKind::Time(cotick::TimeError::NotANumber)
    );
}

#[test]
#[cfg(feature = "serde")]
fn a_key_that_has_been_serialized_still_cancels() {
    on_any_threads(|mut sim| {
        for _ in 0..2 {
            let key = sim.send_keyed(B, Say("timeout"), 5).unwrap();
            let copy = serde_json::from_value(serde_json::to_value(key).unwrap()).unwrap();
            assert!(key == copy && sim.cancel(copy).is_some() && sim.cancel(key).is_none());
        }
    });
}

#[test]
fn a_key_works_in_a_twin_simulation() {
    let start = |sim: &mut Sim| [A, C].map(|id| sim.send_keyed(id, Say("timeout"), 5).unwrap());
    let mut twin = Sim::default().threads(1);
    twin.extend((0..3).map(|_| Probe::default()));
    let keys = start(&mut twin);
    on_any_threads(|mut sim| {
        assert_eq!(start(&mut sim), keys);
        assert!(sim.cancel(keys[1]).is_some());
    });
}

#[test]
fn keys_that_name_no_event_here_cancel_nothing() {
    let mut larger = Sim::default().threads(1);
    larger.extend((0..4).map(|_| Probe::default()));
    let stranger = larger.send_keyed(EntityId::new(3), Say(""), 50).unwrap();
    on_any_threads(|sim| {
        let mut sim = sim.lookahead(5);
        let refused = act(|probe, cx| probe.key = Some(cx.send_keyed(A, Say("past"), 0)));
        sim.send(B, refused, 1).unwrap();
        sim.run().unwrap_err();
        let void = sim[B].key.unwrap();
        assert_eq!(void.entity(), B);
        let cancel = act(move |_, cx| {
            assert!(cx.cancel(void).is_none() && cx.cancel(stranger).is_none());
        });
        sim.send(A, cancel, 2).unwrap();
        assert_eq!((sim.step(), sim.pending()), (Ok(Outcome::Paused), 0));
    });
}

/// A key's serial number is split between two words at 2^16.
#[test]
fn many_keys_for_one_time_and_entity_all_differ() {
    let mut sim = Sim::default().threads(1);
    sim.spawn(Probe::default());
    let mut send = || sim.send_keyed(A, Say(""), 1).unwrap();
    let first = send();
    assert!((0..1 << 16).all(|_| send() != first));
}

#[test]
fn the_owner_cancels_an_event_that_is_between_two_workers() {
    on_any_threads(|mut sim| {
        let send = act(|probe, cx| probe.key = Some(cx.send_keyed(C, Say("never"), 9)));
        sim.send(A, send, 1).unwrap();
        sim.step().unwrap();
        assert!(sim.cancel(sim[A].key.unwrap()).is_some());
        assert_eq!((sim.next_time(), sim.pending()), (None, 0));
    });
}

#[test]
fn a_cancel_holds_when_it_is_alone_in_the_middle_of_a_window() {
    on_any_threads(|sim| {
        let mut sim = sim.lookahead(10);
        sim.world_mut().key = Some(sim.send_keyed(B, Say("never"), 30).unwrap());
        sim.send(A, cancel_shared(), 0).unwrap();
        sim.run_until(1).unwrap();
        sim.send(B, Say("before"), 8).unwrap();
        sim.send(B, Say("after"), 12).unwrap();
        assert_eq!(run(&mut sim), "false before@8 after@12");
    });
}

#[test]
fn a_series_that_has_ended_cannot_be_cancelled() {
    on_any_threads(|mut sim| {
        let orphaned = sim.send_periodic(B, Say("tick"), 1, 1).unwrap();
        sim.despawn(B);
        assert_eq!(run(&mut sim), "lost-1@1");
        assert!(sim.cancel(orphaned).is_none());
        assert_eq!(sim.pending(), 0);
    });
}

#[test]
fn a_series_that_ends_with_its_entity_does_not_overflow() {
    on_any_threads(|mut sim| {
        sim.send_periodic(A, act(|_, cx| cx.despawn()), u64::MAX - 3, 2)
            .unwrap();
        assert_eq!(run(&mut sim), format!("lost-0@{}", u64::MAX - 1));
    });
}

#[test]
fn a_key_from_a_copy_finds_an_event_that_took_the_place_of_another_workers() {
    on_any_threads(|mut sim| {
        sim.send_keyed(B, Say("other"), 8).unwrap();
        let letter = act(|_, cx| _ = cx.send_keyed(C, Say("letter"), 1));
        sim.send(A, letter, 0).unwrap();
        let set = act(|probe, cx| probe.key = Some(cx.schedule_keyed(Say("timeout"), 9)));
        sim.send(C, set, 2).unwrap();
        let mut copy = Sim::from_snapshot(&sim.snapshot()).threads(1);
        for run in [&mut sim, &mut copy] {
            run.run_until(3).unwrap();
        }
        assert!(sim.cancel(copy[C].key.unwrap()).is_some());
        assert_eq!(run(&mut sim), "letter@1 other@8");
    });
}
