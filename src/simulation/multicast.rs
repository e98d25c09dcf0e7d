//! Groups, and multicasts by the owner: between runs, or in a serial event.

use super::Simulation;
use super::key::{EventKey, Hint, Name};
use super::model::{Entity, World};
use super::schedule::Refusal;
use super::state::body::Body;
use super::state::group::{FEW, Members};
use super::state::item::{Action, Item, Named};
use super::state::multicast::{Multicast, Repetition};
use super::state::queue::Opened;
use crate::engine::core::Ranked;
use crate::engine::error::{Error, ErrorKind, Failure, Fault, catch};
use crate::engine::id::{EntityId, Group};
use crate::engine::moment::Moment;
use crate::engine::when::When;
use crate::time::Time;

type Due<E> = (Moment, Multicast<E>);
type Withdrawn<E, T> = (Multicast<E>, Repetition<T>);

/// Groups. A multicast to a large group costs far less than a send to each member.
impl<M: Entity<W>, W: World> Simulation<M, W> {
    /// Makes a group of these entities, for [multicasts](crate::Context::multicast).
    ///
    /// An id may occur twice, and then gets two events. It need not have been given out until a
    /// multicast is made. Consecutive ids take constant memory, and others four bytes each.
    pub fn group(&mut self, ids: impl IntoIterator<Item = EntityId>) -> Group {
        self.shared.groups.insert(Members::new(ids))
    }

    /// Gives a group other members. Multicasts that have been made, periodic ones too, keep the old.
    ///
    /// # Errors
    ///
    /// If the group was freed or never made, or is [`Group::ALL`].
    pub fn set_group(
        &mut self,
        group: Group,
        ids: impl IntoIterator<Item = EntityId>,
    ) -> Result<(), Error<W::Time>> {
        self.replace_group(group, Some(Members::new(ids)))
    }

    /// Frees a group. Multicasts that have been made are still delivered, and later ones are errors.
    ///
    /// # Errors
    ///
    /// As [`set_group`](Self::set_group).
    pub fn free_group(&mut self, group: Group) -> Result<(), Error<W::Time>> {
        self.replace_group(group, None)
    }

    fn replace_group(
        &mut self,
        group: Group,
        members: Option<Members>,
    ) -> Result<(), Error<W::Time>> {
        let is_known = self.shared.groups.replace(group, members);
        is_known
            .then_some(())
            .ok_or_else(|| self.core.error(ErrorKind::UnknownGroup(group), None))
    }

    /// [Sends](Self::send) a copy of `event` to each member of `group`. One rank of a cluster sends
    /// only to its own, so all ranks make the same call.
    ///
    /// # Errors
    ///
    /// Hands the event back, and sends none, if the time has passed or overflows, the group was
    /// freed, or a member was never spawned.
    #[doc(alias = "broadcast")]
    pub fn multicast(
        &mut self,
        group: Group,
        event: M::Event,
        when: impl Into<When<W::Time>>,
    ) -> Result<(), Refusal<M, W>>
    where
        M::Event: Clone,
    {
        let (due, multicast) = self.check_multicast(group, event, when.into(), Repetition::Once)?;
        if multicast.members.len().is_none_or(|len| len > FEW) {
            let name = Name::unkeyed(Some(EntityId::SERIAL), EntityId::MULTICAST);
            self.send_parts(due, name, multicast, false);
            return Ok(());
        }
        for to in multicast.members.iter() {
            if !self.partitions.layout().is_remote(to) {
                self.enqueue(due, to, multicast.event.clone());
            }
        }
        Ok(())
    }

    /// As [`multicast`](Self::multicast), but returns a key to [cancel](Self::cancel) or
    /// [reschedule](Self::reschedule) all of it by.
    ///
    /// # Errors
    ///
    /// As `multicast`.
    pub fn multicast_keyed(
        &mut self,
        group: Group,
        event: M::Event,
        when: impl Into<When<W::Time>>,
    ) -> Result<EventKey, Refusal<M, W>>
    where
        M::Event: Clone,
    {
        let (due, multicast) =
            self.check_multicast(group, event, when.into(), Repetition::Keyed)?;
        Ok(self.issue_multicast(due, multicast, Repetition::Keyed))
    }

    /// Makes a [`multicast`](Self::multicast) at `first` and every `period` after it, in the same phase,
    /// until it is cancelled. With [`Group::ALL`], this is a tick for every entity.
    ///
    /// # Errors
    ///
    /// As `multicast`, and if the period does not advance the time.
    pub fn multicast_periodic(
        &mut self,
        group: Group,
        event: M::Event,
        first: impl Into<When<W::Time>>,
        period: <W::Time as Time>::Delay,
    ) -> Result<EventKey, Refusal<M, W>>
    where
        M::Event: Clone,
    {
        let repetition = Repetition::Every(period);
        let (due, multicast) = self.check_multicast(group, event, first.into(), repetition)?;
        Ok(self.issue_multicast(due, multicast, repetition))
    }

