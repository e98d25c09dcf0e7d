//! Speculating workers share a horizon: whatever each hears of it, and when, the same batches stand.
//!
//! The horizon is the shipped one. The workers are models, which take the steps of `speculate.rs`.

#[path = "../../src/simulation/window/horizon.rs"]
mod shipped;

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::{Arc, Mutex};

use loom::thread;

use crate::engine::moment::Moment;
use shipped::Horizon;

/// The last batch that a window may run.
const LAST: Moment = Moment::new(20, 0).previous();

/// An event, and what its handler does. Each worker has one entity.
#[derive(Clone, Debug, Default, PartialEq)]
struct Event {
    worker: usize,
    time: u64,
    sent: Vec<Event>,
    stops: bool,
    /// It cannot be undone, so it runs only in a window's first batch.
    is_awkward: bool,
}

fn event(worker: usize, time: u64) -> Event {
    Event {
        worker,
        time,
        ..Event::default()
    }
}

impl Event {
    fn sends(mut self, event: Self) -> Self {
        self.sent.push(event);
        self
    }

    fn stops(mut self) -> Self {
        self.stops = true;
        self
    }

    fn awkward(mut self) -> Self {
        self.is_awkward = true;
        self
    }
}

/// Pending events in FIFO order, and those that have run.
struct Agenda {
    pending: Vec<Event>,
    open: Moment,
    ran: Vec<(Moment, Event)>,
}

impl Agenda {
    fn new(pending: Vec<Event>) -> Self {
        let (open, ran) = (Moment::new(0, 0), Vec::new());
        Self { pending, open, ran }
    }

    fn next(&self) -> Moment {
        let times = self.pending.iter().map(|event| Moment::new(event.time, 0));
        times.min().unwrap_or(Moment::NEVER).max(self.open)
    }

    fn is_awkward(&self, batch: Moment) -> bool {
        (self.pending.iter()).any(|event| event.time == batch.ordinal() && event.is_awkward)
    }

    /// Runs the next batch, and gives what it sent and whether it asked to stop.
    fn run_batch(&mut self) -> (Vec<Event>, bool) {
        let batch = self.next();
        let is_due = |event: &mut Event| event.time == batch.ordinal();
        let mut events = Vec::from_iter(self.pending.extract_if(.., is_due));
        events.sort_by_key(|event| event.worker);
        let sent = events.iter().flat_map(|event| event.sent.clone()).collect();
        let stops = events.iter().any(|event| event.stops);
        self.ran
            .extend(events.into_iter().map(|event| (batch, event)));
        self.open = batch.next_round();
        (sent, stops)
    }
}

/// What a run on one thread handles, in order, up to a stop.
fn run_serially(events: &[Event]) -> Vec<(Moment, Event)> {
    let mut agenda = Agenda::new(events.to_vec());
    while agenda.next() <= LAST {
        let (sent, stops) = agenda.run_batch();
        agenda.pending.extend(sent);
        if stops {
            break;
        }
    }
    agenda.ran
}

struct Worker {
    agenda: Agenda,
    /// The least horizon that it has set or heard of, which is its report.
    horizon: Moment,
    /// The least time that it has given the others.
    given: u64,
}

impl Worker {
    /// As `speculate::advance` and `Ahead::read_letter`, from the window's `first` batch.
    fn run_ahead(worker: usize, mut events: Vec<Event>, first: Moment, shared: &Horizon) -> Self {
        events.retain(|event| event.worker == worker);
        let mut this = Self {
            agenda: Agenda::new(events),
            horizon: LAST.next_round(),
            given: u64::MAX,
        };
        let (mut letter, mut stops) = (Vec::<Event>::new(), false);
        loop {
            let (heard, open) = (shared.get(), this.agenda.open);
            if heard < this.horizon.ordinal() {
                // Only the time is shared, so any batch of that time may yet stand.
                this.horizon = Moment::new(heard + 1, 0);
            }
            if stops {
                this.lower(open, shared);
            }
            for event in letter {
                if event.worker == worker {
                    this.agenda.pending.push(event);
                } else {
                    this.lower(Moment::new(event.time, 0).max(open), shared);
                }
            }
            let batch = this.agenda.next();
            if batch != first && (batch >= this.horizon || this.agenda.is_awkward(batch)) {
                this.lower(batch, shared);
                return this;
            }
            (letter, stops) = this.agenda.run_batch();
        }
    }

