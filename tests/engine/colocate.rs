//! Entities that share a worker, and need no lookahead among themselves.

use cotick::{EntityId, ErrorKind, after};

use crate::probe::*;

#[test]
fn colocated_entities_send_cancel_and_despawn_with_no_delay() {
    on_any_threads(|sim| {
        let mut sim = sim.lookahead(100);
        sim.colocate(B..=C).unwrap();
        let series = sim.send_periodic(B, Say("tick"), 1, 1).unwrap();
        let answer = act(move |_, cx| {
            assert!(cx.cancel(series).is_none());
            cx.send(B, Say("answer"), after(0));
            cx.despawn_at(B, after(1));
            cx.send(B, Say("too-late"), after(1));
            cx.send(A, Say("far"), after(100));
        });
        sim.send(B, act(move |_, cx| cx.send(C, answer.clone(), after(0))), 2)
            .unwrap();
        assert_eq!(run(&mut sim), "tick@1 tick@2 answer@2 lost-1@3 far@102");
    });
}

#[test]
fn the_lookahead_still_binds_all_others() {
    on_any_threads(|sim| {
        let mut sim = sim.lookahead(100);
        sim.colocate(A..=B).unwrap();
        for (from, to) in [(B, C), (C, B), (A, SERIAL)] {
            sim.send(from, act(move |_, cx| cx.send(to, Say("soon"), 99)), 0)
                .unwrap();
            assert_eq!(
                sim.run().unwrap_err().kind(),
                &ErrorKind::Lookahead { time: 99 }
            );
        }
    });
}

#[test]
fn an_overlap_or_an_unknown_id_is_refused_and_changes_nothing() {
    on_any_threads(|sim| {
        let mut sim = sim.lookahead(100);
        sim.colocate(A..=B).unwrap();
        assert_eq!(
            sim.colocate(B..=C).unwrap_err().kind(),
            &ErrorKind::Overlap(B)
        );
        for last in [EntityId::new(3), SERIAL] {
            assert_eq!(
                sim.colocate(C..=last).unwrap_err().kind(),
                &ErrorKind::UnknownEntity(last)
            );
        }
        sim.send(B, act(|_, cx| cx.send(C, Say("soon"), after(1))), 0)
            .unwrap();
        assert_eq!(
            sim.run().unwrap_err().kind(),
            &ErrorKind::Lookahead { time: 1 }
        );
    });
}

#[test]
fn an_empty_range_does_nothing() {
    on_any_threads(|mut sim| {
        sim.colocate(SERIAL..=EntityId::new(9)).unwrap();
        sim.colocate(C..=A).unwrap();
        sim.colocate(A..=C).unwrap();
    });
}