    fn check_multicast(
        &self,
        group: Group,
        event: M::Event,
        when: When<W::Time>,
        repetition: Repetition<W::Time>,
    ) -> Result<Due<M::Event>, Refusal<M, W>>
    where
        M::Event: Clone,
    {
        self.shared.use_multicasts();
        match self
            .sender()
            .check_multicast((&self.shared.groups, group), when, repetition)
        {
            Ok(checked) => Ok((checked.due, Multicast::new(event, checked.members.clone()))),
            Err(fault) => Err(self.core.refuse(fault, Some(event))),
        }
    }

    fn issue_multicast(
        &mut self,
        due: Moment,
        multicast: Multicast<M::Event>,
        repetition: Repetition<W::Time>,
    ) -> EventKey {
        let series = repetition.series(&multicast);
        let name = repetition.name(EntityId::SERIAL, &mut self.owner.counters.keys, due);
        self.send_parts(due, name, multicast, true);
        if let Some(action) = series {
            (self.owner.series.get_or_insert_default())
                .insert(due, Item::Named(Named { name, action }));
        }
        EventKey::indexed(name, self.shared.instance)
    }

    pub(super) fn send_parts(
        &mut self,
        due: Moment,
        name: Name,
        multicast: Multicast<M::Event>,
        is_keyed: bool,
    ) {
        self.spread_before_first_event();
        let parts = multicast.whole(is_keyed).split(self.partitions.layout());
        self.partitions.multicast(due, name, parts);
    }

    /// Sends the next occurrence of each periodic multicast that has one in the batch `first`.
    #[inline(never)]
    pub(super) fn repeat_multicasts(&mut self, first: Moment) {
        let mut due = std::mem::take(&mut self.runtime.due_series);
        self.owner
            .series
            .get_or_insert_default()
            .take(first, &mut due);
        for entry in due.drain(..) {
            let series = self.owner.series.get_or_insert_default();
            let Some(reference) = entry.value.slot() else {
                continue;
            };
            let name = series.table.get(reference).map(|(name, _)| name);
            let Opened {
                event,
                next,
                mut fault,
                ..
            } = series.open(reference, first, true);
            if let (Some(next), Some(name)) = (next, name) {
                series.push(
                    next,
                    Body::stored(EntityId::MULTICAST, next.phase(), reference, false),
                );
                if let Some(multicast) = event {
                    fault = catch(|| self.send_parts(next, name, multicast, true))
                        .err()
                        .map(Box::new);
                }
            }
            if let Some(fault) = fault {
                let value = Failure {
                    error: Error::new(*fault, first.time(), None),
                    event: None,
                };
                self.core.failures.push(Ranked {
                    moment: first,
                    rank: 0,
                    value,
                });
            }
        }
        self.runtime.due_series = due;
    }

    /// Takes back all of a keyed multicast, with its period if it has one.
    pub(super) fn withdraw_multicast(
        &mut self,
        name: Name,
    ) -> Option<Withdrawn<M::Event, W::Time>> {
        let mut found = None;
        for queue in self.partitions.queues() {
            // A move may have left a worker with several parts.
            while let Some(Action::Multicast(part)) = queue.cancel(name, Hint::INDEXED) {
                found = Some((part.multicast, Repetition::Keyed));
            }
        }
        match self
            .owner
            .series
            .as_mut()
            .and_then(|series| series.cancel(name, Hint::INDEXED))
        {
            Some(Action::Repeat(series)) => Some((series.event, Repetition::Every(series.period))),
            _ => found,
        }
    }

    pub(super) fn time_of_multicast(&mut self, name: Name) -> Option<W::Time> {
        let series = self
            .owner
            .series
            .as_mut()
            .and_then(|series| series.time_of(name, Hint::INDEXED));
        series.or_else(|| {
            self.partitions
                .queues()
                .find_map(|queue| queue.time_of(name, Hint::INDEXED))
        })
    }

    pub(super) fn reschedule_multicast(
        &mut self,
        name: Name,
        when: When<W::Time>,
    ) -> Result<Option<EventKey>, Fault<W::Time>> {
        if self.time_of_multicast(name).is_none() {
            return Ok(None);
        }
        let due = self.core.clock.check(when)?;
        let series = self
            .owner
            .series
            .as_mut()
            .and_then(|series| series.table.find(name, Hint::INDEXED));
        series.map_or(Ok(due), |series| series.check(due))?;
        let withdrawn = self.withdraw_multicast(name);
        Ok(withdrawn
            .map(|(multicast, repetition)| self.issue_multicast(due, multicast, repetition)))
    }
}
