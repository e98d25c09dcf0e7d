//! A sorted queue to and from iterators.

use std::fmt;
use std::iter::FusedIterator;
use std::num::NonZeroU64;

use super::SortedEventQueue;
use crate::Time;
use crate::queue::calendar::Entry;

/// Borrows the events of a [`SortedEventQueue`] in order, with their times.
pub struct SortedIter<'a, E, T = u64> {
    queue: &'a SortedEventQueue<E, T>,
    // Boxed because the calendar's iterator has no name.
    entries: Box<dyn Iterator<Item = &'a Entry<usize>> + Send + Sync + 'a>,
    left: usize,
}

impl<'a, E, T: Time> SortedIter<'a, E, T> {
    pub(super) fn new(queue: &'a SortedEventQueue<E, T>) -> Self {
        Self {
            queue,
            entries: Box::new(queue.order.iter()),
            left: queue.len(),
        }
    }

    pub(super) fn next_stamped(&mut self) -> Option<(T, NonZeroU64, &'a E)> {
        self.left = self.left.checked_sub(1)?;
        loop {
            let entry = self.entries.next()?;
            if let Some((stamp, event)) = self.queue.slots.get(entry.value) {
                return Some((T::from_ordinal(entry.time), stamp, event));
            }
        }
    }
}

impl<'a, E, T: Time> Iterator for SortedIter<'a, E, T> {
    type Item = (T, &'a E);

    fn next(&mut self) -> Option<Self::Item> {
        self.next_stamped().map(|(time, _, event)| (time, event))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl<E, T: Time> ExactSizeIterator for SortedIter<'_, E, T> {}

impl<E, T: Time> FusedIterator for SortedIter<'_, E, T> {}

impl<E, T> fmt::Debug for SortedIter<'_, E, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SortedIter")
            .field("left", &self.left)
            .finish_non_exhaustive()
    }
}

/// Takes the events of a [`SortedEventQueue`] in order, with their times.
#[derive(Clone, Debug)]
pub struct SortedIntoIter<E, T: Time = u64>(SortedEventQueue<E, T>);

impl<E, T: Time> Iterator for SortedIntoIter<E, T> {
    type Item = (T, E);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.0.dequeue()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.0.len(), Some(self.0.len()))
    }
}

impl<E, T: Time> ExactSizeIterator for SortedIntoIter<E, T> {}

impl<E, T: Time> FusedIterator for SortedIntoIter<E, T> {}

impl<E, T: Time> IntoIterator for SortedEventQueue<E, T> {
    type Item = (T, E);
    type IntoIter = SortedIntoIter<E, T>;

    fn into_iter(self) -> Self::IntoIter {
        SortedIntoIter(self)
    }
}

impl<'a, E, T: Time> IntoIterator for &'a SortedEventQueue<E, T> {
    type Item = (T, &'a E);
    type IntoIter = SortedIter<'a, E, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

/// Enqueues (time, event) pairs, the form in which they are dequeued.
impl<E, T: Time> Extend<(T, E)> for SortedEventQueue<E, T> {
    fn extend<I: IntoIterator<Item = (T, E)>>(&mut self, pairs: I) {
        for (time, event) in pairs {
            self.enqueue(event, time);
        }
    }
}

impl<E, T: Time> FromIterator<(T, E)> for SortedEventQueue<E, T> {
    fn from_iter<I: IntoIterator<Item = (T, E)>>(pairs: I) -> Self {
        let mut queue = Self::new();
        queue.extend(pairs);
        queue
    }
}
