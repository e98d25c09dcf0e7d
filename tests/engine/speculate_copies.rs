//! Speculation copies and drops values that a plain run would not. None of that shows, even if it panics.

use std::panic::resume_unwind;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use cotick::{Context, Entity, EntityId, Outcome, Placement, Random, Simulation, World, after};
use rand_core::Rng;

use crate::probe::{A, B};

struct Words;

impl World for Words {
    type Time = u64;
    type Record = String;
}

type Cx<'a> = Context<'a, Node, Words>;
type Sim = Simulation<Node, Words>;

#[derive(Default)]
struct Node {
    is_disarmed: bool,
    has_fragile_copies: bool,
    is_copy: bool,
}

impl Clone for Node {
    fn clone(&self) -> Self {
        Self {
            is_copy: true,
            ..*self
        }
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        if self.is_copy && self.has_fragile_copies {
            resume_unwind(Box::new("a copy was dropped"));
        }
    }
}

/// It panics if it is dropped, so its handler forgets it.
#[derive(Clone)]
struct Fragile;

impl Drop for Fragile {
    fn drop(&mut self) {
        resume_unwind(Box::new("dropped"));
    }
}

struct Unique;

impl Clone for Unique {
    fn clone(&self) -> Self {
        resume_unwind(Box::new("cloned"))
    }
}

type Action = dyn Fn(&mut Node, &mut Cx<'_>) + Send + Sync;

#[derive(Clone)]
enum Event {
    Plain,
    Fragile(Fragile),
    Unique(Unique),
    Act(Arc<Action>),
}

fn act(action: impl Fn(&mut Node, &mut Cx<'_>) + Send + Sync + 'static) -> Event {
    Event::Act(Arc::new(action))
}

impl Entity<Words> for Node {
    type Event = Event;

    fn handle(&mut self, event: Event, cx: &mut Cx<'_>) {
        match event {
            Event::Act(action) => return action(self, cx),
            Event::Fragile(fragile) => std::mem::forget(fragile),
            Event::Plain | Event::Unique(_) => {}
        }
        cx.emit(cx.now().to_string());
    }
}

fn speculating() -> Sim {
    let mut sim = Sim::with_world(Words).threads(2).placement(Placement::Even);
    sim.extend([Node::default(), Node::default()]);
    sim.speculate()
}

/// Runs to the end, and gives the records.
fn finish(mut sim: Sim) -> String {
    assert_eq!(sim.run(), Ok(Outcome::Empty));
    assert_eq!(sim.pending(), 0);
    Vec::from_iter(sim.drain_records()).join(" ")
}

/// Has `B` do `early` at time 5, before the letter arrives that makes it do nothing.
fn run_too_early(sim: &mut Sim, early: impl Fn(&mut Cx<'_>) + Send + Sync + 'static) {
    let went_early = Arc::new(AtomicBool::new(false));
    let flag = went_early.clone();
    let send = act(move |_, cx| {
        let start = Instant::now();
        while !flag.load(SeqCst) {
            assert!(start.elapsed() < Duration::from_secs(60));
            std::thread::yield_now();
        }
        cx.send(B, act(|node, _| node.is_disarmed = true), after(1));
    });
    let trap = act(move |node, cx| {
        if !node.is_disarmed {
            early(cx);
            went_early.store(true, SeqCst);
        }
    });
    sim.send(A, send, 1).unwrap();
    sim.send(B, trap, 5).unwrap();
}

#[test]
fn an_own_event_runs_once_though_its_original_cannot_be_dropped() {
    for count in [3, 40] {
        let mut sim = speculating();
        let schedule = act(move |_, cx| {
            for delay in 1..=count {
                cx.schedule(Event::Fragile(Fragile), after(delay));
            }
        });
        sim.send(A, schedule, 0).unwrap();
        let times = Vec::from_iter((1..=count).map(|time| time.to_string()));
        assert_eq!(finish(sim), times.join(" "));
    }
}

#[test]
fn a_cancel_is_undone_though_a_later_event_cannot_be_dropped() {
    let mut sim = speculating();
    let timeout = sim.send_keyed(B, Event::Plain, 9).unwrap();
    run_too_early(&mut sim, move |cx| {
        cx.cancel(timeout);
        cx.schedule_keyed(Event::Fragile(Fragile), after(100));
        cx.stop();
    });
    assert_eq!(finish(sim), "9");
}

#[test]
fn many_copies_that_cannot_be_dropped_do_not_abort() {
    let mut sim = speculating();
    sim.entity_mut(A).unwrap().has_fragile_copies = true;
    for time in 1..=3 {
        sim.send(A, Event::Fragile(Fragile), time).unwrap();
        sim.send_keyed(A, Event::Fragile(Fragile), time).unwrap();
    }
    assert_eq!(finish(sim), "1 1 2 2 3 3");
}

#[test]
fn many_undone_events_that_cannot_be_dropped_do_not_abort() {
    let mut sim = speculating();
    run_too_early(&mut sim, |cx| {
        (0..3).for_each(|_| cx.send(A, Event::Fragile(Fragile), after(1)));
    });
    assert_eq!(finish(sim), "");
}

#[test]
fn a_spawn_is_undone_though_its_event_cannot_be_dropped() {
    let mut sim = speculating();
    run_too_early(&mut sim, |cx| {
        cx.spawn(Node::default(), Event::Fragile(Fragile), after(1));
    });
    assert_eq!(finish(sim), "");
}

#[test]
fn queued_events_run_once_though_the_last_of_their_batch_cannot_be_copied() {
    let mut sim = speculating();
    sim.send(A, Event::Plain, 1).unwrap();
    sim.send(A, Event::Plain, 2).unwrap();
    sim.send(A, Event::Unique(Unique), 2).unwrap();
    assert_eq!(finish(sim), "1 2 2");
}

#[test]
fn a_keyed_event_that_cannot_be_copied_runs_or_is_cancelled() {
    let mut sim = speculating();
    sim.send(A, Event::Plain, 1).unwrap();
    sim.send_keyed(A, Event::Unique(Unique), 2).unwrap();
    sim.send(A, Event::Plain, 3).unwrap();
    let key = sim.send_keyed(A, Event::Unique(Unique), 9).unwrap();
    let cancel = act(move |_, cx| {
        let was_pending = cx.cancel(key).is_some();
        cx.emit(was_pending.to_string());
    });
    sim.send(A, cancel, 4).unwrap();
    assert_eq!(finish(sim), "1 2 3 true");
}

#[test]
fn own_events_run_once_though_the_last_of_their_batch_cannot_be_copied() {
    let mut sim = speculating();
    let schedule = act(|_, cx| {
        cx.schedule(Event::Plain, after(2));
        cx.schedule(Event::Unique(Unique), after(2));
    });
    sim.send(A, schedule, 0).unwrap();
    sim.send(A, Event::Plain, 2).unwrap();
    assert_eq!(finish(sim), "2 2 2");
}

#[test]
fn a_stream_that_was_replaced_too_early_is_put_back() {
    let draw = |mut sim: Sim, id: EntityId| {
        let draw = act(|_, cx| {
            let number = cx.rng().next_u64();
            cx.emit(number.to_string());
        });
        sim.send(id, draw, 9).unwrap();
        finish(sim)
    };
    let mut sim = speculating();
    run_too_early(&mut sim, |cx| *cx.rng() = Random::new(1, "other"));
    assert_eq!(draw(sim, B), draw(speculating(), B));
}
