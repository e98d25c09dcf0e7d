//! Hands a multicast's event to its members, in one tight loop.

use std::ops::Range;
use std::slice;

use smallvec::SmallVec;

use super::Context;
use crate::engine::error::catch;
use crate::engine::id::EntityId;
use crate::simulation::model::{Entity, World};
use crate::simulation::state::group::Selection;
use crate::simulation::state::multicast::Part;
use crate::simulation::state::roster::Roster;

/// Stands for no entity in [`Context::next_member`].
pub(crate) const NO_MEMBER: u64 = u64::MAX;

/// Hands a copy of the part's event to each of its members. The compiler sees the copy and the
/// handler together, so for a simple one this is the loop that a user would write.
pub(crate) fn fan_out<M: Entity<W, Event: Clone>, W: World>(
    cx: &mut Context<'_, M, W>,
    roster: &mut Roster<M>,
    part: &Part<M::Event>,
) {
    let event = &part.multicast.event;
    match part.members() {
        Selection::Narrow(ids) => M::deliver_to(cx, roster, event, List::new(ids), false),
        Selection::Range(ids) => M::deliver_to(cx, roster, event, ids, false),
        Selection::Wide(ids) => {
            // They are too rare to be worth another copy of the handler.
            for (place, &id) in ids.iter().enumerate() {
                cx.next_member = ids.get(place + 1).copied().unwrap_or(NO_MEMBER);
                M::deliver_to(cx, roster, event, id..id + 1, false);
            }
        }
        Selection::Living(ids) => {
            let mut runs = SmallVec::<[_; 8]>::new();
            roster.runs_of_all(ids, (&cx.columns, cx.moment), |run| runs.push(run));
            runs.into_iter()
                .for_each(|ids| M::deliver_to(cx, roster, event, ids, true));
        }
    }
}

/// Ascending ids.
trait Ids {
    /// Whether each is one more than the one before.
    const IS_RANGE: bool;

    fn count(&self) -> u64;

    /// It is [`NO_MEMBER`] if there is none.
    fn first(&self) -> u64;

    /// Drops the first.
    fn advance(&mut self);
}

impl Ids for Range<u64> {
    const IS_RANGE: bool = true;

    fn count(&self) -> u64 {
        self.end - self.start
    }

    #[inline(always)]
    fn first(&self) -> u64 {
        if self.is_empty() {
            NO_MEMBER
        } else {
            self.start
        }
    }

    #[inline(always)]
    fn advance(&mut self) {
        self.start += 1;
    }
}

/// It holds its first id, so that each is read once, and before the handler of the one before.
struct List<'a> {
    first: u64,
    rest: slice::Iter<'a, u32>,
}

impl<'a> List<'a> {
    fn new(ids: &'a [u32]) -> Self {
        let (first, rest) = (NO_MEMBER, ids.iter());
        let mut list = Self { first, rest };
        list.advance();
        list
    }
}

impl Ids for List<'_> {
    const IS_RANGE: bool = false;

    fn count(&self) -> u64 {
        self.rest.len() as u64 + u64::from(self.first != NO_MEMBER)
    }

    #[inline(always)]
    fn first(&self) -> u64 {
        self.first
    }

    #[inline(always)]
    fn advance(&mut self) {
        self.first = self.rest.next().map_or(NO_MEMBER, |&id| id.into());
    }
}

/// As a method of the entity, the loop is compiled in its codegen unit, where the handler can be
/// inlined without link-time optimisation.
trait Member<W: World>: Entity<W, Event: Clone> {
    #[inline(never)]
    fn deliver_to(
        cx: &mut Context<'_, Self, W>,
        roster: &mut Roster<Self>,
        event: &Self::Event,
        mut ids: impl Ids,
        is_for_all: bool,
    ) {
        cx.events = cx.events.wrapping_add(ids.count());
        while let id = ids.first()
            && id != NO_MEMBER
        {
            // Among consecutive ids, an entity is found by a subtraction.
            let (slot, run) = roster.run_from(EntityId::new(id));
            if !matches!(run, [Some(_), ..]) {
                ids.advance();
                cx.id = EntityId::new(id);
                cx.miss(is_for_all, event);
                continue;
            }
            let handled = catch(|| Self::deliver_within(cx, run, slot, event, &mut ids));
            if let Err(fault) = handled {
                cx.record_failure(fault, None, None);
            }
            if cx.despawned {
                cx.drop_entity(roster);
            }
        }
    }

    /// Delivers until a member is not alive in `run`, which starts with the first at `slot`, or one despawns.
    ///
    /// The references are arguments, and so known not to overlap, and every way out of the loop follows its
    /// writes to the context. That lets the compiler move those out of it, if the handler does not read them.
    fn deliver_within<I: Ids>(
        cx: &mut Context<'_, Self, W>,
        run: &mut [Option<Self>],
        slot: usize,
        event: &Self::Event,
        ids: &mut I,
    ) {
        let first = ids.first();
        let len = if I::IS_RANGE {
            ids.count().min(run.len() as u64) as usize
        } else {
            run.len()
        };
        let run = &mut run[..len];
        let (mut offset, Some(Some(mut entity))) = (0, run.first_mut().map(Option::as_mut)) else {
            return;
        };
        loop {
            (cx.id, cx.slot) = (EntityId::new(first + offset as u64), slot + offset);
            ids.advance();
            offset = if I::IS_RANGE {
                offset + 1
            } else {
                cx.next_member = ids.first();
                usize::try_from(ids.first() - first).unwrap_or(usize::MAX)
            };
            entity.handle(event.clone(), cx);
            match run.get_mut(offset) {
                Some(Some(next)) if !cx.despawned => entity = next,
                _ => return,
            }
        }
    }
}

impl<M: Entity<W, Event: Clone>, W: World> Member<W> for M {}

impl<M: Entity<W, Event: Clone>, W: World> Context<'_, M, W> {
    /// Deals with a multicast's event for the current entity, which is not alive.
    #[cold]
    fn miss(&mut self, is_for_all: bool, event: &M::Event) {
        match catch(|| (!is_for_all).then(|| event.clone())) {
            Ok(Some(event)) => return self.undelivered(false, event),
            Ok(None) => {}
            Err(fault) => self.record_failure(fault, None, None),
        }
        self.events = self.events.wrapping_sub(1);
    }
}
