//! Going back to a snapshot, and branching from one.

use std::sync::{Arc, Mutex};

use cotick::{Outcome, after};
use rand_core::Rng;

use crate::probe::*;

fn draw() -> Event {
    act(|_, cx| {
        let number = cx.rng().next_u32();
        cx.emit(number.to_string());
    })
}

#[test]
fn a_restore_and_a_branch_repeat_the_run_with_its_keys_and_streams() {
    on_any_threads(|mut sim| {
        let series = sim.send_periodic(B, draw(), 0, 2).unwrap();
        let spawn = act(|_, cx| cx.spawn(Probe::default(), greet("child"), after(1)));
        sim.send(C, spawn, 6).unwrap();
        sim.run_until(5).unwrap();
        let saved = sim.snapshot();
        let finish = |sim: &mut Sim| {
            assert_eq!(
                (sim.now(), sim.world().value, sim.entity_count()),
                (5, 0, 3)
            );
            sim.world_mut().value = 7;
            sim.run_until(10).unwrap();
            assert!(sim.cancel(series).is_some());
            sim.despawn(A).unwrap();
            (run(sim), sim.stats().events)
        };
        let first = finish(&mut sim);
        assert_eq!((first.0.split(' ').count(), first.1), (6, 7));
        for _ in 0..2 {
            sim.restore(&saved);
            assert_eq!(finish(&mut sim), first);
        }
        assert_eq!(finish(&mut Sim::from_snapshot(&saved.clone())), first);
    });
}

#[test]
fn a_snapshot_leaves_out_the_concurrent_queue() {
    on_any_threads(|mut sim| {
        let queue = sim.queue().clone();
        queue.enqueue((A, Say("admitted")), 1);
        queue.enqueue((A, Say("waiting")), 9);
        let saved = sim.snapshot();
        sim.run_until(5).unwrap();
        sim.restore(&saved);
        assert!(Arc::ptr_eq(&queue, sim.queue()));
        queue.enqueue((A, Say("corrected")), 0);
        assert_eq!(
            (run(&mut sim), sim.stats().late),
            ("corrected@0 waiting@9".into(), 0)
        );
        assert_eq!(Sim::from_snapshot(&saved).pending(), 0);
    });
}

#[test]
fn a_snapshot_in_a_serial_event_goes_on_with_the_rest_of_its_batch() {
    on_any_threads(|mut sim| {
        let slot = Arc::new(Mutex::new(None));
        let shared = Arc::downgrade(&slot);
        let save = alone(move |sim| {
            sim.send(A, Say("next-round"), after(0))?;
            *shared.upgrade().unwrap().lock().unwrap() = Some(sim.snapshot());
            Ok(())
        });
        sim.send(SERIAL, save, 1).unwrap();
        sim.send(SERIAL, Say("same-batch"), 1).unwrap();
        let expected = "same-batch@1 next-round@1";
        assert_eq!(run(&mut sim), expected);
        let saved = slot.lock().unwrap().take().unwrap();
        sim.restore(&saved);
        assert_eq!((sim.pending(), run(&mut sim)), (2, expected.into()));

        let mut branch = Sim::from_snapshot(&saved);
        branch.run_until(1).unwrap();
        assert_eq!((branch.pending(), branch.next_time()), (2, Some(1)));
        branch.step().unwrap();
        assert_eq!(
            (said(&mut branch), run(&mut branch)),
            ("same-batch@1".into(), "next-round@1".into())
        );
    });
}

#[test]
fn a_serial_event_can_take_its_run_back_to_a_snapshot() {
    on_any_threads(|mut sim| {
        let slot = Arc::new(Mutex::new(None));
        let shared = slot.clone();
        let restore = alone(move |sim| {
            if let Some(saved) = shared.lock().unwrap().take() {
                sim.restore(&saved);
                sim.send(C, Say("corrected"), 2)?;
            }
            Ok(())
        });
        sim.send(A, act(|_, cx| cx.send(C, Say("letter"), 4)), 1)
            .unwrap();
        sim.send(SERIAL, restore, 3).unwrap();
        sim.send(SERIAL, Say("serial"), 3).unwrap();
        *slot.lock().unwrap() = Some(sim.snapshot());
        assert_eq!(run(&mut sim), "corrected@2 serial@3 letter@4");
    });
}

#[test]
fn a_snapshot_holds_a_stop_that_has_yet_to_be_reported() {
    let mut sim = Sim::default();
    sim.stop();
    assert_eq!(
        Sim::from_snapshot(&sim.snapshot()).run(),
        Ok(Outcome::Stopped)
    );
}

#[test]
fn a_restore_drops_what_it_replaces() {
    on_any_threads(|mut sim| {
        let (saved, token) = (sim.snapshot(), Arc::new(()));
        sim[C].token = Some(token.clone());
        let held = token.clone();
        let event = act(move |_, _| _ = &held);
        sim.send(A, act(move |_, cx| cx.send(C, event.clone(), 9)), 1)
            .unwrap();
        sim.step().unwrap();
        sim.restore(&saved);
        assert_eq!((Arc::strong_count(&token), sim.pending()), (1, 0));
    });
}
