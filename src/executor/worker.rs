//! What each of an executor's workers owns.

use crate::engine::agenda::Agenda;
use crate::engine::core::Ranked;
use crate::engine::error::Failure;
use crate::executor::merge::{Queued, ShareId};
use crate::scratch::Scratch;

/// Aligned so that no two share a cache line.
#[repr(align(128))]
pub(super) struct Worker<E, T> {
    /// The follow-ups that it has scheduled.
    pub(super) agenda: Agenda<Option<(ShareId, E)>>,
    /// Those of them that are in the current batch.
    pub(super) part: Scratch<Queued<E>>,
    /// The failures of its handlers in the current batch.
    pub(super) failures: Vec<Ranked<Failure<E, T>>>,
    /// Whether one of them has asked to stop.
    pub(super) stop: bool,
}

impl<E, T> Worker<E, T> {
    /// Whether a handler has done something that ends the run.
    #[inline(always)]
    pub(super) fn ends_run(&self) -> bool {
        self.stop || !self.failures.is_empty()
    }

    pub(super) fn trim(&mut self) {
        self.part.trim();
        (self.agenda.calendars_mut()).for_each(|(_, calendar)| calendar.trim());
    }
}

impl<E, T> Default for Worker<E, T> {
    fn default() -> Self {
        Self {
            agenda: Agenda::default(),
            part: Scratch::new(),
            failures: Vec::new(),
            stop: false,
        }
    }
}
