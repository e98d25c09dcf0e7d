//! Reads format 2, after its header.

use serde::de::DeserializeOwned;

use super::Result;
use super::action::Action;
use super::check::{INVALID, time};
use super::error::{CheckpointError, ensure};
use super::open::{Format, Frames};
use super::rows::{Counts, Due, Event, HAS_STREAM, Head, Header, Queue, Row, Section, Subject};
use super::upgrade::{Conversion, Source, Upgrade};
use crate::encoding::codec::{CodecError, Decoder};
use crate::time::Time;

pub(super) struct Reader<'a> {
    pub(super) frames: Frames<'a>,
    pub(super) header: Header,
}

/// The model's values get a better error where they are read, so this is for the library's own.
impl From<CodecError> for CheckpointError {
    #[cold]
    fn from(_: CodecError) -> Self {
        INVALID
    }
}

impl<E, M, W, R, T> Format<E, M, W, R, T> for Reader<'_>
where
    E: DeserializeOwned,
    M: DeserializeOwned,
    W: DeserializeOwned,
    R: DeserializeOwned,
    T: Time<Delay: DeserializeOwned>,
{
    fn head(&mut self, types: &mut Upgrade<'_, E, M, W, R>) -> Result<Head<E, W, T>> {
        let mut frame = Vec::new();
        ensure((self.frames)(&mut frame)?, "a part is missing")?;
        let block = &mut Decoder::new(&frame)?;
        let mut head = Head {
            model_version: self.header.model_version,
            clock: block.take()?,
            owner: block.take()?,
            world: (types.world).take(Source::Codec(block), Subject::<T>::World)?,
            queue: None,
        };
        if !block.is_empty() {
            let (issuers, mut events) = (block.take()?, Vec::new());
            while !block.is_empty() {
                let (ordinal, sequence, to) = block.take()?;
                let time = time(ordinal)?;
                let subject = Subject::event(self.header.kind, to, time);
                let event = types.events.take(Source::Codec(block), subject)?;
                events.push((time, sequence, (to, event)));
            }
            head.queue = Some(Queue { issuers, events });
        }
        Ok(head)
    }

    fn rows(
        &mut self,
        types: &mut Upgrade<'_, E, M, W, R>,
        mut sink: impl FnMut(Row<E, M, R, T>) -> Result,
    ) -> Result {
        let (mut frame, mut records) = (Vec::new(), 0);
        while (self.frames)(&mut frame)? {
            let block = &mut Decoder::new(&frame)?;
            let section = block.take()?;
            let (mut due, mut id) = (Due::default(), 0);
            while !block.is_empty() {
                let row = match section {
                    Section::Entities => {
                        advance(&mut id, block)?;
                        match block.take()? {
                            None => Row::Reserved(id),
                            Some(draws) => {
                                let (keys, subject) =
                                    (block.take::<u64>()?, Subject::<T>::Entity(id));
                                let stream =
                                    (keys >= HAS_STREAM).then(|| block.take()).transpose()?;
                                let entity = types.entities.take(Source::Codec(block), subject)?;
                                let counts = Counts {
                                    draws,
                                    keys: keys as u32,
                                    stream,
                                };
                                Row::Entity { id, counts, entity }
                            }
                        }
                    }
                    Section::Children => {
                        advance(&mut id, block)?;
                        let (time, phase, round) = block.take()?;
                        let due = Due { time, phase };
                        Row::Child { id, due, round }
                    }
                    Section::Groups => Row::Group(block.take()?, block.take()?),
                    Section::FreeGroups => Row::FreeGroup(block.take()?),
                    Section::SerialBatch | Section::Events | Section::Series => {
                        let event =
                            self.event::<E, T>(block, (&mut due, &mut id), &mut types.events)?;
                        Row::Event(section, event)
                    }
                    Section::Records => {
                        let subject = Subject::<T>::Record(records);
                        records += 1;
                        Row::Record(types.records.take(Source::Codec(block), subject)?)
                    }
                };
                sink(row)?;
            }
        }
        Ok(())
    }
}

impl Reader<'_> {
    /// `due` and `to` are those of the row before, and become this one's.
    #[inline]
    fn event<E: DeserializeOwned, T: Time<Delay: DeserializeOwned>>(
        &self,
        block: &mut Decoder<'_>,
        (due, to): (&mut Due, &mut u64),
        conversion: &mut Conversion<'_, E>,
    ) -> Result<Event<E, T::Delay>> {
        let tag: u8 = block.take()?;
        if tag & 1 != 0 {
            advance(&mut due.time, block)?;
            (due.phase, *to) = (block.take()?, 0);
        }
        advance(to, block)?;
        let ahead_of = if tag & 2 != 0 { block.take()? } else { 0 };
        let subject = Subject::action(self.header.kind, tag / 4, *to, time::<T>(due.time)?);
        let action = Action::take(tag / 4, due.time, block, |block| {
            conversion.take(Source::Codec(block), subject)
        })?;
        Ok(Event {
            ahead_of,
            ..Event::new(*due, *to, action)
        })
    }
}

/// Adds the distance that comes next in `block`.
#[inline]
fn advance(value: &mut u64, block: &mut Decoder<'_>) -> Result {
    let Some(sum) = value.checked_add(block.take()?) else {
        return Err(INVALID);
    };
    *value = sum;
    Ok(())
}
