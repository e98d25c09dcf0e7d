//! The part of the state that no worker holds.

use super::body::Body;
use super::columns::Counters;
use super::multicast::Multicast;
use super::queue::LocalQueue;
use crate::engine::core::Ranked;
use crate::engine::id::EntityId;
use crate::engine::moment::Moment;
use crate::queue::calendar::Entry;
use crate::scratch::Scratch;
use crate::time::Time;

/// What only the calling thread uses: between runs, between stretches, and in serial events.
#[derive(Clone)]
pub(crate) struct Owner<E, T: Time, R> {
    pub(crate) ids: IdCounts,
    /// The random stream and keys of set-up and serial events.
    pub(crate) counters: Counters,
    /// Made on first use, as is the next.
    pub(crate) serial: Option<Box<Serial<E, T>>>,
    /// Periodic multicasts. Each is due when the occurrence that has been sent is, and then sends the next.
    pub(crate) series: Option<Box<LocalQueue<Multicast<E>, T>>>,
    /// The owner's, and those gathered from the workers.
    pub(crate) records: Scratch<Ranked<R>>,
}

/// How far the numbering of entities has come.
#[derive(Clone, Copy, Default)]
pub(crate) struct IdCounts {
    pub(crate) spawned: u64,
    /// Handlers may use the ids below this. Their own children join those when the window ends.
    pub(crate) visible: u64,
}

impl IdCounts {
    /// Gives out an id.
    #[inline]
    pub(crate) fn next(&mut self) -> EntityId {
        let id = EntityId::new(self.spawned);
        assert!(id < EntityId::MULTICAST, "all entity ids have been used");
        self.spawned += 1;
        id
    }
}

/// The pending serial events.
#[derive(Clone)]
pub(crate) struct Serial<E, T: Time> {
    pub(crate) queue: LocalQueue<E, T>,
    /// The rest of the batch that is running, last first. It is state, since one of them may take a snapshot.
    pub(crate) batch: Scratch<Entry<Body<E>>>,
}

impl<E, T: Time> Default for Serial<E, T> {
    fn default() -> Self {
        Self {
            queue: LocalQueue::default(),
            batch: Scratch::new(),
        }
    }
}

impl<E, T: Time, R> Default for Owner<E, T, R> {
    fn default() -> Self {
        Self {
            ids: IdCounts::default(),
            counters: Counters::default(),
            serial: None,
            series: None,
            records: Scratch::new(),
        }
    }
}

impl<E, T: Time, R> Owner<E, T, R> {
    #[inline]
    pub(crate) fn serial_queue(&mut self) -> &mut LocalQueue<E, T> {
        &mut self.serial.get_or_insert_default().queue
    }

    /// Whether a batch of serial events has begun, and has some left to run.
    #[inline]
    pub(crate) fn is_in_batch(&self) -> bool {
        self.serial.as_ref().is_some_and(|serial| {
            (serial.batch.iter().rev()).any(|entry| !serial.queue.table.is_cancelled(&entry.value))
        })
    }

    /// The least moment of a serial event, or `NEVER`.
    #[inline(always)]
    pub(crate) fn next_serial(&mut self) -> Moment {
        (self.serial.as_mut()).map_or(Moment::NEVER, |serial| serial.queue.next())
    }

    /// The least moment of a periodic multicast, or `NEVER`.
    #[inline(always)]
    pub(crate) fn next_series(&mut self) -> Moment {
        (self.series.as_mut()).map_or(Moment::NEVER, |series| series.next())
    }

    /// Gives back the memory of bursts that are over.
    pub(crate) fn trim(&mut self) {
        self.records.trim();
        if let Some(serial) = &mut self.serial {
            serial.queue.trim(serial.batch.is_empty());
            serial.batch.trim();
        }
        if let Some(series) = &mut self.series {
            series.trim(true);
        }
    }
}
