//! Reads version 1 of the format, which has the same frames, and *items* in postcard inside them.
//!
//! No item is split between frames. A list is items that are `Some`, and then one that is `None`.
//! The items are: the identity; the clock, and any concurrent queue; the owner and the world; and
//! the lists of entities, events and records. An executor has only the first two, and its events.

pub(super) mod shape;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::Result;
use super::action::{Action, Key, Repeat};
use super::check::INVALID;
use super::error::{CheckpointError, ensure};
use super::open::{Format, Frames};
use super::rows::{
    Clock, Counts, Due, Event, Head, Header, Kind, Owner, Queue, Row, Section, Subject, Window,
};
use super::upgrade::{Conversion, Source, Upgrade};
use crate::time::Time;

/// Version 1 does not say whether its limit was the default, which was this.
const DEFAULT_ROUND_LIMIT: u32 = 1_000_000;

/// The first frame, and what has been read of it.
pub(super) struct Start {
    frame: Vec<u8>,
    at: usize,
    /// Of the event and, in a simulation, the entity, the world and the record.
    shapes: Vec<String>,
}

/// Reads the identity.
pub(super) fn start(frame: Vec<u8>) -> Result<(Header, Start)> {
    let ((kind, time, shapes), rest) = postcard::take_from_bytes(&frame).or(Err(INVALID))?;
    let header = Header {
        kind,
        time,
        model_version: 0,
    };
    let at = frame.len() - rest.len();
    Ok((header, Start { frame, at, shapes }))
}

impl Start {
    pub(super) fn reader(self, frames: Frames<'_>, kind: Kind) -> Reader<'_> {
        let Self { frame, at, shapes } = self;
        Reader {
            frames,
            kind,
            frame,
            at,
            shapes,
        }
    }
}

pub(super) struct Reader<'a> {
    frames: Frames<'a>,
    kind: Kind,
    frame: Vec<u8>,
    at: usize,
    shapes: Vec<String>,
}

/// The first three are followed by their event.
#[derive(Deserialize)]
enum Form<D> {
    Plain(u64),
    Keyed([u64; 3]),
    Periodic([u64; 3], D, u64),
    Cancel([u64; 3]),
    Despawn([u64; 3]),
}

impl<E, M, W, R, T> Format<E, M, W, R, T> for Reader<'_>
where
    E: DeserializeOwned,
    M: DeserializeOwned,
    W: DeserializeOwned,
    R: DeserializeOwned,
    T: Time<Delay: DeserializeOwned> + DeserializeOwned,
{
    fn head(&mut self, types: &mut Upgrade<'_, E, M, W, R>) -> Result<Head<E, W, T>> {
        let is_simulation = self.kind == Kind::Simulation;
        let shapes = [
            ("event", types.events.shape()),
            ("entity", types.entities.shape()),
            ("world", types.world.shape()),
            ("record", types.records.shape()),
        ];
        self.check_shapes(&shapes[..if is_simulation { 4 } else { 1 }])?;

        let (time, phase, round, lookahead, round_limit, events, late, undelivered) =
            self.item()?;
        let clock = Clock {
            time: T::ordinal(time),
            phase,
            round,
            lookahead,
            round_limit: Some(round_limit).filter(|&limit| limit != DEFAULT_ROUND_LIMIT),
            last_round: None,
            window: Window::default(),
            events,
            late,
            undelivered,
        };
        let queue = match self.field()? {
            true => Some(self.queue(&mut types.events)?),
            false => None,
        };
        let mut owner = Owner::default();
        if is_simulation {
            let counts = &mut owner.counts;
            (owner.seed, owner.spawned, counts.draws, counts.keys) = self.item()?;
            owner.visible = owner.spawned;
        }
        Ok(Head {
            model_version: 0,
            clock,
            owner,
            world: self.value(&mut types.world, Subject::<T>::World)?,
            queue,
        })
    }

    fn rows(
        &mut self,
        types: &mut Upgrade<'_, E, M, W, R>,
        mut sink: impl FnMut(Row<E, M, R, T>) -> Result,
    ) -> Result {
        let is_simulation = self.kind == Kind::Simulation;
        while is_simulation && let Some((id, draws, keys)) = self.item()? {
            let entity = self.value(&mut types.entities, Subject::<T>::Entity(id))?;
            let counts = Counts {
                draws,
                keys,
                stream: None,
            };
            sink(Row::Entity { id, counts, entity })?;
        }
        while let Some((time, phase)) = self.item::<Option<(T, _)>>()? {
            let (to, action) = self.action(time, &mut types.events)?;
            let time = time.ordinal();
            let due = Due { time, phase };
            sink(Row::Event(Section::Events, Event::new(due, to, action)))?;
        }
        let mut subjects = (0..).map(Subject::<T>::Record);
        while is_simulation && let Some(((), what)) = self.item::<Option<_>>()?.zip(subjects.next())
        {
            sink(Row::Record(self.value(&mut types.records, what)?))?;
        }
        let is_end = self.at == self.frame.len() && !(self.frames)(&mut self.frame)?;
        ensure(is_end, "there is more after the last part")
    }
}

