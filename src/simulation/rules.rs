//! Who may schedule what for whom: the one check for the owner and for handlers.

use std::ops::Range;

use super::state::group::{Groups, Members};
use super::state::item::occurrence;
use super::state::layout::Layout;
use super::state::multicast::Repetition;
use crate::engine::error::{ErrorKind, Fault};
use crate::engine::id::{EntityId, Group};
use crate::engine::moment::Moment;
use crate::engine::rules::Rules;
use crate::engine::when::{Target, When};
use crate::time::Time;

/// Whoever is making a call, and what binds them.
pub(crate) struct Sender<'a, T: Time> {
    /// `None` for the owner or a serial event, whom no lookahead binds.
    pub(crate) entity: Option<EntityId>,
    /// The first batch that can still take events.
    pub(crate) open: Moment,
    /// The ids below this may be used.
    pub(crate) known: u64,
    pub(crate) rules: &'a Rules<T>,
    pub(crate) layout: &'a Layout,
}

/// A multicast that may be made.
pub(crate) struct Checked<'a> {
    pub(crate) due: Moment,
    pub(crate) members: &'a Members,
    /// Whether it is sooner than the lookahead, and so only for the sender's own colocated range.
    pub(crate) is_near: bool,
}

impl<T: Time> Sender<'_, T> {
    #[inline(always)]
    pub(crate) fn knows(&self, id: EntityId) -> bool {
        id.index() < self.known || id == EntityId::SERIAL
    }

    /// The moment of an event for `to`.
    #[inline(always)]
    pub(crate) fn check(&self, to: EntityId, target: Target) -> Result<Moment, Fault<T>> {
        let due = self.rules.check(target, self.open)?;
        if !self.knows(to) {
            Err(ErrorKind::UnknownEntity(to))
        } else if self.layout.is_remote(to) && (self.entity.is_none() || to == EntityId::SERIAL) {
            Err(ErrorKind::OneProcessOnly)
        } else if self.entity == Some(to) || !self.is_near(due) || self.is_colocated_with(to) {
            Ok(due)
        } else {
            Err(ErrorKind::Lookahead { time: due.time() })
        }
    }

    /// Checks a multicast as a send to each member.
    #[inline]
    pub(crate) fn check_multicast<'g>(
        &self,
        members: (&'g Groups, Group),
        when: When<T>,
        repetition: Repetition<T>,
    ) -> Result<Checked<'g>, Fault<T>> {
        let (groups, group) = members;
        let target = when.resolve(self.open).map_err(ErrorKind::Time)?;
        let due = self.rules.check(target, self.open)?;
        let members = groups.get(group).ok_or(ErrorKind::UnknownGroup(group))?;
        let bounds = members.bounds();
        if group != Group::ALL && bounds.end > self.known {
            let unknown = members.select(&(self.known..u64::MAX)).listed().next();
            unknown.map_or(Ok(()), |id| Err(ErrorKind::UnknownEntity(id)))?;
        }
        let is_near = self.is_near(due);
        if is_near
            && (repetition.is_keyed() || !bounds.is_empty() && !self.is_colocated_with_all(bounds))
        {
            return Err(ErrorKind::Lookahead { time: due.time() });
        }
        if let Repetition::Every(period) = repetition {
            occurrence::<T>(due.ordinal(), period, 1, due)?;
        }
        Ok(Checked {
            due,
            members,
            is_near,
        })
    }

    /// Whether `due` is too soon for the sender to affect anyone that it is not colocated with.
    #[inline(always)]
    pub(crate) fn is_near(&self, due: Moment) -> bool {
        self.entity.is_some()
            && self.rules.lookahead.is_some()
            && (self.rules.earliest(self.open.time()))
                .is_none_or(|earliest| due.ordinal() < earliest)
    }

    pub(crate) fn is_colocated_with(&self, id: EntityId) -> bool {
        self.is_colocated_with_all(&(id.index()..id.index() + 1))
    }

    fn is_colocated_with_all(&self, ids: &Range<u64>) -> bool {
        self.entity.is_some_and(|sender| {
            let range = self.layout.colocated_with(sender);
            let range = range.unwrap_or(sender.index()..sender.index() + 1);
            range.start <= ids.start && ids.end <= range.end
        })
    }
}
