//! Tasks that wait for a pool's threads, and can be withdrawn.
//!
//! A job given to rayon stays queued for as long as the pool is busy. If each short-lived team left
//! one behind, they would pile up without limit. So a job here is tied to no task: it runs whichever
//! has waited longest, and the job of a withdrawn task serves the next to be submitted. A pool never
//! holds more of these jobs than the most tasks that have waited at once.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

pub(super) trait Task: Send + Sync {
    fn run(&self);
}

/// The waiting tasks of one pool.
#[derive(Default)]
pub(super) struct Backlog(Mutex<State>);

#[derive(Default)]
struct State {
    /// By the order of submission.
    tasks: BTreeMap<u64, Arc<dyn Task>>,
    submitted: u64,
    /// Jobs that the pool has been given and has not started. There is one for each task at least.
    jobs: usize,
}

/// Withdraws its task when dropped, unless that has started.
pub(super) struct Submission {
    backlog: Arc<Backlog>,
    key: u64,
}

/// What the pool must run, once.
pub(super) struct Job(Arc<Backlog>);

impl Backlog {
    /// Adds a task, and calls `spawn` unless the pool has a job to spare.
    pub(super) fn submit(
        self: Arc<Self>,
        task: Arc<dyn Task>,
        spawn: impl FnOnce(Job),
    ) -> Submission {
        let mut state = self.0.lock();
        let key = state.submitted;
        state.submitted += 1;
        state.tasks.insert(key, task);
        let needs_job = state.jobs < state.tasks.len();
        state.jobs += usize::from(needs_job);
        drop(state);
        if needs_job {
            spawn(Job(self.clone()));
        }
        Submission { backlog: self, key }
    }
}

impl Job {
    pub(super) fn run(self) {
        let mut state = self.0.0.lock();
        state.jobs -= 1;
        let oldest = state.tasks.pop_first();
        drop(state);
        if let Some((_, task)) = oldest {
            task.run();
        }
    }
}

impl Drop for Submission {
    fn drop(&mut self) {
        // Bound, so that it is dropped after the lock is released.
        let _task = self.backlog.0.lock().tasks.remove(&self.key);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Push(u32, Arc<Mutex<Vec<u32>>>);

    impl Task for Push {
        fn run(&self) {
            self.1.lock().push(self.0);
        }
    }

    #[test]
    fn the_job_of_a_withdrawn_task_serves_the_next() {
        let (backlog, ran) = (Arc::new(Backlog::default()), Arc::default());
        let mut jobs = Vec::new();
        let mut submit = |number| {
            let task = Arc::new(Push(number, Arc::clone(&ran)));
            backlog.clone().submit(task, |job| jobs.push(job))
        };
        (0..100).for_each(|number| drop(submit(number)));
        let _waiting = [submit(100), submit(101)];
        drop(submit(102));
        assert_eq!(jobs.len(), 3);
        jobs.into_iter().for_each(Job::run);
        assert_eq!(*ran.lock(), [100, 101]);
    }
}
