//! The forms that a scheduled event takes.

use smallvec::{SmallVec, smallvec};

use super::layout::Layout;
use super::multicast::Part;
use crate::engine::error::{ErrorKind, Fault};
use crate::engine::id::EntityId;
use crate::engine::moment::Moment;
use crate::simulation::key::{Hint, Name};
use crate::time::Time;

/// Anything that can be scheduled, complete in itself.
pub(crate) enum Item<E, T: Time> {
    Plain(EntityId, E),
    Named(Named<E, T>),
}

/// Anything but a plain event. It waits in a [`Table`](super::table::Table), and not in the queue.
#[derive(Clone)]
pub(crate) struct Named<E, T: Time> {
    /// Its own, or that of the event to cancel.
    pub(crate) name: Name,
    pub(crate) action: Action<E, T>,
}

#[derive(Clone)]
pub(crate) enum Action<E, T: Time> {
    Once(E),
    Repeat(Box<Series<E, T>>),
    /// Another entity's cancel. It travels as an event does, and acts before the rest of its batch.
    Cancel(Hint),
    Despawn,
    Multicast(Box<Part<E>>),
    /// A plain event for a traced entity, which has a name only to remember its sender.
    Traced(E),
}

#[derive(Clone)]
pub(crate) struct Series<E, T: Time> {
    pub(crate) event: E,
    pub(crate) period: T::Delay,
    /// How many occurrences have run. The key has the time of the first.
    pub(crate) count: u64,
    /// Captured where the series is made, so that other events need not be `Clone`.
    pub(crate) clone: fn(&E) -> E,
}

impl<E, T: Time> Item<E, T> {
    /// A plain event that remembers its sender, if that is known.
    pub(crate) fn traced(from: Option<EntityId>, to: EntityId, event: E) -> Self {
        Self::Named(Named {
            name: Name::unkeyed(from, to),
            action: Action::Traced(event),
        })
    }

    /// Itself, or if it is a multicast, a part for each worker of the layout.
    pub(crate) fn split(self, layout: &Layout) -> SmallVec<[Self; 1]> {
        match self {
            Self::Named(Named {
                name,
                action: Action::Multicast(part),
            }) => {
                let actions = part.split(layout).into_iter().map(Action::Multicast);
                actions
                    .map(|action| Self::Named(Named { name, action }))
                    .collect()
            }
            item => smallvec![item],
        }
    }

    /// The id that decides which queue it waits in.
    #[inline]
    pub(crate) fn receiver(&self) -> EntityId {
        match self {
            Self::Plain(to, _) => *to,
            Self::Named(named) => named.receiver(),
        }
    }
}

impl<E, T: Time> Action<E, T> {
    pub(crate) fn repeat(event: E, period: T::Delay) -> Self
    where
        E: Clone,
    {
        Self::Repeat(Box::new(Series {
            event,
            period,
            count: 0,
            clone: E::clone,
        }))
    }

    /// Whether a key names it.
    #[inline]
    pub(crate) fn is_keyed(&self) -> bool {
        match self {
            Self::Once(_) | Self::Repeat(_) => true,
            Self::Multicast(part) => part.is_keyed,
            Self::Cancel(_) | Self::Despawn | Self::Traced(_) => false,
        }
    }

    /// Whether it concerns the whole of its batch, and not one place among its receiver's events.
    #[inline(always)]
    pub(crate) fn is_batch_wide(&self) -> bool {
        matches!(self, Self::Cancel(_) | Self::Multicast(_))
    }

    pub(crate) fn event(&self) -> Option<&E> {
        match self {
            Self::Once(event) | Self::Traced(event) => Some(event),
            Self::Repeat(series) => Some(&series.event),
            Self::Multicast(part) => Some(&part.multicast.event),
            Self::Cancel(_) | Self::Despawn => None,
        }
    }

    #[inline(always)]
    pub(crate) fn into_event(self) -> Option<E> {
        match self {
            Self::Once(event) | Self::Traced(event) => Some(event),
            Self::Repeat(series) => Some(series.event),
            Self::Multicast(part) => Some(part.multicast.event),
            Self::Cancel(_) | Self::Despawn => None,
        }
    }

    /// Makes the sender's next name for it. A series starts afresh.
    #[inline(always)]
    pub(crate) fn restart(
        &mut self,
        from: EntityId,
        serials: &mut u32,
        to: EntityId,
        due: Moment,
    ) -> Name {
        let mut periodic = false;
        if let Self::Repeat(series) = self {
            (series.count, periodic) = (0, true);
        }
        Name::issue(from, serials, to, due.ordinal(), periodic)
    }

    /// Checks that it can start at `due`.
    #[inline]
    pub(crate) fn check(&self, due: Moment) -> Result<Moment, Fault<T>> {
        match self {
            Self::Repeat(series) => {
                occurrence::<T>(due.ordinal(), series.period, 1, due).map(|_| due)
            }
            _ => Ok(due),
        }
    }
}

impl<E, T: Time> Named<E, T> {
    /// Gives `action` the sender's next name.
    #[inline(always)]
    pub(crate) fn issue(
        from: EntityId,
        serials: &mut u32,
        to: EntityId,
        due: Moment,
        mut action: Action<E, T>,
    ) -> Self {
        let name = action.restart(from, serials, to, due);
        Self { name, action }
    }

    /// As [`Item::receiver`].
    #[inline(always)]
    pub(crate) fn receiver(&self) -> EntityId {
        match &self.action {
            Action::Multicast(part) => EntityId::new(part.ids.start),
            _ => self.name.entity(),
        }
    }
}

/// When occurrence `count` of a series is due, given that the one before ran at `previous`.
#[inline]
pub(crate) fn occurrence<T: Time>(
    first: u64,
    period: T::Delay,
    count: u64,
    previous: Moment,
) -> Result<Moment, Fault<T>> {
    let time = T::from_ordinal(first)
        .try_add_periods(period, count)
        .map_err(ErrorKind::Time)?;
    if time > previous.time() {
        Ok(Moment::new(time.ordinal(), previous.phase()))
    } else {
        Err(ErrorKind::Period)
    }
}