    fn lower(&mut self, batch: Moment, shared: &Horizon) {
        if batch < self.horizon {
            (self.horizon, self.given) = (batch, batch.ordinal());
            shared.lower(batch.ordinal());
        }
    }
}

/// Checks that a window over `events` always ends at `horizon`, with the batches that a serial run has
/// before it. `undone` lists the numbers of events that some schedule undoes.
fn explore(events: &[Event], horizon: Moment, undone: &[usize]) {
    let first = Agenda::new(events.to_vec()).next();
    let workers = events.iter().map(|event| event.worker + 1).max().unwrap();
    let mut serial = run_serially(events);
    serial.retain(|&(batch, _)| batch < horizon);

    let seen = Arc::new(Mutex::new(BTreeSet::new()));
    // Each worker starts first in turn, since loom misses some schedules in which a later thread does.
    for starter in 0..workers {
        let (events, serial, seen) = (events.to_vec(), serial.clone(), seen.clone());
        let mut builder = loom::model::Builder::new();
        (builder.preemption_bound).get_or_insert(if workers > 2 { 2 } else { 4 });
        builder.check(move || {
            // loom's threads are coroutines of one thread, so an `Rc` will do, and it orders nothing.
            let shared = Rc::new(Horizon::new());
            let threads = Vec::from_iter((0..workers).map(|nth| {
                let (worker, events) = ((starter + nth) % workers, events.clone());
                let shared = shared.clone();
                thread::spawn(move || Worker::run_ahead(worker, events, first, &shared))
            }));
            let reports = Vec::from_iter(threads.into_iter().map(|thread| thread.join().unwrap()));

            let least = reports.iter().map(|worker| worker.horizon).min().unwrap();
            assert!(least > first, "the window makes progress");
            assert_eq!(least, horizon, "what was heard does not move its end");
            let given = reports.iter().map(|worker| worker.given).min();
            assert_eq!(Some(shared.get()), given, "the least time given is kept");

            let ran = reports.into_iter().flat_map(|worker| worker.agenda.ran);
            let (mut stands, early): (Vec<_>, Vec<_>) = ran.partition(|&(batch, _)| batch < least);
            stands.sort_by_key(|(batch, event)| (*batch, event.worker));
            assert_eq!(stands, serial, "what stands is what a serial run handles");
            seen.lock().unwrap().insert(early.len());
        });
    }
    assert_eq!(Vec::from_iter(seen.lock().unwrap().clone()), undone);
}

#[test]
fn the_earlier_of_two_sends_ends_the_window() {
    let events = [
        event(0, 1).sends(event(1, 8)),
        event(1, 2).sends(event(0, 3)),
        event(0, 4),
        event(0, 5),
    ];
    explore(&events, Moment::new(3, 0), &[0, 1, 2]);
}

#[test]
fn a_send_that_is_undone_does_not_end_it_sooner() {
    let events = [
        event(0, 1).sends(event(1, 3)),
        event(0, 2).sends(event(0, 2)),
        event(1, 4).sends(event(0, 4)),
    ];
    explore(&events, Moment::new(3, 0), &[0, 1]);
}

#[test]
fn the_earlier_rounds_of_the_shared_time_stand() {
    let events = [
        event(0, 1),
        event(0, 2).sends(event(0, 2).sends(event(1, 2))),
        event(1, 2).sends(event(1, 2).sends(event(1, 2))),
        event(1, 3),
    ];
    explore(&events, Moment::new(2, 0).with_round(2), &[1, 2]);
}

#[test]
fn the_batch_of_a_stop_stands_whole_and_none_after_it() {
    let events = [
        event(0, 1),
        event(0, 2).stops(),
        event(0, 3),
        event(1, 2),
        event(1, 3),
    ];
    explore(&events, Moment::new(2, 0).next_round(), &[0, 1]);
}

#[test]
fn a_batch_that_one_worker_leaves_unrun_is_undone_by_the_others() {
    let events = [
        event(0, 1).awkward(),
        event(0, 2).awkward(),
        event(1, 2).sends(event(2, 5)),
        event(2, 3).stops(),
    ];
    explore(&events, Moment::new(2, 0), &[1, 2]);
}

#[test]
fn workers_that_never_meet_run_the_whole_window() {
    let events = [event(0, 1).sends(event(0, 19)), event(1, 2), event(1, 20)];
    explore(&events, LAST.next_round(), &[0]);
}
