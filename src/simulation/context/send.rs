//! How what a handler schedules is checked, and made into an entry.

use super::Context;
use super::output::Request;
use crate::engine::error::{ErrorKind, Fault};
use crate::engine::id::{EntityId, Group};
use crate::engine::moment::Moment;
use crate::engine::when::{Target, When};
use crate::simulation::key::{EventKey, Hint, Name};
use crate::simulation::model::{Entity, World};
use crate::simulation::rules::Sender;
use crate::simulation::state::body::Body;
use crate::simulation::state::group::{FEW, Members};
use crate::simulation::state::item::{Action, Item, Named};
use crate::simulation::state::multicast::{Multicast, Repetition};
use crate::time::{Ordinal, TimeError};

/// The arguments of a call off the common path. Were the event passed by itself, and so by its address, the
/// common path too would build it in memory field by field, and stall as it read that back in words.
struct Addressed<V>(EntityId, V);

impl<M: Entity<W>, W: World> Context<'_, M, W> {
    /// The check of nearly every event: two comparisons that do not depend on who it is for.
    #[inline(always)]
    pub(super) fn is_plainly_valid(&self, to: EntityId, due: Moment) -> bool {
        due.ordinal() > self.guard && to.index() < self.addressable
    }

    #[inline(always)]
    pub(super) fn sender(&self) -> Sender<'_, W::Time> {
        Sender {
            entity: Some(self.id),
            open: self.moment.next_round(),
            known: self.visible,
            rules: &self.rules,
            layout: self.layout,
        }
    }

    #[inline(always)]
    pub(super) fn check(
        &self,
        to: EntityId,
        when: When<W::Time>,
    ) -> Result<Moment, Fault<W::Time>> {
        let target = when.resolve(self.moment).map_err(ErrorKind::Time)?;
        self.sender().check(to, target)
    }

    #[inline(always)]
    pub(super) fn post(&mut self, to: EntityId, event: M::Event, when: When<W::Time>) {
        match when.resolve(self.moment) {
            Ok(target) if self.is_plainly_valid(to, target.moment()) => {
                let due = target.moment();
                self.route_plainly(due, Body::plain(to, due.phase(), event));
            }
            Ok(target) => self.post_checked(Addressed(to, event), target),
            Err(error) => self.refuse_delay(Addressed(to, event), error),
        }
    }

    #[cold]
    #[inline(never)]
    fn refuse_delay(&mut self, Addressed(to, event): Addressed<M::Event>, error: TimeError) {
        self.record_failure(ErrorKind::Time(error), Some(to), Some(event));
    }

    #[inline(never)]
    fn post_checked(&mut self, Addressed(to, event): Addressed<M::Event>, target: Target) {
        match self.sender().check(to, target) {
            Ok(due) => self.dispatch(due, self.shared.item(Some(self.id), to, event)),
            Err(fault) => self.record_failure(fault, Some(to), Some(event)),
        }
    }

    #[inline(always)]
    pub(super) fn post_keyed(
        &mut self,
        to: EntityId,
        action: Action<M::Event, W::Time>,
        when: When<W::Time>,
    ) -> EventKey {
        match when.resolve(self.moment) {
            Ok(target)
                if self.is_plainly_valid(to, target.moment())
                    && action.check(target.moment()).is_ok() =>
            {
                let (key, body) = self.store(target.moment(), to, action);
                self.route_plainly(target.moment(), body);
                key
            }
            target => {
                // Rebuilt, or the common path would return its key through memory too, and stall.
                let EventKey {
                    name,
                    slot,
                    instance,
                } = self.post_keyed_checked(Addressed(to, action), target);
                EventKey {
                    name,
                    slot,
                    instance,
                }
            }
        }
    }

    #[inline(never)]
    fn post_keyed_checked(
        &mut self,
        Addressed(to, action): Addressed<Action<M::Event, W::Time>>,
        target: Result<Target, TimeError>,
    ) -> EventKey {
        let due =
            (target.map_err(ErrorKind::Time)).and_then(|target| self.sender().check(to, target));
        match due.and_then(|due| action.check(due)) {
            Ok(due) => self.issue(due, to, action),
            Err(fault) => {
                self.record_failure(fault, Some(to), action.into_event());
                self.void_key()
            }
        }
    }

    /// Reschedules this entity's event `old`, which is in `slot`, if that is plainly valid, and can be done in place.
    #[inline(always)]
    pub(super) fn move_plainly(
        &mut self,
        old: Name,
        slot: u32,
        when: When<W::Time>,
    ) -> Option<EventKey> {
        let (id, due) = (self.id, when.resolve(self.moment).ok()?.moment());
        if !self.is_plainly_valid(id, due) || self.queue.table.action(slot)?.check(due).is_err() {
            return None;
        }
        let serials = &mut self.columns.counters_at(self.slot).keys;
        let rename = |action: &mut Action<_, _>| action.restart(id, serials, id, due);
        let (name, body) = self.queue.table.reissue(slot, due.phase(), rename)?;
        let moved = if self.is_direct && due.phase() == 0 {
            self.queue.replace_stale(old, due.ordinal(), body)
        } else {
            Err(body)
        };
        if let Err(body) = moved {
            self.queue.limit_stale(old);
            self.route_plainly(due, body);
        }
        let instance = self.shared.instance;
        Some(EventKey {
            name,
            slot,
            instance,
        })
    }

    #[inline(never)]
    pub(super) fn move_checked(
        &mut self,
        name: Name,
        hint: Hint,
        when: When<W::Time>,
    ) -> Option<EventKey> {
        let due = self.check(self.id, when);
        let action = self.queue.table.find(name, hint)?;
        let due = due.and_then(|due| action.check(due));
        let due = due
            .map_err(|fault| self.record_failure(fault, Some(self.id), None))
            .ok()?;
        let action = self.queue.cancel(name, hint)?;
        Some(self.issue(due, self.id, action))
    }

    pub(super) fn void_key(&self) -> EventKey {
        EventKey::indexed(Name::void(self.id), self.shared.instance)
    }

    /// Sends a keyed action that has been checked.
    #[inline]
    pub(super) fn issue(
        &mut self,
        due: Moment,
        to: EntityId,
        action: Action<M::Event, W::Time>,
    ) -> EventKey {
        if to == EntityId::SERIAL {
            let named = Named::issue(
                self.id,
                &mut self.columns.counters_at(self.slot).keys,
                to,
                due,
                action,
            );
            let key = EventKey::indexed(named.name, self.shared.instance);
            self.dispatch(due, Item::Named(named));
            return key;
        }
        let (key, body) = self.store(due, to, action);
        self.route(due, body);
        key
    }

    /// Puts a new keyed action in this worker's table. One for another worker moves on with the mail.
    #[inline(always)]
    fn store(
        &mut self,
        due: Moment,
        to: EntityId,
        action: Action<M::Event, W::Time>,
    ) -> (EventKey, Body<M::Event>) {
        let named = Named::issue(
            self.id,
            &mut self.columns.counters_at(self.slot).keys,
            to,
            due,
            action,
        );
        let (name, instance) = (named.name, self.shared.instance);
        let (body, slot) = self.queue.table.issue(named, due.phase());
        (
            EventKey {
                name,
                slot,
                instance,
            },
            body,
        )
    }

    /// It is out of line, so that a handler stays small enough to be inlined in [`fan_out`](super::fan_out).
    #[inline(never)]
    pub(super) fn post_multicast_once(&mut self, group: Group, event: M::Event, when: When<W::Time>)
    where
        M::Event: Clone,
    {
        if let Some(few @ [.., last]) = self.shared.groups.get(group).and_then(Members::few)
            && let Ok(due) = when.resolve(self.moment).map(Target::moment)
            && self.is_plainly_valid(EntityId::new((*last).into()), due)
        {
            for &to in few {
                self.route_plainly(
                    due,
                    Body::plain(EntityId::new(to.into()), due.phase(), event.clone()),
                );
            }
        } else {
            self.post_multicast(group, event, when, Repetition::Once);
        }
    }

    /// Returns a key if the `repetition` has one, and the call is not refused.
    #[inline(never)]
    pub(super) fn post_multicast(
        &mut self,
        group: Group,
        event: M::Event,
        when: When<W::Time>,
        repetition: Repetition<W::Time>,
    ) -> Option<EventKey>
    where
        M::Event: Clone,
    {
        let (shared, is_keyed) = (self.shared, repetition.is_keyed());
        let checked = match self
            .sender()
            .check_multicast((&shared.groups, group), when, repetition)
        {
            Ok(checked) => checked,
            Err(fault) => {
                self.record_failure(fault, None, Some(event));
                return None;
            }
        };

        let (due, members) = (checked.due, checked.members);
        if !is_keyed && (checked.is_near || members.len().is_some_and(|len| len <= FEW)) {
            for to in members.iter() {
                self.dispatch(due, shared.item(Some(self.id), to, event.clone()));
            }
            return None;
        }
        shared.use_multicasts();
        let multicast = Multicast::new(event, members.clone());
        let series = repetition.series(&multicast);
        let parts = multicast.whole(is_keyed).split(self.layout);
        let name = match repetition {
            Repetition::Once => Name::unkeyed(Some(self.id), EntityId::MULTICAST),
            _ => repetition.name(self.id, &mut self.columns.counters_at(self.slot).keys, due),
        };
        for part in parts {
            let action = Action::Multicast(part);
            self.dispatch(due, Item::Named(Named { name, action }));
        }
        if let Some(action) = series {
            self.request(Request::Series(due, Named { name, action }));
        }
        is_keyed.then(|| EventKey::indexed(name, shared.instance))
    }

    /// Sends a cancel for another entity's event.
    pub(super) fn cancel_foreign(&mut self, name: Name, hint: Hint) -> Result<(), Fault<W::Time>> {
        let (sender, to) = (self.sender(), name.entity());
        if !sender.knows(to) || name.is_void() {
            return Ok(());
        }
        let due = if self.rules.lookahead.is_none() || sender.is_colocated_with(to) {
            self.moment.without_round()
        } else if name.is_periodic() {
            // Only its receiver knows whether the next occurrence is within reach.
            return Err(ErrorKind::ForeignKey);
        } else if sender.is_near(Moment::new(name.ordinal(), 0)) {
            let time = Ordinal::from_ordinal(name.ordinal());
            return Err(ErrorKind::Lookahead { time });
        } else {
            // The event may be a rounding error short of the lookahead.
            let reach = self.rules.reach(self.moment.ordinal());
            let time = reach.map_or(name.ordinal(), |reach| reach.min(name.ordinal()));
            Moment::new(time, 0).max(self.moment.without_round())
        };
        let action = Action::Cancel(hint);
        self.dispatch(due, Item::Named(Named { name, action }));
        Ok(())
    }
}