impl Reader<'_> {
    fn check_shapes(&self, expected: &[(&str, (String, bool))]) -> Result {
        ensure(self.shapes.len() == expected.len(), "a type is missing")?;
        for (saved, (role, (expected, is_old))) in self.shapes.iter().zip(expected) {
            if !shape::fits(saved, expected, *is_old) {
                return Err(CheckpointError::WrongModel(format!(
                    "its {role} type is `{saved}`, not `{expected}`; a checkpoint in format 1 \
                     needs the types that it was saved with, which an `Upgrade` can convert"
                )));
            }
        }
        Ok(())
    }

    fn queue<E, T>(&mut self, conversion: &mut Conversion<'_, E>) -> Result<Queue<E, T>>
    where
        E: DeserializeOwned,
        T: Time + DeserializeOwned,
    {
        let (issuers, mut events) = (self.field()?, Vec::new());
        for _ in 0..self.field::<u64>()? {
            let (time, sequence) = self.field()?;
            let to = match self.kind {
                Kind::Simulation => self.field()?,
                Kind::Executor => 0,
            };
            let event = self.value(conversion, Subject::event(self.kind, to, time))?;
            events.push((time, sequence, (to, event)));
        }
        Ok(Queue { issuers, events })
    }

    /// The receiver, and what is pending for it.
    fn action<E: DeserializeOwned, T: Time<Delay: DeserializeOwned>>(
        &mut self,
        time: T,
        conversion: &mut Conversion<'_, E>,
    ) -> Result<(u64, Action<E, T::Delay>)> {
        let kind = self.kind;
        let form = match kind {
            Kind::Simulation => self.field()?,
            Kind::Executor => Form::Plain(0),
        };
        let (to, key) = match form {
            Form::Plain(to) => {
                let event = self.value(conversion, Subject::event(kind, to, time))?;
                return Ok((to, Action::Plain(event)));
            }
            Form::Keyed(key) | Form::Periodic(key, ..) | Form::Cancel(key) | Form::Despawn(key) => {
                Key::from_words(key)
            }
        };
        let mut event = || self.value(conversion, Subject::event(kind, to, time));
        let action = match form {
            Form::Cancel(_) => Action::Cancel(key),
            Form::Despawn(_) => Action::Despawn(key),
            Form::Periodic(_, period, count) => {
                Action::Periodic(key, Repeat { period, count }, event()?)
            }
            _ => Action::Keyed(key, event()?),
        };
        Ok((to, action))
    }

    /// The start of the next item.
    fn item<V: DeserializeOwned>(&mut self) -> Result<V> {
        if self.at == self.frame.len() {
            self.at = 0;
            ensure((self.frames)(&mut self.frame)?, "a part is missing")?;
        }
        self.field()
    }

    /// The next of the library's own values in this item.
    fn field<V: DeserializeOwned>(&mut self) -> Result<V> {
        let (value, rest) = postcard::take_from_bytes(&self.frame[self.at..]).or(Err(INVALID))?;
        self.at = self.frame.len() - rest.len();
        Ok(value)
    }

    /// The next of the model's values in this item.
    fn value<V: DeserializeOwned, T: Time>(
        &mut self,
        conversion: &mut Conversion<'_, V>,
        subject: Subject<T>,
    ) -> Result<V> {
        let mut rest = &self.frame[self.at..];
        let value = conversion.take(Source::Postcard(&mut rest), subject)?;
        self.at = self.frame.len() - rest.len();
        Ok(value)
    }
}
