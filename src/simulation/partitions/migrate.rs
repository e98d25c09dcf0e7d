//! Moves entities, with their events, from one layout to another.

use super::Partitions;
use crate::engine::id::EntityId;
use crate::engine::mailbox::{Mailbox, Mailboxes};
use crate::simulation::model::{Entity, World};
use crate::simulation::state::body::Body;
use crate::simulation::state::item::Item;
use crate::simulation::state::layout::Layout;
use crate::simulation::state::partition::Partition;
use crate::simulation::state::roster::Roster;
use crate::simulation::window::{LetterOf, PartitionOf, Report, Worker};

/// What one worker hands another.
struct Parcel<M: Entity<W>, W: World> {
    entities: Roster<M>,
    events: LetterOf<M, W>,
}

impl<M: Entity<W>, W: World> Default for Parcel<M, W> {
    fn default() -> Self {
        Self {
            entities: Roster::default(),
            events: LetterOf::<M, W>::default(),
        }
    }
}

impl<M: Entity<W>, W: World> Partitions<M, W> {
    /// Keeps a range of ids together from now on, or gives one that is in another such range.
    pub(crate) fn colocate(
        &mut self,
        ids: std::ops::Range<u64>,
        spawned: u64,
    ) -> Result<(), EntityId> {
        self.layout.colocate(ids)?;
        self.move_to(self.layout.starts().to_vec(), spawned);
        Ok(())
    }

    /// Has each worker but the first start as near as it may to these ids, and says whether that is a change.
    pub(crate) fn move_to(&mut self, starts: Vec<u64>, spawned: u64) -> bool {
        let layout = self.layout.with_starts(starts.into_iter(), spawned);
        let is_change = layout.starts() != self.layout.starts();
        if is_change {
            self.migrate(layout);
        }
        is_change
    }

    /// Replaces all partitions by copies of `saved`, which were laid out as `layout`.
    pub(crate) fn restore(&mut self, saved: &[PartitionOf<M, W>], layout: &Layout, spawned: u64)
    where
        M: Entity<W, Event: Clone> + Clone,
        W::Record: Clone,
    {
        // Copied first, so that a `clone` that panics leaves the simulation as it was.
        let copies = saved.to_vec();
        let starts = self.layout.starts().to_vec();
        self.workers.resize_with(copies.len(), Worker::default);
        for (worker, copy) in self.workers.iter_mut().zip(copies) {
            worker.partition = copy;
        }
        (*self.layout, self.next) = (layout.clone(), None);
        // With as many workers, the saved boundaries are as good as the present ones, and cost no move.
        if layout.workers() != starts.len() + 1 {
            self.make_mailboxes();
            self.move_to(starts, spawned);
        }
    }

    fn make_mailboxes(&mut self) {
        let workers = self.layout.workers();
        self.mailboxes = Mailboxes::of(workers, || LetterOf::<M, W>::among(workers));
    }

    /// Takes time in proportion to the entities and pending events, shared among the workers.
    fn migrate(&mut self, layout: Layout) {
        #[cfg(feature = "tracing")]
        let _span = tracing::trace_span!("rebalance", workers = layout.workers()).entered();
        self.deliver();
        let workers = layout.workers().max(self.workers.len());
        self.workers.resize_with(workers, Worker::default);
        let (old, mut parcels) = (&*self.layout, Mailboxes::<Parcel<M, W>>::new(workers));

        let pack = |worker: &mut Worker<M, W>, mut mailbox: Mailbox<'_, Parcel<M, W>>| {
            let Partition { roster, queue, .. } = &mut worker.partition;
            for (receiver, parcel) in mailbox.slots().enumerate().rev() {
                parcel.entities = roster.split_off(EntityId::new(layout.range(receiver).start));
            }
            let (had, keeps) = (old.range(mailbox.worker()), layout.range(mailbox.worker()));
            if had.start < keeps.start || had.end > keeps.end {
                // The parts of a multicast must keep their places among the events that stay.
                let has_parts = queue.table.counts().parts > 0;
                let leaves =
                    |body: &Body<_>| has_parts || !keeps.contains(&body.receiver().index());
                queue.extract(leaves, |due, item| {
                    let mut pack = |item: Item<_, _>| {
                        let parcel = mailbox.slot(layout.owner(item.receiver()));
                        parcel.events.enclose(due, item);
                    };
                    if has_parts {
                        item.split(&layout).into_iter().for_each(pack);
                    } else {
                        pack(item);
                    }
                });
            }
            Report::IDLE
        };
        self.team
            .meet(&mut self.workers, &mut parcels, pack, |_, _| {});

        // All of an entity's events come in one letter, so they stay FIFO.
        let unpack = |worker: &mut Worker<M, W>, mut mailbox: Mailbox<'_, Parcel<M, W>>| {
            for parcel in mailbox.slots() {
                let Parcel {
                    entities,
                    mut events,
                } = std::mem::take(parcel);
                worker.partition.roster.append(entities);
                events.empty_into(&mut worker.partition.queue);
            }
            Report::IDLE
        };
        self.team
            .meet(&mut self.workers, &mut parcels, unpack, |_, _| {});

        // Records are sorted when they are drained, so any worker may hold them.
        for mut worker in self.workers.split_off(layout.workers()) {
            (self.workers[0].partition.records).append(&mut worker.partition.records);
        }
        *self.layout = layout;
        self.make_mailboxes();
    }
}
