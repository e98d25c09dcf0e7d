//! Where the threads come from.

use std::num::NonZero;
use std::sync::{Arc, LazyLock};

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::engine::barrier::{Barrier, Helper};
use crate::engine::mailbox::{Mailbox, Mailboxes};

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

/// Asking costs several system calls.
static CORES: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, NonZero::get));

/// A worker needs this many nanoseconds of work in a window to pay for the meeting,
const LEAST_SHARE: f64 = 900.0;
/// and this many to pay for sharing a core, which helps only handlers that block.
const LEAST_SHARE_OF_CORE: f64 = 500_000.0;

/// The calling thread and its helpers. Workers answer each meeting with an `R`.
pub(crate) struct Team<R> {
    /// 0 until the current rayon pool has been asked.
    size: usize,
    pool: Pool,
    barrier: Option<Barrier<R>>,
    pub(crate) placement: Placement,
}

enum Pool {
    Current,
    ToBuild,
    Given(Arc<ThreadPool>),
}

impl<R> Default for Team<R> {
    fn default() -> Self {
        Self {
            size: 0,
            pool: Pool::Current,
            barrier: None,
            placement: Placement::default(),
        }
    }
}

impl<R: Send + 'static> Team<R> {
    pub(crate) fn use_threads(&mut self, threads: usize) {
        self.pool = if threads == 0 {
            Pool::Current
        } else {
            Pool::ToBuild
        };
        (self.size, self.barrier) = (threads, None);
    }

    pub(crate) fn use_pool(&mut self, pool: Arc<ThreadPool>) {
        (self.size, self.barrier) = (pool.current_num_threads(), None);
        self.pool = Pool::Given(pool);
    }

    /// The number of threads, the caller among them.
    #[inline]
    pub(crate) fn size(&mut self) -> usize {
        if self.size == 0 {
            self.size = rayon::current_num_threads();
        }
        self.size.min(Barrier::<R>::MAX_WORKERS)
    }

    /// The number of threads that can run at once.
    pub(crate) fn cores(&mut self) -> usize {
        self.size().min(*CORES)
    }

    /// How many workers suit a window of `events` events and `nanos` of work.
    #[inline]
    pub(crate) fn workers_for(&mut self, events: f64, nanos: f64) -> usize {
        if nanos < 2.0 * LEAST_SHARE {
            return 1;
        }
        let on_own_cores = self.cores().min((nanos / LEAST_SHARE) as usize);
        let on_shared_cores = self.size().min((nanos / LEAST_SHARE_OF_CORE) as usize);
        on_own_cores
            .max(on_shared_cores)
            .min(events.round() as usize)
            .max(1)
    }

    #[inline]
    pub(crate) fn prepare(&mut self) -> Result<(), String> {
        if let Pool::Current = self.pool {
            // The caller may be inside another pool than it was at set-up.
            self.size = rayon::current_num_threads();
        } else if matches!(self.pool, Pool::ToBuild) && self.size > 1 {
            let (threads, most) = (self.size, Barrier::<R>::MAX_WORKERS);
            if threads > most {
                return Err(format!(
                    "{threads} threads were asked for, and the limit is {most}"
                ));
            }
            let pool = ThreadPoolBuilder::new()
                .num_threads(threads - 1)
                .thread_name(|index| format!("cotick-{}", index + 1))
                .build()
                .map_err(|error| format!("{threads} threads could not be started: {error}"))?;
            self.pool = Pool::Given(Arc::new(pool));
        }
        Ok(())
    }

    /// See [`Barrier::meet`].
    pub(crate) fn meet<S: Send, L: Send>(
        &mut self,
        states: &mut [S],
        mailboxes: &mut Mailboxes<L>,
        job: impl Fn(&mut S, Mailbox<'_, L>) -> R + Sync,
        collect: impl FnMut(usize, R),
    ) {
        // Workers outnumber threads just after the user has lowered the count.
        let workers = self.size().max(states.len());
        self.barrier.take_if(|barrier| barrier.workers() < workers);
        // Not a scope, which would wait for a busy pool to start each job.
        let spawn = |helper: Helper<R>| match &self.pool {
            Pool::Current => rayon::spawn(|| helper.run()),
            Pool::Given(pool) => pool.spawn(|| helper.run()),
            Pool::ToBuild => {}
        };
        let barrier = self.barrier.get_or_insert_with(|| Barrier::new(workers));
        barrier.meet(states, mailboxes, spawn, job, collect);
    }
}
