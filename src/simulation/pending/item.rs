//! The forms that a scheduled event takes.

use std::num::NonZero;

#[cfg(feature = "mpi")]
use super::wire::Wire;
use crate::engine::{Fault, Moment};
use crate::simulation::key::Hint;
use crate::{EntityId, ErrorKind, EventKey, Time};

/// A receiver and a phase in one word.
#[derive(Clone, Copy)]
pub(crate) struct Address(NonZero<u64>);

impl Address {
    /// Keeps the word from being zero, which lets [`Body`] do without a tag.
    const MARK: NonZero<u64> = NonZero::new(1 << 63).unwrap();

    #[inline(always)]
    pub(crate) fn new(to: EntityId, phase: u8) -> Self {
        Self(Self::MARK | (u64::from(phase) << EntityId::BITS | to.index()))
    }

    #[inline(always)]
    pub(crate) fn entity(self) -> EntityId {
        EntityId::new(self.0.get() & EntityId::SERIAL.index())
    }

    pub(crate) fn phase(self) -> u8 {
        (self.0.get() >> EntityId::BITS) as u8
    }
}

/// What a queue holds. It is no larger than a plain event with its address: anything that needs
/// more is kept aside, so that only those who use it pay for it.
pub(crate) enum Body<E> {
    Plain(Address, E),
    /// Stands for a [`Special`] in its worker's table.
    Special {
        slot: u32,
        phase: u8,
    },
}

impl<E> Body<E> {
    /// In a letter, the slot of the next enclosure.
    pub(crate) const NO_SLOT: u32 = u32::MAX;
    /// Left behind in a batch when its body is taken.
    pub(crate) const TAKEN: Self = Self::Special {
        slot: Self::NO_SLOT,
        phase: 0,
    };

    #[inline(always)]
    pub(crate) fn special(slot: u32, due: Moment) -> Self {
        Self::Special {
            slot,
            phase: due.phase(),
        }
    }

    /// The receiver, among bodies of which none is special.
    #[inline(always)]
    pub(crate) fn plain_receiver(&self) -> EntityId {
        match self {
            Self::Plain(address, _) => address.entity(),
            Self::Special { .. } => EntityId::new(0),
        }
    }

    #[inline(always)]
    pub(crate) fn phase(&self) -> u8 {
        match *self {
            Self::Plain(address, _) => address.phase(),
            Self::Special { phase, .. } => phase,
        }
    }
}

/// Anything that can be scheduled, complete in itself.
#[cfg_attr(feature = "mpi", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "mpi", serde(bound = "E: Wire, T::Delay: Wire"))]
pub(crate) enum Item<E, T: Time> {
    Plain(EntityId, E),
    Special(Special<E, T>),
}

#[cfg_attr(feature = "mpi", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "mpi", serde(bound = "E: Wire, T::Delay: Wire"))]
pub(crate) struct Special<E, T: Time> {
    /// Its own key, or the one to cancel. It names the receiver in every case.
    pub(crate) key: EventKey,
    pub(crate) action: Action<E, T>,
}

#[cfg_attr(feature = "mpi", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "mpi", serde(bound = "E: Wire, T::Delay: Wire"))]
pub(crate) enum Action<E, T: Time> {
    Once(E),
    Repeat(Box<Series<E, T>>),
    /// Another entity's cancel. It travels as an event does, and acts before the rest of its batch.
    Cancel,
    Despawn,
}

#[cfg_attr(feature = "mpi", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "mpi", serde(bound = "E: Wire, T::Delay: Wire"))]
pub(crate) struct Series<E, T: Time> {
    pub(crate) event: E,
    pub(crate) period: T::Delay,
    /// How many occurrences have run. The key has the time of the first.
    pub(crate) count: u64,
    /// Captured where the series is made, so that other events need not be `Clone`.
    #[cfg_attr(feature = "mpi", serde(skip, default = "super::wire::copier"))]
    pub(crate) clone: fn(&E) -> E,
}

impl<E, T: Time> Item<E, T> {
    pub(crate) fn entity(&self) -> EntityId {
        match self {
            Self::Plain(to, _) => *to,
            Self::Special(special) => special.key.entity(),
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

    pub(crate) fn is_event(&self) -> bool {
        matches!(self, Self::Once(_) | Self::Repeat(_))
    }

    pub(crate) fn into_event(self) -> Option<E> {
        match self {
            Self::Once(event) => Some(event),
            Self::Repeat(series) => Some(series.event),
            Self::Cancel | Self::Despawn => None,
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
    /// Gives `action` the sender's next key, with the `hint` of where it will be put. A series starts afresh.
    #[inline]
    pub(crate) fn issue(
        from: EntityId,
        serials: &mut u32,
        to: EntityId,
        due: Moment,
        hint: Hint,
        mut action: Action<E, T>,
    ) -> Self {
        let mut periodic = false;
        if let Action::Repeat(series) = &mut action {
            (series.count, periodic) = (0, true);
        }
        let mut key = EventKey::issue(from, serials, to, due.ordinal(), periodic);
        key.hint = hint;
        Self { key, action }
    }
}

/// When occurrence `count` of a series is due, given that the one before ran at `previous`.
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
