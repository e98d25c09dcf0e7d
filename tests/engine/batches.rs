//! What `is_last_in_batch` says.

use cotick::{EntityId, Placement, after, at};

use crate::probe::*;

fn answer(cx: &mut Cx<'_>) {
    let word = if cx.is_last_in_batch() {
        "last"
    } else {
        "more"
    };
    cx.emit(format!("{word}-{}@{}", cx.id().index(), cx.now()));
}

fn ask() -> Event {
    act(|_, cx| answer(cx))
}

fn cancel_shared() -> Event {
    act(|_, cx| drop(cx.cancel(cx.world().key.unwrap())))
}

#[test]
fn each_entity_has_its_own_last_event() {
    on_any_threads(|mut sim| {
        for id in [C, A, B, A, C, A] {
            sim.send(id, ask(), 1).unwrap();
        }
        assert_eq!(
            run(&mut sim),
            "more-0@1 more-0@1 last-0@1 last-1@1 more-2@1 last-2@1"
        );
    });
}

#[test]
fn later_rounds_and_phases_and_serial_events_do_not_count() {
    on_any_threads(|mut sim| {
        let again = act(|_, cx| {
            cx.send(A, ask(), after(0));
            answer(cx);
        });
        sim.send(A, again, 1).unwrap();
        sim.send(A, ask(), at(1).phase(1)).unwrap();
        sim.send(SERIAL, Say("serial"), 1).unwrap();
        assert_eq!(run(&mut sim), "last-0@1 serial@1 last-0@1 last-0@1");
    });
}

#[test]
fn an_event_that_the_owner_cancelled_does_not_count() {
    on_any_threads(|mut sim| {
        sim.send(B, ask(), 1).unwrap();
        let between = sim.send_keyed(B, ask(), 1).unwrap();
        sim.send_keyed(B, ask(), 1).unwrap();
        let behind = sim.send_keyed(B, ask(), 1).unwrap();
        assert!(sim.cancel(between).is_some() && sim.cancel(behind).is_some());
        // This takes the place that a cancelled event had in the table.
        sim.send_keyed(B, ask(), 2).unwrap();
        assert_eq!(run(&mut sim), "more-1@1 last-1@1 last-1@2");
    });
}

#[test]
fn the_answer_changes_when_the_handler_moves_its_later_event() {
    on_any_threads(|mut sim| {
        let postpone = act(|_, cx| {
            answer(cx);
            cx.reschedule(cx.world().key.unwrap(), after(0)).unwrap();
            answer(cx);
        });
        sim.send(B, postpone, 1).unwrap();
        sim.world_mut().key = sim.send_keyed(B, Say("moved"), 1).ok();
        assert_eq!(run(&mut sim), "more-1@1 last-1@1 moved@1");
    });
}

#[test]
fn neither_another_entitys_cancel_nor_its_target_counts() {
    on_any_threads(|sim| {
        let mut sim = sim.lookahead(3);
        sim.send(C, ask(), 5).unwrap();
        sim.world_mut().key = sim.send_keyed(C, ask(), 5).ok();
        sim.send(A, cancel_shared(), 2).unwrap();
        assert_eq!(run(&mut sim), "last-2@5");
    });
}

#[test]
fn events_behind_a_despawn_do_not_count() {
    on_any_threads(|mut sim| {
        let doom = act(|_, cx| {
            cx.send(B, ask(), 5);
            cx.send(B, ask(), 5);
            cx.despawn_at(B, 5);
            cx.send(B, ask(), 5);
        });
        sim.send(A, doom, 1).unwrap();
        assert_eq!(run(&mut sim), "more-1@5 last-1@5 lost-1@5");
    });
}

#[test]
fn outside_events_share_the_batch() {
    on_any_threads(|mut sim| {
        sim.send(B, ask(), 4).unwrap();
        for (id, time) in [(B, 4), (C, 4), (B, 6), (B, 6)] {
            sim.queue().enqueue((id, ask()), time);
        }
        assert_eq!(
            run(&mut sim),
            "more-1@4 last-1@4 last-2@4 more-1@6 last-1@6"
        );
    });
}

#[test]
fn a_periodic_event_counts_only_for_this_occurrence() {
    on_any_threads(|mut sim| {
        sim.send_periodic(B, ask(), 2, 2).unwrap();
        sim.send(B, ask(), 4).unwrap();
        sim.run_until(7).unwrap();
        assert_eq!(said(&mut sim), "last-1@2 more-1@4 last-1@4 last-1@6");
    });
}

#[test]
fn an_event_that_is_alone_at_its_time_is_last() {
    on_any_threads(|sim| {
        let mut sim = sim.lookahead(100);
        for time in [1, 1, 2, 3, 4, 4, 5] {
            sim.send(B, ask(), time).unwrap();
        }
        assert_eq!(
            run(&mut sim),
            "more-1@1 last-1@1 last-1@2 last-1@3 more-1@4 last-1@4 last-1@5"
        );
    });
}

/// The batch is long enough to be radix sorted, and comes in letters from all the workers.
#[test]
fn a_wide_batch_has_one_last_event_for_each_entity_on_any_threads() {
    const IDS: u64 = 50;
    let targets = |id: u64| (0..id % 5).map(move |n| (id * id + n * 7) % IDS);
    let mut receivers: Vec<_> = (0..IDS).flat_map(targets).collect();
    receivers.sort_unstable();
    let expected = receivers.chunk_by(u64::eq).flat_map(|events| {
        let words = std::iter::repeat_n("more", events.len() - 1).chain(["last"]);
        words.map(|word| format!("{word}-{}@2", events[0]))
    });
    let expected = expected.collect::<Vec<_>>().join(" ");
    for threads in 1..=4 {
        let mut sim = Sim::default().threads(threads).placement(Placement::Even);
        sim.extend((0..IDS).map(|_| Probe::default()));
        let scatter = act(move |_, cx| {
            targets(cx.id().index()).for_each(|to| cx.send(EntityId::new(to), ask(), 2));
        });
        for id in 0..IDS {
            sim.send(EntityId::new(id), scatter.clone(), 1).unwrap();
        }
        assert_eq!(run(&mut sim), expected);
    }
}

#[test]
fn nothing_is_left_for_an_entity_that_has_despawned() {
    on_any_threads(|mut sim| {
        let leave = act(|_, cx| {
            answer(cx);
            cx.despawn();
            answer(cx);
        });
        sim.send(B, leave, 1).unwrap();
        sim.send(B, ask(), 1).unwrap();
        assert!(run(&mut sim).starts_with("more-1@1 last-1@1"));
        assert_eq!(sim.stats().undelivered, 1);
    });
}
