//! The serialized form: the events in order, with what is needed to honour their keys.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::ConcurrentEventQueue;
use super::key::Keys;
use super::loaded::Loaded;
use super::place::Place;
use crate::time::{Exact, Time};

/// Leaves a loaded queue more sequence numbers than it can ever use.
const MAX_SEQUENCE: u64 = u64::MAX / 2;

#[derive(Serialize, Deserialize)]
#[serde(rename = "ConcurrentEventQueue")]
struct Saved<Events> {
    /// As in [`Loaded`], but only those with an event here.
    issuers: Vec<(u64, u64)>,
    /// Time, key's number and event.
    events: Events,
}

/// Writes the events in order and leaves them in the queue. Their keys work on the queue that is
/// loaded as well.
///
/// Other threads may go on enqueuing, and those events may or may not be written. But an event cannot
/// be moved while it is read, so **a call that takes events out waits** until this returns; an event's
/// own `serialize` must therefore not take from the queue, or serialize it.
impl<E: Serialize, T: Time + Serialize> Serialize for ConcurrentEventQueue<E, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.with_parts(|issuers, events| {
            let issuers = issuers.to_vec();
            let events =
                Vec::from_iter(events.map(|(time, number, event)| (Exact(time), number, event)));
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
    /// Shows the issuers, and each event with its time and its key's number, in order. No event can
    /// be taken out meanwhile.
    pub(crate) fn with_parts<R>(
        &self,
        read: impl FnOnce(&[(u64, u64)], &mut dyn Iterator<Item = (T, u64, &E)>) -> R,
    ) -> R {
        self.timeline.hold(|events| {
            let mut events = events.iter().map(|&(place, (saved_as, event))| {
                let number = self.keys.number(place.sequence(), saved_as);
                (T::from_ordinal(place.time), number, event)
            });
            let issuers = (self.keys).issuers(events.clone().map(|(_, number, _)| number));
            read(&issuers, &mut events)
        })
    }
}

impl<E: Send + 'static, T: Time> ConcurrentEventQueue<E, T> {
    /// The queue that [`with_parts`](Self::with_parts) showed, or why there can be none.
    pub(crate) fn from_parts(
        issuers: Vec<(u64, u64)>,
        mut events: Vec<(T, u64, E)>,
    ) -> Result<Self, &'static str> {
        let end = issuers.last().map_or(0, |&(end, _)| end);
        if !events.is_sorted_by(|a, b| (a.0, a.1) < (b.0, b.1)) {
            return Err("the queue's events are out of order");
        }
        events.sort_unstable_by_key(|&(_, number, _)| number);
        let numbers = Vec::from_iter(events.iter().map(|&(_, number, _)| number));
        if end > MAX_SEQUENCE
            || !issuers.is_sorted_by(|a, b| a.0 < b.0)
            || !numbers.is_sorted_by(|a, b| a < b)
            || numbers.last().is_some_and(|&last| last >= end)
        {
            return Err("the queue's sequence numbers are impossible");
        }

        let mut queue = Self::new();
        queue.keys = Keys::after(Loaded::new(issuers, &numbers, &queue.timeline.log));
        let (order, mut events): (Vec<_>, Vec<_>) = ((0..).zip(events))
            .map(|(nth, (time, _, event))| (Place::new(time.ordinal(), nth), Some(event)))
            .unzip();
        queue.timeline.push_all(&order, &mut events);
        Ok(queue)
    }
}
