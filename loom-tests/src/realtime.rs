//! A pacer and its handles: no accepted input is lost at the shutdown, and no wake-up in a sleep.
//! A lost wake-up is a deadlock, which loom reports.

#[path = "../../src/realtime/backlog.rs"]
#[expect(dead_code, reason = "the pacer uses more of it")]
mod backlog;
#[path = "../../src/realtime/shared.rs"]
#[expect(dead_code, reason = "the pacer uses more of it")]
mod shared;

use std::collections::BTreeSet;
use std::ops::{Bound, ControlFlow};
use std::rc::Rc;
use std::sync::Mutex;

use loom::sync::Arc;
use loom::sync::atomic::AtomicBool;
use loom::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use loom::thread::{self, JoinHandle};

use crate::ConcurrentEventQueue;
use backlog::{Backlog, SendError};
use shared::{Shared, Sleep};

/// Checks that `model` gives each of `outcomes` and nothing else. It is run both ways round, since
/// loom misses some schedules in which the spawned thread goes first.
fn explore(
    preemptions: usize,
    outcomes: &[&str],
    model: impl Fn(bool) -> String + Copy + Send + Sync + 'static,
) {
    let seen = std::sync::Arc::new(Mutex::new(BTreeSet::new()));
    for swapped in [false, true] {
        let seen = seen.clone();
        let mut builder = loom::model::Builder::new();
        builder.preemption_bound.get_or_insert(preemptions);
        builder.max_branches = 10_000;
        builder.check(move || {
            let outcome = model(swapped);
            seen.lock().unwrap().insert(outcome);
        });
    }
    assert_eq!(Vec::from_iter(seen.lock().unwrap().iter()), outcomes);
}

/// An `Rc` will do for loom's threads, and it orders nothing.
fn spawn<S: 'static, R: 'static>(
    shared: &Rc<S>,
    work: impl FnOnce(&S) -> R + 'static,
) -> JoinHandle<R> {
    let shared = shared.clone();
    thread::spawn(move || work(&shared))
}

fn race<S: 'static>(shared: &Rc<S>, swapped: bool, mut sides: [fn(&S) -> String; 2]) -> String {
    sides.rotate_left(swapped.into());
    let other = spawn(shared, sides[1]);
    let mut results = [sides[0](shared), other.join().unwrap()];
    results.rotate_left(swapped.into());
    results.join(" ")
}

fn verdict<I>(sent: Result<(), SendError<I>>) -> String {
    match sent {
        Ok(()) => "accepted".into(),
        Err(SendError::Full(_)) => "full".into(),
        Err(SendError::Stopped(_)) => "stopped".into(),
    }
}

/// The backlog alone, before a slot that orders no more than the queue promises. The real queue has
/// fences of its own, which would cover for a weak backlog.
#[test]
fn push_with_close() {
    explore(4, &["accepted 1", "stopped 0"], |swapped| {
        type Shared = (Backlog, AtomicBool);
        let send = |(backlog, slot): &Shared| {
            let retract = |()| slot.swap(false, AcqRel).then_some(());
            verdict(backlog.push((), |()| slot.store(true, Release), retract))
        };
        let close = |(backlog, slot): &Shared| {
            backlog.close();
            u8::from(slot.load(Acquire) && slot.swap(false, AcqRel)).to_string()
        };
        let shared = Rc::new((Backlog::new(1), AtomicBool::new(false)));
        race(&shared, swapped, [send, close])
    });
}

struct Pacer {
    shared: Shared<char, u64>,
    queue: Arc<ConcurrentEventQueue<char, u64>>,
}

impl Pacer {
    fn new(free: bool) -> Rc<Self> {
        let queue = Arc::new(ConcurrentEventQueue::new());
        let shared = Shared::new(queue.clone(), free);
        Rc::new(Self { shared, queue })
    }

    /// Sleeps as for an event at time 9, until `found`.
    fn sleep_for_event(&self, found: impl Fn() -> bool) {
        self.shared.sleep_until(|| match found() {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(Sleep {
                events: Some(Bound::Excluded(9)),
                timeout: None,
            }),
        });
    }

    fn tick(&self) -> String {
        let inputs = self.shared.take_through(0).into_iter();
        inputs.map(|(_, waiting)| waiting.input).collect()
    }
}

#[test]
fn send_with_last_tick_and_shutdown() {
    let outcomes = ["accepted a|", "accepted |a", "stopped |"];
    explore(2, &outcomes, |swapped| {
        let send = |pacer: &Pacer| verdict(pacer.shared.send('a', None));
        let end = |pacer: &Pacer| pacer.tick() + "|" + &String::from_iter(pacer.shared.close());
        race(&Pacer::new(false), swapped, [send, end])
    });
}

#[test]
fn two_senders_with_room_for_one() {
    explore(3, &["accepted full", "full accepted"], |swapped| {
        let pacer = Pacer::new(false);
        pacer.shared.backlog.set_limit(1);
        let send = |pacer: &Pacer| verdict(pacer.shared.send('a', None));
        let outcome = race(&pacer, swapped, [send, send]);
        assert_eq!([pacer.tick(), send(&pacer)], ["a", "accepted"]);
        outcome
    });
}

/// Checks that a sleeper comes to see what `act` does. It is always the spawned thread, as loom
/// cannot unpark one that is joining another.
fn wakes(act: fn(&Pacer), found: fn(&Pacer) -> bool) {
    explore(2, &["woke"], move |sleeper_first| {
        let pacer = Pacer::new(true);
        let sleeper = spawn(&pacer, move |pacer| pacer.sleep_for_event(|| found(pacer)));
        if sleeper_first {
            thread::yield_now();
        }
        act(&pacer);
        sleeper.join().map(|()| "woke".into()).unwrap()
    });
}

#[test]
fn sleep_with_input() {
    wakes(
        |pacer| pacer.shared.send('a', None).unwrap(),
        |pacer| pacer.shared.waiting.min_time().is_some(),
    );
}

#[test]
fn sleep_with_earlier_event() {
    wakes(
        |pacer| _ = pacer.queue.enqueue('a', 8),
        |pacer| pacer.queue.min_time().is_some(),
    );
}

#[test]
fn sleep_with_stop() {
    wakes(
        |pacer| pacer.shared.stop(),
        |pacer| pacer.shared.backlog.is_closed(),
    );
}

#[test]
fn sleep_with_step_and_speed() {
    wakes(
        |pacer| {
            pacer.shared.pause(1);
            pacer.shared.set_speed(2.0);
        },
        |pacer| pacer.shared.steps() == Some(1) && pacer.shared.speed() == 2.0,
    );
}

#[test]
fn step_with_resume() {
    explore(3, &["None"], |swapped| {
        let pacer = Pacer::new(false);
        pacer.shared.pause(1);
        let mut sides = [Shared::use_step, Shared::resume];
        sides.rotate_left(swapped.into());
        let other = spawn(&pacer, move |pacer| sides[1](&pacer.shared));
        sides[0](&pacer.shared);
        other.join().unwrap();
        format!("{:?}", pacer.shared.steps())
    });
}
