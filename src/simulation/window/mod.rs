//! A worker, which any thread may claim for a stretch, and the loop in which it runs handlers.

mod advance;
mod alone;
mod horizon;
mod log;
mod probe;
mod run;
mod short;
pub(super) mod speculate;

pub(crate) use horizon::Horizon;
pub(crate) use probe::Unfinished;

use super::context::batch::Batch;
use super::context::order::Sorter;
use super::context::output::Output;
use super::context::shared::Shared;
use super::mail::Exchange;
use super::mail::letter::{Addressees, Letter};
use super::model::{Entity, World};
use super::state::layout::Layout;
use super::state::owner::IdCounts;
use super::state::partition::Partition;
use crate::engine::core::Clock;
use crate::engine::drive::Condition;
use crate::engine::id::EntityId;
use crate::engine::inbox::Inbox;
use crate::engine::mailbox::Mailbox;
use crate::engine::moment::Moment;
use crate::engine::rules::Rules;
use crate::engine::sampler::Stopwatch;
use crate::engine::stats::Stats;
use crate::engine::window::Stretch;
use run::Mode;
use speculate::{Ahead, Speculator};

/// The greatest [`Solo::quota`].
pub(crate) const MOST_QUOTA: u64 = 1 << 16;

type InboxOf<M, W> = Inbox<(EntityId, <M as Entity<W>>::Event), <W as World>::Time>;
pub(crate) type LetterOf<M, W> = Letter<<M as Entity<W>>::Event, <W as World>::Time>;
pub(crate) type PartitionOf<M, W> =
    Partition<M, <M as Entity<W>>::Event, <W as World>::Time, <W as World>::Record>;

/// On a page of its own. Within one, the processor's prefetcher takes lines from the neighbour.
#[repr(align(4096))]
pub(crate) struct Worker<M: Entity<W>, W: World> {
    pub(crate) partition: PartitionOf<M, W>,
    pub(crate) output: Output<M, W>,
    pub(crate) exchange: Exchange<M::Event, W::Time>,
    pub(crate) deep: DeepRounds,
    batch: Batch<M::Event>,
    sorter: Sorter,
    ahead: Option<Box<Ahead<M, M::Event>>>,
}

/// The width of a deep round is summed over all workers before the next may run, so one that is
/// not alone waits before each.
#[derive(Clone, Copy)]
pub(crate) struct DeepRounds {
    /// The batch that it waits to run, with its mail unsent, or `NEVER`.
    pub(crate) waits_at: Moment,
    /// The events of its stretch's first batch, if that was deep.
    pub(crate) events: u64,
}

impl DeepRounds {
    pub(crate) const NONE: Self = Self {
        waits_at: Moment::NEVER,
        events: 0,
    };
}

/// What a worker is told of a stretch.
pub(crate) struct Job<'a, M: Entity<W>, W: World> {
    pub(crate) stretch: Stretch,
    pub(crate) rules: Rules<W::Time>,
    pub(crate) ids: IdCounts,
    pub(crate) shared: &'a Shared<M, W>,
    pub(crate) layout: &'a Layout,
}

/// What the only worker needs to go from window to window by itself, which makes narrow ones cheap.
pub(crate) struct Solo<'a, 'c, M: Entity<W>, W: World> {
    /// The last batch that it may run.
    pub(crate) last: Moment,
    /// After this many events it opens no further window, so that the caller can review its speed.
    pub(crate) quota: u64,
    /// Set if it may hand back the rest of a dear batch.
    pub(crate) unfinished: Option<&'a mut Option<Unfinished<M, W>>>,
    /// Started with the stretch, if that is timed.
    pub(crate) stopwatch: Stopwatch,
    pub(crate) clock: &'a mut Clock<W::Time>,
    pub(crate) ids: &'a mut IdCounts,
    pub(crate) stats: &'a mut Stats,
    pub(crate) inbox: Option<&'a InboxOf<M, W>>,
    pub(crate) condition: &'a mut Condition<'c>,
}

/// A worker's account of a stretch. With the flag that announces it, it fills one cache line.
#[derive(Clone, Copy)]
pub(crate) struct Report {
    /// The least moment of what it holds or has sent.
    pub(crate) next: Moment,
    /// The moment after its last batch, if it ran any.
    pub(crate) open: Moment,
    pub(crate) events: u64,
    pub(crate) batches: u32,
    /// Nanoseconds, if the stretch is timed.
    pub(crate) busy: f32,
    pub(crate) addressees: Addressees,
    pub(crate) has_mail: bool,
    pub(crate) has_output: bool,
    /// Whether its [`DeepRounds`] have anything to say.
    pub(crate) is_deep: bool,
}

impl Report {
    pub(crate) const IDLE: Self = Self {
        next: Moment::NEVER,
        open: Moment::new(0, 0),
        events: 0,
        batches: 0,
        busy: 0.0,
        addressees: Addressees::NONE,
        has_mail: false,
        has_output: false,
        is_deep: false,
    };

