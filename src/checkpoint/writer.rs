//! Writes format 2. The rows come in the order of their sections.

use std::io::Write;

use serde::Serialize;

use super::action::Members;
use super::error::CheckpointError;
use super::rows::{Clock, Counts, Due, Event, HAS_STREAM, Header, Kind, Owner, Section, Subject};
use super::{MAGIC, Result, VERSION};
use crate::encoding::codec::{CodecError, Encoder};
use crate::encoding::frames::FrameWriter;
use crate::queue::concurrent::ConcurrentEventQueue;
use crate::time::Time;

/// A frame ends with the row that takes it to this length.
const FRAME: usize = 1 << 16;

pub(crate) struct Writer<'a, T> {
    frames: FrameWriter<&'a mut dyn Write>,
    block: Encoder,
    kind: Kind,
    /// That of the frame being written.
    section: Option<Section>,
    /// A row is written as its distance from the one before it in the frame.
    due: Due,
    id: u64,
    records: u64,
    time: std::marker::PhantomData<T>,
}

impl<'a, T: Time<Delay: Serialize>> Writer<'a, T> {
    pub(crate) fn start(output: &'a mut dyn Write, kind: Kind, model_version: u32) -> Result<Self> {
        let mut writer = Self {
            frames: FrameWriter::start(output, MAGIC, VERSION)?,
            block: Encoder::default(),
            kind,
            section: None,
            due: Due::default(),
            id: 0,
            records: 0,
            time: std::marker::PhantomData,
        };
        writer.put(Header {
            kind,
            time: T::NAME.into(),
            model_version,
        });
        writer.end_frame()?;
        Ok(writer)
    }

    pub(crate) fn head(
        &mut self,
        clock: Clock<T::Delay>,
        owner: Owner,
        world: &impl Serialize,
    ) -> Result {
        self.put(clock);
        self.put(owner);
        (self.block.put(world)).map_err(|error| unsavable(Subject::<T>::World, error))
    }

    /// `split` gives the receiver and the event of what the queue holds. It is all one frame, so
    /// that no thread that uses the queue waits for the output.
    pub(crate) fn queue<A, E: Serialize>(
        &mut self,
        queue: &ConcurrentEventQueue<A, T>,
        split: impl Fn(&A) -> (u64, &E),
    ) -> Result {
        queue.with_parts(|issuers, events| {
            // Each event has an issuer, and an empty queue is left out.
            if !issuers.is_empty() {
                self.put(issuers);
            }
            for (time, sequence, arrival) in events {
                let (to, event) = split(arrival);
                self.put((time.ordinal(), sequence, to));
                let subject = Subject::event(self.kind, to, time);
                (self.block.put(event)).map_err(|error| unsavable(subject, error))?;
            }
            Ok(())
        })
    }

    #[inline]
    pub(crate) fn entity(&mut self, id: u64, counts: Counts, entity: &impl Serialize) -> Result {
        self.start_row(Section::Entities)?;
        self.put_id(id);
        self.put(counts.draws);
        self.put(u64::from(counts.keys) + counts.stream.map_or(0, |_| HAS_STREAM));
        if let Some(stream) = counts.stream {
            self.put(stream);
        }
        (self.block.put(entity)).map_err(|error| unsavable(Subject::<T>::Entity(id), error))
    }

    pub(crate) fn reserved(&mut self, id: u64) -> Result {
        self.start_row(Section::Entities)?;
        self.put_id(id);
        self.put(None::<u64>);
        Ok(())
    }

    pub(crate) fn child(&mut self, id: u64, due: Due, round: u64) -> Result {
        self.start_row(Section::Children)?;
        self.put_id(id);
        self.put((due.time, due.phase, round));
        Ok(())
    }

    pub(crate) fn group(&mut self, generation: u32, members: Option<Members>) -> Result {
        self.start_row(Section::Groups)?;
        self.put(generation);
        self.put(members);
        Ok(())
    }

    pub(crate) fn free_group(&mut self, index: u32) -> Result {
        self.start_row(Section::FreeGroups)?;
        self.put(index);
        Ok(())
    }

    #[inline]
    pub(crate) fn event<E: Serialize>(
        &mut self,
        section: Section,
        event: Event<&E, T::Delay>,
    ) -> Result {
        self.start_row(section)?;
        let (due, form) = (event.due, event.action.form());
        let (is_later, is_ahead) = (due != self.due, event.ahead_of > 0);
        self.put(4 * form + 2 * u8::from(is_ahead) + u8::from(is_later));
        if is_later {
            self.put(due.time - self.due.time);
            self.put(due.phase);
            (self.due, self.id) = (due, 0);
        }
        self.put_id(event.to);
        if is_ahead {
            self.put(event.ahead_of);
        }
        event
            .action
            .put(due.time, &mut self.block)
            .map_err(|error| {
                let time = T::from_ordinal(due.time);
                unsavable(Subject::action(self.kind, form, event.to, time), error)
            })
    }

    pub(crate) fn record(&mut self, record: &impl Serialize) -> Result {
        self.start_row(Section::Records)?;
        let subject = Subject::<T>::Record(self.records);
        self.records += 1;
        (self.block.put(record)).map_err(|error| unsavable(subject, error))
    }

    pub(crate) fn finish(mut self) -> Result {
        self.end_frame()?;
        self.frames.finish()?;
        Ok(())
    }

    #[inline]
    fn start_row(&mut self, section: Section) -> Result {
        if self.section != Some(section) || self.block.len() >= FRAME {
            self.end_frame()?;
            self.put(section);
            (self.section, self.due, self.id) = (Some(section), Due::default(), 0);
        }
        Ok(())
    }

    fn end_frame(&mut self) -> Result {
        Ok(self.block.finish_with(|block| self.frames.write(block))?)
    }

    #[inline]
    fn put_id(&mut self, id: u64) {
        self.put(id - self.id);
        self.id = id;
    }

    #[inline]
    fn put(&mut self, value: impl Serialize) {
        (self.block.put(&value)).expect("the library's own types always serialize");
    }
}

#[cold]
fn unsavable<T: Time>(subject: Subject<T>, error: CodecError) -> CheckpointError {
    CheckpointError::Unsavable(format!("{subject}: {error}"))
}
