//! The barrier and the mailboxes. States, slots and what the job borrows are all loom cells,
//! so any access that the protocol fails to order is reported. A lost wake-up is a deadlock.
//!
//! A leader that did everything itself would pass every check, so each test also names what some of
//! its schedules must show. Loom sees neither rayon nor the clock, and a bounded spin has one attempt.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use loom::cell::Cell;
use loom::thread::{self, JoinHandle};

use crate::engine::barrier::{Barrier, Helper, IdlePolicy};
use crate::engine::mailbox::{Mailbox, Mailboxes};
use crate::sync::{Condvar, POOL_JOB};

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

std::thread_local! {
    /// Who has run each worker in this schedule: `L` for the leader, and `a`, `b`… for the helpers in
    /// the order of their spawning. An epoch in which the leader slept ends in `z`.
    static HISTORY: RefCell<String> = RefCell::default();
}

loom::thread_local! {
    static NAME: std::cell::Cell<char> = std::cell::Cell::new('L');
}

/// Checks `model`, and that each of `histories` is that of some schedule.
///
/// It is run again with threads that yield in their workers. That costs no preemption, and reaches
/// schedules that loom otherwise skips, in which a helper comes early and finishes late.
fn explore(
    preemptions: usize,
    histories: &[&str],
    model: impl Fn(Team) + Copy + Send + Sync + 'static,
) {
    let seen = std::sync::Arc::new(std::sync::Mutex::new(BTreeSet::new()));
    for yields in [false, true] {
        let seen = seen.clone();
        let mut builder = loom::model::Builder::new();
        builder.preemption_bound.get_or_insert(preemptions);
        builder.check(move || {
            model(Team::new(yields));
            seen.lock()
                .unwrap()
                .insert(HISTORY.take().trim().to_owned());
        });
    }
    let seen = seen.lock().unwrap();
    for &history in histories {
        assert!(
            seen.contains(history),
            "no schedule is {history:?}: {seen:?}"
        );
    }
}

/// Whether a helper stays for more than one epoch.
struct Stays(bool);

impl IdlePolicy for Stays {
    fn must_leave(&mut self) -> bool {
        !self.0
    }

    fn may_keep_waiting(&mut self) -> bool {
        true
    }
}

/// A barrier with its pool.
struct Team {
    barrier: Barrier<(usize, char)>,
    /// Helpers beyond this many never start.
    threads: usize,
    /// Whether a helper's time slice lasts beyond its first epoch.
    stays: bool,
    yields: bool,
    helpers: Vec<JoinHandle<()>>,
}

impl Team {
    fn new(yields: bool) -> Self {
        Self {
            barrier: Barrier::new(3),
            threads: 1,
            stays: true,
            yields,
            helpers: Vec::new(),
        }
    }

    fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    fn meet<L: Send>(
        &mut self,
        states: &mut [Watched],
        mailboxes: &mut Mailboxes<L>,
        job: impl Fn(&mut Watched, Mailbox<'_, L>) -> usize + Sync,
    ) -> Vec<usize> {
        let (stays, yields) = (self.stays, self.yields);
        let spawn = |helper: Helper<_>| {
            if self.helpers.len() < self.threads {
                let name = char::from(b'a' + self.helpers.len() as u8);
                self.helpers.push(thread::spawn(move || {
                    NAME.with(|own| own.set(name));
                    helper.run(&mut Stays(stays));
                }));
            }
        };
        let job = |state: &mut Watched, mailbox: Mailbox<'_, L>| {
            if yields {
                thread::yield_now();
            }
            (job(state, mailbox), NAME.with(std::cell::Cell::get))
        };
        let mut reports = Vec::new();
        HISTORY.with_borrow_mut(|history| history.push(' '));
        let collect = |_, (report, name)| {
            reports.push(report);
            HISTORY.with_borrow_mut(|history| history.push(name));
        };
        self.barrier.meet(states, mailboxes, spawn, job, collect);
        HISTORY.with_borrow_mut(|history| history.extend(Condvar::take_slept().then_some('z')));
        reports
    }

    fn close(self) {
        drop(self.barrier);
        for helper in self.helpers {
            helper.join().unwrap();
        }
    }

    /// Runs `windows` epochs in which every worker writes to every worker, and checks what each received.
    fn exchange(mut self, workers: usize, windows: usize) {
        let mut mailboxes = Mailboxes::<Watched>::new(workers);
        let mut runs: Vec<_> = (0..workers).map(|_| Watched::default()).collect();
        let world = &Watched::default();
        let message = |window: usize, from: usize, to: usize| window * (100 + 10 * from + to);
        for window in 1..=windows {
            world.0.set(window);
            let reports = self.meet(&mut runs, &mut mailboxes, move |runs, mut mailbox| {
                let worker = mailbox.worker();
                assert_eq!(world.0.get(), window, "the job is the current one");
                assert_eq!(runs.0.replace(window), window - 1, "a worker runs once");
                for (peer, held) in mailbox.slots().enumerate() {
                    let received = held.0.replace(message(window, worker, peer));
                    assert_eq!(received, message(window - 1, peer, worker));
                }
                window * 10 + worker
            });
            assert!(reports.into_iter().eq((window * 10..).take(workers)));
            assert!(runs.iter().all(|runs| runs.0.get() == window));
        }
        self.close();
    }
}

