//! Pending events as the rows of a checkpoint, or of mail between ranks.

use super::item::Series;
use super::{Action, Body, Content, Item, Pending, Special};
use crate::checkpoint::action::{Action as Stored, Key, Repeat};
use crate::checkpoint::order::SortKey;
use crate::engine::EntityId;
use crate::simulation::key::{Hint, Name};
use crate::time::Time;

impl<E, T: Time> Pending<E, T> {
    /// The entries by time, phase and receiver. Equal ones are FIFO.
    pub(crate) fn entries(&self) -> impl Iterator<Item = (SortKey, &Body<E>)> {
        debug_assert!(self.arrivals.is_empty(), "a window runs all that it admits");
        let entries = self.agenda.iter_unordered();
        entries.map(|(due, body)| (SortKey::new(due, body.receiver().index()), body))
    }

    /// What an entry with a ticket stands for, unless it has been cancelled.
    #[inline]
    pub(crate) fn stored<'a>(&'a self, body: &'a Body<E>) -> Option<Stored<&'a E, T::Delay>> {
        match body.content() {
            Content::Plain(event) => Some(Stored::Plain(event)),
            Content::Special(ticket) => {
                (self.table.get(ticket)).map(|(name, action)| action.stored(name))
            }
        }
    }
}

impl<E, T: Time> Action<E, T> {
    pub(super) fn stored(&self, name: Name) -> Stored<&E, T::Delay> {
        let (_, key) = Key::from_words(name.words());
        match self {
            Self::Once(event) => Stored::Keyed(key, event),
            Self::Repeat(series) => {
                let (period, count) = (series.period, series.count);
                Stored::Periodic(key, Repeat { period, count }, &series.event)
            }
            Self::Cancel(_) => Stored::Cancel(key),
            Self::Despawn => Stored::Despawn(key),
        }
    }
}

impl<E, T: Time> Item<E, T> {
    /// `clone` copies a periodic event.
    #[inline]
    pub(crate) fn restore(to: u64, stored: Stored<E, T::Delay>, clone: fn(&E) -> E) -> Self {
        let (key, action) = match stored {
            Stored::Plain(event) => return Self::Plain(EntityId::new(to), event),
            Stored::Keyed(key, event) => (key, Action::Once(event)),
            Stored::Periodic(key, Repeat { period, count }, event) => {
                let series = Series {
                    event,
                    period,
                    count,
                    clone,
                };
                (key, Action::Repeat(Box::new(series)))
            }
            Stored::Cancel(key) => (key, Action::Cancel(Hint::NONE)),
            Stored::Despawn(key) => (key, Action::Despawn),
        };
        let name = Name::from_words(key.words(to));
        Self::Special(Special { name, action })
    }
}
