//! Entities and pending events as the rows of a checkpoint, or of mail between ranks.

use std::ops::Range;

use super::body::{Body, Content};
use super::columns::Counters;
use super::group::{Members, Selection};
use super::item::{Action, Item, Named, Series};
use super::multicast::{Multicast, Part};
use super::queue::LocalQueue;
use super::roster::Roster;
use crate::checkpoint::action::{self, Action as Stored, Key, Repeat};
use crate::checkpoint::rows::Counts;
use crate::engine::id::EntityId;
use crate::simulation::key::{Hint, Name};
use crate::simulation::random::Random;
use crate::time::Time;

impl Counters {
    /// Those of `id`, in a simulation with this seed.
    #[inline]
    pub(crate) fn counts(&self, seed: u64, id: EntityId) -> Counts {
        let (stream, draws) = self.random.parts(seed, id);
        Counts {
            draws,
            keys: self.keys,
            stream,
        }
    }

    pub(crate) fn set(&mut self, counts: Counts) {
        (self.random, self.keys) = (Random::from_parts(counts.stream, counts.draws), counts.keys);
    }
}

impl<M> Roster<M> {
    pub(crate) fn counts(&self, seed: u64, id: EntityId) -> Counts {
        let counters = self.columns.counters.get(self.slot(id));
        counters
            .map(|counters| counters.counts(seed, id))
            .unwrap_or_default()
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

impl Members {
    /// What the copies of a list have in common.
    pub(crate) fn list_address(&self) -> Option<usize> {
        match self.select(self.bounds()) {
            Selection::Narrow(list) => Some(list.as_ptr().addr()),
            Selection::Wide(list) => Some(list.as_ptr().addr()),
            Selection::Living(_) | Selection::Range(_) => None,
        }
    }

    /// Those among `ids`.
    pub(crate) fn stored(&self, ids: &Range<u64>) -> action::Members {
        let mut last = 0;
        let gap = |id: EntityId| id.index() - std::mem::replace(&mut last, id.index());
        let gaps: Vec<_> = match self.select(ids) {
            Selection::Living(_) => return action::Members::All,
            Selection::Range(ids) => return action::Members::Range(ids.start, ids.end),
            list => list.listed().map(gap).collect(),
        };
        // Such a list is a range once it has been read, and must give the same bytes again.
        match gaps.split_first() {
            Some((&first, rest)) if rest.iter().all(|&gap| gap == 1) => {
                action::Members::Range(first, last + 1)
            }
            _ => action::Members::Gaps(gaps),
        }
    }

    /// `None` unless they are valid, and complete in themselves.
    pub(crate) fn restore(stored: &action::Members) -> Option<Self> {
        match *stored {
            action::Members::All => Some(Self::ALL),
            action::Members::Range(start, end) => (start <= end).then(|| Self::range(start..end)),
            action::Members::Gaps(ref gaps) => Some(Self::new(gaps.iter().scan(0, |id, gap| {
                *id = gap.saturating_add(*id);
                Some(EntityId::new(*id))
            }))),
            action::Members::Again(_) => None,
        }
    }
}

impl<E, T: Time> LocalQueue<E, T> {
    /// The part of a multicast that an entry stands for, if it does.
    #[inline]
    pub(crate) fn part(&self, body: &Body<E>) -> Option<&Part<E>> {
        match self
            .table
            .get(body.slot().filter(|_| body.is_batch_wide())?)?
        {
            (_, Action::Multicast(part)) => Some(part),
            _ => None,
        }
    }

    /// What an entry stands for, unless it has been cancelled. `members` stores those of a multicast.
    #[inline]
    pub(crate) fn stored<'a>(
        &'a self,
        body: &'a Body<E>,
        members: impl FnOnce(&Members) -> action::Members,
    ) -> Option<Stored<&'a E, T::Delay>> {
        match body.content() {
            Content::Plain(event) => Some(Stored::Plain(event)),
            Content::Stored(slot) => {
                (self.table.get(slot)).map(|(name, action)| action.stored(name, members))
            }
        }
    }
}

impl<E, T: Time> Action<E, T> {
    /// As [`LocalQueue::stored`].
    pub(crate) fn stored(
        &self,
        name: Name,
        members: impl FnOnce(&Members) -> action::Members,
    ) -> Stored<&E, T::Delay> {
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
            Self::Multicast(part) => {
                let (key, multicast) = (part.is_keyed.then_some(key), &part.multicast);
                Stored::Multicast(key, members(&multicast.members), &multicast.event)
            }
        }
    }
}

impl<E, T: Time> Action<Multicast<E>, T> {
    /// As [`stored`](Self::stored), for what sends a periodic multicast.
    pub(crate) fn stored_series(
        &self,
        name: Name,
        members: impl FnOnce(&Members) -> action::Members,
    ) -> Stored<&E, T::Delay> {
        let Stored::Periodic(key, repeat, multicast) = self.stored(name, |_| action::Members::All)
        else {
            unreachable!("a periodic multicast is a series")
        };
        Stored::Series(key, repeat, members(&multicast.members), &multicast.event)
    }
}

impl<E, T: Time> Item<E, T> {
    /// The inverse of [`Action::stored`], with a multicast as one part. `copy` copies a periodic event,
    /// or that of a multicast.
    #[inline]
    pub(crate) fn restore<X>(
        to: u64,
        stored: Stored<E, T::Delay>,
        copy: fn(&E) -> E,
        members: impl FnOnce(action::Members) -> Result<Members, X>,
    ) -> Result<Self, X> {
        let name = |key: Key| Name::from_words(key.words(to));
        let (name, action) = match stored {
            Stored::Plain(event) => return Ok(Self::Plain(EntityId::new(to), event)),
            Stored::Keyed(key, event) => (name(key), Action::Once(event)),
            Stored::Periodic(key, repeat, event) => (name(key), series(repeat, event, copy)),
            Stored::Cancel(key) => (name(key), Action::Cancel(Hint::NONE)),
            Stored::Despawn(key) => (name(key), Action::Despawn),
            Stored::Multicast(key, stored, event) => {
                let members = members(stored)?;
                let part = Multicast {
                    event,
                    copy,
                    members,
                }
                .whole(key.is_some());
                (multicast_name(key), Action::Multicast(Box::new(part)))
            }
            Stored::Series(..) => unreachable!("a series is not among the events"),
        };
        Ok(Self::Named(Named { name, action }))
    }
}

impl<E, T: Time> Named<Multicast<E>, T> {
    /// The inverse of [`Action::stored_series`], as [`Item::restore`] is.
    pub(crate) fn restore_series<X>(
        stored: Stored<E, T::Delay>,
        copy: fn(&E) -> E,
        members: impl FnOnce(action::Members) -> Result<Members, X>,
    ) -> Result<Self, X> {
        let Stored::Series(key, repeat, stored, event) = stored else {
            unreachable!("only a series is among the series")
        };
        let members = members(stored)?;
        Ok(Self {
            name: multicast_name(Some(key)),
            action: series(
                repeat,
                Multicast {
                    event,
                    copy,
                    members,
                },
                Multicast::clone,
            ),
        })
    }
}

fn multicast_name(key: Option<Key>) -> Name {
    match key {
        Some(key) => Name::from_words(key.words(EntityId::MULTICAST.index())),
        None => Name::unkeyed(None, EntityId::MULTICAST),
    }
}

fn series<E, T: Time>(repeat: Repeat<T::Delay>, event: E, clone: fn(&E) -> E) -> Action<E, T> {
    let Repeat { period, count } = repeat;
    Action::Repeat(Box::new(Series {
        event,
        period,
        count,
        clone,
    }))
}
