//! One node's timers.
//!
//! A timeout is mostly put off before it is due. So nothing is ever cancelled in the queue: an early
//! wake-up is repeated for the new time, and one that is no longer wanted is ignored.

use std::collections::BTreeMap;

pub(super) struct Timers<T>(BTreeMap<T, Deadline>);

struct Deadline {
    due: u64,
    /// The wake-up that counts. It is never after `due`.
    wake: u64,
}

pub(super) enum Wake {
    Fire,
    Again(u64),
    Stale,
}

impl<T: Ord + Clone> Timers<T> {
    pub(super) fn new() -> Self {
        Self(BTreeMap::new())
    }

    /// Returns whether a wake-up must be scheduled for `due`.
    #[inline]
    pub(super) fn set(&mut self, timer: &T, due: u64) -> bool {
        match self.0.get_mut(timer) {
            Some(deadline) if deadline.wake <= due => {
                deadline.due = due;
                false
            }
            _ => {
                self.0.insert(timer.clone(), Deadline { due, wake: due });
                true
            }
        }
    }

    pub(super) fn cancel(&mut self, timer: &T) {
        self.0.remove(timer);
    }

    #[inline]
    pub(super) fn wake(&mut self, timer: &T, now: u64) -> Wake {
        match self.0.get_mut(timer) {
            Some(deadline) if deadline.due <= now => {
                self.0.remove(timer);
                Wake::Fire
            }
            Some(deadline) if deadline.wake <= now => {
                deadline.wake = deadline.due;
                Wake::Again(deadline.due)
            }
            _ => Wake::Stale,
        }
    }
}
