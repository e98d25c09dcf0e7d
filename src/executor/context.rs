//! What an executor's handler can do.

use std::fmt;

use crate::engine::core::Ranked;
use crate::engine::error::{Error, ErrorKind, Failure, Fault};
use crate::engine::handler_error::HandlerError;
use crate::engine::moment::Moment;
use crate::engine::rules::Rules;
use crate::engine::when::{Target, When};
use crate::executor::merge::ShareId;
use crate::executor::worker::Worker;
use crate::time::Time;

/// A handler's view of its [`Executor`](crate::Executor): the time, and scheduling.
pub struct ExecutorContext<'a, E, T: Time = u64> {
    pub(super) worker: &'a mut Worker<E, T>,
    pub(super) moment: Moment,
    /// The share that this event is in.
    pub(super) share: ShareId,
    pub(super) rules: &'a Rules<T>,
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
        match when.into().resolve(self.moment) {
            Ok(target) if target.moment().ordinal() > self.moment.ordinal() => {
                self.push(target.moment(), event)
            }
            Ok(target) => self.schedule_checked(event, target),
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
    fn schedule_checked(&mut self, event: E, target: Target) {
        match self.rules.check(target, self.moment.next_round()) {
            Ok(due) => self.push(due, event),
            Err(fault) => self.record_failure(fault, Some(event)),
        }
    }

    #[inline(always)]
    fn push(&mut self, due: Moment, event: E) {
        self.worker.agenda.push(due, Some((self.share, event)));
    }

    #[cold]
    pub(super) fn record_failure(&mut self, fault: Fault<T>, event: Option<E>) {
        let value = Failure {
            error: Error::new(fault, self.now(), None),
            event,
        };
        self.worker.failures.push(Ranked {
            moment: self.moment,
            rank: self.share.get(),
            value,
        });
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
