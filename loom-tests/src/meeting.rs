//! The workers' meeting and hand-over. States, letters and what the job borrows are all loom cells,
//! so any access that the protocol fails to order is reported.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use loom::cell::Cell;
use loom::thread::{self, JoinHandle};

#[path = "../../src/engine/meeting/mod.rs"]
#[expect(dead_code, reason = "the engine uses more of it")]
mod shipped;

use shipped::{Crew, Desk, Helper, Post};

/// A value that loom watches.
struct Watched(Cell<usize>);

impl Default for Watched {
    fn default() -> Self {
        Self(Cell::new(0))
    }
}

#[expect(unsafe_code)]
// SAFETY: loom runs one thread at a time, and fails the test on a race.
unsafe impl Sync for Watched {}

fn explore(preemptions: usize, model: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(preemptions);
    builder.check(model);
}

/// A pool with this many idle threads. Any further helper never starts.
struct Pool(usize, Vec<JoinHandle<()>>);

impl Pool {
    fn summon(&mut self, helper: Helper<usize>) {
        if self.1.len() < self.0 {
            self.1.push(thread::spawn(|| helper.run()));
        }
    }

    fn join(self) {
        self.1.into_iter().for_each(|thread| thread.join().unwrap());
    }
}

/// Runs `windows` calls in which every seat writes to every seat, and checks what each received.
fn exchange(seats: usize, windows: usize, threads: usize) {
    let (mut crew, mut pool) = (Crew::new(seats), Pool(threads, Vec::new()));
    let mut post = Post::<Watched>::new(seats);
    let mut runs: Vec<_> = (0..seats).map(|_| Watched::default()).collect();
    let world = &Watched::default();
    let letter = |window: usize, from: usize, to: usize| window * (100 + 10 * from + to);
    for window in 1..=windows {
        world.0.set(window);
        let job = move |runs: &mut Watched, mut desk: Desk<'_, Watched>| {
            let seat = desk.seat();
            assert_eq!(world.0.get(), window, "the job is the current one");
            assert_eq!(
                runs.0.replace(window),
                window - 1,
                "a seat runs once in each call"
            );
            for (from, received) in desk.letters().enumerate() {
                assert_eq!(received.0.take(), letter(window - 1, from, seat));
            }
            for (to, sent) in desk.letters().enumerate() {
                sent.0.set(letter(window, seat, to));
            }
            window * 10 + seat
        };
        let mut reports = Vec::new();
        crew.meet(
            &mut runs,
            &mut post,
            |helper| pool.summon(helper),
            job,
            |_, report| reports.push(report),
        );
        assert_eq!(
            reports,
            Vec::from_iter((0..seats).map(|seat| window * 10 + seat))
        );
        assert!(runs.iter().all(|runs| runs.0.get() == window));
    }
    drop(crew);
    pool.join();
}

#[test]
fn letters_and_states_pass_between_threads() {
    explore(3, || exchange(2, 2, 1));
}

#[test]
fn a_helper_that_left_is_summoned_again() {
    explore(2, || exchange(2, 2, 2));
}

#[test]
fn two_helpers_and_the_leader_claim_each_seat_once() {
    explore(1, || exchange(3, 1, 2));
}

#[test]
fn a_helper_covers_for_one_that_never_starts() {
    explore(2, || exchange(3, 2, 1));
}

#[test]
fn the_leader_finishes_alone() {
    explore(1, || exchange(3, 2, 0));
}

#[test]
fn a_seat_left_out_of_a_call_is_not_run() {
    explore(2, || {
        let (mut crew, mut pool) = (Crew::new(3), Pool(1, Vec::new()));
        let mut runs: [Watched; 3] = Default::default();
        for seats in [3, 2] {
            let job = |runs: &mut Watched, _: Desk<'_, ()>| runs.0.replace(runs.0.get() + 1);
            crew.meet(
                &mut runs[..seats],
                &mut Post::new(0),
                |helper| pool.summon(helper),
                job,
                |_, _| {},
            );
        }
        assert_eq!(runs.each_ref().map(|runs| runs.0.get()), [2, 2, 1]);
        drop(crew);
        pool.join();
    });
}

#[test]
fn a_panic_resumes_only_when_every_seat_is_done() {
    for panicking in 0..2 {
        explore(3, move || {
            let (mut crew, mut pool) = (Crew::new(2), Pool(1, Vec::new()));
            let mut runs: [Watched; 2] = Default::default();
            let job = |runs: &mut Watched, desk: Desk<'_, ()>| {
                runs.0.set(1);
                if desk.seat() == panicking {
                    resume_unwind(Box::new("planted"))
                } else {
                    0
                }
            };
            let meet = || {
                crew.meet(
                    &mut runs,
                    &mut Post::new(0),
                    |helper| pool.summon(helper),
                    job,
                    |_, _| {},
                )
            };
            let payload = catch_unwind(AssertUnwindSafe(meet)).unwrap_err();
            assert_eq!(payload.downcast_ref(), Some(&"planted"));
            assert_eq!(runs.each_ref().map(|runs| runs.0.get()), [1, 1]);
            drop(crew);
            pool.join();
        });
    }
}
