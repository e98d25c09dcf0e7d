//! Hands an event to its entity, or deals with it if there is none.

use std::sync::atomic::Ordering::Relaxed;

use super::Context;
use super::order::Sorter;
use super::output::Request;
use crate::engine::error::catch;
use crate::engine::id::EntityId;
use crate::queue::calendar::Entry;
use crate::simulation::key::Name;
use crate::simulation::model::{Entity, World};
use crate::simulation::state::body::{Body, SlotRef};
use crate::simulation::state::group::Selection;
use crate::simulation::state::item::{Action, Named};
use crate::simulation::state::multicast::Part;
use crate::simulation::state::queue::Opened;
use crate::simulation::state::roster::Roster;

/// `is_last_in_batch` searches each later multicast. With more than this many, it is cheaper to
/// turn them into plain events.
const MOST_SEARCHED: usize = 8;

/// Stands for no entity in [`Context::next_member`].
pub(crate) const NO_MEMBER: u64 = u64::MAX;

impl<M: Entity<W>, W: World> Context<'_, M, W> {
    /// Makes `id` the current entity.
    #[inline(always)]
    pub(crate) fn turn_to(&mut self, id: EntityId, roster: &Roster<M>) {
        (self.id, self.slot) = (id, roster.slot(id));
    }

    /// Calls the current entity's handler. One that is not alive misses the event silently if that
    /// `was_for_all`.
    #[inline(always)]
    pub(crate) fn deliver(
        &mut self,
        roster: &mut Roster<M>,
        was_for_all: bool,
        event: impl FnOnce() -> M::Event,
    ) {
        let Some(entity) = roster.at_mut(self.slot) else {
            return self.undelivered(was_for_all, event);
        };
        if let Err(fault) = catch(|| entity.handle(event(), self)) {
            self.record_failure(fault, None, None);
        }
        if self.despawned {
            self.drop_entity(roster);
        }
    }

    #[inline(always)]
    fn undelivered(&mut self, was_for_all: bool, event: impl FnOnce() -> M::Event) {
        self.events = self.events.wrapping_sub(1);
        match catch(event) {
            Ok(event) => self.report_undelivered(was_for_all, event),
            Err(fault) => self.record_failure(fault, None, None),
        }
    }

    #[cold]
    #[inline(never)]
    fn report_undelivered(&mut self, was_for_all: bool, event: M::Event) {
        self.output.undelivered += u64::from(!was_for_all);
        let (id, now) = (self.id, self.now());
        match catch(|| {
            (!was_for_all)
                .then(move || M::undelivered(event, id, now))
                .flatten()
        }) {
            Ok(Some(record)) => self.emit(record),
            Ok(None) => {}
            Err(fault) => self.record_failure(fault, None, None),
        }
    }

    /// Drops the current entity, if it is alive.
    #[inline(never)]
    fn drop_entity(&mut self, roster: &mut Roster<M>) {
        self.despawned = false;
        let entity = roster.take(self.slot);
        if let Err(fault) = catch(|| drop(entity)) {
            self.record_failure(fault, None, None);
        }
    }

    /// The event in one of the current entity's stored items, if it holds one.
    #[inline(never)]
    pub(crate) fn open(&mut self, reference: SlotRef, roster: &mut Roster<M>) -> Option<M::Event> {
        let is_alive = roster.at(self.slot).is_some();
        if self.shared.tracer.is_some() && is_alive {
            self.trace(reference);
        }
        let Opened {
            event,
            next,
            fault,
            is_despawn,
        } = self.queue.open(reference, self.moment, is_alive);
        if let Some(next) = next {
            // The next occurrence is scheduled first, so that the handler can cancel it.
            self.route(next, Body::stored(self.id, next.phase(), reference, false));
        }
        if let Some(fault) = fault {
            self.record_failure(fault, None, None);
        }
        if is_despawn {
            self.drop_entity(roster);
        }
        self.events = self.events.wrapping_sub(event.is_none().into());
        event
    }

    #[cold]
    fn trace(&mut self, reference: SlotRef) {
        let (Some(tracer), Some((name, action))) =
            (&self.shared.tracer, self.queue.table.get(reference))
        else {
            return;
        };
        if let Some(traced) = tracer.describe(name, action, self.moment) {
            let request = self.ranked(Request::Trace(Box::new(traced)));
            self.output.requests.push(request);
        }
    }

    /// Runs a batch-wide entry: a multicast, or a cancel that has acted already.
    #[inline(never)]
    pub(crate) fn run_batch_wide(
        &mut self,
        reference: SlotRef,
        roster: &mut Roster<M>,
        sorter: &mut Sorter,
    ) {
        self.events = self.events.wrapping_sub(1);
        let action = self.queue.table.remove(reference).map(|named| named.action);
        let (Some(Action::Multicast(part)), Some(fan_out)) = (action, self.shared.fan_out.get())
        else {
            return;
        };
        fan_out(self, roster, &part);
        self.next_member = NO_MEMBER;
        self.drop_part(part);
        if self.must_expand() {
            self.expand_multicasts(roster);
            self.batch.sort(sorter, self.own.clone());
        }
    }

    fn drop_part(&mut self, part: Box<Part<M::Event>>) {
        if let Err(fault) = catch(|| drop(part)) {
            self.record_failure(fault, None, None);
        }
    }

    /// Whether the multicasts that are left in the batch must become plain events.
    pub(crate) fn must_expand(&self) -> bool {
        let shared = self.shared;
        shared.fan_out.get().is_none()
            || shared.shuffle.is_some()
            || shared.tracer.is_some()
            || self.batch.was_searched.load(Relaxed) && self.batch.multicasts_left() > MOST_SEARCHED
    }

    /// Replaces the batch by what has yet to run, with an entry for each member of a multicast. It must
    /// then be sorted again.
    #[cold]
    pub(crate) fn expand_multicasts(&mut self, roster: &Roster<M>) {
        let mut bodies = Vec::new();
        while let Some(body) = self.batch.pop() {
            self.events = self.events.wrapping_sub(1);
            match body.slot().filter(|_| body.is_batch_wide()) {
                None => bodies.push(body),
                Some(reference) => {
                    if let Some(Named {
                        name,
                        action: Action::Multicast(part),
                    }) = self.queue.table.remove(reference)
                    {
                        self.expand(name, &part, roster, &mut bodies);
                        self.drop_part(part);
                    }
                }
            }
        }
        self.events = self.events.wrapping_add(bodies.len() as u64);
        self.batch.clear();
        let time = self.moment.ordinal();
        (self.batch.entries).extend(bodies.into_iter().map(|value| Entry { time, value }));
    }

    fn expand(
        &mut self,
        name: Name,
        part: &Part<M::Event>,
        roster: &Roster<M>,
        bodies: &mut Vec<Body<M::Event>>,
    ) {
        let (mut ids, was_for_all) = (Vec::new(), part.multicast.members.len().is_none());
        roster.for_each_member(part.members(), (&self.columns, self.moment), |id| {
            ids.push(id)
        });
        for id in ids {
            self.id = id;
            match catch(|| (part.multicast.copy)(&part.multicast.event)) {
                Ok(event) => {
                    let item = self.shared.item(name.sender(), id, event);
                    let body = self.queue.store(self.moment, item);
                    bodies.push(if was_for_all { body.for_all() } else { body });
                }
                Err(fault) => self.record_failure(fault, None, None),
            }
        }
    }

    /// Stores the batch's plain events for traced entities, since only stored ones are traced. These were
    /// sent from outside, or before the trace began.
    #[cold]
    pub(crate) fn store_traced(&mut self) {
        for Entry { value, .. } in self.batch.entries.iter_mut() {
            if self
                .shared
                .tracer
                .as_ref()
                .is_some_and(|tracer| tracer.has(value.receiver()))
            {
                *value = self.queue.store_traced(self.moment, value.take());
            }
        }
    }
}

