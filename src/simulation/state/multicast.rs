//! A multicast, and its parts: one queue entry for each worker that has members.

use std::ops::Range;

use smallvec::SmallVec;

use super::group::{Members, Selection};
use super::item::Action;
use super::layout::Layout;
use crate::engine::id::EntityId;
use crate::engine::moment::Moment;
use crate::simulation::key::Name;
use crate::time::Time;

/// Which of the three calls makes a multicast.
#[derive(Clone, Copy)]
pub(crate) enum Repetition<T: Time> {
    Once,
    Keyed,
    Every(T::Delay),
}

impl<T: Time> Repetition<T> {
    #[inline]
    pub(crate) fn is_keyed(self) -> bool {
        !matches!(self, Self::Once)
    }

    /// The name of all its parts and occurrences. If it has a key, that takes the sender's next serial number.
    pub(crate) fn name(self, from: EntityId, serials: &mut u32, due: Moment) -> Name {
        let (to, time) = (EntityId::MULTICAST, due.ordinal());
        Name::issue(from, serials, to, time, matches!(self, Self::Every(_)))
    }

    /// What sends the later occurrences, if there are any.
    pub(crate) fn series<E>(self, multicast: &Multicast<E>) -> Option<Action<Multicast<E>, T>> {
        match self {
            Self::Every(period) => Some(Action::repeat(multicast.clone(), period)),
            _ => None,
        }
    }
}

pub(crate) struct Multicast<E> {
    pub(crate) event: E,
    /// Captured where the multicast is made, so that other events need not be `Clone`.
    pub(crate) copy: fn(&E) -> E,
    pub(crate) members: Members,
}

/// A multicast to those of its members that are among `ids`.
#[derive(Clone)]
pub(crate) struct Part<E> {
    pub(crate) multicast: Multicast<E>,
    pub(crate) ids: Range<u64>,
    /// Whether a key may look for it.
    pub(crate) is_keyed: bool,
    /// Set in one part of each multicast, which counts for them all.
    pub(crate) is_first: bool,
}

impl<E> Clone for Multicast<E> {
    fn clone(&self) -> Self {
        Self {
            event: (self.copy)(&self.event),
            copy: self.copy,
            members: self.members.clone(),
        }
    }
}

impl<E> Multicast<E> {
    pub(crate) fn new(event: E, members: Members) -> Self
    where
        E: Clone,
    {
        Self {
            event,
            copy: E::clone,
            members,
        }
    }

    /// One part for all its members.
    pub(crate) fn whole(self, is_keyed: bool) -> Part<E> {
        Part {
            ids: self.members.bounds().clone(),
            multicast: self,
            is_keyed,
            is_first: true,
        }
    }
}

impl<E> Part<E> {
    #[inline]
    pub(crate) fn members(&self) -> Selection<'_> {
        self.multicast.members.select(&self.ids)
    }

    /// Whether it is for a living entity, which may or may not have `joined` the group of all.
    pub(crate) fn has(&self, id: EntityId, joined: impl FnOnce() -> bool) -> bool {
        self.ids.contains(&id.index())
            && match self.multicast.members.select(&(id.index()..id.index() + 1)) {
                Selection::Living(_) => joined(),
                listed => listed.listed().next().is_some(),
            }
    }

    /// Cuts it where the layout's workers meet. All copies of the event are made before any part is
    /// handed out, so a `clone` that panics leaves no multicast half sent.
    pub(crate) fn split(self, layout: &Layout) -> SmallVec<[Box<Self>; 4]> {
        let (mut parts, is_first) = (SmallVec::<[Box<Self>; 4]>::new(), self.is_first);
        let mut rest = Box::new(self);
        for cut in layout.cuts_within(rest.ids.clone()) {
            parts.push(Box::new(Self {
                multicast: rest.multicast.clone(),
                ids: std::mem::replace(&mut rest.ids.start, cut)..cut,
                is_keyed: rest.is_keyed,
                is_first: std::mem::take(&mut rest.is_first),
            }));
        }
        if !rest.ids.is_empty() {
            parts.push(rest);
        }
        let is_local = |part: &&mut Box<Self>| !layout.is_remote(EntityId::new(part.ids.start));
        if is_first
            && layout.is_partial()
            && let Some(part) = parts.iter_mut().find(is_local)
        {
            // Each rank counts the members that it holds.
            part.is_first = true;
            part.multicast.members.restrict(&layout.all());
        }
        parts
    }
}
