//! Batches of events through one closure, on the engine.

mod batch;
mod context;
mod cost;
mod merge;
#[cfg(feature = "serde")]
mod saved;
mod worker;

use std::fmt;
use std::sync::Arc;

use rayon::ThreadPool;

pub use context::ExecutorContext;

use crate::engine::core::Core;
use crate::engine::drive::{Limit, Outcome, drive};
use crate::engine::error::{Error, Failure};
use crate::engine::stats::Stats;
use crate::engine::team::{Placement, Team};
use crate::engine::when::When;
use crate::queue::concurrent::ConcurrentEventQueue;
use crate::scratch::{Scratch, TrimClock};
use crate::time::Time;
use batch::Running;
use cost::CostModel;
use merge::{Heads, OUTSIDE, Queued, ShareId};
use worker::Worker;

/// Runs each batch of same-time events in parallel through a closure, which may schedule more.
///
/// ```
/// use cotick::Executor;
///
/// let mut executor = Executor::new().threads(2);
/// let queue = executor.queue().clone(); // for any thread
/// queue.enqueue(3, 0);
/// executor.run(|left: u32, cx| {
///     if left > 0 {
///         cx.schedule(left - 1, cx.now() + 10);
///     }
/// })?;
/// assert_eq!(executor.now(), 30);
/// # Ok::<(), cotick::Error>(())
/// ```
///
/// A batch is in FIFO order: events from the [`queue`](Self::queue) first, then follow-ups by their
/// parents' places in earlier batches. That order, and so the follow-ups and the results, is the
/// same on any number of threads. State that the closure shares is the closure's own affair; a
/// [`Simulation`](crate::Simulation) keeps state deterministic too.
///
/// Batches that are too cheap to gain from threads run inline, so handlers must not wait for each other.
///
/// # Cost
///
/// An event costs an enqueue and a dequeue, as in a [`SortedEventQueue`](crate::SortedEventQueue), or
/// as in a [`ConcurrentEventQueue`] if it comes through the `queue`. Reading the time or a count takes
/// no longer with more events. The memory of a burst is given back as the run goes on.
pub struct Executor<E, T: Time = u64> {
    core: Core<E, E, T>,
    /// Each worker reports the nanoseconds that it was busy.
    team: Team<f64>,
    workers: Vec<Worker<E, T>>,
    /// The workers that may hold events are the first this many. It is at least 1.
    in_use: usize,
    /// The latest share. Between batches it belongs to the first worker.
    last_share: ShareId,
    /// The outside events of the current batch.
    arrivals: Scratch<Queued<E>>,
    costs: CostModel,
    /// Whether the last batch was so wide that the workers should gather the next in parallel.
    gathers_in_parallel: bool,
    trim_clock: TrimClock,

    // Used within one parallel batch, and kept for their memory.
    parts: Vec<Scratch<Queued<E>>>,
    heads: Heads,
    busy: Vec<f64>,
}

impl<E: Send> Executor<E> {
    /// An empty executor at time 0, with `u64` times, on rayon's global pool.
    ///
    /// For another type of time, write `Executor::<_, Nanos>::default()`.
    pub fn new() -> Self {
        Self::default()
    }
}

impl<E: Send, T: Time> Default for Executor<E, T> {
    fn default() -> Self {
        Self {
            core: Core::default(),
            team: Team::default(),
            workers: vec![Worker::default()],
            in_use: 1,
            last_share: OUTSIDE.saturating_add(1),
            arrivals: Scratch::new(),
            costs: CostModel::default(),
            gathers_in_parallel: false,
            trim_clock: TrimClock::default(),
            parts: Vec::new(),
            heads: Heads::new(),
            busy: Vec::new(),
        }
    }
}

/// Setting up.
impl<E: Send, T: Time> Executor<E, T> {
    /// As [`Simulation::threads`](crate::Simulation::threads).
    #[must_use]
    pub fn threads(mut self, threads: usize) -> Self {
        self.team.use_threads(threads);
        self
    }

    /// As [`Simulation::pool`](crate::Simulation::pool).
    #[must_use]
    pub fn pool(mut self, pool: Arc<ThreadPool>) -> Self {
        self.team.use_pool(pool);
        self
    }

    /// Sets how batches are spread over the threads. Tests use it to keep cheap batches parallel.
    #[must_use]
    pub fn placement(mut self, placement: Placement) -> Self {
        self.team.placement = placement;
        self
    }

    /// As [`Simulation::round_limit`](crate::Simulation::round_limit).
    #[must_use]
    pub fn round_limit(mut self, rounds: u32) -> Self {
        self.core.clock.rules.round_limit = Some(rounds.max(1));
        self
    }
}

