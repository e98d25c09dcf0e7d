//! Builds a simulation from rows.

use crate::checkpoint::Result;
use crate::checkpoint::action::{self, Action as Stored};
use crate::checkpoint::error::{CheckpointError, ensure};
use crate::checkpoint::rows::{Event, Head, Row, Section};
use crate::checkpoint::ties::Sequencer;
use crate::engine::core::Core;
use crate::engine::id::EntityId;
use crate::engine::moment::Moment;
use crate::queue::calendar::Entry;
use crate::simulation::Simulation;
use crate::simulation::model::{Entity, World};
use crate::simulation::state::group::Members;
use crate::simulation::state::item::{Action, Item, Named};
use crate::time::Time;

type RowOf<M, W> = Row<<M as Entity<W>>::Event, M, <W as World>::Record, <W as World>::Time>;

/// A simulation that is being loaded.
pub(super) struct Loader<M: Entity<W>, W: World> {
    simulation: Simulation<M, W>,
    /// Copies a periodic event, or that of a multicast.
    copy: fn(&M::Event) -> M::Event,
    /// The lists of members so far, which later rows may refer to.
    lists: Vec<Members>,
    /// The moment of the events that are held back.
    due: Moment,
    held: Sequencer<Item<M::Event, W::Time>>,
}

impl<M: Entity<W, Event: 'static>, W: World> Loader<M, W> {
    pub(super) fn new(
        head: Head<M::Event, W, W::Time>,
        threads: usize,
        copy: fn(&M::Event) -> M::Event,
    ) -> Result<Self> {
        let (core, owner, world) = Core::load(head, |to, event| (EntityId::new(to), event))?;
        let mut simulation = Simulation::with_world(world)
            .threads(threads)
            .seed(owner.seed);
        simulation.core = core;
        simulation.shared.shuffle = owner.shuffle;
        simulation.owner.ids.spawned = owner.spawned;
        simulation.owner.ids.visible = owner.visible;
        simulation.owner.counters.set(owner.counts);
        for (start, end) in owner.colocated {
            let is_valid = start < end
                && end <= owner.spawned
                && (simulation.partitions.colocate(start..end, owner.spawned)).is_ok();
            ensure(
                is_valid,
                "a colocated range is empty, overlaps, or has an unknown id",
            )?;
        }
        Ok(Self {
            simulation,
            copy,
            lists: Vec::new(),
            due: Moment::NEVER,
            held: Sequencer::default(),
        })
    }

    /// All entities join the one worker that there is. The first event spreads them, as it does in set-up.
    #[inline]
    pub(super) fn add(&mut self, row: RowOf<M, W>) -> Result {
        let simulation = &mut self.simulation;
        let roster = simulation.partitions.roster_mut(EntityId::new(0));
        match row {
            Row::Entity { id, counts, entity } => {
                roster.push_counted(EntityId::new(id), entity, counts)
            }
            Row::Reserved(id) => roster.reserve(EntityId::new(id)),
            Row::Child { id, due, round } => {
                let (id, open) = (EntityId::new(id), simulation.core.clock.open);
                ensure(roster.get(id).is_some(), "a child is not alive")?;
                (roster.columns).add_child(id, Moment::from(due).with_round(round), open);
            }
            Row::Group(generation, members) => {
                let members = members.map(|members| resolve(&mut self.lists, members));
                (simulation.shared.groups).add_place(generation, members.transpose()?);
            }
            Row::FreeGroup(index) => simulation.shared.groups.add_free_place(index),
            Row::Event(section, event) => self.add_event(section, event)?,
            Row::Record(record) => simulation.emit(record),
        }
        Ok(())
    }

    pub(super) fn finish(mut self) -> Simulation<M, W> {
        self.release();
        if let Some(serial) = &mut self.simulation.owner.serial {
            serial.batch.reverse();
        }
        self.simulation
    }

    #[inline]
    fn add_event(
        &mut self,
        section: Section,
        event: Event<M::Event, <W::Time as Time>::Delay>,
    ) -> Result {
        let (due, spawned) = (Moment::from(event.due), self.simulation.owner.ids.spawned);
        let members = |stored| {
            let members = resolve(&mut self.lists, stored)?;
            let is_known =
                members.len().is_none_or(|len| len == 0) || members.bounds().end <= spawned;
            ensure(
                is_known,
                "a multicast is for an id that was never given out",
            )?;
            Ok::<_, CheckpointError>(members)
        };
        if section == Section::Series {
            let series = Named::restore_series(event.action, self.copy, members)?;
            let queue = self.simulation.owner.series.get_or_insert_default();
            queue.insert(due, Item::Named(series));
            return Ok(());
        }
        let is_multicast = matches!(event.action, Stored::Multicast(..));
        let item = Item::restore(event.to, event.action, self.copy, members)?;
        if section == Section::SerialBatch {
            let serial = self.simulation.owner.serial.get_or_insert_default();
            let (time, value) = (due.ordinal(), serial.queue.store(due, item));
            serial.batch.push(Entry { time, value });
            return Ok(());
        }
        if !self.held.is_empty() && due != self.due {
            self.release();
        }
        if is_multicast || event.ahead_of > 0 || !self.held.is_empty() {
            self.due = due;
            return self.held.push(item, event.ahead_of, is_multicast);
        }
        self.simulation
            .queue_for(item.receiver(), due)
            .insert(due, item);
        Ok(())
    }

    /// Enqueues the events that were held back.
    fn release(&mut self) {
        let (simulation, due) = (&mut self.simulation, self.due);
        for item in self.held.take() {
            match item {
                Item::Named(Named {
                    name,
                    action: Action::Multicast(part),
                }) => simulation.send_parts(due, name, part.multicast, part.is_keyed),
                item => simulation.queue_for(item.receiver(), due).insert(due, item),
            }
        }
    }
}

/// The members that a row gives, or refers to among the `lists`.
fn resolve(lists: &mut Vec<Members>, stored: action::Members) -> Result<Members> {
    let members = match &stored {
        &action::Members::Again(number) => (lists.get(number as usize)).cloned(),
        new => Members::restore(new),
    };
    let members = members.ok_or(CheckpointError::Inconsistent(
        "a group's members are not valid",
    ))?;
    if let action::Members::Gaps(_) = stored {
        lists.push(members.clone());
    }
    Ok(members)
}