#[test]
fn one_helper() {
    let histories = ["LL LL", "La La", "La LL", "LL La", "Laz Laz"];
    explore(3, &histories, |team| team.exchange(2, 2));
}

#[test]
fn a_helper_that_left_is_replaced() {
    explore(2, &["LL Lb", "La Lb"], |team| {
        team.threads(2).exchange(2, 2)
    });
}

#[test]
fn a_time_slice_ends_though_the_epochs_go_on() {
    explore(2, &["La Lb", "Laz Lbz"], |mut team| {
        team.stays = false;
        team.threads(2).exchange(2, 2);
        HISTORY.with_borrow(|history| assert!(history.matches('a').count() <= 1, "{history}"));
    });
}

#[test]
fn two_helpers() {
    let histories = ["Lab", "Labz", "LLb", "Laa", "Lbb"];
    explore(1, &histories, |team| team.threads(2).exchange(3, 1));
}

#[test]
fn a_helper_covers_for_one_that_never_starts() {
    explore(2, &["Laa LLL", "LaL LaL"], |team| team.exchange(3, 2));
}

#[test]
fn the_leader_finishes_alone() {
    explore(1, &["LLL LLL"], |team| team.threads(0).exchange(3, 2));
}

#[test]
fn a_worker_left_out_of_an_epoch_is_not_run() {
    explore(2, &["La L Laz", "LL L La"], |mut team| {
        let mut runs: [Watched; 2] = Default::default();
        for workers in [2, 1, 2] {
            let job = |runs: &mut Watched, _: Mailbox<'_, ()>| runs.0.replace(runs.0.get() + 1);
            team.meet(&mut runs[..workers], &mut Mailboxes::new(0), job);
        }
        team.close();
        assert_eq!(runs.map(|runs| runs.0.get()), [3, 2]);
    });
}

#[test]
fn a_panic_resumes_only_when_every_worker_is_done() {
    for (panicking, histories) in [(0, &["L", "a"][..]), (1, &["L"])] {
        explore(3, histories, move |mut team| {
            let mut runs: [Watched; 2] = Default::default();
            let job = |runs: &mut Watched, mailbox: Mailbox<'_, ()>| {
                runs.0.set(1);
                if mailbox.worker() == panicking {
                    resume_unwind(Box::new("planted"));
                }
                0
            };
            let meet = || team.meet(&mut runs, &mut Mailboxes::new(0), job);
            let payload = catch_unwind(AssertUnwindSafe(meet)).unwrap_err();
            assert_eq!(payload.downcast_ref(), Some(&"planted"));
            assert_eq!(runs.each_ref().map(|runs| runs.0.get()), [1, 1]);
            team.close();
        });
    }
}

#[test]
fn a_panic_outside_the_job_also_waits_for_every_worker() {
    explore(2, &[], |mut team| {
        let mut runs: [Watched; 2] = Default::default();
        let spawn_and_fail = |helper: Helper<_>| {
            (team.helpers).push(thread::spawn(|| helper.run(&mut Stays(false))));
            resume_unwind(Box::new(()));
        };
        let job = |runs: &mut Watched, _: Mailbox<'_, ()>| (runs.0.replace(1), 'L');
        let mailboxes = &mut Mailboxes::new(0);
        let meet = || (team.barrier).meet(&mut runs, mailboxes, spawn_and_fail, job, |_, _| {});
        catch_unwind(AssertUnwindSafe(meet)).unwrap_err();
        assert_eq!(runs[1].0.get(), 1);
        team.close();
    });
}

/// As in `rayon::broadcast`, a job on the helper waits for one that only the leader's thread can run.
#[test]
fn a_sleeping_leader_runs_the_jobs_of_its_pool() {
    explore(2, &["La", "Laz"], |mut team| {
        let ran = loom::sync::Arc::new(loom::sync::Notify::new());
        let notify = ran.clone();
        POOL_JOB.with(|job| job.replace(Some(Box::new(move || notify.notify()))));
        let job = |_: &mut Watched, _: Mailbox<'_, ()>| {
            if NAME.with(std::cell::Cell::get) != 'L' {
                ran.wait();
            }
            0
        };
        let mut states: [Watched; 2] = Default::default();
        team.meet(&mut states, &mut Mailboxes::new(0), job);
        POOL_JOB.with(|job| job.take());
        team.close();
    });
}
