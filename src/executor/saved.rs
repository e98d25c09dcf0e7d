//! An executor's checkpoint.

use std::io::{Read, Write};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::checkpoint::{self, Identity, Kind, Reader, Writer, ensure, in_order, shape};
use crate::engine::{Core, Moment};
use crate::{CheckpointError, Executor, Time};

/// Checkpoints, with the feature `serde`. The handler is not part of one. All types of time meet
/// the bounds on `T`.
impl<E, T> Executor<E, T>
where
    E: Serialize + DeserializeOwned + Send + 'static,
    T: Time<Delay: Serialize + DeserializeOwned> + Serialize + DeserializeOwned,
{
    /// As [`Simulation::save`](crate::Simulation::save).
    ///
    /// # Errors
    ///
    /// If writing fails, or an event cannot be serialized. Any earlier file is then as it was.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), CheckpointError> {
        checkpoint::replace(path.as_ref(), |file| self.save_to(file))
    }

    /// As [`Simulation::save_to`](crate::Simulation::save_to).
    ///
    /// # Errors
    ///
    /// As [`save`](Self::save). What has been written by then does not load.
    pub fn save_to(&self, mut output: impl Write) -> Result<(), CheckpointError> {
        let mut writer = Writer::start(&mut output)?;
        writer.head(&Self::identity())?;
        self.core.save(&mut writer)?;
        // A turn belongs to one worker, so turns and each worker's own order make FIFO order.
        let events = || {
            let tickets = (self.workers.iter()).flat_map(|worker| worker.agenda.iter_unordered());
            tickets.filter_map(|(due, ticket)| {
                ticket
                    .as_ref()
                    .map(|(turn, event)| (due.with_round(turn.get()), event))
            })
        };
        in_order(events, |due, event| {
            writer.element(&(due.time::<T>(), due.phase()))?;
            writer.value(event, "an event")
        })?;
        writer.end_list()?;
        writer.finish()
    }

    /// As [`Simulation::load`](crate::Simulation::load).
    ///
    /// # Errors
    ///
    /// If reading fails, or the file is not a whole checkpoint of this type of executor.
    pub fn load(path: impl AsRef<Path>, threads: usize) -> Result<Self, CheckpointError> {
        checkpoint::read_whole(path.as_ref(), |file| Self::load_from(file, threads))
    }

    /// As [`Simulation::load_from`](crate::Simulation::load_from).
    ///
    /// # Errors
    ///
    /// As [`load`](Self::load).
    pub fn load_from(mut input: impl Read, threads: usize) -> Result<Self, CheckpointError> {
        let mut reader = Reader::start(&mut input)?;
        Self::identity().accept(reader.head()?)?;
        let mut executor = Self::default().threads(threads);
        executor.core = Core::load(&mut reader)?;
        ensure(
            executor.core.lookahead.is_none(),
            "an executor has a lookahead",
        )?;
        let mut last = Moment::new(0, 0);
        while let Some((time, phase)) = reader.head()? {
            let due = executor.core.due(time, phase)?;
            ensure(due >= last, "the events are out of order")?;
            last = due;
            let ticket = Some((executor.turn, reader.value("an event")?));
            executor.workers[0].agenda.push(due, ticket);
        }
        reader.finish()?;
        Ok(executor)
    }

    fn identity() -> Identity {
        Identity {
            kind: Kind::Executor,
            time: shape::<T>(),
            model: vec![shape::<E>()],
        }
    }
}
