//! A run's end of its concurrent queue.

use std::sync::Arc;

use crate::{ConcurrentEventQueue, Time};

type Queue<A, T> = ConcurrentEventQueue<A, T>;
type Drain<A, T> = fn(&Queue<A, T>, T, &mut dyn FnMut(T, A));

/// The skiplist needs `'static` events. Its calls are captured when the queue is first asked for, so
/// that a model that never asks can have events that borrow.
pub(crate) struct Inbox<A, T> {
    pub(crate) queue: Arc<Queue<A, T>>,
    min_time: fn(&Queue<A, T>) -> Option<T>,
    drain_through: Drain<A, T>,
}

impl<A: Send + 'static, T: Time> Default for Inbox<A, T> {
    fn default() -> Self {
        Self {
            queue: Arc::default(),
            min_time: Queue::min_time,
            drain_through: |queue, time, sink| queue.drain_through(time, sink),
        }
    }
}

impl<A, T> Clone for Inbox<A, T> {
    fn clone(&self) -> Self {
        Self {
            queue: self.queue.clone(),
            ..*self
        }
    }
}

impl<A, T> Inbox<A, T> {
    #[inline(always)]
    pub(crate) fn looks_empty(&self) -> bool {
        self.queue.looks_empty()
    }

    #[inline(always)]
    pub(super) fn min_time(&self) -> Option<T> {
        if self.looks_empty() {
            None
        } else {
            (self.min_time)(&self.queue)
        }
    }

    pub(super) fn drain_through(&self, time: T, mut sink: impl FnMut(T, A)) {
        (self.drain_through)(&self.queue, time, &mut sink);
    }
}
