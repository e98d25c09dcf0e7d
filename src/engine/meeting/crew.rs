//! The meeting: a scoped parallel call over a few seats, which never waits for a thread to arrive.
//!
//! The *leader* is the thread that calls [`Crew::meet`]. It publishes a job as a numbered *call*.
//! Each seat of the call is then claimed by exactly one thread, which runs the job on it. *Helpers*
//! are pool jobs that favour one seat each, so that its data stays in one core's cache. They are
//! only an optimisation: the leader claims whatever they leave, so a busy pool cannot hang a call,
//! and a helper returns to its pool when it has nothing to do, or has kept a thread for long.
//!
//! | field | written by | read by |
//! |---|---|---|
//! | `job` | the leader, between calls | a thread that has claimed a seat, until it reports |
//! | a seat's state and `report` | its claimant, until it stores `done` | the leader, after it loads `done` |
//!
//! A call ends only when all its seats are claimed and done. So a successful claim proves that the
//! call is still open, and that everything the job borrows is alive. A helper that holds a stale
//! call number can claim nothing, because that call's seats are all taken.
//!
//! The leader blocks, on a condition variable in the end, while another thread runs a claimed seat.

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

use super::{Desk, Post};

/// A call is its serial number above its count of seats, so later calls are greater. 53 bits of
/// serial number last for decades of back-to-back calls.
const SEAT_BITS: u32 = 11;
const SEAT_MASK: u64 = (1 << SEAT_BITS) - 1;
/// Sends the helpers home. It has no seats.
const DISBANDED: u64 = !SEAT_MASK;

/// Where a seat's helper is. This is a hint: no safety or progress depends on it.
const ABSENT: u8 = 0;
const SUMMONED: u8 = 1;
const PRESENT: u8 = 2;

/// How long a helper may keep its thread from the pool's other work: a thousand times what it costs
/// to summon the next.
const STINT: Duration = Duration::from_millis(20);

/// The leader's end. Each seat answers a call with an `R`.
pub(crate) struct Crew<R> {
    hall: Arc<Hall<R>>,
    serial: u64,
}

/// Each group has its own cache line, since a line takes longer to change cores than a small batch
/// takes to run.
struct Hall<R> {
    notice: CachePadded<Notice<R>>,
    seats: Box<[Seat<R>]>,
    helpers: Box<[AtomicU8]>,
    leader_asleep: AtomicBool,
    bed: Mutex<()>,
    doorbell: Condvar,
}

struct Notice<R> {
    call: AtomicU64,
    job: UnsafeCell<Option<*const Job<'static, R>>>,
}

type Job<'a, R> = dyn Fn(usize) -> R + Sync + 'a;

struct Seat<R> {
    /// The last call for which this seat was claimed. It usually stays in its helper's cache.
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
unsafe impl<R: Send> Sync for Hall<R> {}
// SAFETY: as above; the job pointer is never used outside its call.
unsafe impl<R: Send> Send for Hall<R> {}

/// A pointer to the seats' states, from which each claimant takes its own.
struct States<S>(*mut S);

// SAFETY: each state is reached by one thread at a time, so this only ever sends an `S`.
unsafe impl<S: Send> Sync for States<S> {}

impl<R: Send> Crew<R> {
    /// The most seats that a crew can have.
    pub(crate) const MAX_SEATS: usize = 1024;

    pub(crate) fn new(seats: usize) -> Self {
        assert!(seats <= Self::MAX_SEATS);
        let seat = |_| Seat {
            claimed: CachePadded::new(AtomicU64::new(0)),
            answer: CachePadded::new(Answer {
                done: AtomicU64::new(0),
                report: UnsafeCell::new(MaybeUninit::uninit()),
            }),
        };
        let hall = Hall {
            notice: CachePadded::new(Notice {
                call: AtomicU64::new(0),
                job: UnsafeCell::new(None),
            }),
            seats: (0..seats).map(seat).collect(),
            helpers: (0..seats).map(|_| AtomicU8::new(ABSENT)).collect(),
            leader_asleep: AtomicBool::new(false),
            bed: Mutex::new(()),
            doorbell: Condvar::new(),
        };
        Self {
            hall: Arc::new(hall),
            serial: 0,
        }
    }

    pub(crate) fn seats(&self) -> usize {
        self.hall.seats.len()
    }

