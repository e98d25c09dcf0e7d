//! The workers, with all that must stay in step with them: the layout, the mail and the next moment.
//!
//! Whatever hands out a queue first delivers the mail, and a run ends by doing so. So between runs, and
//! in serial events, every pending event is in a queue.

pub(super) mod balance;
mod governor;
mod meet;
mod migrate;
#[cfg(feature = "mpi")]
mod remote;

use crossbeam_utils::CachePadded;

use super::key::Name;
use super::mail::letter::Addressees;
use super::model::{Entity, World};
use super::state::item::{Action, Item, Named};
use super::state::layout::Layout;
use super::state::multicast::Part;
use super::state::queue::LocalQueue;
use super::state::roster::Roster;
use super::window::{LetterOf, PartitionOf, Report, Worker};
use crate::engine::id::EntityId;
use crate::engine::mailbox::{Mailbox, Mailboxes};
use crate::engine::moment::Moment;
use crate::engine::team::Team;

pub(crate) struct Partitions<M: Entity<W>, W: World> {
    workers: Vec<Worker<M, W>>,
    /// On lines of its own, which stay in every worker's cache.
    layout: CachePadded<Layout>,
    mailboxes: Mailboxes<LetterOf<M, W>>,
    /// Set while there are letters that the workers have yet to receive.
    in_transit: Option<Addressees>,
    /// The least moment in the queues and the letters. It is always known while there are letters.
    next: Option<Moment>,
    pub(crate) team: Team<Report>,
    /// Whether the caller runs all workers itself, one after another.
    pub(crate) takes_turns: bool,
    /// The nanoseconds that each worker was busy in the last timed stretch.
    busy: Vec<f64>,
}

impl<M: Entity<W>, W: World> Default for Partitions<M, W> {
    fn default() -> Self {
        Self {
            workers: vec![Worker::default()],
            layout: CachePadded::default(),
            mailboxes: Mailboxes::new(1),
            in_transit: None,
            next: None,
            team: Team::default(),
            takes_turns: false,
            busy: Vec::new(),
        }
    }
}

/// Entities and records, which the mail does not concern.
impl<M: Entity<W>, W: World> Partitions<M, W> {
    #[inline(always)]
    pub(crate) fn layout(&self) -> &Layout {
        &self.layout
    }

    #[inline]
    pub(crate) fn roster(&self, id: EntityId) -> &Roster<M> {
        &self.workers[self.layout.owner(id)].partition.roster
    }

    #[inline]
    pub(crate) fn roster_mut(&mut self, id: EntityId) -> &mut Roster<M> {
        &mut self.workers[self.layout.owner(id)].partition.roster
    }

    /// In id order.
    pub(crate) fn rosters(&self) -> impl Iterator<Item = &Roster<M>> {
        self.workers.iter().map(|worker| &worker.partition.roster)
    }

    pub(crate) fn rosters_mut(&mut self) -> impl Iterator<Item = &mut Roster<M>> {
        self.workers
            .iter_mut()
            .map(|worker| &mut worker.partition.roster)
    }

    pub(crate) fn entity_count(&self) -> usize {
        self.rosters().map(Roster::len).sum()
    }

    /// Moves the workers' records to the end of `all`.
    pub(crate) fn gather_records(&mut self, all: &mut Vec<crate::engine::core::Ranked<W::Record>>) {
        for worker in &mut self.workers {
            all.append(worker.partition.records.record());
        }
    }
}

