//! Turns a simulation into rows.

use std::collections::HashMap;
use std::io::Write;

use serde::Serialize;

use crate::checkpoint::Result;
use crate::checkpoint::action;
use crate::checkpoint::order::{SortKey, in_order};
use crate::checkpoint::rows::{Event, Kind, Owner, Section};
use crate::checkpoint::ties::Sweep;
use crate::checkpoint::writer::Writer;
use crate::engine::id::EntityId;
use crate::simulation::Simulation;
use crate::simulation::model::{Entity, World};
use crate::simulation::state::body::Body;
use crate::simulation::state::group::Members;
use crate::simulation::state::queue::LocalQueue;
use crate::time::Time;

/// The number of each list of members that has been written, by its address. Many multicasts share one.
#[derive(Default)]
struct Lists(HashMap<usize, u64>);

impl Lists {
    fn stored(&mut self, members: &Members) -> action::Members {
        let address = members.list_address();
        if let Some(&number) = address.and_then(|address| self.0.get(&address)) {
            return action::Members::Again(number);
        }
        let stored = members.stored(members.bounds());
        if let (action::Members::Gaps(_), Some(address)) = (&stored, address) {
            self.0.insert(address, self.0.len() as u64);
        }
        stored
    }
}

impl<M, W> Simulation<M, W>
where
    M: Entity<W, Event: Serialize + 'static> + Serialize,
    W: World<Record: Serialize, Time: Time<Delay: Serialize>> + Serialize,
{
    /// The records must have been gathered.
    pub(super) fn write(&self, output: &mut dyn Write) -> Result {
        let mut whole = Writer::start(output, Kind::Simulation, self.core.model_version)?;
        let writer = &mut whole;
        let colocated = self.partitions.layout().colocated_ranges();
        let owner = Owner {
            seed: self.shared.seed,
            shuffle: self.shared.shuffle,
            spawned: self.owner.ids.spawned,
            visible: self.owner.ids.visible,
            counts: self
                .owner
                .counters
                .counts(self.shared.seed, EntityId::SERIAL),
            colocated: colocated.map(|ids| (ids.start, ids.end)).collect(),
        };
        (self.core).save(writer, owner, &self.shared.world, |(to, event)| {
            (to.index(), event)
        })?;
        self.write_entities(writer)?;

        let lists = &mut Lists::default();
        for (generation, members) in self.shared.groups.places() {
            writer.group(generation, members.map(|members| lists.stored(members)))?;
        }
        for &index in self.shared.groups.free_places() {
            writer.free_group(index)?;
        }
        self.write_serial_batch(writer, lists)?;
        self.write_events(writer, lists)?;
        self.write_series(writer, lists)?;
        for record in self.owner.records.iter() {
            writer.record(&record.value)?;
        }
        whole.finish()
    }

    fn write_entities(&self, writer: &mut Writer<'_, W::Time>) -> Result {
        for roster in self.partitions.rosters() {
            let mut reserved = roster.reserved().peekable();
            for (id, entity) in roster.iter() {
                while let Some(lower) = reserved.next_if(|&reserved| reserved < id) {
                    writer.reserved(lower.index())?;
                }
                writer.entity(id.index(), roster.counts(self.shared.seed, id), entity)?;
            }
            reserved.try_for_each(|id| writer.reserved(id.index()))?;
        }
        for roster in self.partitions.rosters() {
            // When the others are forgotten depends on the workers.
            for &(id, first) in &roster.columns.children {
                if first >= self.core.clock.open && roster.get(id).is_some() {
                    writer.child(id.index(), first.into(), first.round())?;
                }
            }
        }
        Ok(())
    }

    /// There is one if the state is from a snapshot that a serial event took.
    fn write_serial_batch(&self, writer: &mut Writer<'_, W::Time>, lists: &mut Lists) -> Result {
        let Some(serial) = &self.owner.serial else {
            return Ok(());
        };
        for entry in serial.batch.iter().rev() {
            if let Some(action) = serial.queue.stored(&entry.value, |all| lists.stored(all)) {
                let event = Event::new(
                    self.core.clock.open.into(),
                    EntityId::SERIAL.index(),
                    action,
                );
                writer.event(Section::SerialBatch, event)?;
            }
        }
        Ok(())
    }

    /// By moment, then receiver, then FIFO. The order among receivers in a queue depends on the layout.
    fn write_events(&self, writer: &mut Writer<'_, W::Time>, lists: &mut Lists) -> Result {
        let serial = self.owner.serial.as_ref().map(|serial| &serial.queue);
        let queues = Vec::from_iter(self.partitions.iter().map(|partition| &partition.queue));
        let entries = || {
            let queues = queues.iter().copied().chain(serial);
            queues.flat_map(|queue| {
                (queue.iter_unordered())
                    .map(|(due, body)| (SortKey::new(due.into(), tie(queue, body)), body))
            })
        };
        let mut sweep = Sweep::default();
        in_order(entries, |key, place, body| {
            let (due, to) = (key.due(), body.receiver());
            let queue = match serial {
                Some(serial) if to == EntityId::SERIAL => serial,
                _ => queues[self.partitions.layout().owner(to)],
            };
            let ahead_of = sweep.ahead_of(due, to.index(), place);
            if let Some(part) = queue.part(body) {
                let continues = part.ids.end < part.multicast.members.bounds().end;
                sweep.add_part(place, part.ids.end, part.is_first, continues);
                if !part.is_first {
                    return Ok(());
                }
            }
            let Some(action) = queue.stored(body, |members| lists.stored(members)) else {
                return Ok(());
            };
            let event = Event::new(due, to.index(), action);
            writer.event(Section::Events, Event { ahead_of, ..event })
        })
    }

    fn write_series(&self, writer: &mut Writer<'_, W::Time>, lists: &mut Lists) -> Result {
        let Some(queue) = &self.owner.series else {
            return Ok(());
        };
        let entries =
            || (queue.iter_unordered()).map(|(due, body)| (SortKey::new(due.into(), 0), body));
        in_order(entries, |key, _, body| {
            let Some((name, series)) = body.slot().and_then(|slot| queue.table.get(slot)) else {
                return Ok(());
            };
            let action = series.stored_series(name, |members| lists.stored(members));
            writer.event(Section::Series, Event::new(key.due(), 0, action))
        })
    }
}

/// Orders the entries of one moment as [`Sweep`] needs them.
#[inline]
fn tie<E, T: Time>(queue: &LocalQueue<E, T>, body: &Body<E>) -> u64 {
    let is_later_part = queue.part(body).is_some_and(|part| !part.is_first);
    2 * body.receiver().index() + u64::from(!is_later_part)
}
