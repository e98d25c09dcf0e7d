//! The loop that calls the handlers.
//!
//! It takes each event from the first of three sources that has one:
//!
//! 1. the current batch;
//! 2. the *short path*: the head of the queue, if that is a batch of one or a few events in phase 0. In
//!    continuous time nearly every batch is, so this does little more than a hand-written loop would;
//! 3. [`Runner::advance`], which ends the batch, does whatever else is due, and takes the next.

use super::alone::NarrowWindows;
use super::speculate::{Ahead, Speculator};
use super::{DeepRounds, Horizon, Job, LetterOf, Report, Solo, Worker};
use crate::engine::id::EntityId;
use crate::engine::moment::Moment;
use crate::simulation::context::Context;
use crate::simulation::context::fan_out::NO_MEMBER;
use crate::simulation::context::order::Sorter;
use crate::simulation::model::{Entity, World};
use crate::simulation::state::body::Body;
use crate::simulation::state::partition::Partition;
use crate::simulation::state::roster::Roster;
use crate::time::{Ordinal, Time};

/// Entities and keyed events that take more bytes than this are fetched into the cache early.
pub(super) const CACHED_BYTES: usize = 128 << 10;

pub(super) enum Mode<'a, 'c, M: Entity<W>, W: World> {
    Alone(Solo<'a, 'c, M, W>),
    Conservative,
    Speculative(
        &'a Speculator<M, W>,
        &'a mut Ahead<M, M::Event>,
        &'a Horizon,
    ),
}

pub(super) struct Ran {
    pub(super) report: Report,
    /// Nothing in the worker's letter is due before this.
    pub(super) mail_floor: Moment,
}

/// A worker in the middle of a stretch.
pub(crate) struct Runner<'a, 'c, M: Entity<W>, W: World> {
    pub(super) cx: Context<'a, M, W>,
    pub(super) roster: &'a mut Roster<M>,
    pub(super) mode: Mode<'a, 'c, M, W>,
    pub(super) sorter: &'a mut Sorter,
    pub(super) deep: &'a mut DeepRounds,
    pub(super) first: Moment,

    /// The events that were alone at their time, each of which is a batch, and how many there may be.
    pub(super) lone: u64,
    pub(super) most_lone: u64,
    /// From this ordinal on, the short path calls `attend` before each batch.
    pub(super) attend_from: u64,
    /// Whether a `run_while` condition or the concurrent queue must be asked before each window.
    pub(super) is_watched: bool,
    /// Whether that is all that `attend` could have to do.
    pub(super) is_only_watched: bool,
    /// For whole-number times: the ordinals in a lookahead, less one.
    pub(super) lookahead_less_one: u64,
    /// 1 if events for the current time need no checks, and otherwise 0.
    pub(super) takes_now: u64,
    /// The number of batches when the short path was last offered the next.
    pub(super) offered_at: u64,

    /// The number of batches that were not lone events.
    pub(super) batches: u64,
    /// The events handled before the batch that `advance` began, if it has not been ended.
    pub(super) batch_began: Option<u64>,
    /// The events handled before the current window.
    pub(super) window_began: u64,
    pub(super) narrow: NarrowWindows,
    /// Whether the entities, and the keyed events, are too many to stay in the cache.
    pub(super) many_entities: bool,
    pub(super) many_stored: bool,
    /// The least moment in the queue, once the loop has ended.
    pub(super) next: Moment,
}

