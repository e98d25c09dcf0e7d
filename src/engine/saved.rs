//! The part of a checkpoint that every run has.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::inbox::Inbox;
use super::{Agenda, Core, Moment};
use crate::Time;
use crate::checkpoint::{Reader, Result, Writer, ensure};

/// No run counts this far, and one that starts below it never overflows.
const MOST_COUNTED: u64 = u64::MAX / 2;
const MOST_ROUNDS: u64 = 1 << 55;

const QUEUE: &str = "the concurrent queue";

#[derive(Serialize, Deserialize)]
struct Clock<T, D> {
    time: T,
    phase: u8,
    round: u64,
    lookahead: Option<D>,
    round_limit: u32,
    events: u64,
    late: u64,
    undelivered: u64,
    /// Whether the concurrent queue follows.
    has_queue: bool,
}

impl<A, E, T> Core<A, E, T>
where
    A: Serialize + DeserializeOwned + Send + 'static,
    T: Time<Delay: Serialize + DeserializeOwned> + Serialize + DeserializeOwned,
{
    pub(crate) fn save(&self, writer: &mut Writer<'_>) -> Result {
        let queue = self.inbox.get().map(|inbox| &*inbox.queue);
        let queue = queue.filter(|queue| !queue.is_empty());
        writer.head(&Clock {
            time: self.now(),
            phase: self.open.phase(),
            round: self.open.round(),
            lookahead: self.lookahead,
            round_limit: self.round_limit,
            events: self.stats.events,
            late: self.stats.late,
            undelivered: self.stats.undelivered,
            has_queue: queue.is_some(),
        })?;
        queue.map_or(Ok(()), |queue| writer.value(queue, QUEUE))
    }

    pub(crate) fn load(reader: &mut Reader<'_>) -> Result<Self> {
        let clock: Clock<T, T::Delay> = reader.head()?;
        ensure(clock.time >= T::ZERO, "the time is before the start")?;
        ensure(clock.round_limit > 0, "the round limit is 0")?;
        let most = clock.events.max(clock.late).max(clock.undelivered);
        ensure(
            most <= MOST_COUNTED && clock.round <= MOST_ROUNDS,
            "a count is too large",
        )?;

        let mut core = Self {
            open: Moment::new(clock.time.ordinal(), clock.phase).with_round(clock.round),
            lookahead: clock.lookahead,
            round_limit: clock.round_limit,
            ..Self::default()
        };
        core.stats.events = clock.events;
        core.stats.late = clock.late;
        core.stats.undelivered = clock.undelivered;
        if clock.has_queue {
            let mut inbox = Inbox::default();
            inbox.queue = Arc::new(reader.value(QUEUE)?);
            core.inbox = inbox.into();
        }
        Ok(core)
    }

    /// The moment of a pending event that is being loaded.
    #[inline]
    pub(crate) fn due(&self, time: T, phase: u8) -> Result<Moment> {
        let due = Moment::new(time.ordinal(), phase);
        ensure(due >= self.open.without_round(), "an event is in the past")?;
        Ok(due)
    }
}

impl Moment {
    /// This moment must have round 0, and `round` must fit in 56 bits.
    #[inline]
    pub(crate) fn with_round(self, round: u64) -> Self {
        Self(self.0 | u128::from(round))
    }
}

impl<V> Agenda<V> {
    /// The values, FIFO within each moment but otherwise in no order.
    pub(crate) fn iter_unordered(&self) -> impl Iterator<Item = (Moment, &V)> {
        let later = self
            .phases
            .iter()
            .map(|(phase, calendar)| (*phase, calendar));
        let calendars = [(0, &self.main)].into_iter().chain(later);
        calendars.flat_map(|(phase, calendar)| {
            let entries = calendar.iter_unordered();
            entries.map(move |entry| (Moment::new(entry.time, phase), &entry.value))
        })
    }
}
