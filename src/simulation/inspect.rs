//! Looking inside a model: what is pending, and what chosen entities have handled.

use std::fmt;

use super::Simulation;
use super::key::EventKey;
use super::model::{Entity, World};
use super::state::body::{Body, Content};
use super::state::item::Action;
use super::state::queue::LocalQueue;
use super::state::roster::Roster;
use super::trace::{TracedEvent, Tracer};
use crate::engine::drive::Backend;
use crate::engine::id::EntityId;
use crate::engine::moment::Moment;
use crate::time::Time;

/// An event that is waiting to run, from [`Simulation::pending_events`].
#[derive(Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct PendingEvent<'a, E, T = u64> {
    /// When it is due.
    pub time: T,
    /// The phase that it is due in.
    pub phase: u8,
    /// Who it is for.
    pub receiver: EntityId,
    /// The event.
    pub event: &'a E,
}

impl<E, T: Copy> Copy for PendingEvent<'_, E, T> {}

impl<E, T: Copy> Clone for PendingEvent<'_, E, T> {
    fn clone(&self) -> Self {
        *self
    }
}

/// Looking inside.
impl<M: Entity<W>, W: World> Simulation<M, W> {
    /// The number of pending events, with those in the [`queue`](Self::queue). A periodic event
    /// counts once, as does a despawn or a cancel that is on its way to another entity. A multicast
    /// counts for each member.
    pub fn pending(&self) -> usize {
        let living = self.entity_count();
        let parallel = self
            .partitions
            .iter()
            .map(|partition| partition.queue.events(living));
        let serial = self
            .owner
            .serial
            .iter()
            .map(|serial| serial.queue.events(0) + serial.batch.len() as isize);
        self.core
            .queued()
            .saturating_add_signed(parallel.chain(serial).sum())
    }

    /// The pending events in the order in which they will run, if nothing changes: by time, phase and
    /// receiver, and then FIFO. It sorts them all, so it is for finding bugs.
    ///
    /// A periodic event is listed once, and a multicast for each member. Despawns, cancels and the
    /// events in the [`queue`](Self::queue) are not.
    pub fn pending_events(
        &self,
    ) -> impl ExactSizeIterator<Item = PendingEvent<'_, M::Event, W::Time>> {
        let (open, mut all) = (self.core.clock.open, Vec::new());
        for partition in self.partitions.iter() {
            for (due, body) in partition.queue.iter_unordered() {
                list(
                    &mut all,
                    due.max(open),
                    body,
                    &partition.queue,
                    Some(&partition.roster),
                );
            }
        }
        if let Some(serial) = &self.owner.serial {
            let rest = serial
                .batch
                .iter()
                .rev()
                .map(|entry| (open.previous(), &entry.value));
            let later = serial
                .queue
                .iter_unordered()
                .map(|(due, body)| (due.max(open), body));
            for (batch, body) in rest.chain(later) {
                list(&mut all, batch, body, &serial.queue, None::<&Roster<M>>);
            }
        }
        all.sort_by_key(|&(batch, receiver, _)| (batch, receiver));
        all.into_iter()
            .map(|(batch, receiver, event)| PendingEvent {
                time: batch.time(),
                phase: batch.phase(),
                receiver,
                event,
            })
    }

    /// When a key's event is next due, or `None` if it has run or been cancelled.
    #[doc(alias = "is_pending")]
    pub fn time_of(&mut self, key: EventKey) -> Option<W::Time> {
        let hint = self.hint(key)?;
        match key.entity() {
            EntityId::MULTICAST => self.time_of_multicast(key.name),
            id => self.queue_of(id).time_of(key.name, hint),
        }
    }

    /// Starts to trace the events that these entities handle, in place of any traced so far. No ids end the
    /// trace, which then costs nothing. [`EntityId::SERIAL`] may be one, as may ids yet to be given out.
    ///
    /// ```
    /// use cotick::{Context, Entity, EntityId, Simulation, after};
    ///
    /// struct Relay;
    ///
    /// impl Entity for Relay {
    ///     type Event = &'static str;
    ///
    ///     fn handle(&mut self, word: &'static str, cx: &mut Context<Self>) {
    ///         cx.send(EntityId::new((cx.id().index() + 1) % 3), word, after(2));
    ///     }
    /// }
    ///
    /// let mut ring = Simulation::new();
    /// let ids = [(); 3].map(|()| ring.spawn(Relay));
    /// ring.trace([ids[2]]);
    /// ring.send(ids[0], "hello", 0)?;
    /// ring.run_until(5)?;
    /// let lines: Vec<_> = ring.drain_trace().map(|event| event.to_string()).collect();
    /// assert_eq!(lines, [r#"at 4, entity 2 got "hello" from entity 1"#]);
    /// # Ok::<(), cotick::Error>(())
    /// ```
    pub fn trace(&mut self, ids: impl IntoIterator<Item = EntityId>)
    where
        M::Event: fmt::Debug,
    {
        self.shared.tracer = Tracer::new(ids.into_iter().collect());
    }

    /// Takes what has been [traced](Self::trace) so far, in event order on any number of threads.
    pub fn drain_trace(
        &mut self,
    ) -> impl ExactSizeIterator<Item = TracedEvent<W::Time>> + use<M, W> {
        std::mem::take(&mut self.runtime.trace).into_iter()
    }

    /// Drops all pending serial events, and gives the moment of what would then run next.
    pub(crate) fn discard_serial_events(&mut self) -> Moment {
        self.owner.serial = None;
        Backend::next(self)
    }

    /// The first batch that can still run.
    pub(crate) fn open_moment(&self) -> Moment {
        self.core.clock.open
    }
}

/// Adds the events that an entry of `queue` stands for. A queue with multicasts has a `roster`.
fn list<'a, M, E, T: Time>(
    all: &mut Vec<(Moment, EntityId, &'a E)>,
    batch: Moment,
    body: &'a Body<E>,
    queue: &'a LocalQueue<E, T>,
    roster: Option<&Roster<M>>,
) {
    let action = match body.content() {
        Content::Plain(event) => return all.push((batch, body.receiver(), event)),
        Content::Stored(reference) => queue.table.get(reference).map(|(_, action)| action),
    };
    match (action, roster) {
        (Some(Action::Multicast(part)), Some(roster)) => {
            let event = &part.multicast.event;
            roster.for_each_member(part.members(), (&roster.columns, batch), |id| {
                all.push((batch, id, event))
            });
        }
        _ => all.extend(
            action
                .and_then(Action::event)
                .map(|event| (batch, body.receiver(), event)),
        ),
    }
}
