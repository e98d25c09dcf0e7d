//! The meeting: a scoped parallel call over a few workers, which never waits for a thread to arrive.
//!
//! The *leader* is the thread that calls [`Barrier::meet`]. It publishes a job as a numbered *call*.
//! Each worker of the call is then claimed by exactly one thread, which runs the job on it. *Helpers*
//! are pool jobs that favour one worker each, so that its data stays in one core's cache. They are
//! only an optimisation: the leader claims whatever they leave, so a busy pool cannot hang a call,
//! and a helper returns to its pool when it has nothing to do, or has kept a thread for long.
//!
//! | field | written by | read by |
//! |---|---|---|
//! | `job` | the leader, between calls | a thread that has claimed a worker, until it reports |
//! | a worker's state and `report` | its claimant, until it stores `done` | the leader, after it loads `done` |
//!
//! A call ends only when all its workers are claimed and done. So a successful claim proves that the
//! call is still open, and that everything the job borrows is alive. A helper that holds a stale
//! call number can claim nothing, because that call's workers are all taken.
//!
//! The leader blocks, on a condition variable in the end, while another thread runs a claimed worker.

#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::panic::{self, AssertUnwindSafe};
use std::time::Duration;

use crossbeam_utils::CachePadded;

use crate::clock::Instant;
use crate::prefetch::{prefetch, prefetch_all};
use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use crate::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, fence};
use crate::sync::{Arc, Condvar, Mutex, Patience, UnsafeCell};

use crate::engine::mailbox::{Mailbox, Mailboxes};

/// A call is its serial number above its count of workers, so later calls are greater. 53 bits of
/// serial number last for decades of back-to-back calls.
const WORKER_BITS: u32 = 11;
const WORKER_MASK: u64 = (1 << WORKER_BITS) - 1;
/// Sends the helpers home. It has no workers.
const CLOSED: u64 = !WORKER_MASK;

/// Where a worker's helper is. This is a hint: no safety or progress depends on it.
const ABSENT: u8 = 0;
const QUEUED: u8 = 1;
const PRESENT: u8 = 2;

/// How long a helper may keep its thread from the pool's other work: a thousand times what it costs
/// to spawn the next.
const TIME_SLICE: Duration = Duration::from_millis(20);

/// The leader's end. Each worker answers a call with an `R`.
pub(crate) struct Barrier<R> {
    shared: Arc<Shared<R>>,
    serial: u64,
}

/// Each group has its own cache line, since a line takes longer to change cores than a small batch
/// takes to run.
struct Shared<R> {
    published: CachePadded<Published<R>>,
    workers: Box<[Worker<R>]>,
    helpers: Box<[AtomicU8]>,
    leader_asleep: AtomicBool,
    sleep_lock: Mutex<()>,
    wake_leader: Condvar,
}

struct Published<R> {
    call: AtomicU64,
    job: UnsafeCell<Option<*const Job<'static, R>>>,
}

type Job<'a, R> = dyn Fn(usize) -> R + Sync + 'a;

struct Worker<R> {
    /// The last call for which this worker was claimed. It usually stays in its helper's cache.
    claimed: CachePadded<AtomicU64>,
    answer: CachePadded<Answer<R>>,
}

#[repr(C)]
struct Answer<R> {
    /// The last call for which `report` was written.
    done: AtomicU64,
    /// Not an `Option`, whose tag would make each side both read and write the line.
    report: UnsafeCell<MaybeUninit<std::thread::Result<R>>>,
}

// SAFETY: the cells are accessed as the module's table says, the job is `Sync`, and reports move
// from one thread to another.
unsafe impl<R: Send> Sync for Shared<R> {}
// SAFETY: as above; the job pointer is never used outside its call.
unsafe impl<R: Send> Send for Shared<R> {}

/// A pointer to the workers' states, from which each claimant takes its own.
struct States<S>(*mut S);

// SAFETY: each state is reached by one thread at a time, so this only ever sends an `S`.
unsafe impl<S: Send> Sync for States<S> {}

impl<R: Send> Barrier<R> {
    /// The most workers that a barrier can have.
    pub(crate) const MAX_WORKERS: usize = 1024;