/// Hands a copy of the part's event to each of its members. The compiler sees the copy and the
/// handler together, so for a simple one this is the loop that a user would write.
pub(crate) fn fan_out<M: Entity<W, Event: Clone>, W: World>(
    cx: &mut Context<'_, M, W>,
    roster: &mut Roster<M>,
    part: &Part<M::Event>,
) {
    let event = &part.multicast.event;
    match part.members() {
        Selection::Narrow(ids) => M::deliver_to_list(cx, roster, event, ids),
        Selection::Wide(ids) => M::deliver_to_list(cx, roster, event, ids),
        Selection::Range(ids) => M::deliver_to_range(cx, roster, event, ids, false),
        Selection::Living(ids) => {
            let mut runs = smallvec::SmallVec::<[_; 8]>::new();
            roster.runs_of_all(ids, (&cx.columns, cx.moment), |run| runs.push(run));
            for ids in runs {
                M::deliver_to_range(cx, roster, event, ids, true);
            }
        }
    }
}

/// The loops of [`fan_out`]. As methods of the entity they are compiled in its codegen unit, where
/// its handler can be inlined without link-time optimisation.
trait Member<W: World>: Entity<W, Event: Clone> {
    #[inline(never)]
    fn deliver_to_list<I: Copy + Into<u64>>(
        cx: &mut Context<'_, Self, W>,
        roster: &mut Roster<Self>,
        event: &Self::Event,
        ids: &[I],
    ) {
        cx.events = cx.events.wrapping_add(ids.len() as u64);
        for (place, &id) in ids.iter().enumerate() {
            cx.next_member = ids.get(place + 1).map_or(NO_MEMBER, |&next| next.into());
            cx.turn_to(EntityId::new(id.into()), roster);
            cx.deliver(roster, false, || event.clone());
        }
    }

    #[inline(never)]
    fn deliver_to_range(
        cx: &mut Context<'_, Self, W>,
        roster: &mut Roster<Self>,
        event: &Self::Event,
        ids: std::ops::Range<u64>,
        is_for_all: bool,
    ) {
        cx.events = cx.events.wrapping_add(ids.end - ids.start);
        for id in ids {
            cx.turn_to(EntityId::new(id), roster);
            cx.deliver(roster, is_for_all, || event.clone());
        }
    }
}

impl<M: Entity<W, Event: Clone>, W: World> Member<W> for M {}
