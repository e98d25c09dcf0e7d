//! Looking inside a model: pending events, keys, traces and errors.

use cotick::{EntityId, ErrorKind, after, at};

use crate::probe::*;

#[test]
fn pending_events_are_listed_in_the_order_in_which_they_run() {
    on_any_threads(|mut sim| {
        sim.send(SERIAL, Say("serial"), 2).unwrap();
        sim.send(A, Say("late"), at(2).phase(1)).unwrap();
        sim.send(C, Say("first"), 2).unwrap();
        let gone = sim.send_keyed(A, Say("gone"), 2).unwrap();
        sim.cancel(gone);
        let group = sim.group([C, A]);
        let send = act(move |_, cx| {
            cx.multicast(group, Say("both"), 2);
            cx.send(B, Say("soon"), 1);
        });
        sim.send(B, send, 0).unwrap();
        sim.step().unwrap();
        let list = sim.pending_events().map(|pending| {
            (
                pending.time,
                pending.phase,
                pending.receiver,
                format!("{:?}", pending.event),
            )
        });
        let expected = [
            (1, 0, B, "soon"),
            (2, 0, A, "both"),
            (2, 0, C, "first"),
            (2, 0, C, "both"),
            (2, 0, SERIAL, "serial"),
            (2, 1, A, "late"),
        ];
        assert_eq!(
            Vec::from_iter(list),
            expected.map(|(time, phase, to, label)| (time, phase, to, label.to_owned()))
        );
        assert_eq!(
            run(&mut sim),
            "soon@1 both@2 first@2 both@2 serial@2 late@2"
        );
    });
}

#[test]
fn a_key_says_when_its_event_is_due_until_it_has_gone() {
    on_any_threads(|mut sim| {
        let series = sim.send_periodic(B, Say("tick"), 2, 5).unwrap();
        let set = act(move |probe, cx| {
            let key = cx.schedule_keyed(Say("timeout"), after(3));
            assert_eq!((cx.time_of(key), cx.time_of(series)), (Some(6), Some(7)));
            let moved = cx.reschedule(key, 5).unwrap();
            assert_eq!((cx.time_of(key), cx.time_of(moved)), (None, Some(5)));
            probe.key = Some(moved);
        });
        sim.send(B, set, 3).unwrap();
        assert_eq!(sim.time_of(series), Some(2));
        sim.run_until(4).unwrap();
        let timeout = sim[B].key.unwrap();
        assert_eq!(sim.time_of(timeout), Some(5));
        sim.run_until(8).unwrap();
        assert_eq!(
            (sim.time_of(timeout), sim.time_of(series)),
            (None, Some(12))
        );
    });
}

#[test]
fn a_trace_has_the_chosen_entities_events_in_order_with_their_senders() {
    on_any_threads(|sim| {
        let mut sim = sim.lookahead(2);
        sim.trace([A, C]);
        let send = act(|_, cx| {
            cx.send(C, Say("to-c"), after(2));
            cx.send(A, Say("to-a"), after(2).phase(1));
            cx.schedule(Say("untraced"), after(1));
        });
        sim.send(B, send, 1).unwrap();
        sim.send(C, Say("owner"), 3).unwrap();
        sim.run().unwrap();
        let trace = (sim.drain_trace()).map(|traced| {
            (
                traced.time,
                traced.phase,
                traced.sender,
                traced.receiver,
                traced.event,
            )
        });
        let expected: [(u64, u8, Option<EntityId>, EntityId, String); 3] = [
            (3, 0, Some(SERIAL), C, "owner".into()),
            (3, 0, Some(B), C, "to-c".into()),
            (3, 1, Some(B), A, "to-a".into()),
        ];
        assert_eq!(Vec::from_iter(trace), expected);
        assert_eq!(sim.drain_trace().count(), 0);
    });
}

#[test]
fn a_traced_event_prints_on_one_line() {
    on_any_threads(|mut sim| {
        sim.trace([A]);
        sim.queue().enqueue((A, Say("outside")), 1);
        sim.send(A, Say("set-up"), 2).unwrap();
        let send = act(|_, cx| cx.send(A, Say("letter"), at(3).phase(1)));
        sim.send(B, send, 0).unwrap();
        sim.run().unwrap();
        assert_eq!(
            Vec::from_iter(sim.drain_trace().map(|traced| traced.to_string())),
            [
                format!("at 1, {A} got outside"),
                format!("at 2, {A} got set-up from the owner"),
                format!("at 3 in phase 1, {A} got letter from {B}"),
            ]
        );
    });
}

#[test]
fn a_broken_lookahead_names_the_receiver_and_the_lookahead() {
    on_any_threads(|sim| {
        let mut sim = sim.lookahead(77);
        sim.send(A, act(|_, cx| cx.send(C, Say("soon"), after(3))), 1)
            .unwrap();
        let error = sim.run().unwrap_err();
        assert_eq!(error.kind(), &ErrorKind::Lookahead { time: 4 });
        assert_eq!((error.entity(), error.receiver()), (Some(A), Some(C)));
        let text = error.to_string();
        assert!(
            text.contains(&C.to_string()) && text.contains("77"),
            "{text}"
        );
    });
}