    pub(crate) fn new(workers: usize) -> Self {
        assert!(workers <= Self::MAX_WORKERS);
        let worker = |_| Worker {
            claimed: CachePadded::new(AtomicU64::new(0)),
            answer: CachePadded::new(Answer {
                done: AtomicU64::new(0),
                report: UnsafeCell::new(MaybeUninit::uninit()),
            }),
        };
        let shared = Shared {
            published: CachePadded::new(Published {
                call: AtomicU64::new(0),
                job: UnsafeCell::new(None),
            }),
            workers: (0..workers).map(worker).collect(),
            helpers: (0..workers).map(|_| AtomicU8::new(ABSENT)).collect(),
            leader_asleep: AtomicBool::new(false),
            sleep_lock: Mutex::new(()),
            wake_leader: Condvar::new(),
        };
        Self {
            shared: Arc::new(shared),
            serial: 0,
        }
    }

    pub(crate) fn workers(&self) -> usize {
        self.shared.workers.len()
    }

    /// Runs `job` once on each state, with its mailbox at `mailboxes`, and passes the results to `collect`
    /// in worker order. `spawn` should start each helper that it is given on another thread, but may
    /// do so late or never. A panic in `job` resumes here, once every worker is done.
    pub(crate) fn meet<S: Send, L: Send>(
        &mut self,
        states: &mut [S],
        mailboxes: &mut Mailboxes<L>,
        mut spawn: impl FnMut(Helper<R>),
        job: impl Fn(&mut S, Mailbox<'_, L>) -> R + Sync,
        mut collect: impl FnMut(usize, R),
    ) {
        let shared = &*self.shared;
        let count = states.len();
        assert!((1..=shared.workers.len()).contains(&count));
        // First, as it may panic: the mailboxes must not turn without a call, nor an open call unwind.
        for worker in 1..count {
            if shared.helpers[worker].load(Relaxed) == ABSENT {
                shared.helpers[worker].store(QUEUED, Relaxed);
                spawn(Helper {
                    shared: self.shared.clone(),
                    worker,
                });
            }
        }

        let lease = mailboxes.open(count);
        let states = States(states.as_mut_ptr());
        // On lines of its own, since other threads read it while this one uses its stack.
        let job = CachePadded::new(move |worker: usize| {
            let states = &states;
            // SAFETY: `worker` is below `count`, and is run once in this call, by its one claimant.
            let (state, mailbox) = unsafe { (&mut *states.0.add(worker), lease.mailbox(worker)) };
            job(state, mailbox)
        });
        let job = &*job;

        self.serial += 1;
        let call = self.serial << WORKER_BITS | count as u64;
        // SAFETY: only the lifetime changes. The pointer is used only between a claim and its
        // report, and this function does not return before the last report.
        let erased =
            unsafe { std::mem::transmute::<*const Job<'_, R>, *const Job<'static, R>>(job) };
        // SAFETY: the previous call has ended, so no thread holds a claim.
        shared
            .published
            .job
            .with_mut(|job| unsafe { *job = Some(erased) });
        // Pairs with the load in `next_call`: publishes the job, the states and the mail.
        shared.published.call.store(call, Release);

        // Nothing from here to the end of the wait may unwind. Nobody else claims worker 0.
        let first = panic::catch_unwind(AssertUnwindSafe(|| job(0)));
        shared.cover_for_absent(call);

        shared.wait_for_all(call);

        let others = shared.workers[1..count].iter().map(|worker| {
            // SAFETY: the worker is done, so this call's report is there. It is read only here, and
            // nobody can claim the worker before the next call.
            worker
                .answer
                .report
                .with(|report| unsafe { (*report).assume_init_read() })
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
        self.shared.published.call.store(CLOSED, Relaxed);
    }
}

fn workers_of(call: u64) -> usize {
    (call & WORKER_MASK) as usize
}

impl<R> Shared<R> {
    /// Waits a while for a call after `answered` that includes `worker`.
    ///
    /// Its job is likely to be where the last was. Asking for those lines too lets them arrive with the
    /// call, and not a cache miss after it.
    fn next_call(&self, answered: u64, worker: usize, last_job: *const u8) -> Option<u64> {
        let mut call = answered;
        let called = Patience::LONG.wait(|| {
            prefetch(last_job);
            prefetch(last_job.wrapping_add(64));
            // Pairs with the store in `Barrier::meet`.
            call = self.published.call.load(Acquire);
            call == CLOSED || (call != answered && worker < workers_of(call))
        });
        (called && call != CLOSED).then_some(call)
    }

    /// Runs `worker` unless it is taken. `call` must include the worker, and be the caller's own or have
    /// been loaded with `Acquire`. Returns the address that the job had.
    fn try_run(&self, call: u64, index: usize) -> Option<*const u8> {
        let worker = &self.workers[index];
        // The claim only picks a winner. The data comes with `call`, and goes back with `done`.
        if worker.claimed.load(Relaxed) >= call || worker.claimed.fetch_max(call, Relaxed) >= call {
            return None;
        }
        // SAFETY: the claim keeps the call open, so the job is this call's, and is alive.
        let job = self
            .published
            .job
            .with(|job| unsafe { *job })
            .expect("a call has a job");
        // SAFETY: as above.
        let (address, job) = (job.cast(), unsafe { &*job });
        prefetch_all(job);
        let report = panic::catch_unwind(AssertUnwindSafe(|| job(index)));
        // SAFETY: the claim is exclusive, and the leader keeps off until `done`.
        worker
            .answer
            .report
            .with_mut(|slot| unsafe { *slot = MaybeUninit::new(report) });
        // Pairs with the load in `wait_for_all`: hands back the state, the mail and the report.
        worker.answer.done.store(call, Release);

        // Either the leader sees `done`, or this sees it asleep.
        fence(SeqCst); // Pairs with the fence in `sleep_until`.
        if self.leader_asleep.load(Relaxed) {
            // With the lock, the leader is either waiting already or has yet to look at `done`.
            let _sleep_lock = self.sleep_lock.lock();
            self.wake_leader.notify_one();
        }
        Some(address)
    }

    /// Runs the workers whose helpers have not come. Looking at the others' claims would cost their
    /// helpers a cache miss.
    fn cover_for_absent(&self, call: u64) {
        for worker in 1..workers_of(call) {
            if self.helpers[worker].load(Relaxed) != PRESENT {
                self.try_run(call, worker);
            }
        }
    }

    fn wait_for_all(&self, call: u64) {
        let mut waiting_for = 1;
        let mut all_done = || {
            let workers = &self.workers[waiting_for..workers_of(call)];
            // Pairs with the store in `try_run`.
            let done = workers
                .iter()
                .take_while(|worker| worker.answer.done.load(Acquire) == call)
                .count();
            waiting_for += done;
            done == workers.len()
        };
        if Patience::BRIEF.wait(&mut all_done) {
            return;
        }
        // A helper that seemed present may have lost its core, or just left.
        for worker in 1..workers_of(call) {
            self.try_run(call, worker);
        }
        if !Patience::LONG.wait(&mut all_done) {
            self.sleep_until(all_done);
        }
    }

    #[cold]
    fn sleep_until(&self, mut ready: impl FnMut() -> bool) {
        self.leader_asleep.store(true, Relaxed);
        fence(SeqCst); // Pairs with the fence in `try_run`.
        let mut sleep_lock = self.sleep_lock.lock();
        while !ready() {
            self.wake_leader.wait(&mut sleep_lock);
        }
        self.leader_asleep.store(false, Relaxed);
    }
}

/// A pool job that answers calls for as long as they keep coming.
pub(crate) struct Helper<R> {
    shared: Arc<Shared<R>>,
    worker: usize,
}

impl<R> Helper<R> {
    /// Returns soon after the calls stop, and after one stint even if they go on. Others may be
    /// waiting for this thread: jobs in the pool's queue, and any that it was in the middle of when it
    /// stole this one. That can be a worker of the open call, if a handler uses rayon.
    pub(crate) fn run(self) {
        let arrived = Instant::now();
        self.run_while(|| arrived.elapsed() < TIME_SLICE);
    }

    /// Answers one more call after `stays` returns `false`.
    pub(crate) fn run_while(self, mut stays: impl FnMut() -> bool) {
        let (shared, worker) = (self.shared.clone(), self.worker);
        shared.helpers[worker].store(PRESENT, Relaxed);
        let (mut on_duty, mut call) = (Some(self), 0);
        // Any address that is mapped will do.
        let mut last_job = std::ptr::from_ref(&shared.published).cast();
        while on_duty.is_some() {
            let leaving = !stays();
            let Some(next) = shared.next_call(call, worker, last_job) else {
                return;
            };
            call = next;
            if leaving {
                // Before the worker is done, so that the very next call summons a successor.
                on_duty = None;
            }
            last_job = shared.try_run(call, worker).unwrap_or(last_job);
            shared.cover_for_absent(call);
        }
    }
}

impl<R> Drop for Helper<R> {
    /// Whether or not it ever ran, the next call should spawn another.
    fn drop(&mut self) {
        self.shared.helpers[self.worker].store(ABSENT, Relaxed);
    }
}
