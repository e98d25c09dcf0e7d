//! The engine admits outside events to its windows while another thread enqueues more.

use crate::concurrent::{Queue, explore};
use crate::engine::inbox::Inbox;
use crate::engine::moment::Moment;

/// Runs windows as the engine does, and notes each event with the time at which it runs.
struct Engine {
    inbox: Inbox<char, u64>,
    /// The first batch that has not run.
    open: Moment,
    late: u64,
    ran: Vec<(u64, char)>,
}

impl Engine {
    fn new(events: &[(u64, char)]) -> Self {
        let inbox = Inbox::default();
        (events.iter()).for_each(|&(time, event)| _ = inbox.queue.enqueue(event, time));
        let (open, late, ran) = (Moment::start_of(0_u64), 0, Vec::new());
        Self {
            inbox,
            open,
            late,
            ran,
        }
    }

    /// Runs a window of up to ten times, and says whether there was one. A capital letter is a serial
    /// event, which ends its window.
    fn window(&mut self) -> bool {
        let first = self.inbox.next_due(self.open);
        if first == Moment::NEVER {
            return false;
        }
        let last = Moment::start_of(first.time::<u64>() + 10).previous();
        let (mut latest, mut serial) = (first, Moment::NEVER);
        let admitted = self.inbox.admit(first, last, |due, event| {
            assert!(due >= latest, "events are admitted in order");
            latest = due;
            self.ran.push((due.time(), event));
            if event.is_uppercase() {
                serial = serial.min(due);
            }
            serial
        });
        assert!(latest <= admitted.last, "each is in its window");
        assert!(admitted.last <= serial, "a serial event ends the window");
        self.open = Moment::start_of(admitted.last.time::<u64>() + 1);
        self.late += admitted.late;
        true
    }

    /// Runs one window beside an enqueue, and then the rest.
    fn race(mut self, threads: &Queue, time: u64, event: char) -> String {
        let queue = self.inbox.queue.clone();
        let (_, mut engine) = threads.race(
            move |_| queue.enqueue(event, time),
            move |_| {
                self.window();
                self
            },
        );
        while engine.window() {}
        assert!(engine.inbox.looks_empty());
        let ran = engine
            .ran
            .iter()
            .map(|(time, event)| format!("{event}{time} "));
        format!("{}late {}", String::from_iter(ran), engine.late)
    }
}

/// `x` may itself be late, but it must not make `b` so, which was there all along.
#[test]
fn an_arrival_at_a_time_already_taken() {
    let outcomes = [
        "a1 x1 b3 late 0",
        "a1 x2 b3 late 1",
        "a1 x3 b3 late 1",
        "a1 b3 x4 late 1",
        "a1 b3 x11 late 1",
    ];
    explore(2, &outcomes, |threads| {
        Engine::new(&[(1, 'a'), (3, 'b')]).race(&threads, 1, 'x')
    });
}

#[test]
fn a_serial_arrival_ends_the_window() {
    let outcomes = [
        "a1 X2 b3 late 0",
        "a1 X3 b3 late 1",
        "a1 b3 X4 late 1",
        "a1 b3 X11 late 1",
    ];
    explore(2, &outcomes, |threads| {
        Engine::new(&[(1, 'a'), (3, 'b')]).race(&threads, 2, 'X')
    });
}

#[test]
fn an_arrival_in_an_empty_queue() {
    explore(3, &["x2 late 0"], |threads| {
        Engine::new(&[]).race(&threads, 2, 'x')
    });
}
