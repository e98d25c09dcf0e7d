//! The serialized form: the events in order, with what is needed to honour their keys.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::ConcurrentEventQueue;
use super::key::Issuers;
use super::timeline::Place;
use crate::Time;

/// Leaves a loaded queue more sequence numbers than it can ever use.
const MAX_SEQUENCE: u64 = u64::MAX / 2;

#[derive(Serialize, Deserialize)]
#[serde(rename = "ConcurrentEventQueue")]
struct Saved<Events> {
    /// As in [`Issuers`], but only those with an event here.
    issuers: Vec<(u64, u64)>,
    /// Time, sequence number and event.
    events: Events,
}

struct InOrder<'a, E, T>(&'a [(Place, &'a E)], fn(u64) -> T);

impl<E: Serialize, T: Serialize> Serialize for InOrder<'_, E, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(events, time) = self;
        serializer.collect_seq(
            events
                .iter()
                .map(|(at, event)| (time(at.time), at.sequence, event)),
        )
    }
}

/// Writes the events in order and leaves them in the queue. Their keys work on the queue that is
/// loaded as well.
///
/// Other threads may go on enqueuing, and those events may or may not be written. But an event cannot
/// be moved while it is read, so **a call that takes events out waits** until this returns; an event's
/// own `serialize` must therefore not take from the queue, or serialize it.
impl<E: Serialize, T: Time + Serialize> Serialize for ConcurrentEventQueue<E, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.timeline.hold(|events| {
            let sequences = events.iter().map(|(place, _)| place.sequence);
            let issuers = self.issuers.among(sequences);
            let events = InOrder(events, T::from_ordinal);
            Saved { issuers, events }.serialize(serializer)
        })
    }
}

/// Fails if the events are out of order or their sequence numbers are impossible.
impl<'de, E, T> Deserialize<'de> for ConcurrentEventQueue<E, T>
where
    E: Deserialize<'de> + Send + 'static,
    T: Deserialize<'de> + Time,
{
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Saved::<Vec<(T, u64, E)>> { issuers, events } = Saved::deserialize(deserializer)?;
        Self::from_parts(issuers, events).map_err(Error::custom)
    }
}

impl<E, T: Time> ConcurrentEventQueue<E, T> {
    /// Shows the issuers, and each event with its time and sequence number, in order. No event can
    /// be taken out meanwhile.
    pub(crate) fn with_parts<R>(
        &self,
        read: impl FnOnce(&[(u64, u64)], &mut dyn Iterator<Item = (T, u64, &E)>) -> R,
    ) -> R {
        self.timeline.hold(|events| {
            let issuers = self.issuers.among(events.iter().map(|(at, _)| at.sequence));
            let mut events =
                (events.iter()).map(|&(at, event)| (T::from_ordinal(at.time), at.sequence, event));
            read(&issuers, &mut events)
        })
    }
}

impl<E: Send + 'static, T: Time> ConcurrentEventQueue<E, T> {
    /// The queue that [`with_parts`](Self::with_parts) showed, or why there can be none.
    pub(crate) fn from_parts(
        issuers: Vec<(u64, u64)>,
        events: Vec<(T, u64, E)>,
    ) -> Result<Self, &'static str> {
        let end = issuers.last().map_or(0, |&(end, _)| end);
        if !events.is_sorted_by(|a, b| (a.0, a.1) < (b.0, b.1)) {
            return Err("the queue's events are out of order");
        }
        if end > MAX_SEQUENCE
            || !issuers.is_sorted_by(|a, b| a.0 < b.0)
            || events.iter().any(|&(_, sequence, _)| sequence >= end)
        {
            return Err("the queue's sequence numbers are impossible");
        }

        let mut queue = Self::new();
        queue.issuers = Issuers::new(issuers);
        queue.timeline.reserve(end);
        queue.stripes.local().added(events.len());
        let mut events = events.into_iter();
        while let [(time, sequence, _), ..] = *events.as_slice() {
            let consecutive = (events.as_slice().iter().zip(sequence..))
                .take_while(|(event, expected)| (event.0, event.1) == (time, *expected))
                .count();
            let run = events.by_ref().take(consecutive).map(|(_, _, event)| event);
            (queue.timeline).publish_at(Place::new(time.ordinal(), sequence), run);
        }
        Ok(queue)
    }
}