    /// Runs `job` once on each state, with its desk at `post`, and passes the results to `collect`
    /// in seat order. `summon` should start each helper that it is given on another thread, but may
    /// do so late or never. A panic in `job` resumes here, once every seat is done.
    pub(crate) fn meet<S: Send, L: Send>(
        &mut self,
        states: &mut [S],
        post: &mut Post<L>,
        mut summon: impl FnMut(Helper<R>),
        job: impl Fn(&mut S, Desk<'_, L>) -> R + Sync,
        mut collect: impl FnMut(usize, R),
    ) {
        let hall = &*self.hall;
        let count = states.len();
        assert!((1..=hall.seats.len()).contains(&count));
        // First, as it may panic: the post must not turn without a call, nor an open call unwind.
        for seat in 1..count {
            if hall.helpers[seat].load(Relaxed) == ABSENT {
                hall.helpers[seat].store(SUMMONED, Relaxed);
                summon(Helper {
                    hall: self.hall.clone(),
                    seat,
                });
            }
        }

        let desks = post.open(count);
        let states = States(states.as_mut_ptr());
        // On lines of its own, since other threads read it while this one uses its stack.
        let job = CachePadded::new(move |seat: usize| {
            let states = &states;
            // SAFETY: `seat` is below `count`, and is run once in this call, by its one claimant.
            let (state, desk) = unsafe { (&mut *states.0.add(seat), desks.desk(seat)) };
            job(state, desk)
        });
        let job = &*job;

        self.serial += 1;
        let call = self.serial << SEAT_BITS | count as u64;
        // SAFETY: only the lifetime changes. The pointer is used only between a claim and its
        // report, and this function does not return before the last report.
        let erased =
            unsafe { std::mem::transmute::<*const Job<'_, R>, *const Job<'static, R>>(job) };
        // SAFETY: the previous call has ended, so no thread holds a claim.
        hall.notice
            .job
            .with_mut(|job| unsafe { *job = Some(erased) });
        // Pairs with the load in `next_call`: publishes the job, the states and the mail.
        hall.notice.call.store(call, Release);

        // Nothing from here to the end of the wait may unwind. Nobody else claims seat 0.
        let first = panic::catch_unwind(AssertUnwindSafe(|| job(0)));
        hall.cover_for_absent(call);

        hall.wait_for_all(call);

        let others = hall.seats[1..count].iter().map(|seat| {
            // SAFETY: the seat is done, so this call's report is there. It is read only here, and
            // nobody can claim the seat before the next call.
            seat.answer
                .report
                .with(|report| unsafe { (*report).assume_init_read() })
        });
        let mut panic = None;
        for (seat, report) in [first].into_iter().chain(others).enumerate() {
            match report {
                Ok(report) => collect(seat, report),
                Err(payload) => _ = panic.get_or_insert(payload),
            }
        }
        if let Some(payload) = panic {
            panic::resume_unwind(payload);
        }
    }
}

impl<R> Drop for Crew<R> {
    fn drop(&mut self) {
        self.hall.notice.call.store(DISBANDED, Relaxed);
    }
}

fn seats_of(call: u64) -> usize {
    (call & SEAT_MASK) as usize
}

impl<R> Hall<R> {
    /// Waits a while for a call after `answered` that includes `seat`.
    ///
    /// Its job is likely to be where the last was. Asking for those lines too lets them arrive with the
    /// call, and not a cache miss after it.
    fn next_call(&self, answered: u64, seat: usize, last_job: *const u8) -> Option<u64> {
        let mut call = answered;
        let called = Patience::LONG.wait(|| {
            prefetch(last_job);
            prefetch(last_job.wrapping_add(64));
            // Pairs with the store in `Crew::meet`.
            call = self.notice.call.load(Acquire);
            call == DISBANDED || (call != answered && seat < seats_of(call))
        });
        (called && call != DISBANDED).then_some(call)
    }

