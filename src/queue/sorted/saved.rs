//! A sorted queue's serialized form: its events in order, and enough to keep their keys.

use std::num::NonZeroU64;

use serde::de::Error;
use serde::ser::SerializeSeq;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::SortedEventQueue;
use crate::time::{Exact, Time};

#[derive(Serialize, Deserialize)]
#[serde(rename = "SortedEventQueue")]
struct Saved<Events> {
    /// How many events the queue has ever taken.
    enqueued: u64,
    events: Events,
}

#[derive(Serialize, Deserialize)]
struct Event<E, T> {
    time: T,
    /// Its place among all the events that the queue has taken, from 1.
    number: NonZeroU64,
    event: E,
}

struct InOrder<'a, E, T>(&'a SortedEventQueue<E, T>);

impl<E: Serialize, T: Time + Serialize> Serialize for InOrder<'_, E, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut events = self.0.iter();
        let mut sequence = serializer.serialize_seq(Some(events.len()))?;
        while let Some((time, number, event)) = events.next_stamped() {
            sequence.serialize_element(&Event {
                time: Exact(time),
                number,
                event,
            })?;
        }
        sequence.end()
    }
}

/// Writes the events in order.
impl<E: Serialize, T: Time + Serialize> Serialize for SortedEventQueue<E, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Saved {
            enqueued: self.slots.inserted,
            events: InOrder(self),
        }
        .serialize(serializer)
    }
}

/// Reads a queue in which the saved queue's keys name the same events, and find them in O(log n).
impl<'de, E: Deserialize<'de>, T: Time + Deserialize<'de>> Deserialize<'de>
    for SortedEventQueue<E, T>
{
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Saved {
            enqueued,
            mut events,
        } = Saved::<Vec<Event<E, T>>>::deserialize(deserializer)?;
        events.sort_unstable_by_key(|event| event.number);
        if enqueued > u64::MAX / 2 {
            return Err(D::Error::custom(
                "the count of enqueued events is too large",
            ));
        }
        if events
            .last()
            .is_some_and(|last| last.number.get() > enqueued)
        {
            return Err(D::Error::custom(
                "an event's number is above the count of enqueued events",
            ));
        }
        if events
            .windows(2)
            .any(|pair| pair[0].number == pair[1].number)
        {
            return Err(D::Error::custom("two events have the same number"));
        }
        let events = events.into_iter();
        let events = events.map(|saved| (saved.number, saved.time.ordinal(), saved.event));
        Ok(Self::packed(enqueued, events))
    }
}
