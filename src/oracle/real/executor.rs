//! The real `Executor`, behind the models' traits.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::{counts, fault, for_windows, refusal};
use crate::oracle::api::{Counts, Date, Fault, Note, Pace, Reply, Runner};
use crate::oracle::clock::Clock;
use crate::oracle::jobs::{self, Job, JobContext, JobOwner};
use crate::oracle::model::Model;
use crate::oracle::setup::{Setup, Trouble};
use crate::{ConcurrentKey, Executor, ExecutorContext, Outcome, Stats};

/// Runs `model`, and returns its notes and statistics.
pub fn play<T: Clock>(model: Model, setup: Setup) -> (Vec<Note<T>>, Stats) {
    setup.with_pool(|pool| {
        let mut executor = Executor::default().placement(setup.placement);
        executor = match pool {
            Some(pool) => executor.pool(pool),
            None => executor.threads(setup.threads),
        };
        if let Some(limit) = model.round_limit() {
            executor = executor.round_limit(limit);
        }
        let mut real = RealExecutor {
            executor,
            model,
            trouble: setup.trouble,
            total: 0.into(),
        };
        let notes = jobs::play(model, &mut real, model.seed);
        (notes, real.executor.stats().clone())
    })
}

struct RealExecutor<T: Clock> {
    executor: Executor<Job, T>,
    model: Model,
    trouble: Trouble,
    total: AtomicU64,
}

impl<T: Clock> JobContext<T> for ExecutorContext<'_, Job, T> {
    fn now(&self) -> (T, u8) {
        (self.now(), self.phase())
    }

    fn schedule(&mut self, job: Job, date: Date<T>) {
        self.schedule(job, date);
    }

    fn stop(&mut self) {
        self.stop();
    }
}

impl<T: Clock> Runner<Job, T> for RealExecutor<T> {
    type Ticket = ConcurrentKey;

    fn enqueue(&mut self, job: Job, time: T) -> ConcurrentKey {
        self.executor.queue().enqueue(job, time)
    }

    fn withdraw(&mut self, ticket: ConcurrentKey) -> Option<Job> {
        self.executor.queue().cancel(ticket)
    }

    fn go(&mut self, pace: Pace<T>, notes: &mut Vec<Note<T>>) -> Reply<Outcome, T> {
        let with_result = |job: Job, cx: &mut ExecutorContext<'_, Job, T>| {
            self.trouble.strike(*job.tag);
            let result = jobs::handle(self.model, job, cx);
            self.total.fetch_add(result, Relaxed);
            Note::Result(result)
        };
        let handler = |job, cx: &mut ExecutorContext<'_, Job, T>| drop(with_result(job, cx));
        let result = match pace {
            Pace::Run => self.executor.run(handler),
            Pace::Step => self.executor.step_into(notes, with_result),
            Pace::Until(end) => self.executor.run_until(end, handler),
            Pace::While(end, windows) => {
                self.executor.run_while(end, for_windows(windows), handler)
            }
        };
        result.map_err(fault)
    }

    fn failures(&mut self) -> Vec<Fault<T>> {
        let failures = self.executor.drain_failures();
        failures
            .map(|failure| refusal(failure, |job| *job.tag))
            .collect()
    }

    fn clock(&self) -> T {
        self.executor.now()
    }

    fn next_time(&mut self) -> Option<T> {
        self.executor.next_time()
    }

    fn pending(&self) -> usize {
        self.executor.pending()
    }

    fn counts(&self) -> Counts {
        counts(self.executor.stats())
    }
}

impl<T: Clock> JobOwner<T> for RealExecutor<T> {
    fn schedule(&mut self, job: Job, date: Date<T>) -> Reply<(), T> {
        let result = self.executor.schedule(job, date);
        result.map_err(|failure| Box::new(refusal(failure, |job| *job.tag)))
    }

    fn total(&self) -> u64 {
        self.total.load(Relaxed)
    }
}
