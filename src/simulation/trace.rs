//! The trace of chosen entities' events.

use std::collections::BTreeSet;
use std::fmt;

use super::key::Name;
use super::state::item::Action;
use crate::engine::error::catch;
use crate::engine::id::EntityId;
use crate::engine::moment::Moment;
use crate::time::Time;

/// An event that a [traced](crate::Simulation::trace) entity handled. `Display` prints it on one line.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct TracedEvent<T = u64> {
    /// When it ran.
    pub time: T,
    /// The phase that it ran in.
    pub phase: u8,
    /// Who scheduled it: [`EntityId::SERIAL`] for the owner or a serial event. It is `None` for an
    /// outside event, and for one with no key that was sent before the trace began.
    pub sender: Option<EntityId>,
    /// Who handled it.
    pub receiver: EntityId,
    /// The event, as `Debug` prints it.
    pub event: String,
}

impl<T: Time> fmt::Display for TracedEvent<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "at {:?}", self.time)?;
        if self.phase > 0 {
            write!(f, " in phase {}", self.phase)?;
        }
        write!(f, ", {} got {}", self.receiver, self.event)?;
        match self.sender {
            Some(EntityId::SERIAL) => f.write_str(" from the owner"),
            Some(sender) => write!(f, " from {sender}"),
            None => Ok(()),
        }
    }
}

/// Which entities are traced.
pub(crate) struct Tracer<E> {
    ids: BTreeSet<EntityId>,
    print: fn(&E) -> String,
}

impl<E> Tracer<E> {
    /// `None` if there are no ids.
    pub(crate) fn new(ids: BTreeSet<EntityId>) -> Option<Self>
    where
        E: fmt::Debug,
    {
        let print = |event: &E| format!("{event:?}");
        (!ids.is_empty()).then_some(Self { ids, print })
    }

    pub(crate) fn has(&self, id: EntityId) -> bool {
        self.ids.contains(&id)
    }

    /// The line for an item that is about to run in `batch`, if it is a traced entity's event.
    pub(crate) fn describe<T: Time>(
        &self,
        name: Name,
        action: &Action<E, T>,
        batch: Moment,
    ) -> Option<TracedEvent<T>> {
        let event = action.event().filter(|_| self.has(name.entity()))?;
        // Looking must not change the run, so a `Debug` that panics is no failure.
        let event = catch::<_, T>(|| (self.print)(event));
        Some(TracedEvent {
            time: batch.time(),
            phase: batch.phase(),
            sender: name.sender(),
            receiver: name.entity(),
            event: event.unwrap_or_else(|_| "(its Debug panicked)".into()),
        })
    }
}