    /// Runs `seat` unless it is taken. `call` must include the seat, and be the caller's own or have
    /// been loaded with `Acquire`. Returns the address that the job had.
    fn try_run(&self, call: u64, index: usize) -> Option<*const u8> {
        let seat = &self.seats[index];
        // The claim only picks a winner. The data comes with `call`, and goes back with `done`.
        if seat.claimed.load(Relaxed) >= call || seat.claimed.fetch_max(call, Relaxed) >= call {
            return None;
        }
        // SAFETY: the claim keeps the call open, so the job is this call's, and is alive.
        let job = self
            .notice
            .job
            .with(|job| unsafe { *job })
            .expect("a call has a job");
        // SAFETY: as above.
        let (address, job) = (job.cast(), unsafe { &*job });
        prefetch_all(job);
        let report = panic::catch_unwind(AssertUnwindSafe(|| job(index)));
        // SAFETY: the claim is exclusive, and the leader keeps off until `done`.
        seat.answer
            .report
            .with_mut(|slot| unsafe { *slot = MaybeUninit::new(report) });
        // Pairs with the load in `wait_for_all`: hands back the state, the mail and the report.
        seat.answer.done.store(call, Release);

        // Either the leader sees `done`, or this sees it asleep.
        fence(SeqCst); // Pairs with the fence in `sleep_until`.
        if self.leader_asleep.load(Relaxed) {
            // With the lock, the leader is either waiting already or has yet to look at `done`.
            let _bed = self.bed.lock();
            self.doorbell.notify_one();
        }
        Some(address)
    }

    /// Runs the seats whose helpers have not come. Looking at the others' claims would cost their
    /// helpers a cache miss.
    fn cover_for_absent(&self, call: u64) {
        for seat in 1..seats_of(call) {
            if self.helpers[seat].load(Relaxed) != PRESENT {
                self.try_run(call, seat);
            }
        }
    }

    fn wait_for_all(&self, call: u64) {
        let mut waiting_for = 1;
        let mut all_done = || {
            let seats = &self.seats[waiting_for..seats_of(call)];
            // Pairs with the store in `try_run`.
            let done = seats
                .iter()
                .take_while(|seat| seat.answer.done.load(Acquire) == call)
                .count();
            waiting_for += done;
            done == seats.len()
        };
        if Patience::BRIEF.wait(&mut all_done) {
            return;
        }
        // A helper that seemed present may have lost its core, or just left.
        for seat in 1..seats_of(call) {
            self.try_run(call, seat);
        }
        if !Patience::LONG.wait(&mut all_done) {
            self.sleep_until(all_done);
        }
    }

    #[cold]
    fn sleep_until(&self, mut ready: impl FnMut() -> bool) {
        self.leader_asleep.store(true, Relaxed);
        fence(SeqCst); // Pairs with the fence in `try_run`.
        let mut bed = self.bed.lock();
        while !ready() {
            self.doorbell.wait(&mut bed);
        }
        self.leader_asleep.store(false, Relaxed);
    }
}

/// A pool job that answers calls for as long as they keep coming.
pub(crate) struct Helper<R> {
    hall: Arc<Hall<R>>,
    seat: usize,
}

impl<R> Helper<R> {
    /// Returns soon after the calls stop, and after one stint even if they go on. Others may be
    /// waiting for this thread: jobs in the pool's queue, and any that it was in the middle of when it
    /// stole this one. That can be a seat of the open call, if a handler uses rayon.
    pub(crate) fn run(self) {
        let arrived = Instant::now();
        self.run_while(|| arrived.elapsed() < STINT);
    }

    /// Answers one more call after `stays` returns `false`.
    pub(crate) fn run_while(self, mut stays: impl FnMut() -> bool) {
        let (hall, seat) = (self.hall.clone(), self.seat);
        hall.helpers[seat].store(PRESENT, Relaxed);
        let (mut on_duty, mut call) = (Some(self), 0);
        // Any address that is mapped will do.
        let mut last_job = std::ptr::from_ref(&hall.notice).cast();
        while on_duty.is_some() {
            let leaving = !stays();
            let Some(next) = hall.next_call(call, seat, last_job) else {
                return;
            };
            call = next;
            if leaving {
                // Before the seat is done, so that the very next call summons a successor.
                on_duty = None;
            }
            last_job = hall.try_run(call, seat).unwrap_or(last_job);
            hall.cover_for_absent(call);
        }
    }
}

impl<R> Drop for Helper<R> {
    /// Whether or not it ever ran, the next call should summon another.
    fn drop(&mut self) {
        self.hall.helpers[self.seat].store(ABSENT, Relaxed);
    }
}