/// Events.
impl<M: Entity<W>, W: World> Partitions<M, W> {
    /// All partitions in id order. No stretch may have run since the mail was delivered.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &PartitionOf<M, W>> {
        debug_assert!(self.in_transit.is_none());
        self.workers.iter().map(|worker| &worker.partition)
    }

    /// The least moment of a pending event, or `NEVER`.
    #[inline(always)]
    pub(crate) fn next(&mut self) -> Moment {
        *self.next.get_or_insert_with(|| {
            let queues = self
                .workers
                .iter_mut()
                .map(|worker| worker.partition.queue.next());
            queues.min().unwrap_or(Moment::NEVER)
        })
    }

    /// The queue of `id`'s events, to change it in any way.
    #[inline]
    pub(crate) fn queue(&mut self, id: EntityId) -> &mut LocalQueue<M::Event, W::Time> {
        self.deliver();
        self.next = None;
        &mut self.workers[self.layout.owner(id)].partition.queue
    }

    /// As [`queue`](Self::queue), for all of them.
    pub(crate) fn queues(&mut self) -> impl Iterator<Item = &mut LocalQueue<M::Event, W::Time>> {
        self.deliver();
        self.next = None;
        self.workers
            .iter_mut()
            .map(|worker| &mut worker.partition.queue)
    }

    /// The queue of `id`'s events, to add one for `due` behind all that have been sent.
    #[inline]
    pub(crate) fn queue_for(
        &mut self,
        id: EntityId,
        due: Moment,
    ) -> &mut LocalQueue<M::Event, W::Time> {
        self.deliver();
        self.queue_ahead_of_mail(id, due)
    }

    /// Adds the parts of a multicast that are for this process, behind all that has been sent.
    pub(crate) fn multicast(
        &mut self,
        due: Moment,
        name: Name,
        parts: impl IntoIterator<Item = Box<Part<M::Event>>>,
    ) {
        for part in parts {
            let (first, action) = (EntityId::new(part.ids.start), Action::Multicast(part));
            if !self.layout.is_remote(first) {
                self.queue_for(first, due)
                    .insert(due, Item::Named(Named { name, action }));
            }
        }
    }

    /// Adds an item for `due` ahead of the mail that is on its way, where a multicast may need cutting.
    pub(crate) fn insert_ahead_of_mail(&mut self, due: Moment, item: Item<M::Event, W::Time>) {
        for item in item.split(&self.layout) {
            self.queue_ahead_of_mail(item.receiver(), due)
                .insert(due, item);
        }
    }

    /// Adds an outside event, which goes first in its batch.
    pub(crate) fn admit(&mut self, due: Moment, to: EntityId, event: M::Event) {
        self.queue_ahead_of_mail(to, due).admit(due, to, event);
    }

    /// Adds a handler's child with its first event, before which the batch `open` may run.
    #[inline]
    pub(crate) fn adopt(
        &mut self,
        entity: M,
        due: Moment,
        first: Item<M::Event, W::Time>,
        open: Moment,
    ) {
        let id = first.receiver();
        let roster = self.roster_mut(id);
        roster.push(id, entity);
        roster.columns.add_child(id, due.max(open), open);
        // No letter can be for a child.
        self.queue_ahead_of_mail(id, due).insert(due, first);
    }

    #[inline]
    fn queue_ahead_of_mail(
        &mut self,
        id: EntityId,
        due: Moment,
    ) -> &mut LocalQueue<M::Event, W::Time> {
        self.next = self.next.map(|next| next.min(due));
        &mut self.workers[self.layout.owner(id)].partition.queue
    }

    /// Empties the last stretch's letters into the queues.
    #[inline(always)]
    pub(crate) fn deliver(&mut self) {
        if let Some(addressees) = self.in_transit.take() {
            self.deliver_to(addressees);
        }
    }

    #[inline(never)]
    fn deliver_to(&mut self, addressees: Addressees) {
        let receive = |worker: &mut Worker<M, W>, mut mailbox: Mailbox<'_, LetterOf<M, W>>| {
            worker.receive(&mut mailbox, addressees);
            Report::IDLE
        };
        self.on_each(receive);
    }

    fn on_each(
        &mut self,
        job: impl Fn(&mut Worker<M, W>, Mailbox<'_, LetterOf<M, W>>) -> Report + Sync,
    ) {
        let team = (!self.takes_turns).then_some(&mut self.team);
        meet::run_all(team, &mut self.workers, &mut self.mailboxes, job, |_, _| {});
    }

    /// Gives back the memory of bursts that are over.
    pub(crate) fn trim(&mut self) {
        let addressees = self.in_transit.take();
        let trim = |worker: &mut Worker<M, W>, mut mailbox: Mailbox<'_, LetterOf<M, W>>| {
            if let Some(addressees) = addressees {
                worker.receive(&mut mailbox, addressees);
            }
            mailbox.slots().for_each(|letter| letter.trim());
            worker.trim();
            Report::IDLE
        };
        self.on_each(trim);
    }
}
