//! When an event may be due: the one check for owners, entities and executors.

use super::error::{ErrorKind, Fault};
use super::moment::Moment;
use super::when::Target;
use crate::time::Time;

/// Far more rounds than a real model has at one time, yet narrow ones reach it in well under a second.
const DEFAULT_ROUND_LIMIT: u32 = 1_000_000;
/// From this round on, the width of each batch is counted against `ROUND_BUDGET`.
pub(crate) const DEEP_ROUND: u64 = 16;
/// The events that an endless instant may cost before it is an error: about a second of cheap ones.
const ROUND_BUDGET: u64 = 100_000_000;

/// The share of a float time by which a send may fall short of the lookahead: 4 to 8 units in the last place.
const SEND_SLACK: f64 = 4.0 * f64::EPSILON;

/// The limits that a model has set itself.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rules<T: Time> {
    /// Never zero.
    pub(crate) lookahead: Option<T::Delay>,
    /// The user's, in place of the default rules.
    pub(crate) round_limit: Option<u32>,
    /// The batch that must be the last of its time and phase, since the rounds before were too wide.
    pub(crate) last_round: Moment,
}

impl<T: Time> Default for Rules<T> {
    fn default() -> Self {
        Self {
            lookahead: None,
            round_limit: None,
            last_round: Moment::NEVER,
        }
    }
}

impl<T: Time> Rules<T> {
    /// The moment of `target`, for a scheduler to whom `open` is the first batch that can take events.
    #[inline(always)]
    pub(crate) fn check(&self, target: Target, open: Moment) -> Result<Moment, Fault<T>> {
        let due = target.moment_from(open);
        if due > open {
            Ok(due)
        } else if due < open.without_round() {
            Err(ErrorKind::Past {
                time: due.time(),
                phase: due.phase(),
            })
        } else if open.round() >= self.rounds_at(open).into() {
            Err(ErrorKind::RoundLimit(self.rounds_at(open)))
        } else {
            Ok(due)
        }
    }

    /// How many rounds the time and phase of `moment` may have.
    #[inline]
    pub(crate) fn rounds_at(&self, moment: Moment) -> u32 {
        let limit = self.round_limit.unwrap_or(DEFAULT_ROUND_LIMIT);
        if moment.without_round() == self.last_round.without_round() {
            (self.last_round.round() + 1).min(limit.into()) as u32
        } else {
            limit
        }
    }

    /// Whether wide rounds have set the last of the time and phase of `moment`.
    pub(crate) fn has_last_round(&self, moment: Moment) -> bool {
        // `NEVER` is in the last phase of the last time.
        self.last_round != Moment::NEVER
            && self.last_round.without_round() == moment.without_round()
    }

    /// Whether [`count_batch`](Self::count_batch) must hear of this batch before the next round runs.
    #[inline(always)]
    pub(crate) fn is_deep(&self, batch: Moment) -> bool {
        batch.round() >= DEEP_ROUND && self.round_limit.is_none()
    }

    /// Notes that `batch` handled so many `events` on all workers together.
    #[inline(always)]
    pub(crate) fn count_batch(&mut self, batch: Moment, events: u64) {
        if self.is_deep(batch)
            && events.saturating_mul(batch.round()) >= ROUND_BUDGET
            && !self.has_last_round(batch)
        {
            self.last_round = batch.next_round();
        }
    }

    /// The ordinal of the time one lookahead after the ordinal `now`, if the time type has one.
    #[inline(always)]
    pub(crate) fn reach(&self, now: u64) -> Option<u64> {
        match self.lookahead {
            Some(lookahead) => {
                (T::ordinal_after(now, lookahead).ok()).or(T::INFINITY.map(T::ordinal))
            }
            None => Some(now),
        }
    }

    /// The least ordinal at which a handler at `now` may affect another entity: the reach, less what
    /// rounding may have taken.
    pub(crate) fn earliest(&self, now: T) -> Option<u64> {
        self.shortened_reach(now, SEND_SLACK)
    }

    /// The ordinal at which a window that starts at `start` must end. It is at most the
    /// [`earliest`](Self::earliest) of any later time, whichever way that is rounded.
    #[inline]
    pub(crate) fn window_end(&self, start: T) -> u64 {
        (self.shortened_reach(start, 2.0 * SEND_SLACK)).unwrap_or(u64::MAX)
    }

    #[inline(always)]
    fn shortened_reach(&self, now: T, slack: f64) -> Option<u64> {
        let reach = T::from_ordinal(self.reach(now.ordinal())?);
        Some(now.shorten(reach, slack).ordinal())
    }

    /// Why the lookahead cannot be used, if it cannot.
    #[inline]
    pub(crate) fn validate(&self) -> Result<(), String> {
        match self.lookahead {
            Some(delay) if !T::ZERO.try_add(delay).is_ok_and(|time| time >= T::ZERO) => Err(
                format!("the lookahead {delay:?} is negative, NaN or too long for the time type"),
            ),
            _ => Ok(()),
        }
    }
}
