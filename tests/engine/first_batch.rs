//! On default settings, a first batch that proves dear is shared out in the middle.

use std::time::Duration;

use cotick::{Context, Entity, EntityId, Error, Group, Simulation, Timed, after};

use crate::probe::{A, B, C, Probe, Sim, act, greet, run, said};

type Log = Timed<u64, String>;

const ENTITIES: u64 = 12;

#[derive(Clone, Debug)]
#[expect(dead_code, reason = "the fields are printed")]
enum Event {
    Work,
    Word(&'static str, u64),
}

#[derive(Default)]
struct Worker {
    lookahead: u64,
}

impl Entity<Log> for Worker {
    type Event = Event;

    fn handle(&mut self, event: Event, cx: &mut Context<Self, Log>) {
        let (me, now, last) = (cx.id().index(), cx.now(), cx.is_last_in_batch());
        cx.emit(format!("{me} at {now}: {event:?}, {last}"));
        if let Event::Work = event {
            std::thread::sleep(Duration::from_millis(1));
            let (word, far) = (|word| Event::Word(word, me), after(self.lookahead));
            cx.send(EntityId::new(me / 4 * 4), word("near"), after(0));
            cx.send_keyed(EntityId::new(ENTITIES - 1 - me), word("far"), far);
            cx.multicast(Group::ALL, word("all"), far);
            cx.spawn(Self::default(), word("born"), far);
            cx.send(EntityId::SERIAL, word("serial"), far);
        }
    }

    fn handle_serial(event: Event, sim: &mut Simulation<Self, Log>) -> Result<(), Error> {
        sim.emit(format!("serial at {}: {event:?}", sim.now()));
        Ok(())
    }
}

#[test]
fn it_ends_as_on_one_thread() {
    for (lookahead, by_multicast) in [(0, false), (0, true), (5, false), (5, true)] {
        let run = |threads| {
            let mut sim = Simulation::default().threads(threads).lookahead(lookahead);
            let ids = Vec::from_iter((0..ENTITIES).map(|_| sim.spawn(Worker { lookahead })));
            for four in ids.chunks(4) {
                sim.colocate(four[0]..=four[3]).unwrap();
            }
            if by_multicast {
                sim.multicast(Group::ALL, Event::Work, 0).unwrap();
            } else {
                for &id in ids.iter().chain(&ids[5..8]) {
                    sim.send(id, Event::Work, 0).unwrap();
                }
            }
            sim.send(EntityId::SERIAL, Event::Word("owner", 0), 0)
                .unwrap();
            sim.step().unwrap();
            let was_shared = sim.stats().parallel_windows > 0;
            sim.run().unwrap();
            (
                Vec::from_iter(sim.drain_records()),
                sim.stats().events,
                was_shared,
            )
        };
        let (records, events, _) = run(1);
        let has_cores = std::thread::available_parallelism()
            .unwrap()
            .get()
            .min(rayon::current_num_threads())
            > 1;
        assert_eq!(run(0), (records, events, has_cores));
    }
}

#[test]
fn an_entity_that_despawns_in_it_misses_no_multicast_to_all() {
    struct Leaver;
    impl Entity for Leaver {
        type Event = ();
        fn handle(&mut self, (): (), cx: &mut Context<Self>) {
            std::thread::sleep(Duration::from_millis(1));
            cx.despawn();
        }
    }
    let mut sim = Simulation::new();
    sim.extend((0..ENTITIES).map(|_| Leaver));
    (0..2).for_each(|_| sim.multicast(Group::ALL, (), 0).unwrap());
    sim.run().unwrap();
    assert_eq!((sim.stats().events, sim.stats().undelivered), (ENTITIES, 0));
}

#[test]
fn no_later_event_overtakes_a_batch_that_is_run_in_parts() {
    let mut sim = Sim::default();
    sim.extend((0..3).map(|_| Probe::default()));
    for (to, time) in [(A, 0), (A, 1), (B, 1), (C, 1), (C, 2)] {
        sim.send(to, greet(""), time).unwrap();
    }
    assert_eq!(run(&mut sim), "0@0 0@1 1@1 2@1 2@2");
}

#[test]
fn outside_events_later_in_its_window_are_not_lost() {
    let mut sim = Sim::default().threads(1).lookahead(100);
    let ids = Vec::from_iter((0..ENTITIES).map(|_| sim.spawn(Probe::default())));
    sim.send_periodic(A, act(|_, _| {}), 0, 1).unwrap();
    sim.run_until(130).unwrap();
    // The copy knows nothing of its speed, and is in the middle of a long window.
    let mut sim = Sim::from_snapshot(&sim.snapshot()).threads(0);
    for &id in &ids {
        let work = act(|_, _| std::thread::sleep(Duration::from_millis(1)));
        sim.send(id, work, 130).unwrap();
        sim.queue().enqueue((id, greet("")), 135);
    }
    sim.run_until(140).unwrap();
    let expected = Vec::from_iter((0..ENTITIES).map(|id| format!("{id}@135")));
    assert_eq!(said(&mut sim), expected.join(" "));
}