    #[inline]
    pub(crate) fn merge(&mut self, other: Self) {
        self.next = self.next.min(other.next);
        self.open = self.open.max(other.open);
        self.events += other.events;
        self.batches = self.batches.max(other.batches);
        self.addressees = self.addressees.and(other.addressees);
        self.has_mail |= other.has_mail;
        self.has_output |= other.has_output;
        self.is_deep |= other.is_deep;
    }
}

impl<M: Entity<W>, W: World> Default for Worker<M, W> {
    fn default() -> Self {
        Self {
            partition: Partition::default(),
            output: Output::default(),
            exchange: Exchange::default(),
            deep: DeepRounds::NONE,
            batch: Batch::default(),
            sorter: Sorter::default(),
            ahead: None,
        }
    }
}

type MailboxOf<'a, M, W> = Mailbox<'a, LetterOf<M, W>>;

impl<M: Entity<W>, W: World> Worker<M, W> {
    /// Runs the stretch and as many further windows as it may, as the only worker. It leaves no mail.
    #[inline(always)]
    pub(crate) fn run_alone(
        &mut self,
        job: &Job<'_, M, W>,
        solo: Solo<'_, '_, M, W>,
        outbox: &mut LetterOf<M, W>,
    ) -> Report {
        self.run(job, 0, outbox, Mode::Alone(solo)).report
    }

    /// Empties the last stretch's letters into its queue.
    #[inline]
    pub(crate) fn receive(&mut self, mailbox: &mut MailboxOf<'_, M, W>, addressees: Addressees) {
        self.exchange
            .receive(&mut self.partition.queue, mailbox, addressees);
    }

    /// Runs its part of the stretch, or goes on with it, and then sends its mail unless it must wait
    /// at a deep round.
    #[inline]
    pub(crate) fn run_stretch(
        &mut self,
        job: &Job<'_, M, W>,
        mut mailbox: MailboxOf<'_, M, W>,
    ) -> Report {
        let worker = mailbox.worker();
        let ran = self.run(job, worker, mailbox.slot(worker), Mode::Conservative);
        if self.deep.waits_at != Moment::NEVER {
            let next = Moment::NEVER;
            return Report { next, ..ran.report };
        }
        self.send_mail(ran.report, ran.mail_floor, job.layout, mailbox)
    }

    /// Runs from the stretch's first batch until it meets the horizon, and logs how to undo that.
    /// The report's `next` is the first batch that it cannot vouch for.
    #[inline]
    pub(crate) fn run_ahead(
        &mut self,
        job: &Job<'_, M, W>,
        (speculator, horizon): (&Speculator<M, W>, &Horizon),
        mut mailbox: MailboxOf<'_, M, W>,
    ) -> Report {
        let (worker, mut ahead) = (mailbox.worker(), self.ahead.take().unwrap_or_default());
        ahead.begin(job.stretch.last);
        let mode = Mode::Speculative(speculator, &mut ahead, horizon);
        let report = self.run(job, worker, mailbox.slot(worker), mode).report;
        ahead.log.end(job.stretch.first, report);
        let next = self.ahead.insert(ahead).horizon;
        Report { next, ..report }
    }

    /// Undoes the batches from `horizon` on, and sends the mail of the others.
    #[inline]
    pub(crate) fn commit(
        &mut self,
        horizon: Moment,
        layout: &Layout,
        mut mailbox: MailboxOf<'_, M, W>,
    ) -> Report {
        let Some(Ahead { log, .. }) = self.ahead.as_deref_mut() else {
            return Report::IDLE;
        };
        let outbox = mailbox.slot(mailbox.worker());
        let mut report = log.roll_back(horizon, &mut self.partition, &mut self.output, outbox);
        report.next = self.partition.queue.next();
        report.has_output = !self.output.is_empty();
        self.send_mail(report, horizon.without_round(), layout, mailbox)
    }

    /// Completes a report whose `next` is the queue's. Nothing in the letter is due before `floor`.
    #[inline]
    fn send_mail(
        &mut self,
        mut report: Report,
        floor: Moment,
        layout: &Layout,
        mut mailbox: MailboxOf<'_, M, W>,
    ) -> Report {
        let Partition { roster, queue, .. } = &mut self.partition;
        roster.tidy();
        let outbox = mailbox.slot(mailbox.worker());
        if outbox.len() > 0 {
            // So a dense model never looks through its letter.
            if report.next > floor {
                report.next = report.next.min(outbox.earliest(&queue.table));
            }
            let last = report.open.previous();
            report.addressees =
                self.exchange
                    .dispatch(&mut mailbox, last, &mut queue.table, layout);
            report.has_mail = true;
        }
        report
    }

    /// Gives back the memory of bursts that are over. There must be no mail on its way.
    pub(crate) fn trim(&mut self) {
        self.partition.queue.trim(true);
        self.partition.records.trim();
        self.output.trim();
        self.exchange.trim();
        self.batch.trim();
        self.ahead.iter_mut().for_each(|ahead| ahead.trim());
        self.sorter.trim(self.batch.entries.capacity());
    }
}
