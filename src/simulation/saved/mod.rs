//! A simulation's checkpoint.

mod read;
mod write;

use std::io::{Read, Write};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Simulation;
use super::model::{Entity, World};
use crate::checkpoint::error::CheckpointError;
use crate::checkpoint::open::Checkpoint;
use crate::checkpoint::rows::Kind;
use crate::checkpoint::upgrade::Upgrade;
use crate::checkpoint::{self, file};
use crate::encoding::codec;
use crate::time::Time;
use read::Loader;

/// Checkpoints, with the feature `serde`. All types of time meet the bounds on `W::Time`.
impl<M, W> Simulation<M, W>
where
    M: Entity<W> + Serialize + DeserializeOwned,
    M::Event: Serialize + DeserializeOwned + 'static,
    W: World + Serialize + DeserializeOwned,
    W::Record: Serialize + DeserializeOwned,
    W::Time: Time<Delay: Serialize + DeserializeOwned> + Serialize + DeserializeOwned,
{
    /// Sets a number of the model's own, which its checkpoints carry and
    /// [`Checkpoint::model_version`] reads. The default is 0, and loading keeps it.
    #[must_use]
    pub fn model_version(mut self, version: u32) -> Self {
        self.core.model_version = version;
        self
    }

    /// Saves all that the rest of the run depends on, and the records that have not been drained.
    /// It leaves out the threads, the placement, and the last run's failures, with a stop that they hid.
    ///
    /// The file is replaced at once, when the new one is on the disk, so a crash leaves one of the
    /// two whole. The run goes on as if it had not been saved, and all keys stay valid. Saving *n*
    /// events takes O(*n* log *n*) time, and a few bytes of memory for each.
    ///
    /// ```
    /// use cotick::{Context, Entity, Simulation, after};
    ///
    /// #[derive(serde::Serialize, serde::Deserialize)]
    /// struct Clock { ticks: u32 }
    ///
    /// impl Entity for Clock {
    ///     type Event = ();
    ///
    ///     fn handle(&mut self, (): (), cx: &mut Context<Self>) {
    ///         self.ticks += 1;
    ///         cx.schedule((), after(10));
    ///     }
    /// }
    ///
    /// # let directory = tempfile::tempdir()?;
    /// # let path = directory.path().join("clock.cotick");
    /// let mut simulation = Simulation::new();
    /// let clock = simulation.spawn(Clock { ticks: 0 });
    /// simulation.send(clock, (), 0)?;
    /// simulation.run_until(50)?;
    /// simulation.save(&path)?;
    ///
    /// let mut resumed = Simulation::<Clock>::load(&path, 4)?;
    /// resumed.run_until(100)?;
    /// assert_eq!(resumed[clock].ticks, 10);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If writing fails, a value cannot be serialized, or the caller is a serial handler. Any
    /// earlier file is then as it was.
    pub fn save(&mut self, path: impl AsRef<Path>) -> Result<(), CheckpointError> {
        file::replace(path.as_ref(), |file| self.save_to(file))
    }

    /// As [`save`](Self::save), to any writer, which it flushes. The writer needs no buffer.
    ///
    /// # Errors
    ///
    /// As `save`. What has been written by then does not load.
    pub fn save_to(&mut self, mut output: impl Write) -> Result<(), CheckpointError> {
        if self.runtime.in_serial_event {
            return Err(CheckpointError::InSerialEvent);
        }
        if self.partitions.layout().is_partial() {
            return Err(CheckpointError::Unsavable(
                "it is one rank's part of a cluster".into(),
            ));
        }
        self.gather_records();
        self.write(&mut output)
    }

    /// The simulation that was saved at `path`, in time linear in its size. It ends as the saved one
    /// would have, whatever the threads of either.
    ///
    /// `threads` is as for [`threads`](Self::threads), with 0 for the global pool. It is asked for
    /// here so that each event goes straight to its worker.
    ///
    /// Types may have changed since the save in any way that serde's attributes allow. For other
    /// changes, see [`upgrade`](Self::upgrade).
    ///
    /// Events need not be `Clone`, so the periodic events and multicasts that this loads are copied
    /// through serde. [`from_checkpoint`](Self::from_checkpoint) clones them, which is much faster.
    ///
    /// # Errors
    ///
    /// If reading fails, or the file is not a whole checkpoint of this model. The error says which.
    pub fn load(path: impl AsRef<Path>, threads: usize) -> Result<Self, CheckpointError> {
        let checkpoint = Checkpoint::open(path)?;
        Self::read(checkpoint, threads, Upgrade::none(), codec::copy)
    }

    /// As [`load`](Self::load), from any reader. It needs no buffer, and is left at the checkpoint's end.
    ///
    /// # Errors
    ///
    /// As `load`.
    pub fn load_from(input: impl Read, threads: usize) -> Result<Self, CheckpointError> {
        let checkpoint = Checkpoint::from_reader(input)?;
        Self::read(checkpoint, threads, Upgrade::none(), codec::copy)
    }

    /// As [`load`](Self::load), for a checkpoint that is open already.
    ///
    /// # Errors
    ///
    /// As `load`.
    pub fn from_checkpoint(
        checkpoint: Checkpoint<impl Read>,
        threads: usize,
    ) -> Result<Self, CheckpointError>
    where
        M::Event: Clone,
    {
        Self::upgrade(checkpoint, threads, Upgrade::none())
    }

    /// As [`from_checkpoint`](Self::from_checkpoint), but reads values as the types that they were
    /// saved with, and converts them. Pending events, keys and random streams stay as they were.
    ///
    /// ```no_run
    /// use cotick::{Checkpoint, Upgrade, Simulation};
    ///
    /// #[derive(serde::Deserialize)]
    /// struct OldAccount { dollars: u32 }
    ///
    /// #[derive(serde::Serialize, serde::Deserialize)]
    /// struct Account { cents: u64 }
    /// # impl cotick::Entity for Account {
    /// #     type Event = ();
    /// #     fn handle(&mut self, (): (), _: &mut cotick::Context<Self>) {}
    /// # }
    ///
    /// let checkpoint = Checkpoint::open("bank.cotick")?;
    /// let bank: Simulation<Account> = match checkpoint.model_version() {
    ///     0 => {
    ///         let to_cents = |old: OldAccount| Account { cents: 100 * u64::from(old.dollars) };
    ///         Simulation::upgrade(checkpoint, 0, Upgrade::to_version(1).entities(to_cents))?
    ///     }
    ///     _ => Simulation::from_checkpoint(checkpoint, 0)?,
    /// };
    /// # Ok::<(), cotick::CheckpointError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`load`](Self::load).
    pub fn upgrade(
        checkpoint: Checkpoint<impl Read>,
        threads: usize,
        upgrade: Upgrade<'_, M::Event, M, W, W::Record>,
    ) -> Result<Self, CheckpointError>
    where
        M::Event: Clone,
    {
        let simulation = Self::read(checkpoint, threads, upgrade, M::Event::clone)?;
        simulation.shared.use_multicasts();
        Ok(simulation)
    }

    fn read(
        checkpoint: Checkpoint<impl Read>,
        threads: usize,
        upgrade: Upgrade<'_, M::Event, M, W, W::Record>,
        copy: fn(&M::Event) -> M::Event,
    ) -> checkpoint::Result<Self> {
        let start = |head| Loader::new(head, threads, copy);
        (checkpoint.load(Kind::Simulation, upgrade, start, Loader::add)).map(Loader::finish)
    }
}
