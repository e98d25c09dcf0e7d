//! The part of a checkpoint that every run has.

use std::sync::Arc;

use serde::Serialize;

use super::core::{self, Core};
use super::inbox::Inbox;
use super::moment::Moment;
use super::rules::Rules;
use super::window;
use crate::checkpoint::Result;
use crate::checkpoint::error::{CheckpointError, ensure};
use crate::checkpoint::rows::{Clock, Due, Head, Owner, Window};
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
        let core::Clock {
            open,
            rules,
            window,
        } = self.clock;
        // Without a lookahead it means nothing, and its count depends on the workers.
        let window = rules.lookahead.map(|_| window).unwrap_or_default();
        let clock = Clock {
            time: open.ordinal(),
            phase: open.phase(),
            round: open.round(),
            lookahead: rules.lookahead,
            round_limit: rules.round_limit,
            last_round: rules.has_last_round(open).then(|| rules.last_round.round()),
            window: Window {
                start: window.start,
                end: window.end,
                length: window.length,
                count: window.count,
            },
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
        let in_round = |round| Moment::new(clock.time, clock.phase).with_round(round);
        let is_zero = |&delay: &T::Delay| T::ZERO.try_add(delay) == Ok(T::ZERO);
        let Window {
            start,
            end,
            length,
            count,
        } = clock.window;
        let mut core = Self {
            clock: core::Clock {
                open: in_round(clock.round),
                rules: Rules {
                    lookahead: clock.lookahead.filter(|delay| !is_zero(delay)),
                    round_limit: clock.round_limit,
                    last_round: clock.last_round.map_or(Moment::NEVER, in_round),
                },
                window: window::Window {
                    start,
                    end,
                    length,
                    count,
                },
            },
            model_version: head.model_version,
            ..Self::default()
        };
        let rules = &core.clock.rules;
        let is_safe = end == 0
            || rules.lookahead.is_some() && end <= rules.window_end(T::from_ordinal(start));
        ensure(is_safe, "the window is longer than the lookahead")?;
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

impl From<Moment> for Due {
    #[inline]
    fn from(moment: Moment) -> Self {
        let (time, phase) = (moment.ordinal(), moment.phase());
        Self { time, phase }
    }
}
