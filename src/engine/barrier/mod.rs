//! A fork-join barrier: runs a borrowed job once for each worker, and never waits for a thread to arrive.
//!
//! A *worker* is a piece of state, not a thread. The *leader* is the thread that calls
//! [`Barrier::meet`], and each such call is an *epoch*. In an epoch, each worker is claimed by exactly
//! one thread, which runs the job on it. *Helpers* are pool jobs that favour one worker each, so that
//! its data stays in one core's cache. They are only an optimisation: the leader claims whatever they
//! leave, so a busy pool cannot hang an epoch.
//!
//! | field | written by | read by |
//! |---|---|---|
//! | `job` | the leader, between epochs | a thread that has claimed a worker, until it stores `done` |
//! | a worker's state and `report` | its claimant, until it stores `done` | the leader, after it loads `done` |
//!
//! An epoch ends only when all its workers are claimed and done, and [`OpenEpoch`] keeps the leader
//! from leaving sooner, even by a panic. So a successful claim proves that the epoch is still open,
//! and that everything the job borrows is alive. A helper that holds a stale epoch can claim nothing,
//! because that epoch's workers are all taken.
//!
//! The leader blocks while another thread runs a claimed worker: see [`sleep`].

#![allow(unsafe_code)]

mod helper;
mod sleep;

use std::mem::MaybeUninit;
use std::panic::{self, AssertUnwindSafe};

use crossbeam_utils::CachePadded;

use crate::engine::mailbox::{Mailbox, Mailboxes};
use crate::prefetch::prefetch_all;
use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::sync::atomic::{AtomicU8, AtomicU64};
use crate::sync::{Arc, Patience, UnsafeCell};
use helper::{ABSENT, RUNNING};
pub(crate) use helper::{Helper, IdlePolicy};
use sleep::Sleep;

/// The most workers that a barrier can have.
pub(crate) const MAX_WORKERS: usize = 1024;

/// An epoch is its serial number above its count of workers, so later epochs are greater. 53 bits of
/// serial number last for decades of back-to-back epochs.
const WORKER_BITS: u32 = 11;
const WORKER_MASK: u64 = (1 << WORKER_BITS) - 1;
/// The epoch of a dropped barrier, which tells the helpers to return. It has no workers.
const CLOSED: u64 = !WORKER_MASK;

fn workers_of(epoch: u64) -> usize {
    (epoch & WORKER_MASK) as usize
}

/// The leader's end. The job returns an `R` for each worker.
pub(crate) struct Barrier<R> {
    shared: Arc<Shared<R>>,
    serial: u64,
}

/// Fields with different writers have their own cache lines, since a line takes longer to change
/// cores than a small batch takes to run.
struct Shared<R> {
    published: CachePadded<Published<R>>,
    workers: Box<[Progress<R>]>,
    /// The status of each worker's helper.
    helpers: Box<[AtomicU8]>,
    sleep: Sleep,
}

struct Published<R> {
    epoch: AtomicU64,
    job: UnsafeCell<Option<*const Job<'static, R>>>,
}

type Job<'a, R> = dyn Fn(usize) -> R + Sync + 'a;

/// How far one worker has come.
struct Progress<R> {
    /// The last epoch in which it was claimed. This usually stays in its helper's cache.
    claimed: CachePadded<AtomicU64>,
    output: CachePadded<Output<R>>,
}

#[repr(C)]
struct Output<R> {
    /// The last epoch in which `report` was written.
    done: AtomicU64,
    /// Not an `Option`, whose tag would make each side both read and write the line.
    report: UnsafeCell<MaybeUninit<std::thread::Result<R>>>,
}

// SAFETY: the cells are accessed as the module's table says, the job is `Sync`, and reports move
// from one thread to another.
unsafe impl<R: Send> Sync for Shared<R> {}
// SAFETY: as above; the job pointer is never used outside its epoch.
unsafe impl<R: Send> Send for Shared<R> {}

/// A pointer to the workers' states, from which each claimant takes its own.
struct States<S>(*mut S);

// SAFETY: each state is reached by one thread at a time, so this only ever sends an `S`.
unsafe impl<S: Send> Sync for States<S> {}

impl<R: Send> Barrier<R> {
    /// A barrier for epochs of up to `workers` workers.
    pub(crate) fn new(workers: usize) -> Self {
        assert!(workers <= MAX_WORKERS);
        let progress = |_| Progress {
            claimed: CachePadded::new(AtomicU64::new(0)),
            output: CachePadded::new(Output {
                done: AtomicU64::new(0),
                report: UnsafeCell::new(MaybeUninit::uninit()),
            }),
        };
        let shared = Shared {
            published: CachePadded::new(Published {
                epoch: AtomicU64::new(0),
                job: UnsafeCell::new(None),
            }),
            workers: (0..workers).map(progress).collect(),
            helpers: (0..workers).map(|_| AtomicU8::new(ABSENT)).collect(),
            sleep: Sleep::new(),
        };
        Self {
            shared: Arc::new(shared),
            serial: 0,
        }
    }

