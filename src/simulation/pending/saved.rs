//! Pending events in a checkpoint.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::item::Series;
use super::{Action, Body, Content, Item, Pending, Special};
use crate::checkpoint::{self, Reader, Result, Writer, ensure};
use crate::engine::Moment;
use crate::simulation::key::{Hint, Name};
use crate::{EntityId, Time};

const EVENT: &str = "an event";

/// What is pending. The first three are followed by their event.
#[derive(Serialize, Deserialize)]
pub(crate) enum Form<D> {
    Plain(EntityId),
    Keyed(Name),
    Periodic { key: Name, period: D, count: u64 },
    Cancel(Name),
    Despawn(Name),
}

impl<E, T> Pending<E, T>
where
    E: Serialize + DeserializeOwned,
    T: Time<Delay: Serialize> + Serialize,
{
    /// The entries by their moments, with the receiver as the round. Equal ones are FIFO.
    pub(crate) fn entries(&self) -> impl Iterator<Item = (Moment, &Body<E>)> {
        debug_assert!(self.arrivals.is_empty(), "a window runs all that it admits");
        let entries = self.agenda.iter_unordered();
        entries.map(|(due, body)| (due.with_round(body.receiver().index()), body))
    }

    /// Writes one of the [`entries`](Self::entries), unless it has been cancelled.
    #[inline]
    pub(crate) fn save(&self, due: Moment, body: &Body<E>, writer: &mut Writer<'_>) -> Result {
        let (form, event) = match body.content() {
            Content::Plain(event) => (Form::Plain(body.receiver()), Some(event)),
            Content::Special(ticket) => match self.table.get(ticket) {
                None => return Ok(()),
                Some((key, Action::Once(event))) => (Form::Keyed(key), Some(event)),
                Some((key, Action::Repeat(series))) => {
                    let (period, count) = (series.period, series.count);
                    (Form::Periodic { key, period, count }, Some(&series.event))
                }
                Some((key, Action::Cancel(_))) => (Form::Cancel(key), None),
                Some((key, Action::Despawn)) => (Form::Despawn(key), None),
            },
        };
        writer.element(&(due.time::<T>(), due.phase(), form))?;
        event.map_or(Ok(()), |event| writer.value(event, EVENT))
    }
}

impl<E: Serialize + DeserializeOwned, T: Time> Item<E, T> {
    /// Reads the rest of the item that starts with `form`.
    #[inline]
    pub(crate) fn load(due: Moment, form: Form<T::Delay>, reader: &mut Reader<'_>) -> Result<Self> {
        let (name, action) = match form {
            Form::Plain(to) => return Ok(Self::Plain(to, reader.value(EVENT)?)),
            Form::Keyed(key) => {
                let matches = !key.is_periodic() && key.ordinal() == due.ordinal();
                ensure(matches, "an event does not match its key")?;
                (key, Action::Once(reader.value(EVENT)?))
            }
            Form::Periodic { key, period, count } => {
                let action = Action::Repeat(Box::new(Series {
                    event: reader.value(EVENT)?,
                    period,
                    count,
                    clone: checkpoint::copy,
                }));
                let on_time = match count {
                    0 => key.ordinal() == due.ordinal() && action.check(due).is_ok(),
                    _ => is_occurrence(due.time::<T>(), key, period, count),
                };
                ensure(
                    key.is_periodic() && on_time,
                    "a periodic event does not match its key and period",
                )?;
                (key, action)
            }
            Form::Cancel(key) => (key, Action::Cancel(Hint::NONE)),
            Form::Despawn(key) => {
                let is_entity = key.entity() != EntityId::SERIAL;
                ensure(is_entity, "the serial handler is to be despawned")?;
                (key, Action::Despawn)
            }
        };
        Ok(Self::Special(Special { name, action }))
    }
}

fn is_occurrence<T: Time>(time: T, key: Name, period: T::Delay, count: u64) -> bool {
    let first = T::from_ordinal(key.ordinal());
    count <= u64::MAX / 2 && first < time && first.try_add_periods(period, count) == Ok(time)
}
