//! Runs numbered jobs on all cores, and hands their results over in order.
//!
//! A worker claims a chunk of jobs, and in the same step puts the receiving end of a channel for that
//! chunk into a bounded queue. The caller reads those in turn. So results come in order, workers cannot
//! run far ahead, and dropping the queue stops them.

use std::convert::Infallible;
use std::ops::{ControlFlow, Range};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use rayon::ThreadPoolBuilder;

use crate::clock::Instant;

/// Chunks grow until they take this long, which hides the cost of handing them over.
const CHUNK_TIME: Duration = Duration::from_millis(1);
const MOST_JOBS_IN_CHUNK: u64 = 128;
/// How many chunks for each worker may be finished while an earlier one is still running.
const CHUNKS_AHEAD: usize = 256;
const MOST_THREADS: usize = 1024;

/// Runs numbered jobs on all cores, and hands their results over in order.
///
/// What the caller sees is what a plain loop would give, early stops and panics included.
///
/// ```
/// use cotick::study::Runner;
/// use std::ops::ControlFlow::{Break, Continue};
///
/// assert_eq!(Runner::new().map(0..4, |seed| seed * seed), [0, 1, 4, 9]);
///
/// let first = Runner::new().try_for_each(
///     0..u64::MAX,
///     |seed| seed * seed > 1000,
///     |seed, failed| if failed { Break(seed) } else { Continue(()) },
/// );
/// assert_eq!(first, Break(32));
/// ```
///
/// Each job runs in a rayon pool that has its share of the threads. So a simulation with default
/// settings stays on one thread, unless there are fewer jobs than threads.
#[derive(Clone, Copy, Debug, Default)]
pub struct Runner {
    threads: usize,
}

impl Runner {
    /// A runner with as many threads as the current rayon pool.
    pub fn new() -> Self {
        Self::default()
    }

    /// Runs on at most this many threads, and on fewer if the system gives no more. 0 is the default.
    #[must_use]
    pub fn threads(self, threads: usize) -> Self {
        Self { threads }
    }

    /// The result of `job` for each of `numbers`, in order.
    ///
    /// # Panics
    ///
    /// With the panic of the first job in order that has one.
    pub fn map<R: Send>(&self, numbers: Range<u64>, job: impl Fn(u64) -> R + Sync) -> Vec<R> {
        let mut results = Vec::new();
        let ControlFlow::Continue(()) = self.try_for_each(numbers, job, |_, result| {
            results.push(result);
            ControlFlow::<Infallible>::Continue(())
        });
        results
    }

    /// Runs `job` for each of `numbers`, and gives each number and result to `consume`, until that breaks.
    ///
    /// `consume` runs on the calling thread, in order, as results come in, so it can also show progress.
    /// After a break, jobs that workers have claimed are finished, and their results dropped. Memory does
    /// not grow with the number of jobs.
    ///
    /// # Panics
    ///
    /// With a job's panic, when `consume` would have been given its result.
    pub fn try_for_each<R: Send, B>(
        &self,
        mut numbers: Range<u64>,
        job: impl Fn(u64) -> R + Sync,
        mut consume: impl FnMut(u64, R) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        let threads = match self.threads {
            0 => rayon::current_num_threads(),
            threads => threads.min(MOST_THREADS),
        };
        let workers = threads.min(numbers.size_hint().0);
        let (queue, chunks) = sync_channel(workers * CHUNKS_AHEAD);
        let backlog = Backlog {
            unclaimed: Mutex::new((numbers.clone(), Some(queue))),
            workers: workers as u64,
        };
        // The workers are not jobs of one pool: a job that used rayon could then steal a worker's whole
        // loop, and would not finish before it.
        let start = || {
            ThreadPoolBuilder::new()
                .num_threads(threads / workers)
                .build()
                .ok()
        };
        let wanted = if (self.threads, workers) == (0, 1) {
            0
        } else {
            workers
        };
        thread::scope(|scope| {
            let started = (0..wanted).map_while(|_| {
                let (pool, work) = (start()?, || backlog.work(&job));
                let worker = move || pool.install(work);
                thread::Builder::new().spawn_scoped(scope, worker).ok()
            });
            if started.count() == 0 {
                return numbers.try_for_each(|number| consume(number, job(number)));
            }
            let results = chunks.into_iter().flatten().flatten();
            results.zip(numbers).try_for_each(|(result, number)| {
                consume(number, result.unwrap_or_else(|panic| resume_unwind(panic)))
            })
        })
    }
}

/// The results of a chunk of jobs.
type Results<R> = Vec<thread::Result<R>>;

/// The chunks that have been claimed, in order.
type Queue<R> = SyncSender<Receiver<Results<R>>>;

struct Backlog<R> {
    /// The queue is dropped with the last claim, which tells the caller that no more will come.
    unclaimed: Mutex<(Range<u64>, Option<Queue<R>>)>,
    workers: u64,
}

impl<R> Backlog<R> {
    fn work(&self, job: impl Fn(u64) -> R) {
        let mut size = 1;
        while let Some((chunk, caller)) = self.claim(size) {
            let start = Instant::now();
            let results = chunk.map(|number| catch_unwind(AssertUnwindSafe(|| job(number))));
            if caller.send(results.collect()).is_err() {
                return;
            }
            size = if start.elapsed() < CHUNK_TIME {
                MOST_JOBS_IN_CHUNK.min(size * 2)
            } else {
                size.div_ceil(2)
            };
        }
    }

    /// Blocks while the queue is full. `None` once the jobs have run out, or the caller has stopped.
    fn claim(&self, size: u64) -> Option<(Range<u64>, SyncSender<Results<R>>)> {
        let (numbers, queue) = &mut *self.unclaimed.lock();
        let (sender, receiver) = sync_channel(1);
        queue.as_ref()?.send(receiver).ok()?;
        // Chunks shrink towards the end, so that the workers finish together.
        let size = size.min((numbers.end - numbers.start).div_ceil(8 * self.workers));
        let chunk = numbers.start..numbers.start + size;
        numbers.start = chunk.end;
        queue.take_if(|_| numbers.is_empty());
        Some((chunk, sender))
    }
}
