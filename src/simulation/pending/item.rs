//! The forms that a scheduled event takes.

use crate::engine::{Fault, Moment};
use crate::simulation::key::{Hint, Name};
use crate::{EntityId, ErrorKind, Time};

/// Anything that can be scheduled, complete in itself.
pub(crate) enum Item<E, T: Time> {
    Plain(EntityId, E),
    Special(Special<E, T>),
}

pub(crate) struct Special<E, T: Time> {
    /// Its own, or that of the event to cancel. It has the receiver in every case.
    pub(crate) name: Name,
    pub(crate) action: Action<E, T>,
}

pub(crate) enum Action<E, T: Time> {
    Once(E),
    Repeat(Box<Series<E, T>>),
    /// Another entity's cancel. It travels as an event does, and acts before the rest of its batch.
    Cancel(Hint),
    Despawn,
}

pub(crate) struct Series<E, T: Time> {
    pub(crate) event: E,
    pub(crate) period: T::Delay,
    /// How many occurrences have run. The key has the time of the first.
    pub(crate) count: u64,
    /// Captured where the series is made, so that other events need not be `Clone`.
    pub(crate) clone: fn(&E) -> E,
}

impl<E, T: Time> Item<E, T> {
    pub(crate) fn entity(&self) -> EntityId {
        match self {
            Self::Plain(to, _) => *to,
            Self::Special(special) => special.name.entity(),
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

    #[inline]
    pub(crate) fn is_event(&self) -> bool {
        matches!(self, Self::Once(_) | Self::Repeat(_))
    }

    #[inline]
    pub(crate) fn into_event(self) -> Option<E> {
        match self {
            Self::Once(event) => Some(event),
            Self::Repeat(series) => Some(series.event),
            Self::Cancel(_) | Self::Despawn => None,
        }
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

impl<E, T: Time> Special<E, T> {
    /// Gives `action` the sender's next name. A series starts afresh.
    #[inline]
    pub(crate) fn issue(
        from: EntityId,
        serials: &mut u32,
        to: EntityId,
        due: Moment,
        mut action: Action<E, T>,
    ) -> Self {
        let mut periodic = false;
        if let Action::Repeat(series) = &mut action {
            (series.count, periodic) = (0, true);
        }
        let name = Name::issue(from, serials, to, due.ordinal(), periodic);
        Self { name, action }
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