    /// Runs `job` once on each state, with that worker's mailbox, and passes the results to `collect`
    /// in worker order. `spawn` should start each helper that it is given on another thread, but may
    /// do so late or never. A panic in `job` resumes here, once every worker is done.
    pub(crate) fn meet<S: Send, L: Send>(
        &mut self,
        states: &mut [S],
        mailboxes: &mut Mailboxes<L>,
        spawn: impl FnMut(Helper<R>),
        job: impl Fn(&mut S, Mailbox<'_, L>) -> R + Sync,
        mut collect: impl FnMut(usize, R),
    ) {
        let shared = &*self.shared;
        let count = states.len();
        assert!((1..=shared.workers.len()).contains(&count));

        let lease = mailboxes.lease(count);
        let states = States(states.as_mut_ptr());
        // On lines of its own, since other threads read it while this one uses its stack.
        let job = CachePadded::new(move |worker: usize| {
            let states = &states;
            // SAFETY: `worker` is below `count`, and is run once in this epoch, by its one claimant.
            let (state, mailbox) = unsafe { (&mut *states.0.add(worker), lease.mailbox(worker)) };
            job(state, mailbox)
        });
        let job = &*job;

        self.serial += 1;
        let epoch = self.serial << WORKER_BITS | count as u64;
        // SAFETY: `&mut self` shows that no epoch is open, and the guard is finished or dropped below.
        let open = unsafe { OpenEpoch::publish(shared, epoch, job) };
        // After publishing, so that a helper which starts at once finds work and does not return.
        Helper::replace_absent(&self.shared, count, spawn);
        // Nobody else claims worker 0.
        let first = panic::catch_unwind(AssertUnwindSafe(|| job(0)));
        open.finish();

        let others = shared.workers[1..count].iter().map(|worker| {
            // SAFETY: the worker is done, so this epoch's report is there. It is read only here, and
            // nobody can claim the worker before the next epoch.
            (worker.output.report).with(|report| unsafe { (*report).assume_init_read() })
        });
        let mut panic = None;
        for (worker, report) in [first].into_iter().chain(others).enumerate() {
            match report {
                Ok(report) => collect(worker, report),
                Err(payload) => _ = panic.get_or_insert(payload),
            }
        }
        if let Some(payload) = panic {
            panic::resume_unwind(payload);
        }
    }
}

impl<R> Drop for Barrier<R> {
    fn drop(&mut self) {
        self.shared.published.epoch.store(CLOSED, Relaxed);
    }
}

/// Borrows the job for as long as other threads may run it. If the leader unwinds, dropping this
/// waits for them, and a second panic during that wait aborts the process.
struct OpenEpoch<'a, R> {
    shared: &'a Shared<R>,
    epoch: u64,
}

impl<'a, R> OpenEpoch<'a, R> {
    /// # Safety
    ///
    /// No epoch is open, `epoch` is greater than all before it, and the guard is not leaked.
    #[inline]
    unsafe fn publish(shared: &'a Shared<R>, epoch: u64, job: &'a Job<'a, R>) -> Self {
        // SAFETY: only the lifetime changes. The pointer is used only between a claim and its
        // report, and the guard borrows the job until the last report.
        let job = unsafe { std::mem::transmute::<*const Job<'a, R>, *const Job<'static, R>>(job) };
        // SAFETY: the previous epoch has ended, so no thread holds a claim.
        (shared.published.job).with_mut(|slot| unsafe { *slot = Some(job) });
        // Pairs with the load in `Helper::poll`: publishes the job, the states and the mailboxes.
        shared.published.epoch.store(epoch, Release);
        Self { shared, epoch }
    }

    #[inline]
    fn finish(self) {
        self.shared.wait_for_all(self.epoch);
        std::mem::forget(self);
    }
}

impl<R> Drop for OpenEpoch<'_, R> {
    #[cold]
    fn drop(&mut self) {
        self.shared.wait_for_all(self.epoch); // The leader is unwinding.
    }
}

impl<R> Shared<R> {
    /// Runs `worker` unless it is taken, and returns the address that the job had. `epoch` must
    /// include the worker, and be the caller's own or have been loaded with `Acquire`.
    fn try_run(&self, epoch: u64, worker: usize) -> Option<*const u8> {
        let Progress { claimed, output } = &self.workers[worker];
        // The claim only picks a winner. The data comes with `epoch`, and goes back with `done`.
        if claimed.load(Relaxed) >= epoch || claimed.fetch_max(epoch, Relaxed) >= epoch {
            return None;
        }
        // SAFETY: the claim keeps the epoch open, so the job is this epoch's, and is alive.
        let job = self.published.job.with(|job| unsafe { *job });
        let job = job.expect("an epoch has a job");
        // SAFETY: as above.
        let (address, job) = (job.cast(), unsafe { &*job });
        prefetch_all(job);
        let report = panic::catch_unwind(AssertUnwindSafe(|| job(worker)));
        // SAFETY: the claim is exclusive, and the leader keeps off until `done`.
        (output.report).with_mut(|slot| unsafe { *slot = MaybeUninit::new(report) });
        // Pairs with the load in `wait_for_all`: hands back the state, the mailbox and the report.
        output.done.store(epoch, Release);
        self.sleep.wake();
        Some(address)
    }

    /// Runs the workers whose helpers are not running. Looking at the others' claims would cost their
    /// helpers a cache miss.
    fn run_unattended(&self, epoch: u64) {
        for worker in 1..workers_of(epoch) {
            if self.helpers[worker].load(Relaxed) != RUNNING {
                self.try_run(epoch, worker);
            }
        }
    }

    /// Returns when every worker but the first is done, having run those that no helper claims.
    fn wait_for_all(&self, epoch: u64) {
        self.run_unattended(epoch);
        let mut waiting_for = 1;
        let mut all_done = || {
            let workers = &self.workers[waiting_for..workers_of(epoch)];
            // Pairs with the store in `try_run`.
            let is_done = |worker: &&Progress<R>| worker.output.done.load(Acquire) == epoch;
            let done = workers.iter().take_while(is_done).count();
            waiting_for += done;
            done == workers.len()
        };
        if Patience::BRIEF.wait(&mut all_done) {
            return;
        }
        // A helper that seemed to be running may have lost its core, or just returned.
        for worker in 1..workers_of(epoch) {
            self.try_run(epoch, worker);
        }
        if !Patience::LONG.wait(&mut all_done) {
            self.sleep.until(all_done);
        }
    }
}
