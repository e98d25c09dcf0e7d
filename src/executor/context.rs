//! What an executor's handler can do, and the worker that it does it to.

use std::fmt;

use super::deal::{Ticket, Turn};
use crate::engine::{Agenda, Fault, HandlerError, Moment, Ranked, catch};
use crate::{Error, ErrorKind, Failure, Time, When, at};

/// The follow-ups that one worker has scheduled. Aligned so that no two share a cache line.
#[repr(align(128))]
pub(super) struct Worker<E, T> {
    pub(super) agenda: Agenda<Option<(Turn, E)>>,
    /// Its part of the current batch.
    pub(super) part: Vec<Ticket<E>>,
    pub(super) failures: Vec<Ranked<Failure<E, T>>>,
    pub(super) stop: bool,
}

impl<E, T> Default for Worker<E, T> {
    fn default() -> Self {
        Self {
            agenda: Agenda::default(),
            part: Vec::new(),
            failures: Vec::new(),
            stop: false,
        }
    }
}

/// A handler's view of its [`Executor`](crate::Executor): the time, and scheduling.
pub struct ExecutorContext<'a, E, T: Time = u64> {
    pub(super) worker: &'a mut Worker<E, T>,
    pub(super) moment: Moment,
    pub(super) turn: Turn,
    pub(super) round_limit: u32,
}

impl<E, T: Time> ExecutorContext<'_, E, T> {
    /// The time of this event.
    #[inline]
    pub fn now(&self) -> T {
        self.moment.time()
    }

    /// The phase of this event.
    #[inline]
    pub fn phase(&self) -> u8 {
        self.moment.phase()
    }

    /// Schedules a follow-up, in amortised constant time. One for the current time and phase joins
    /// the next round.
    ///
    /// If the time has passed or overflows, the handler goes on, and the run returns the
    /// [`Error`] after this batch.
    #[inline(always)]
    pub fn schedule(&mut self, event: E, when: impl Into<When<T>>) {
        match when.into().resolve(self.now()) {
            Ok(due) if due.ordinal() > self.moment.ordinal() => self.push(due, event),
            Ok(due) => self.schedule_checked(event, due.time(), due.phase()),
            Err(error) => self.record_failure(ErrorKind::Time(error), Some(event)),
        }
    }

    /// Ends the run, with [`Outcome::Stopped`](crate::Outcome::Stopped), after this batch.
    pub fn stop(&mut self) {
        self.worker.stop = true;
    }

    /// Fails with the handler's own error, or a message. The handler goes on, and the run returns
    /// [`ErrorKind::Handler`] after this batch.
    pub fn fail(&mut self, error: impl Into<Box<dyn std::error::Error + Send + Sync>>) {
        self.record_failure(ErrorKind::Handler(HandlerError::new(error)), None);
    }

    #[inline(never)]
    fn schedule_checked(&mut self, event: E, time: T, phase: u8) {
        match at(time)
            .phase(phase)
            .check(self.moment.next_round(), self.round_limit)
        {
            Ok(due) => self.push(due, event),
            Err(fault) => self.record_failure(fault, Some(event)),
        }
    }

    #[inline(always)]
    fn push(&mut self, due: Moment, event: E) {
        self.worker.agenda.push(due, Some((self.turn, event)));
    }

    #[cold]
    fn record_failure(&mut self, fault: Fault<T>, event: Option<E>) {
        let value = Failure {
            error: Error::new(fault, self.now(), None),
            event,
        };
        self.worker.failures.push(Ranked {
            moment: self.moment,
            rank: self.turn.get(),
            value,
        });
    }

    /// Handles `tickets` in order, adding to `results`.
    #[inline(never)]
    pub(super) fn handle<R>(
        &mut self,
        tickets: &mut [Ticket<E>],
        handler: &impl Fn(E, &mut ExecutorContext<'_, E, T>) -> R,
        results: &mut Vec<R>,
    ) {
        for (_, event) in tickets.iter_mut().filter_map(|ticket| ticket.value.take()) {
            match catch(|| handler(event, self)) {
                Ok(result) => results.push(result),
                Err(fault) => self.record_failure(fault, None),
            }
        }
    }
}

impl<E, T: Time> fmt::Debug for ExecutorContext<'_, E, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut context = f.debug_struct("ExecutorContext");
        context
            .field("now", &self.now())
            .field("phase", &self.phase())
            .finish_non_exhaustive()
    }
}