impl<M: Entity<W>, W: World> Worker<M, W> {
    /// Runs batches, and leaves what they send to other workers in `outbox`.
    #[inline(never)]
    pub(super) fn run<'a>(
        &'a mut self,
        job: &'a Job<'a, M, W>,
        worker: usize,
        outbox: &'a mut LetterOf<M, W>,
        mode: Mode<'a, '_, M, W>,
    ) -> Ran {
        let Partition {
            roster,
            queue,
            records,
        } = &mut self.partition;
        let (stretch, own) = (job.stretch, job.layout.range(worker));
        let solo = match &mode {
            Mode::Alone(solo) => Some(solo),
            _ => None,
        };
        let [many_entities, many_stored] =
            [size_of_val(roster.slots()), queue.table.bytes()].map(|bytes| bytes > CACHED_BYTES);
        let zero = W::Time::ZERO.ordinal();
        self.deep = DeepRounds::NONE;
        let mut runner = Runner {
            cx: Context {
                id: EntityId::SERIAL,
                slot: usize::MAX,
                moment: stretch.first,
                despawned: false,
                guard: u64::MAX,
                addressable: 0,
                visible: job.ids.visible,
                is_alone: solo.is_some(),
                is_direct: false,
                is_unordered: false,
                sent_for_now: false,
                next_member: NO_MEMBER,
                fence: 0,
                last: solo.map_or(stretch.last, |solo| solo.last),
                window_end: stretch.window_end,
                events: 0,
                own: own.start..own.end.min(job.ids.spawned),
                rules: job.rules,
                batch: std::mem::take(&mut self.batch),
                columns: std::mem::take(&mut roster.columns),
                shared: job.shared,
                layout: job.layout,
                outbox,
                queue,
                output: &mut self.output,
                records,
            },
            roster,
            sorter: &mut self.sorter,
            deep: &mut self.deep,
            first: stretch.first,
            lone: 0,
            // Under a lookahead, the quota is looked at between windows.
            most_lone: solo
                .filter(|_| job.rules.lookahead.is_none())
                .map_or(u64::MAX, |solo| solo.quota),
            attend_from: 0,
            is_only_watched: solo.is_some()
                && job.rules.lookahead.is_none()
                && !many_entities
                && !many_stored,
            lookahead_less_one: (job.rules.reach(zero))
                .map_or(0, |reach| (reach - zero).saturating_sub(1)),
            takes_now: 0,
            is_watched: solo.is_some_and(|solo| solo.inbox.is_some() || solo.condition.is_set()),
            offered_at: 0,
            batches: 0,
            batch_began: None,
            window_began: 0,
            narrow: NarrowWindows::default(),
            many_entities,
            many_stored,
            next: Moment::NEVER,
            mode,
        };
        runner.update_attention();
        M::handle_all(&mut runner);
        runner.cx.batch.clear();
        let ran = runner.finish();
        runner.roster.columns = runner.cx.columns;
        self.batch = runner.cx.batch;
        ran
    }
}

/// As a method of the entity, the loop is compiled in its codegen unit. The handler is called in one
/// place there, so the compiler inlines it whatever its size, without link-time optimisation.
trait Handlers<W: World>: Entity<W> {
    #[inline(never)]
    fn handle_all(runner: &mut Runner<'_, '_, Self, W>) {
        loop {
            // The event stays where it is until its handler is called. Copies on the way would stall.
            let body = if runner.cx.batch.has_next() {
                runner.fetch(runner.cx.batch.upcoming());
                runner.cx.batch.pop()
            } else if runner.begin_lone_event() {
                runner.cx.queue.pop_lone()
            } else if runner.cx.fence > 0 && runner.begin_short_batch() || runner.advance() {
                continue;
            } else {
                return;
            };
            let Some(mut body) = body else { continue };
            let (id, was_for_all) = (body.receiver(), body.is_for_all());
            let slot = runner.roster.slot(id);
            (runner.cx.id, runner.cx.slot) = (id, slot);

            let mut opened;
            if let Some(reference) = body.slot() {
                let is_batch_wide = body.is_batch_wide();
                let Runner {
                    cx, roster, sorter, ..
                } = runner;
                if is_batch_wide {
                    cx.run_batch_wide(reference, roster, sorter);
                    continue;
                }
                let Some(event) = cx.open(reference, roster) else {
                    continue;
                };
                opened = Body::plain(id, 0, event);
                body = &mut opened;
            }
            let event = body.take_event();
            runner.cx.deliver((runner.roster, slot), was_for_all, event);
        }
    }
}

impl<M: Entity<W>, W: World> Handlers<W> for M {}
