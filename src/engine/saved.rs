//! The part of a checkpoint that every run has.

use std::sync::Arc;

use serde::Serialize;

use super::inbox::Inbox;
use super::{Agenda, Core, Moment};
use crate::checkpoint::Result;
use crate::checkpoint::error::CheckpointError;
use crate::checkpoint::rows::{Clock, Due, Head, Owner};
use crate::checkpoint::writer::Writer;
use crate::queue::concurrent::ConcurrentEventQueue;
use crate::time::Time;

impl<A: Send + 'static, E, T: Time> Core<A, E, T> {
    /// Writes all that comes before the rows. `split` gives an arrival's receiver and event.
    pub(crate) fn save(
        &self,
        writer: &mut Writer<'_, T>,
        owner: Owner,
        world: &impl Serialize,
        split: fn(&A) -> (u64, &E),
    ) -> Result
    where
        E: Serialize,
        T::Delay: Serialize,
    {
        let clock = Clock {
            time: self.open.ordinal(),
            phase: self.open.phase(),
            round: self.open.round(),
            lookahead: self.lookahead,
            round_limit: self.round_limit,
            events: self.stats.events,
            late: self.stats.late,
            undelivered: self.stats.undelivered,
        };
        writer.head(clock, owner, world)?;
        (self.inbox.get()).map_or(Ok(()), |inbox| writer.queue(&inbox.queue, split))
    }

    /// Takes its part of `head`, and returns the rest. `join` is the inverse of `split`.
    pub(crate) fn load<W>(head: Head<E, W, T>, join: fn(u64, E) -> A) -> Result<(Self, Owner, W)> {
        let clock = head.clock;
        let mut core = Self {
            open: Moment(Moment::new(clock.time, clock.phase).0 | u128::from(clock.round)),
            lookahead: clock.lookahead,
            round_limit: clock.round_limit,
            model_version: head.model_version,
            ..Self::default()
        };
        core.stats.events = clock.events;
        core.stats.late = clock.late;
        core.stats.undelivered = clock.undelivered;
        if let Some(saved) = head.queue {
            let events = (saved.events.into_iter())
                .map(|(time, sequence, (to, event))| (time, sequence, join(to, event)));
            let queue = ConcurrentEventQueue::from_parts(saved.issuers, events.collect());
            let mut inbox = Inbox::default();
            inbox.queue = Arc::new(queue.map_err(CheckpointError::Inconsistent)?);
            core.inbox = inbox.into();
        }
        Ok((core, head.owner, head.world))
    }
}

impl From<Due> for Moment {
    #[inline]
    fn from(due: Due) -> Self {
        Self::new(due.time, due.phase)
    }
}

impl<V> Agenda<V> {
    /// The values, FIFO within each moment but otherwise in no order.
    pub(crate) fn iter_unordered(&self) -> impl Iterator<Item = (Due, &V)> {
        let later = (self.phases.iter()).map(|(phase, calendar)| (*phase, calendar));
        let calendars = [(0, &self.main)].into_iter().chain(later);
        calendars.flat_map(|(phase, calendar)| {
            calendar.iter_unordered().map(move |entry| {
                let time = entry.time;
                (Due { time, phase }, &entry.value)
            })
        })
    }
}
