//! Which rayon pool a team's helpers run on.

use std::error::Error;
use std::sync::{Arc, LazyLock, Weak};

use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::engine::team::backlog::{Backlog, Submission, Task};

pub(super) enum Pool {
    /// The pool that the calling thread belongs to, or else the global one.
    Current,
    /// A private pool that is not built yet, or that a team of one does not need.
    Unbuilt,
    /// A private pool or the user's. The backlog is looked up when it is first needed.
    Given(Arc<ThreadPool>, Option<Arc<Backlog>>),
}

impl Pool {
    /// Builds a private pool for a team of `threads`, the caller among them.
    pub(super) fn build(threads: usize) -> Result<Self, String> {
        let pool = ThreadPoolBuilder::new()
            .num_threads(threads - 1)
            .thread_name(|index| format!("cotick-{}", index + 1))
            .build()
            .map_err(|error| format!("{threads} threads could not be started: {error}"))?;
        Ok(Self::Given(Arc::new(pool), Some(Arc::default())))
    }

    /// Queues `task`, unless there is no other thread to run it. This does not use a rayon scope,
    /// which would wait for a busy pool to start each job.
    pub(super) fn submit(&mut self, task: Arc<dyn Task>) -> Option<Submission> {
        match self {
            Self::Current if current_size() > 1 => {
                Some(current_backlog().submit(task, |job| rayon::spawn(|| job.run())))
            }
            Self::Current | Self::Unbuilt => None,
            Self::Given(pool, backlog) => {
                let backlog = backlog.get_or_insert_with(|| backlog_of(pool)).clone();
                Some(backlog.submit(task, |job| pool.spawn(|| job.run())))
            }
        }
    }
}

/// The threads of the current pool. Outside any pool this starts the global one, after which the
/// user can no longer configure it. If that cannot start, the answer is 1.
pub(super) fn current_size() -> usize {
    static GLOBAL_SIZE: LazyLock<usize> = LazyLock::new(start_global_pool);
    match rayon::current_thread_index() {
        Some(_) => rayon::current_num_threads(),
        None => *GLOBAL_SIZE,
    }
}

fn start_global_pool() -> usize {
    // Rayon's implicit start panics on failure, where `build_global` returns the cause. WebAssembly
    // keeps the implicit start, which alone falls back to a pool of the calling thread.
    let fails = |error: rayon::ThreadPoolBuildError| error.source().is_some();
    if !cfg!(target_family = "wasm") && ThreadPoolBuilder::new().build_global().is_err_and(fails) {
        return 1;
    }
    // After somebody else's failed attempt, rayon says "already built" above, and panics here.
    std::panic::catch_unwind(rayon::current_num_threads).unwrap_or(1)
}

/// Rayon gives the current pool no identity, but a thread never changes pools. So each pool thread
/// has a backlog, and all other threads share that of the global pool.
fn current_backlog() -> Arc<Backlog> {
    static GLOBAL: LazyLock<Arc<Backlog>> = LazyLock::new(Arc::default);
    thread_local!(static OWN: Arc<Backlog> = Arc::default());
    match rayon::current_thread_index() {
        Some(_) => OWN.with(Arc::clone),
        None => GLOBAL.clone(),
    }
}

/// The backlog that all teams on the user's `pool` share.
fn backlog_of(pool: &Arc<ThreadPool>) -> Arc<Backlog> {
    static BACKLOGS: Mutex<Vec<(Weak<ThreadPool>, Arc<Backlog>)>> = Mutex::new(Vec::new());
    let mut backlogs = BACKLOGS.lock();
    backlogs.retain(|(pool, _)| pool.strong_count() > 0);
    let pool = Arc::downgrade(pool);
    if let Some((_, backlog)) = backlogs.iter().find(|(known, _)| known.ptr_eq(&pool)) {
        return backlog.clone();
    }
    let backlog = Arc::<Backlog>::default();
    backlogs.push((pool, backlog.clone()));
    backlog
}
