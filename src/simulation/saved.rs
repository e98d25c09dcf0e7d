//! A simulation's checkpoint.

use std::io::{Read, Write};
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::pending::Item;
use super::worker::Counts;
use crate::checkpoint::{self, Identity, Kind, Reader, Writer, ensure, in_order, shape};
use crate::engine::{Core, Moment, Ranked};
use crate::{CheckpointError, Entity, EntityId, Simulation, Time, World};

/// The world follows it.
#[derive(Serialize, Deserialize)]
struct Owner {
    seed: u64,
    spawned: u64,
    counts: Counts,
}

/// Checkpoints, with the feature `serde`. All types of time meet the bounds on `W::Time`.
impl<M, W> Simulation<M, W>
where
    M: Entity<W> + Serialize + DeserializeOwned,
    M::Event: Serialize + DeserializeOwned + 'static,
    W: World + Serialize + DeserializeOwned,
    W::Record: Serialize + DeserializeOwned,
    W::Time: Time<Delay: Serialize + DeserializeOwned> + Serialize + DeserializeOwned,
{
    /// Saves all that the rest of the run depends on, and the records that have not been drained.
    /// It leaves out the threads, the placement, and the last run's failures, with a stop that they hid.
    ///
    /// The file is replaced at once, when the new one is on the disk, so a crash leaves one of the
    /// two whole. The run goes on as if it had not been saved, and all keys stay valid. Saving *n*
    /// events takes O(*n* log *n*) time, and about 6 bytes of memory for each.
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
        checkpoint::replace(path.as_ref(), |file| self.save_to(file))
    }

    /// As [`save`](Self::save), to any writer, which it flushes. The writer needs no buffer.
    ///
    /// # Errors
    ///
    /// As `save`. What has been written by then does not load.
    pub fn save_to(&mut self, mut output: impl Write) -> Result<(), CheckpointError> {
        if self.in_serial_event {
            return Err(CheckpointError::InSerialEvent);
        }
        if self.shared.layout.is_partial() {
            return Err(CheckpointError::Unsavable(
                "it is one rank's part of a cluster".into(),
            ));
        }
        self.settle();
        self.gather_records();
        Ranked::sort(&mut self.records);

        let mut writer = Writer::start(&mut output)?;
        writer.head(&Self::identity())?;
        self.core.save(&mut writer)?;
        writer.head(&Owner {
            seed: self.shared.seed,
            spawned: self.shared.spawned,
            counts: self.counters.counts(),
        })?;
        writer.value(&self.shared.world, "the world")?;
        for worker in &self.workers {
            worker.roster.save(&mut writer)?;
        }
        writer.end_list()?;
        self.save_events(&mut writer)?;
        for record in &self.records {
            writer.element(&())?;
            writer.value(&record.value, "a record")?;
        }
        writer.end_list()?;
        writer.finish()
    }

    /// The simulation that was saved at `path`, in time linear in its size. It ends as the saved one
    /// would have, whatever the threads of either.
    ///
    /// `threads` is as for [`threads`](Self::threads), with 0 for the global pool. It is asked for
    /// here so that each event goes straight to its worker.
    ///
    /// Events need not be `Clone`: a periodic one that was loaded is copied for each occurrence by
    /// serializing and deserializing it.
    ///
    /// # Errors
    ///
    /// If reading fails, or the file is not a whole checkpoint of this model. The error says which.
    pub fn load(path: impl AsRef<Path>, threads: usize) -> Result<Self, CheckpointError> {
        checkpoint::read_whole(path.as_ref(), |file| Self::load_from(file, threads))
    }

    /// As [`load`](Self::load), from any reader. It needs no buffer, and is left at the checkpoint's end.
    ///
    /// # Errors
    ///
    /// As `load`.
    pub fn load_from(mut input: impl Read, threads: usize) -> Result<Self, CheckpointError> {
        let mut reader = Reader::start(&mut input)?;
        Self::identity().accept(reader.head()?)?;
        let core = Core::load(&mut reader)?;
        let owner: Owner = reader.head()?;
        let has_room = owner.spawned <= EntityId::SERIAL.index();
        ensure(has_room, "more ids are given out than exist")?;

        let world = reader.value("the world")?;
        let mut simulation = Self::with_world(world).threads(threads).seed(owner.seed);
        simulation.core = core;
        simulation.shared.spawned = owner.spawned;
        simulation.counters.set(owner.counts);
        simulation.load_entities(&mut reader)?;
        simulation.load_events(&mut reader)?;
        while let Some(()) = reader.head()? {
            simulation.emit(reader.value("a record")?);
        }
        reader.finish()?;
        Ok(simulation)
    }

    fn identity() -> Identity {
        Identity {
            kind: Kind::Simulation,
            time: shape::<W::Time>(),
            model: vec![
                shape::<M::Event>(),
                shape::<M>(),
                shape::<W>(),
                shape::<W::Record>(),
            ],
        }
    }

    /// By moment, then receiver, then FIFO. The order among receivers in a queue depends on the layout.
    fn save_events(&self, writer: &mut Writer<'_>) -> checkpoint::Result {
        let entries = || {
            let parallel = self.workers.iter().map(|worker| &worker.pending);
            let queues = parallel.chain(self.serial.as_deref());
            queues.flat_map(|pending| pending.entries())
        };
        in_order(entries, |due, body| {
            let to = EntityId::new(due.round());
            let pending = match &self.serial {
                Some(serial) if to == EntityId::SERIAL => serial,
                _ => &self.workers[self.shared.layout.owner(to)].pending,
            };
            pending.save(due, body, writer)
        })?;
        writer.end_list()
    }

    /// They all join the one worker that there is. The first event spreads them, as it does in set-up.
    fn load_entities(&mut self, reader: &mut Reader<'_>) -> checkpoint::Result {
        let mut last = None;
        while let Some((id, counts)) = reader.head::<Option<(EntityId, Counts)>>()? {
            ensure(Some(id) > last, "the entities are out of order")?;
            ensure(
                id.index() < self.shared.spawned,
                "an entity's id was never given out",
            )?;
            last = Some(id);
            let entity = reader.value("an entity")?;
            self.workers[0].roster.restore(id, entity, counts);
        }
        Ok(())
    }

    fn load_events(&mut self, reader: &mut Reader<'_>) -> checkpoint::Result {
        let mut last = (Moment::new(0, 0), EntityId::new(0));
        while let Some((time, phase, form)) = reader.head()? {
            let due = self.core.due(time, phase)?;
            let item = Item::load(due, form, reader)?;
            let to = item.entity();
            ensure(
                self.knows(to),
                "an event is for an id that was never given out",
            )?;
            ensure((due, to) >= last, "the events are out of order")?;
            last = (due, to);
            self.enqueue_last(due, item);
        }
        Ok(())
    }
}
