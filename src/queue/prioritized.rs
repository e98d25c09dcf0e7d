//! A sorted queue whose times are priorities that a function takes from the items.

use std::fmt;
use std::iter::Map;

use super::sorted::{SortedEventQueue, SortedIntoIter, SortedIter};
use crate::FloatTime;

/// One thread's queue of items by priority, least first, and first in, first out among equals.
///
/// A function gives each item's priority, once, when it is added. `-0.0` equals `0.0`, and
/// infinities are ordinary priorities. Costs are those of [`SortedEventQueue`].
///
/// `PrioritizedQueue<E>` names a queue whose function captures nothing. For one that does, make `F`
/// a `Box<dyn Fn(&E) -> f64>`.
///
/// ```
/// use cotick::PrioritizedQueue;
///
/// struct Agenda {
///     tasks: PrioritizedQueue<(&'static str, f64)>,
/// }
///
/// let mut agenda = Agenda { tasks: PrioritizedQueue::new(|task| task.1) };
/// agenda.tasks.add(("recall", 0.25))?;
/// agenda.tasks.add(("look", 0.05))?;
///
/// assert_eq!(agenda.tasks.remove_through(0.1), [("look", 0.05)]);
/// assert_eq!(agenda.tasks.first_priority(), Some(0.25));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// It is `Send` or `Sync` just when its items and its function are:
///
/// ```compile_fail,E0277
/// fn send(_: impl Send) {}
/// let scale = std::rc::Rc::new(2.0);
/// send(cotick::PrioritizedQueue::new(move |item: &f64| item * *scale));
/// ```
///
/// ```compile_fail,E0277
/// fn share(_: impl Sync) {}
/// share(cotick::PrioritizedQueue::new(std::cell::Cell::<f64>::get));
/// ```
#[derive(Clone)]
pub struct PrioritizedQueue<E, F = fn(&E) -> f64> {
    queue: SortedEventQueue<E, FloatTime>,
    priority_of: F,
}

impl<E, F: Fn(&E) -> f64> PrioritizedQueue<E, F> {
    /// An empty queue that orders its items by `priority_of`. It does not allocate.
    pub fn new(priority_of: F) -> Self {
        Self {
            queue: SortedEventQueue::new(),
            priority_of,
        }
    }

    /// Adds an item, after any others with its priority, in up to O(log n).
    ///
    /// # Errors
    ///
    /// If the priority is NaN. The error holds the item, and the queue is unchanged.
    #[inline]
    pub fn add(&mut self, item: E) -> Result<(), NanPriority<E>> {
        let Ok(priority) = FloatTime::new((self.priority_of)(&item)) else {
            return Err(NanPriority(item));
        };
        self.queue.enqueue(item, priority);
        Ok(())
    }
}

impl<E, F> PrioritizedQueue<E, F> {
    /// Drops the first item that equals this one and says whether there was one, in O(n).
    pub fn remove(&mut self, item: &E) -> bool
    where
        E: PartialEq,
    {
        self.queue.remove(item).is_some()
    }

    /// Removes, in order, the items whose priority is at most this one, in up to O(log n) each.
    ///
    /// No priority is at most NaN.
    pub fn remove_through(&mut self, priority: f64) -> Vec<E> {
        let Ok(last) = FloatTime::new(priority) else {
            return Vec::new();
        };
        self.queue.drain_through(last).map(item).collect()
    }

    /// The least priority of any item, in O(1).
    #[inline]
    pub fn first_priority(&self) -> Option<f64> {
        self.queue.min_time().map(FloatTime::get)
    }

    /// The least priority of any item that is strictly above this one, in O(log n).
    ///
    /// No priority is above NaN. It takes `&mut self` because it sorts the part that it looks at.
    pub fn first_priority_after(&mut self, priority: f64) -> Option<f64> {
        let next = self.queue.next_time_after(FloatTime::new(priority).ok()?);
        next.map(FloatTime::get)
    }

    /// The items in order, at the cost of [`SortedEventQueue::iter`].
    pub fn iter(&self) -> Items<SortedIter<'_, E, FloatTime>, &E> {
        self.queue.iter().map(item)
    }

    /// The number of items, in O(1).
    pub fn len(&self) -> usize {
        self.queue.len()
    }

    /// Whether there are no items, in O(1).
    pub fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    /// Drops all the items and frees the queue's memory, in O(n).
    pub fn clear(&mut self) {
        self.queue.clear();
    }
}

/// An iterator of (priority, item) pairs, without the priorities.
type Items<Pairs, E> = Map<Pairs, fn((FloatTime, E)) -> E>;

fn item<E>((_, item): (FloatTime, E)) -> E {
    item
}

impl<E, F> IntoIterator for PrioritizedQueue<E, F> {
    type Item = E;
    type IntoIter = Items<SortedIntoIter<E, FloatTime>, E>;

    fn into_iter(self) -> Self::IntoIter {
        self.queue.into_iter().map(item)
    }
}

impl<'a, E, F> IntoIterator for &'a PrioritizedQueue<E, F> {
    type Item = &'a E;
    type IntoIter = Items<SortedIter<'a, E, FloatTime>, &'a E>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<E: fmt::Debug, F> fmt::Debug for PrioritizedQueue<E, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.queue.fmt(f)
    }
}

/// Writes the items in order. A function cannot be saved, so to load them read a `Vec<E>` and
/// [`add`](PrioritizedQueue::add) each to a new queue.
#[cfg(feature = "serde")]
impl<E: serde::Serialize, F> serde::Serialize for PrioritizedQueue<E, F> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self)
    }
}

/// The item that a [`PrioritizedQueue`] refused, because its priority is NaN.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct NanPriority<E>(pub E);

impl<E> NanPriority<E> {
    /// The item.
    pub fn into_inner(self) -> E {
        self.0
    }
}

// Not derived, so that `unwrap` and `?` work for items that are not `Debug`.
impl<E> fmt::Debug for NanPriority<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("NanPriority").finish_non_exhaustive()
    }
}

impl<E> fmt::Display for NanPriority<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the item's priority is NaN")
    }
}

impl<E> std::error::Error for NanPriority<E> {}
