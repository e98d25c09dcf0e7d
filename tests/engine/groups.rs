//! Groups and multicasts.

use cotick::{EntityId, ErrorKind, Group, Outcome, after, at};

use crate::probe::*;

#[test]
fn a_multicast_takes_the_place_of_its_sends() {
    on_any_threads(|mut sim| {
        let group = sim.group([C, A, C]);
        let send = act(move |_, cx| {
            cx.send(C, greet("before"), 2);
            cx.multicast(group, greet("group"), 2);
            cx.send(A, greet("after"), 2);
        });
        sim.send(B, send, 1).unwrap();
        sim.step().unwrap();
        assert_eq!(sim.pending(), 5);
        assert_eq!(
            run(&mut sim),
            "group0@2 after0@2 before2@2 group2@2 group2@2"
        );
    });
}

#[test]
fn the_members_are_those_at_the_time_of_the_call() {
    on_any_threads(|mut sim| {
        let group = sim.group([A]);
        sim.multicast_periodic(group, greet("old"), 1, 2).unwrap();
        sim.set_group(group, [B, C]).unwrap();
        sim.multicast(group, greet("new"), 2).unwrap();
        sim.free_group(group).unwrap();
        sim.despawn(C);
        sim.run_until(4).unwrap();
        assert_eq!(said(&mut sim), "old0@1 new1@2 lost-2@2 old0@3");
    });
}

#[test]
fn all_skips_the_dead_and_takes_in_a_child_after_its_first_batch() {
    on_any_threads(|mut sim| {
        let spawn = act(|_, cx| {
            cx.spawn(Probe::default(), greet("first"), 2);
            cx.despawn();
        });
        sim.send(A, spawn, 1).unwrap();
        sim.multicast_periodic(Group::ALL, greet(""), 1, 1).unwrap();
        sim.despawn(B);
        sim.run_until(4).unwrap();
        assert_eq!(said(&mut sim), "2@1 2@2 first3@2 2@3 3@3");
        assert_eq!(sim.stats().undelivered, 0);
    });
}

#[test]
fn a_multicast_counts_for_the_last_event_of_a_batch() {
    on_any_threads(|mut sim| {
        let ask = act(|_, cx| cx.emit(format!("{}{}", cx.id().index(), cx.is_last_in_batch())));
        let group = sim.group([B, B]);
        sim.send(A, ask.clone(), 1).unwrap();
        sim.multicast(Group::ALL, ask.clone(), 1).unwrap();
        sim.multicast(group, ask, 1).unwrap();
        assert_eq!(run(&mut sim), "0false 0true 1false 1false 1true 2true");
    });
}

#[test]
fn only_the_owner_cancels_or_reschedules_a_multicast() {
    on_any_threads(|mut sim| {
        let group = sim.group([A, C]);
        let key = sim.multicast_keyed(group, greet("moved"), 5).unwrap();
        sim.send(A, act(move |_, cx| _ = cx.cancel(key)), 1)
            .unwrap();
        assert_eq!(sim.run().unwrap_err().kind(), &ErrorKind::ForeignKey);
        let moved = sim.reschedule(key, at(7).phase(1)).unwrap().unwrap();
        assert_eq!((sim.time_of(key), sim.time_of(moved)), (None, Some(7)));
        let series = sim
            .multicast_periodic(Group::ALL, greet("never"), 2, 1)
            .unwrap();
        assert!(sim.cancel(series).is_some() && sim.cancel(series).is_none());
        assert_eq!(run(&mut sim), "moved0@7 moved2@7");
    });
}

#[test]
fn a_bad_multicast_is_refused_whole_with_a_typed_error() {
    on_any_threads(|sim| {
        let mut sim = sim.lookahead(5);
        let nobody = EntityId::new(9);
        let [freed, unknown, serial, far] =
            [[A, B], [A, nobody], [A, SERIAL], [A, C]].map(|ids| sim.group(ids));
        sim.free_group(freed).unwrap();
        // This must not bring the freed one back.
        sim.group([B]);
        for (group, delay, kind) in [
            (freed, 5, ErrorKind::UnknownGroup(freed)),
            (unknown, 5, ErrorKind::UnknownEntity(nobody)),
            (serial, 5, ErrorKind::UnknownEntity(SERIAL)),
            (far, 4, ErrorKind::Lookahead { time: 4 }),
            (Group::ALL, 4, ErrorKind::Lookahead { time: 4 }),
        ] {
            let send = act(move |_, cx| cx.multicast(group, Say("refused"), after(delay)));
            sim.send(A, send, 0).unwrap();
            assert_eq!(sim.run().unwrap_err().kind(), &kind);
            let failures = Vec::from_iter(sim.drain_failures());
            assert!(matches!(&failures[..], [only] if matches!(only.event, Some(Say("refused")))));
            if delay == 5 {
                let refused = sim.multicast(group, Say("refused"), 5).unwrap_err();
                assert_eq!(
                    (refused.error.kind(), refused.event.is_some()),
                    (&kind, true)
                );
            }
            assert_eq!(sim.pending(), 0);
        }
        for group in [freed, Group::ALL] {
            let kind = ErrorKind::UnknownGroup(group);
            assert_eq!(sim.set_group(group, [A]).unwrap_err().kind(), &kind);
            assert_eq!(sim.free_group(group).unwrap_err().kind(), &kind);
        }
        assert_eq!(
            sim.multicast_periodic(far, Say(""), 1, 0)
                .unwrap_err()
                .error
                .kind(),
            &ErrorKind::Period
        );
    });
}

#[test]
fn a_multicast_to_nobody_moves_no_clock() {
    on_any_threads(|mut sim| {
        let empty = sim.group([]);
        sim.multicast(empty, Say("nobody"), 5).unwrap();
        sim.multicast_keyed(empty, Say("nobody"), 6).unwrap();
        assert_eq!(
            (sim.pending(), sim.run(), sim.now()),
            (0, Ok(Outcome::Empty), 0)
        );
    });
}

#[test]
fn a_multicast_to_a_range_skips_a_gap_that_has_been_closed() {
    on_any_threads(|mut sim| {
        sim.extend((3..400).map(|_| Probe::default()));
        // Just so many go that the last has one worker close the gap.
        let (members, gone) = (30..360, 40..273);
        let group = sim.group(members.clone().map(EntityId::new));
        (gone.clone()).for_each(|id| drop(sim.despawn(EntityId::new(id))));
        sim.multicast(group, greet(""), 1).unwrap();
        let fate = |id| if gone.contains(&id) { "lost-" } else { "" };
        let expected = Vec::from_iter(members.map(|id| format!("{}{id}@1", fate(id))));
        assert_eq!(run(&mut sim), expected.join(" "));
    });
}