/// Running. Each of these uses the calling thread as a worker, and blocks it until the others are
/// done, so `handler` may borrow from the caller.
impl<E: Send, T: Time> Executor<E, T> {
    /// Runs until no event is pending, or a handler stops the run.
    ///
    /// # Errors
    ///
    /// The first failure in event order. [`Error`] says what has run, and how to go on.
    pub fn run(
        &mut self,
        handler: impl Fn(E, &mut ExecutorContext<'_, E, T>) + Sync,
    ) -> Result<Outcome, Error<T>> {
        self.drive(Limit::Empty, None, handler, &mut Vec::new())
    }

    /// Runs every event before `time`, which then becomes the current time. If it has passed,
    /// nothing happens.
    ///
    /// # Errors
    ///
    /// As [`run`](Self::run).
    pub fn run_until(
        &mut self,
        time: T,
        handler: impl Fn(E, &mut ExecutorContext<'_, E, T>) + Sync,
    ) -> Result<Outcome, Error<T>> {
        self.drive(Limit::Before(time), None, handler, &mut Vec::new())
    }

    /// As [`run_until`](Self::run_until), for `delay` from now.
    ///
    /// # Errors
    ///
    /// As [`run`](Self::run), and if the delay is negative or overflows.
    pub fn run_for(
        &mut self,
        delay: T::Delay,
        handler: impl Fn(E, &mut ExecutorContext<'_, E, T>) + Sync,
    ) -> Result<Outcome, Error<T>> {
        self.run_until(self.core.after(delay)?, handler)
    }

    /// As [`run_until`](Self::run_until), but pauses if `go_on` returns `false`. That is asked between
    /// batches, so at least one runs.
    ///
    /// # Errors
    ///
    /// As [`run`](Self::run).
    pub fn run_while(
        &mut self,
        time: T,
        mut go_on: impl FnMut() -> bool,
        handler: impl Fn(E, &mut ExecutorContext<'_, E, T>) + Sync,
    ) -> Result<Outcome, Error<T>> {
        self.drive(
            Limit::Before(time),
            Some(&mut go_on),
            handler,
            &mut Vec::new(),
        )
    }

    /// Runs the next batch. [`Outcome::Empty`] means there was none.
    ///
    /// # Errors
    ///
    /// As [`run`](Self::run).
    pub fn step(
        &mut self,
        handler: impl Fn(E, &mut ExecutorContext<'_, E, T>) + Sync,
    ) -> Result<Outcome, Error<T>> {
        self.step_into(&mut Vec::new(), handler)
    }

    /// As [`step`](Self::step), and appends what the handlers return to `results`, in FIFO order.
    ///
    /// ```
    /// let mut executor = cotick::Executor::new();
    /// for n in 1..=3 {
    ///     executor.queue().enqueue(n, 7);
    /// }
    /// let mut squares = Vec::new();
    /// executor.step_into(&mut squares, |n: u32, _| n * n)?;
    /// assert_eq!((executor.now(), squares), (7, vec![1, 4, 9]));
    /// # Ok::<(), cotick::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`run`](Self::run). `results` then lacks only those of handlers that panicked.
    pub fn step_into<R: Send>(
        &mut self,
        results: &mut Vec<R>,
        handler: impl Fn(E, &mut ExecutorContext<'_, E, T>) -> R + Sync,
    ) -> Result<Outcome, Error<T>> {
        self.drive(Limit::OneBatch, None, handler, results)
    }

    #[inline]
    fn drive<R: Send>(
        &mut self,
        limit: Limit<T>,
        go_on: Option<&mut dyn FnMut() -> bool>,
        handler: impl Fn(E, &mut ExecutorContext<'_, E, T>) -> R + Sync,
        results: &mut Vec<R>,
    ) -> Result<Outcome, Error<T>> {
        self.trim_clock.count_run();
        self.trim_if_due();
        drive(
            &mut Running {
                executor: self,
                handler,
                results,
            },
            limit,
            go_on,
        )
    }
}

/// Input and output.
impl<E: Send, T: Time> Executor<E, T> {
    /// The queue through which any thread can schedule events, during a run too.
    ///
    /// They stay there, and can be cancelled, until their batch begins, and then go first in it. One
    /// whose time has begun runs at the next that has not, and is counted as [late](Stats::late).
    pub fn queue(&self) -> &Arc<ConcurrentEventQueue<E, T>>
    where
        E: 'static,
    {
        self.core.queue()
    }

    /// Schedules an event between runs, behind the follow-ups so far. It is cheaper than the
    /// [`queue`](Self::queue), and can name a phase, but gives no key.
    ///
    /// # Errors
    ///
    /// Hands the event back if the time has passed or overflows.
    #[inline]
    pub fn schedule(&mut self, event: E, when: impl Into<When<T>>) -> Result<(), Failure<E, T>> {
        match self.core.clock.check(when.into()) {
            Ok(due) => {
                self.workers[0]
                    .agenda
                    .push(due, Some((self.last_share, event)));
                Ok(())
            }
            Err(fault) => Err(self.core.refuse(fault, Some(event))),
        }
    }

    /// The time of the last batch, or the time that a run has reached since.
    pub fn now(&self) -> T {
        self.core.now()
    }

    /// The time of the batch that would run next.
    pub fn next_time(&self) -> Option<T> {
        self.core.next_time(self.next_held())
    }

    /// The number of pending events, with those in the [`queue`](Self::queue).
    pub fn pending(&self) -> usize {
        self.core.queued()
            + self
                .workers
                .iter()
                .map(|worker| worker.agenda.len())
                .sum::<usize>()
    }

    /// Takes all failures of the last run, in event order, with the events that they refused. The
    /// run returned only the first. The next run discards them.
    pub fn drain_failures(&mut self) -> impl Iterator<Item = Failure<E, T>> {
        self.core.failures.drain(..).map(|failure| failure.value)
    }

    /// Counts over all runs so far.
    pub fn stats(&self) -> &Stats {
        &self.core.stats
    }
}

impl<E: Send, T: Time> fmt::Debug for Executor<E, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut executor = f.debug_struct("Executor");
        executor
            .field("now", &self.now())
            .field("pending", &self.pending())
            .finish_non_exhaustive()
    }
}
