//! Entities and pending events as the rows of a checkpoint, or of mail between ranks.

use super::body::{Body, Content};
use super::item::{Action, Item, Named, Series};
use super::queue::LocalQueue;
use super::roster::{Counters, Roster};
use crate::checkpoint::action::{Action as Stored, Key, Repeat};
use crate::checkpoint::rows::Counts;
use crate::engine::id::EntityId;
use crate::simulation::key::{Hint, Name};
use crate::time::Time;

impl Counters {
    pub(crate) fn counts(&self) -> Counts {
        let (draws, keys) = (self.random.draws, self.keys);
        Counts { draws, keys }
    }

    pub(crate) fn set(&mut self, counts: Counts) {
        (self.random.draws, self.keys) = (counts.draws, counts.keys);
    }
}

impl<M> Roster<M> {
    pub(crate) fn counts(&self, id: EntityId) -> Counts {
        let counters = self.columns.counters.get(self.slot(id));
        counters.map(Counters::counts).unwrap_or_default()
    }

    /// As [`push`](Self::push). Counters still take no room in a model that never uses them.
    pub(crate) fn push_counted(&mut self, id: EntityId, entity: M, counts: Counts) {
        let slot = self.slots().len();
        self.push(id, entity);
        if counts != Counts::default() {
            (self.columns.counters).resize_with(slot + 1, Counters::default);
            self.columns.counters[slot].set(counts);
        }
    }
}

impl<E, T: Time> LocalQueue<E, T> {
    /// What an entry stands for, unless it has been cancelled.
    #[inline]
    pub(crate) fn stored<'a>(&'a self, body: &'a Body<E>) -> Option<Stored<&'a E, T::Delay>> {
        match body.content() {
            Content::Plain(event) => Some(Stored::Plain(event)),
            Content::Stored(slot) => {
                (self.table.get(slot)).map(|(name, action)| action.stored(name))
            }
        }
    }
}

impl<E, T: Time> Action<E, T> {
    pub(crate) fn stored(&self, name: Name) -> Stored<&E, T::Delay> {
        let (_, key) = Key::from_words(name.words());
        match self {
            Self::Traced(event) => Stored::Plain(event),
            Self::Once(event) => Stored::Keyed(key, event),
            Self::Repeat(series) => {
                let (period, count) = (series.period, series.count);
                Stored::Periodic(key, Repeat { period, count }, &series.event)
            }
            Self::Cancel(_) => Stored::Cancel(key),
            Self::Despawn => Stored::Despawn(key),
            Self::Multicast(_) => unreachable!("a model with multicasts is not saved"),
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
        Self::Named(Named { name, action })
    }
}
