//! The threads of a run: how many there are, how many a window is worth, and running a job on them.

mod backlog;
mod pool;
mod task;

use std::num::NonZero;
use std::sync::{Arc, LazyLock};

use rayon::ThreadPool;

use crate::engine::barrier::{Barrier, Helper, MAX_WORKERS};
use crate::engine::mailbox::{Mailbox, Mailboxes};
use backlog::Submission;
use pool::Pool;
use task::HelperTask;

/// How work is spread over the threads. The result never depends on it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Placement {
    /// The engine times its windows, moves work to even them out, and runs cheap or narrow ones
    /// inline. This is the one to use outside tests.
    #[default]
    Measured,
    /// Always an equal share for every thread, however little there is to do.
    Even,
    /// Shares that keep changing at random from this seed, to give a test many different ones.
    Random(u64),
}

/// The cores that the process may use, kept because asking costs several system calls.
static CORES: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, NonZero::get));

/// The nanoseconds of work in a window that a worker needs to pay for the barrier.
const MIN_WORK: f64 = 900.0;
/// The nanoseconds of work in a window that a worker needs to pay for sharing a core with another,
/// which helps only handlers that block.
const MIN_WORK_ON_SHARED_CORE: f64 = 500_000.0;

/// The calling thread and its helpers. A job returns an `R` for each worker.
///
/// Making one neither allocates nor touches rayon. The global pool is started by the first call that
/// needs to know the team's size.
pub(crate) struct Team<R> {
    /// `None` until the current rayon pool has been asked.
    size: Option<usize>,
    pool: Pool,
    /// Made by the first parallel job.
    parallel: Option<Parallel<R>>,
    pub(crate) placement: Placement,
}

struct Parallel<R> {
    barrier: Barrier<R>,
    /// For each worker, its task and the latest submission of that to the pool.
    tasks: Box<[Option<Submitted<R>>]>,
}

struct Submitted<R> {
    task: Arc<HelperTask<R>>,
    _submission: Option<Submission>,
}

impl<R> Default for Team<R> {
    fn default() -> Self {
        Self {
            size: None,
            pool: Pool::Current,
            parallel: None,
            placement: Placement::default(),
        }
    }
}

impl<R: Send + 'static> Team<R> {
    /// Runs on this many threads with a private pool, or on the current pool if it is 0.
    pub(crate) fn use_threads(&mut self, threads: usize) {
        self.parallel = None;
        (self.size, self.pool) = match threads {
            0 => (None, Pool::Current),
            _ => (Some(threads), Pool::Unbuilt),
        };
    }

    pub(crate) fn use_pool(&mut self, pool: Arc<ThreadPool>) {
        self.parallel = None;
        self.size = Some(pool.current_num_threads());
        self.pool = Pool::Given(pool, None);
    }

    /// Whether the user has said which threads to use.
    #[inline]
    pub(crate) fn is_chosen(&self) -> bool {
        !matches!(self.pool, Pool::Current)
    }

    /// The number of threads, the caller among them. This may start the global pool.
    #[inline]
    pub(crate) fn size(&mut self) -> usize {
        (*self.size.get_or_insert_with(pool::current_size)).min(MAX_WORKERS)
    }

    /// The number of threads that can run at once. This may start the global pool.
    pub(crate) fn cores(&mut self) -> usize {
        self.size().min(*CORES)
    }

    /// How many workers suit a window of `events` events and `nanos` of work. This starts the global
    /// pool only if the window is worth more than one.
    #[inline]
    pub(crate) fn workers_for(&mut self, events: f64, nanos: f64) -> usize {
        if nanos < 2.0 * MIN_WORK {
            return 1;
        }
        let on_own_cores = (*CORES).min((nanos / MIN_WORK) as usize);
        let on_shared_cores = (nanos / MIN_WORK_ON_SHARED_CORE) as usize;
        match on_own_cores
            .max(on_shared_cores)
            .min(events.round() as usize)
        {
            0 | 1 => 1,
            wanted => wanted.min(self.size()),
        }
    }

    /// Begins a run. It builds a private pool that was asked for, and never touches the global one.
    #[inline]
    pub(crate) fn prepare(&mut self) -> Result<(), String> {
        match (&self.pool, self.size) {
            // The caller may be inside another pool than it was in the last run.
            (Pool::Current, _) => self.size = None,
            (Pool::Unbuilt, Some(threads)) if threads > MAX_WORKERS => {
                return Err(format!(
                    "{threads} threads were asked for, and the limit is {MAX_WORKERS}"
                ));
            }
            (Pool::Unbuilt, Some(threads @ 2..)) => self.pool = Pool::build(threads)?,
            _ => {}
        }
        Ok(())
    }

    /// Runs `job` once on each state, in parallel, as [`Barrier::meet`] does.
    pub(crate) fn meet<S: Send, L: Send>(
        &mut self,
        states: &mut [S],
        mailboxes: &mut Mailboxes<L>,
        job: impl Fn(&mut S, Mailbox<'_, L>) -> R + Sync,
        collect: impl FnMut(usize, R),
    ) {
        let workers = states.len();
        self.parallel.take_if(|old| old.tasks.len() < workers);
        let Parallel { barrier, tasks } = self.parallel.get_or_insert_with(|| {
            // With room to grow, since a new barrier loses the helpers of the old one.
            let workers = workers.next_power_of_two();
            Parallel {
                barrier: Barrier::new(workers),
                tasks: (0..workers).map(|_| None).collect(),
            }
        });
        let spawn = |helper: Helper<R>| {
            let latest = &mut tasks[helper.worker()];
            *latest = Some(Submitted::new(latest.take(), helper, &mut self.pool));
        };
        barrier.meet(states, mailboxes, spawn, job, collect);
    }
}

impl<R: Send + 'static> Submitted<R> {
    /// Submits `helper` to the pool, in the task of the `previous` one.
    #[inline(never)]
    fn new(previous: Option<Self>, helper: Helper<R>, pool: &mut Pool) -> Self {
        let task = previous.map_or_else(|| Arc::new(HelperTask::new()), |previous| previous.task);
        task.set(Some(helper));
        let submission = pool.submit(task.clone());
        if submission.is_none() {
            // Dropping the helper lets a later epoch try again, when there may be a pool.
            task.set(None);
        }
        Self {
            task,
            _submission: submission,
        }
    }
}
