//! Runs a batch's multicasts: each as a whole, or where that will not do, as a plain event for each member.

use std::sync::atomic::Ordering::Relaxed;

use super::Context;
use super::fan_out::NO_MEMBER;
use super::order::Sorter;
use crate::engine::error::catch;
use crate::prefetch::prefetch_all;
use crate::queue::calendar::Entry;
use crate::simulation::key::Name;
use crate::simulation::model::{Entity, World};
use crate::simulation::state::body::{Body, SlotRef};
use crate::simulation::state::item::{Action, Named};
use crate::simulation::state::multicast::Part;
use crate::simulation::state::roster::Roster;

/// `is_last_in_batch` searches each later multicast. With more than this many, it is cheaper to
/// turn them into plain events.
const MOST_SEARCHED: usize = 8;

impl<M: Entity<W>, W: World> Context<'_, M, W> {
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
        self.fetch_multicasts();
        fan_out(self, roster, &part);
        self.next_member = NO_MEMBER;
        self.drop_part(part);
        if self.must_expand() {
            self.expand_multicasts(roster);
            self.batch.sort(sorter, self.own.clone());
        }
    }

    /// Starts to bring the next multicast's members into the cache, and the one after it.
    #[inline]
    fn fetch_multicasts(&self) {
        let part = |body: &Body<M::Event>| match self.queue.table.get(body.slot()?)? {
            (_, Action::Multicast(part)) => Some(&**part),
            _ => None,
        };
        let mut parts = self.batch.later_multicasts().take(2).filter_map(part);
        if let Some(next) = parts.next() {
            next.multicast.members.fetch(&next.ids);
        }
        parts.for_each(prefetch_all);
    }

    fn drop_part(&mut self, part: Box<Part<M::Event>>) {
        if let Err(fault) = catch(|| drop(part)) {
            self.record_failure(fault, None, None);
        }
    }

    /// About how many members the batch's multicasts have between them.
    pub(crate) fn members(&self, roster: &Roster<M>) -> u64 {
        let members = |Entry { value, .. }: &Entry<Body<M::Event>>| match self
            .queue
            .table
            .get(value.slot().filter(|_| value.is_batch_wide())?)?
        {
            (_, Action::Multicast(part)) => {
                Some(part.multicast.members.len().unwrap_or(roster.len() as u64))
            }
            _ => None,
        };
        self.batch.entries.iter().filter_map(members).sum()
    }

    /// Whether the multicasts that are left in the batch must become plain events.
    pub(crate) fn must_expand(&self) -> bool {
        let shared = self.shared;
        shared.fan_out.get().is_none()
            || shared.shuffle.is_some()
            || shared.tracer.is_some()
            || self.batch.was_searched.load(Relaxed)
                && self.batch.later_multicasts().len() > MOST_SEARCHED
    }

    /// Replaces the batch by what has yet to run, with an entry for each member of a multicast. It must
    /// then be sorted again.
    #[cold]
    pub(crate) fn expand_multicasts(&mut self, roster: &Roster<M>) {
        let mut bodies = Vec::new();
        while let Some(body) = self.batch.pop().map(Body::take) {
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
}
