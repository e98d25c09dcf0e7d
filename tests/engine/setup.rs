//! Starting times, reserved ids, parallel iterators and shuffled ties.

use std::sync::Arc;

use cotick::{Context, Entity, EntityId, ErrorKind, Simulation, Timed, after, at};
use rayon::prelude::*;

use crate::probe::*;

#[test]
fn a_run_can_start_before_zero() {
    type Signed = Timed<i32, i32>;
    struct Bell;
    impl Entity<Signed> for Bell {
        type Event = ();
        fn handle(&mut self, (): (), cx: &mut Context<Self, Signed>) {
            cx.emit(cx.now());
        }
    }
    let mut sim = Simulation::default().start_at(-10).lookahead(4);
    let bell = sim.spawn(Bell);
    assert_eq!(sim.now(), -10);
    let refused = sim.send(bell, (), -11).unwrap_err();
    assert_eq!(
        refused.error.kind(),
        &ErrorKind::Past {
            time: -11,
            phase: 0
        }
    );
    sim.send_periodic(bell, (), after(0), 6).unwrap();
    sim.run_until(3).unwrap();
    assert!(sim.drain_records().eq([-10, -4, 2]));
}

#[test]
fn no_delay_means_at_once_in_a_later_phase() {
    on_any_threads(|mut sim| {
        let send = act(|_, cx| {
            cx.send(C, Say("later"), after(0).phase(3));
            cx.send(
                C,
                act(|_, cx| cx.emit(format!("phase-{}", cx.phase()))),
                after(0),
            );
            cx.send(
                B,
                act(|_, cx| cx.emit(format!("phase-{}", cx.phase()))),
                after(1),
            );
            cx.send(C, Say("passed"), after(0).phase(1));
        });
        sim.send(A, send, at(5).phase(2)).unwrap();
        assert_eq!(
            sim.run().unwrap_err().kind(),
            &ErrorKind::Past { time: 5, phase: 1 }
        );
        sim.send(A, Say("owner"), after(0)).unwrap();
        assert_eq!(run(&mut sim), "owner@5 phase-2 later@5 phase-0");
    });
}

#[test]
fn a_reserved_id_takes_events_before_its_entity_is_built() {
    on_any_threads(|mut sim| {
        let (first, second) = (sim.reserve_id(), sim.reserve_id());
        assert_eq!(
            [first, second, sim.spawn(Probe::default())].map(EntityId::index),
            [3, 4, 5]
        );
        sim.send(first, greet("early"), 1).unwrap();
        sim.send(first, greet("in-time"), 2).unwrap();
        sim.run_until(2).unwrap();
        assert_eq!((sim.entity_count(), sim.entity(first).is_none()), (4, true));
        for id in [second, first] {
            sim.spawn_reserved(id, Probe::default()).unwrap();
        }
        assert_eq!(run(&mut sim), "lost-3@1 in-time3@2");
        assert!(sim.entities().map(|(id, _)| id.index()).eq(0..6));
    });
}

#[test]
fn only_a_reserved_id_can_be_spawned_and_only_once() {
    on_any_threads(|mut sim| {
        let used = sim.reserve_id();
        sim.spawn_reserved(used, Probe::default()).unwrap();
        sim.despawn(used).unwrap();
        let token = Arc::new(());
        sim[A].token = Some(token.clone());
        for id in [A, used, EntityId::new(99), SERIAL] {
            let error: cotick::Error = sim.spawn_reserved(id, Probe::default()).unwrap_err().into();
            assert_eq!(error.kind(), &ErrorKind::NotReserved(id));
        }
        assert_eq!((sim.entity_count(), Arc::strong_count(&token)), (3, 2));
    });
}

#[test]
fn parallel_iterators_see_the_living_in_id_order_in_serial_events_too() {
    on_any_threads(|mut sim| {
        sim.extend((0..500).map(|_| Probe::default()));
        let token = Arc::new(());
        let shared = token.clone();
        let mark = alone(move |sim| {
            (0..503)
                .step_by(3)
                .for_each(|id| drop(sim.despawn(EntityId::new(id))));
            let even = sim.par_entities_mut().filter(|(id, _)| id.index() % 2 == 0);
            even.for_each(|(_, probe)| probe.token = Some(shared.clone()));
            Ok(())
        });
        sim.send(B, Say("b"), 1).unwrap();
        sim.send(SERIAL, mark, 1).unwrap();
        sim.run().unwrap();
        let seen = sim
            .par_entities()
            .map(|(id, probe)| (id.index(), probe.token.is_some()));
        let expected = (0..503)
            .filter(|id| id % 3 != 0)
            .map(|id| (id, id % 2 == 0));
        assert_eq!(seen.collect::<Vec<_>>(), Vec::from_iter(expected));
    });
}

#[test]
fn shuffled_ties_depend_on_the_seed_and_not_on_the_threads() {
    for to in [B, SERIAL] {
        let orders = [1, 2].map(|seed| {
            let orders = std::cell::RefCell::new(Vec::new());
            on_any_threads(|sim| {
                let mut sim = sim.shuffle_ties(seed);
                for label in ["a", "b", "c", "d", "e", "f", "g", "h"] {
                    sim.send(to, Say(label), 1).unwrap();
                }
                orders.borrow_mut().push(run(&mut sim));
            });
            let mut orders = orders.into_inner();
            orders.dedup();
            let [order] = orders.try_into().unwrap();
            order
        });
        assert_ne!(orders[0], orders[1]);
        let mut sorted = Vec::from_iter(orders[0].split(' '));
        sorted.sort();
        assert_eq!(sorted.join(" "), "a@1 b@1 c@1 d@1 e@1 f@1 g@1 h@1");
    }
}

#[test]
#[should_panic = "the clock cannot go back to 5"]
fn a_start_cannot_turn_back_a_run() {
    struct Idle;
    impl Entity for Idle {
        type Event = ();
        fn handle(&mut self, (): (), _: &mut Context<Self>) {}
    }
    let mut sim = Simulation::new();
    let idle = sim.spawn(Idle);
    sim.send(idle, (), 7).unwrap();
    sim.run().unwrap();
    _ = sim.start_at(5);
}
