//! The queue as a collection: look-ups by value, iteration and the conversions.

use std::iter::FusedIterator;
use std::vec;

use super::ConcurrentEventQueue;
use super::place::Place;
use crate::time::Time;

/// These read events in place, so they need exclusive access: another thread could take an event
/// while it was being read.
impl<E: Send + 'static, T: Time> ConcurrentEventQueue<E, T> {
    /// The events in the order in which they would be dequeued. It sorts them first, in O(*n* log *n*).
    pub fn iter(&mut self) -> impl Iterator<Item = (T, &E)> {
        (self.timeline.ordered().into_iter())
            .map(|(place, event)| (T::from_ordinal(place.time), event))
    }

    /// The time of the first event equal to `event`, at the cost of [`iter`](Self::iter).
    pub fn time_of(&mut self, event: &E) -> Option<T>
    where
        E: PartialEq,
    {
        Some(T::from_ordinal(self.place_of(event)?.time))
    }

    /// Drops the first event equal to `event`, and gives its time, at the cost of [`iter`](Self::iter).
    pub fn remove(&mut self, event: &E) -> Option<T>
    where
        E: PartialEq,
    {
        let place = self.place_of(event)?;
        (self.timeline.cancel(place.sequence())).map(|_| T::from_ordinal(place.time))
    }

    fn place_of(&mut self, event: &E) -> Option<Place>
    where
        E: PartialEq,
    {
        (self.timeline.ordered().into_iter())
            .find_map(|(place, other)| (other == event).then_some(place))
    }
}

/// Enqueues through a [`Producer`](super::Producer).
impl<E: Send + 'static, T: Time> Extend<(T, E)> for ConcurrentEventQueue<E, T> {
    fn extend<I: IntoIterator<Item = (T, E)>>(&mut self, events: I) {
        self.producer().extend(events);
    }
}

impl<E: Send + 'static, T: Time> FromIterator<(T, E)> for ConcurrentEventQueue<E, T> {
    fn from_iter<I: IntoIterator<Item = (T, E)>>(events: I) -> Self {
        let mut queue = Self::new();
        queue.extend(events);
        queue
    }
}

impl<E, T: Time> IntoIterator for ConcurrentEventQueue<E, T> {
    type Item = (T, E);
    type IntoIter = ConcurrentIntoIter<E, T>;

    fn into_iter(mut self) -> Self::IntoIter {
        let events = self.timeline.take_all().into_iter();
        let events =
            Vec::from_iter(events.map(|(place, event)| (T::from_ordinal(place.time), event)));
        ConcurrentIntoIter(events.into_iter())
    }
}

/// The events of a [`ConcurrentEventQueue`] that has been given up, in order.
#[derive(Debug)]
pub struct ConcurrentIntoIter<E, T = u64>(vec::IntoIter<(T, E)>);

impl<E, T> Iterator for ConcurrentIntoIter<E, T> {
    type Item = (T, E);

    fn next(&mut self) -> Option<(T, E)> {
        self.0.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl<E, T> ExactSizeIterator for ConcurrentIntoIter<E, T> {}

impl<E, T> FusedIterator for ConcurrentIntoIter<E, T> {}
