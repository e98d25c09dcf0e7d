//! An executor's checkpoint.

use std::io::{Read, Write};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::checkpoint::action::Action;
use crate::checkpoint::error::{CheckpointError, ensure};
use crate::checkpoint::file;
use crate::checkpoint::open::Checkpoint;
use crate::checkpoint::order::{SortKey, in_order};
use crate::checkpoint::rows::{Event, Kind, Owner, Row, Section};
use crate::checkpoint::upgrade::Upgrade;
use crate::checkpoint::writer::Writer;
use crate::engine::core::Core;
use crate::executor::Executor;
use crate::time::Time;

/// Checkpoints, with the feature `serde`. The handler is not part of one. All types of time meet
/// the bounds on `T`.
impl<E, T> Executor<E, T>
where
    E: Serialize + DeserializeOwned + Send + 'static,
    T: Time<Delay: Serialize + DeserializeOwned> + Serialize + DeserializeOwned,
{
    /// As [`Simulation::model_version`](crate::Simulation::model_version).
    #[must_use]
    pub fn model_version(mut self, version: u32) -> Self {
        self.core.model_version = version;
        self
    }

    /// As [`Simulation::save`](crate::Simulation::save).
    ///
    /// # Errors
    ///
    /// If writing fails, or an event cannot be serialized. Any earlier file is then as it was.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), CheckpointError> {
        file::replace(path.as_ref(), |file| self.save_to(file))
    }

    /// As [`Simulation::save_to`](crate::Simulation::save_to).
    ///
    /// # Errors
    ///
    /// As [`save`](Self::save). What has been written by then does not load.
    pub fn save_to(&self, mut output: impl Write) -> Result<(), CheckpointError> {
        let mut writer = Writer::start(&mut output, Kind::Executor, self.core.model_version)?;
        (self.core).save(&mut writer, Owner::default(), &(), |event| (0, event))?;
        // A share belongs to one worker, so shares and each worker's own order make FIFO order.
        let events = || {
            let entries = (self.workers.iter()).flat_map(|worker| worker.agenda.iter_unordered());
            entries.filter_map(|(due, queued)| {
                let (share, event) = queued.as_ref()?;
                Some((SortKey::new(due.into(), share.get()), event))
            })
        };
        in_order(events, |key, _, event| {
            writer.event(
                Section::Events,
                Event::new(key.due(), 0, Action::Plain(event)),
            )
        })?;
        writer.finish()
    }

    /// As [`Simulation::load`](crate::Simulation::load).
    ///
    /// # Errors
    ///
    /// If reading fails, or the file is not a whole checkpoint of this type of executor.
    pub fn load(path: impl AsRef<Path>, threads: usize) -> Result<Self, CheckpointError> {
        Self::from_checkpoint(Checkpoint::open(path)?, threads)
    }

    /// As [`Simulation::load_from`](crate::Simulation::load_from).
    ///
    /// # Errors
    ///
    /// As [`load`](Self::load).
    pub fn load_from(input: impl Read, threads: usize) -> Result<Self, CheckpointError> {
        Self::from_checkpoint(Checkpoint::from_reader(input)?, threads)
    }

    /// As [`Simulation::from_checkpoint`](crate::Simulation::from_checkpoint).
    ///
    /// # Errors
    ///
    /// As [`load`](Self::load).
    pub fn from_checkpoint(
        checkpoint: Checkpoint<impl Read>,
        threads: usize,
    ) -> Result<Self, CheckpointError> {
        Self::upgrade(checkpoint, threads, Upgrade::none())
    }

    /// As [`Simulation::upgrade`](crate::Simulation::upgrade). There are only events to convert.
    ///
    /// # Errors
    ///
    /// As [`load`](Self::load).
    pub fn upgrade(
        checkpoint: Checkpoint<impl Read>,
        threads: usize,
        upgrade: Upgrade<'_, E>,
    ) -> Result<Self, CheckpointError> {
        const FOREIGN: &str = "an executor has what only a simulation can";
        let start = |head| {
            let mut executor = Self::default().threads(threads);
            (executor.core, _, _) = Core::load(head, |_, event| event)?;
            ensure(executor.core.clock.rules.lookahead.is_none(), FOREIGN)?;
            Ok(executor)
        };
        checkpoint.load(Kind::Executor, upgrade, start, |executor, row| {
            let Row::Event(
                Section::Events,
                Event {
                    due,
                    action: Action::Plain(event),
                    ..
                },
            ) = row
            else {
                return Err(CheckpointError::Inconsistent(FOREIGN));
            };
            let queued = Some((executor.last_share, event));
            executor.workers[0].agenda.push(due.into(), queued);
            Ok(())
        })
    }
}
