//! The concurrent queue's protocol. Here a word has two slots and a run at most four.

#[path = "../../../src/queue/concurrent/gate.rs"]
mod gate;
#[path = "../../../src/queue/concurrent/run.rs"]
mod run;
#[path = "../../../src/queue/concurrent/sleepers.rs"]
mod sleepers;
#[path = "../../../src/queue/concurrent/timeline.rs"]
mod timeline;
#[path = "../../../src/queue/concurrent/view.rs"]
mod view;

mod taking;
pub(crate) mod typed;
mod waiting;

use std::collections::BTreeSet;
use std::ops::Deref;
use std::rc::Rc;
use std::sync::{Arc, Mutex};

use loom::thread::{self, JoinHandle};

use timeline::{Extent, Place, Timeline};

#[derive(Clone)]
struct Queue {
    /// loom's threads are coroutines of one thread, so an `Rc` will do, and it orders nothing.
    timeline: Rc<Timeline<char>>,
    swapped: bool,
}

impl Deref for Queue {
    type Target = Timeline<char>;

    fn deref(&self) -> &Self::Target {
        &self.timeline
    }
}

impl Queue {
    fn spawn<R: 'static>(&self, work: impl FnOnce(&Self) -> R + 'static) -> JoinHandle<R> {
        let queue = self.clone();
        thread::spawn(move || work(&queue))
    }

    fn race<A: 'static, B: 'static>(
        &self,
        a: impl FnOnce(&Self) -> A + 'static,
        b: impl FnOnce(&Self) -> B + 'static,
    ) -> (A, B) {
        if self.swapped {
            let b = self.spawn(b);
            (a(self), b.join().unwrap())
        } else {
            let a = self.spawn(a);
            let b = b(self);
            (a.join().unwrap(), b)
        }
    }

    fn cancelled(&self, place: Place) -> String {
        String::from_iter(self.cancel(place))
    }

    fn enqueue(&self, event: char, time: u64) -> Place {
        self.push(time, event, || ())
    }

    /// Leaves `event` alone in a run that has three slots free.
    fn open_run(&self, event: char, time: u64) -> Place {
        let single = self.enqueue('-', time);
        let place = self.enqueue(event, time);
        assert_eq!(self.cancel(single), Some('-'));
        place
    }

    fn dequeue(&self) -> String {
        self.pop().map(|(_, event)| event).into_iter().collect()
    }

    fn taken(&self, extent: Extent) -> String {
        let mut events = String::new();
        self.drain(0..=u64::MAX, extent, |_, taken| {
            events.extend(taken.map(|(_, event)| event))
        });
        events
    }

    fn dequeue_all(&self) -> String {
        self.taken(Extent::FirstTime)
    }

    /// What is left once the other threads have ended.
    fn rest(&self) -> String {
        let events = self.taken(Extent::AllTimes);
        assert!(self.runs.is_empty());
        events
    }
}

/// Explores schedules with up to `preemptions`, unless `LOOM_MAX_PREEMPTIONS` says otherwise, and
/// checks that `model` gives each of `outcomes` and nothing else.
///
/// loom remembers only the last access to an atomic, and so misses some schedules in which the later
/// thread goes first. Hence each race is also run with its sides swapped.
fn explore(preemptions: usize, outcomes: &[&str], model: fn(Queue) -> String) {
    let seen = Arc::new(Mutex::new(BTreeSet::new()));
    for swapped in [false, true] {
        let seen = seen.clone();
        let mut builder = loom::model::Builder::new();
        builder.preemption_bound.get_or_insert(preemptions);
        builder.check(move || {
            let timeline = Rc::new(Timeline::new());
            let outcome = model(Queue { timeline, swapped });
            seen.lock().unwrap().insert(outcome);
        });
    }
    let expected = outcomes.iter().map(ToString::to_string).collect();
    assert_eq!(*seen.lock().unwrap(), expected);
}
