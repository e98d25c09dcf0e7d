//! The concurrent queue, through its own methods, with the tiny sizes of `sync::queue_sizes`.
//!
//! An outcome lists what each call got, and last what was left, with `|` between.

mod fronts;
mod taking;
mod waiting;

use std::collections::BTreeSet;
use std::ops::Deref;
use std::rc::Rc;
use std::sync::{Arc, Mutex};

use loom::thread::{self, JoinHandle};

use crate::ConcurrentEventQueue;
use crate::queue::concurrent::ConcurrentKey;

#[derive(Clone)]
pub(crate) struct Queue {
    /// loom's threads are coroutines of one thread, so an `Rc` will do, and it orders nothing.
    queue: Rc<ConcurrentEventQueue<char>>,
    pub(crate) swapped: bool,
}

impl Deref for Queue {
    type Target = ConcurrentEventQueue<char>;

    fn deref(&self) -> &Self::Target {
        &self.queue
    }
}

impl Queue {
    fn spawn<R: 'static>(&self, work: impl FnOnce(&Self) -> R + 'static) -> JoinHandle<R> {
        let queue = self.clone();
        thread::spawn(move || work(&queue))
    }

    pub(crate) fn race<A: 'static, B: 'static>(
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

    /// Enqueues each letter at the time that the digit after it gives, as in `"a5 b7"`.
    fn add(&self, events: &str) -> Vec<ConcurrentKey> {
        (timed(events).map(|(time, event)| self.enqueue(event, time))).collect()
    }

    fn flush(&self, events: &str) {
        self.producer().extend(timed(events));
    }

    /// Makes a front of all the events so far.
    fn sort(&self) {
        let key = self.enqueue('-', 0);
        assert_eq!(
            (self.dequeue_all_at(0), self.cancel(key)),
            (vec!['-'], None)
        );
    }

    fn cancelled(&self, key: ConcurrentKey) -> String {
        String::from_iter(self.cancel(key))
    }

    fn first(&self) -> String {
        String::from_iter(self.dequeue().map(|(_, event)| event))
    }

    fn batch(&self) -> String {
        String::from_iter(self.dequeue_all().unwrap_or_default().1)
    }

    /// What is left once the other threads have ended.
    fn rest(&self) -> String {
        let len = self.len();
        let events = String::from_iter(std::iter::from_fn(|| Some(self.dequeue()?.1)));
        assert_eq!((events.len(), self.len()), (len, 0));
        events
    }
}

fn timed(events: &str) -> impl Iterator<Item = (u64, char)> {
    (events.split(' ')).map(|event| (event[1..].parse().unwrap(), event.as_bytes()[0].into()))
}

/// Explores schedules with up to `preemptions`, unless `LOOM_MAX_PREEMPTIONS` says otherwise, and
/// checks that `model` gives each of `outcomes` and nothing else.
///
/// loom remembers only the last access to an atomic, and so misses some schedules in which the later
/// thread goes first. Hence each race is also run with its sides swapped.
pub(crate) fn explore(preemptions: usize, outcomes: &[&str], model: fn(Queue) -> String) {
    let seen = Arc::new(Mutex::new(BTreeSet::new()));
    for swapped in [false, true] {
        let seen = seen.clone();
        let mut builder = loom::model::Builder::new();
        builder.preemption_bound.get_or_insert(preemptions);
        builder.max_branches = 10_000;
        builder.check(move || {
            let queue = Rc::default();
            let outcome = model(Queue { queue, swapped });
            seen.lock().unwrap().insert(outcome);
        });
    }
    let expected = outcomes.iter().map(ToString::to_string).collect();
    assert_eq!(*seen.lock().unwrap(), expected);
}
