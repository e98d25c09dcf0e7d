//! Spawning, despawning and random streams.

use std::sync::Arc;

use cotick::{EntityId, after};
use rand_core::Rng;

use crate::probe::*;

#[test]
fn ids_are_given_in_event_order() {
    on_any_threads(|sim| {
        let mut sim = sim.lookahead(10);
        let spawn = |name: &'static str| {
            let born = act(move |_, cx| cx.emit(format!("{name}={}", cx.id().index())));
            act(move |_, cx| cx.spawn(Probe::default(), born.clone(), 20))
        };
        sim.send(A, spawn("a2"), 2).unwrap();
        sim.send(C, spawn("c1"), 1).unwrap();
        sim.send(B, spawn("b1"), 1).unwrap();
        assert_eq!(run(&mut sim), "b1=3 c1=4 a2=5");
    });
}

#[test]
fn events_for_the_despawned_reach_nobody() {
    on_any_threads(|mut sim| {
        let token = Arc::new(());
        sim[C].token = Some(token.clone());
        sim.send(C, act(|_, cx| cx.despawn()), 1).unwrap();
        sim.send(C, Say("same-batch"), 1).unwrap();
        sim.send_periodic(C, Say("tick"), 4, 1).unwrap();
        sim.step().unwrap();
        assert_eq!(Arc::strong_count(&token), 1);
        assert_eq!(sim.spawn(Probe::default()), EntityId::new(3));
        let evict = act(|_, cx| {
            cx.send(B, Say("before"), 3);
            cx.despawn_at(B, 3);
            cx.send(B, Say("after"), 3);
        });
        sim.send(A, evict, 2).unwrap();
        assert_eq!(run(&mut sim), "lost-2@1 before@3 lost-1@3 lost-2@4");
        assert_eq!((sim.stats().undelivered, sim.entity_count()), (3, 2));
        assert!(sim.entity(B).is_none() && sim.despawn(B).is_none());
    });
}

#[test]
fn survivors_keep_their_ids_and_streams_among_many_gaps() {
    let survives = |id: u64| id % 7 == 1 || id % 11 == 3;
    let draw = || {
        act(|_, cx| {
            let draw = cx.rng().next_u64();
            cx.emit(format!("{}:{draw}", cx.id().index()));
        })
    };
    let draws = |mut sim: Sim, cull: bool| {
        sim.extend((3..500).map(|_| Probe::default()));
        for id in (0..500).map(EntityId::new) {
            if survives(id.index()) {
                (0..20).for_each(|time| sim.send(id, draw(), time).unwrap());
            } else if cull {
                sim.send(id, act(|_, cx| cx.despawn()), after(id.index() % 15))
                    .unwrap();
            }
        }
        (
            run(&mut sim),
            sim.entities().map(|(id, _)| id.index()).collect::<Vec<_>>(),
        )
    };
    let mut whole = Sim::default().threads(1);
    whole.extend((0..3).map(|_| Probe::default()));
    let expected = (
        draws(whole, false).0,
        (0..500).filter(|&id| survives(id)).collect(),
    );
    on_any_threads(|sim| assert_eq!(draws(sim, true), expected));
}

/// The values were worked out from the formula in `Random`'s documentation, apart from this crate.
#[test]
fn random_streams_are_pinned() {
    on_any_threads(|sim| {
        let mut sim = sim.seed(42);
        let draw = act(|_, cx| {
            let draw = cx.rng().next_u64();
            cx.emit(format!("{draw:016x}"));
        });
        for (id, time) in [(A, 1), (C, 1), (C, 2)] {
            sim.send(id, draw.clone(), time).unwrap();
        }
        assert_eq!(
            run(&mut sim),
            "168b67aa350ed1c9 5e98e74384af921f 7787bb63d25f557a"
        );
    });
}

#[test]
fn a_new_seed_reaches_streams_that_are_in_use() {
    let second_draws = |first_seed| {
        let mut sim = Sim::default().seed(first_seed);
        let id = sim.spawn(Default::default());
        let draw = act(|_, cx| {
            let draw = cx.rng().next_u64();
            cx.emit(draw.to_string());
        });
        sim.send(id, draw.clone(), 1).unwrap();
        _ = (run(&mut sim), sim.rng().next_u64());
        let mut sim = sim.seed(42);
        sim.send(id, draw, 2).unwrap();
        (run(&mut sim), sim.rng().next_u64())
    };
    assert_eq!(second_draws(7), second_draws(42));
}

#[test]
fn short_draws_and_bytes_are_cut_from_whole_draws() {
    let mut random = Sim::default().seed(42).rng().clone();
    let mut whole = random.clone();
    let draws = [(); 4].map(|()| whole.next_u64());
    assert_eq!(u64::from(random.next_u32()), draws[0] >> 32);
    let mut bytes = [0; 11];
    random.fill_bytes(&mut bytes);
    assert_eq!(bytes[..8], draws[1].to_le_bytes());
    assert_eq!(bytes[8..], draws[2].to_le_bytes()[..3]);
    assert_eq!(random.next_u64(), draws[3]);
}

#[test]
fn the_owner_changes_the_living_in_id_order() {
    on_any_threads(|mut sim| {
        sim.send(A, Say("spread"), 0).unwrap();
        sim.despawn(B);
        let token = Arc::new(());
        let mut visited = Vec::new();
        for (id, probe) in sim.entities_mut() {
            probe.token = Some(token.clone());
            visited.push(id);
        }
        assert_eq!((visited, Arc::strong_count(&token)), (vec![A, C], 3));
        let (board, entities) = sim.world_and_entities();
        board.value = entities.map(|(id, _)| 10 + id.index()).sum();
        assert_eq!(sim.world().value, 22);
    });
}
