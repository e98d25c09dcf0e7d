//! The oracle for `Executor`.

use super::catch;
use super::run::Plain;
use super::timeline::{Slot, Timeline};
use crate::oracle::api::{Date, Note, Reply};
use crate::oracle::clock::Clock;
use crate::oracle::jobs::{self, Job, JobContext, JobOwner};
use crate::oracle::model::Model;

pub struct PlainExecutor<T: Clock> {
    model: Model,
    pub line: Timeline<Job, Job, T>,
    total: u64,
}

impl<T: Clock> PlainExecutor<T> {
    pub fn new(model: Model) -> Self {
        let line = Timeline::new(model);
        Self {
            model,
            line,
            total: 0,
        }
    }
}

impl<T: Clock> Plain for PlainExecutor<T> {
    type Time = T;
    type Item = Job;
    type Arrival = Job;

    fn line(&self) -> &Timeline<Job, Job, T> {
        &self.line
    }

    fn line_mut(&mut self) -> &mut Timeline<Job, Job, T> {
        &mut self.line
    }

    fn held(&self) -> usize {
        self.line.items.len()
    }

    fn batch(&mut self, slot: Slot<T>, mut results: Option<&mut Vec<Note<T>>>) {
        let mut batch = self.line.arrivals(slot);
        for place in self.line.places(slot) {
            batch.extend(self.line.items.remove(&place));
        }
        self.line.begin(slot, batch.len());
        for job in batch {
            self.line.count_event();
            match catch(|| jobs::handle(self.model, job, self)) {
                Ok(result) => {
                    self.total = self.total.wrapping_add(result);
                    if let Some(results) = &mut results {
                        results.push(Note::Result(result));
                    }
                }
                Err(kind) => self.line.fail(kind, None, None),
            }
        }
    }
}

impl<T: Clock> JobContext<T> for PlainExecutor<T> {
    fn now(&self) -> (T, u8) {
        (self.line.now, self.line.phase)
    }

    fn schedule(&mut self, job: Job, date: Date<T>) {
        if let Err(fault) = JobOwner::schedule(self, job, date) {
            self.line.report(*fault);
        }
    }

    fn stop(&mut self) {
        self.line.stop = true;
    }
}

impl<T: Clock> JobOwner<T> for PlainExecutor<T> {
    fn schedule(&mut self, job: Job, date: Date<T>) -> Reply<(), T> {
        let slot = self.line.check(date);
        let slot = slot.map_err(|kind| self.line.fault(kind, None, Some(*job.tag)))?;
        self.line.push(slot, job);
        Ok(())
    }

    fn total(&self) -> u64 {
        self.total
    }
}
