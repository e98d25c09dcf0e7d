//! The loop that calls the handlers.
//!
//! It takes each event from the first of three sources that has one:
//!
//! 1. the current batch;
//! 2. the *short path*: the head of the queue, if that is a batch of one or a few events in phase 0. In
//!    continuous time nearly every batch is, so this does little more than a hand-written loop would;
//! 3. [`Runner::advance`], which ends the batch, does whatever else is due, and takes the next.

use super::speculate::{Log, Speculator};
use super::{DeepRounds, Horizon, Job, LetterOf, Report, Solo, Worker};
use crate::engine::core::Ranked;
use crate::engine::id::EntityId;
use crate::engine::inbox::Inbox;
use crate::engine::moment::Moment;
use crate::engine::rules::DEEP_ROUND;
use crate::prefetch::prefetch;
use crate::queue::calendar::Entry;
use crate::simulation::context::Context;
use crate::simulation::context::batch::AHEAD;
use crate::simulation::context::fan_out::NO_MEMBER;
use crate::simulation::context::order::{Sorter, shuffle};
use crate::simulation::context::output::{Child, ranked_entity};
use crate::simulation::model::{Entity, World};
use crate::simulation::state::body::Body;
use crate::simulation::state::item::Action;
use crate::simulation::state::partition::Partition;
use crate::simulation::state::roster::Roster;
use crate::time::Ordinal;

/// Entities and keyed events that take more bytes than this are fetched into the cache early.
const CACHED_BYTES: usize = 128 << 10;
/// The only worker enqueues at once what a batch of fewer events sends. A wider one is faster by letter.
const WIDE: usize = 16;
/// The short path takes batches of up to this many events.
const SHORT: usize = 8;

pub(super) enum Mode<'a, 'c, M: Entity<W>, W: World> {
    Alone(Solo<'a, 'c, M, W>),
    Conservative,
    Speculative(Speculator<M, W>, &'a mut Log<M, M::Event>, &'a Horizon),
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
    sorter: &'a mut Sorter,
    deep: &'a mut DeepRounds,
    pub(super) first: Moment,

    /// The events that were alone at their time, each of which is a batch, and how many there may be.
    lone: u64,
    most_lone: u64,
    /// Such an event's round must be below this.
    lone_rounds: u64,
    /// Whether [`attend`](Self::attend) has nothing to do for each, but perhaps to ask whether to go on.
    is_plain: bool,
    is_watched: bool,
    /// The number of batches when the lone path was last offered the next.
    offered_at: u64,

    /// The other batches.
    pub(super) batches: u64,
    /// The events handled before the current one of those, if it has not been ended.
    batch_began: Option<u64>,
    /// The events handled before the current window.
    window_began: u64,
    many_entities: bool,
    many_stored: bool,
    /// The least moment in the queue, once the loop has ended.
    next: Moment,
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
        let cx = Context {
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
        };
        self.deep = DeepRounds::NONE;
        let mut runner = Runner {
            cx,
            roster,
            sorter: &mut self.sorter,
            deep: &mut self.deep,
            first: stretch.first,
            lone: 0,
            // Under a lookahead, the quota is looked at between windows.
            most_lone: solo
                .filter(|_| job.rules.lookahead.is_none())
                .map_or(u64::MAX, |solo| solo.quota),
            lone_rounds: 0,
            is_plain: solo.is_some()
                && job.rules.lookahead.is_none()
                && !many_entities
                && !many_stored,
            is_watched: solo.is_some_and(|solo| solo.inbox.is_some() || solo.condition.is_set()),
            offered_at: 0,
            batches: 0,
            batch_began: None,
            window_began: 0,
            many_entities,
            many_stored,
            next: Moment::NEVER,
            mode,
        };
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

/// The short path.
impl<M: Entity<W>, W: World> Runner<'_, '_, M, W> {
    /// Begins the next batch, if it is one event and nothing else is due first.
    #[inline(always)]
    fn begin_lone_event(&mut self) -> bool {
        let begins = (self.cx.queue.lone_time()).is_some_and(|time| self.begin_shortly(time));
        if begins {
            self.lone += 1;
        }
        begins
    }

    /// As [`begin_lone_event`](Self::begin_lone_event), for a batch of a few events, which it fills. Or it
    /// drops cancelled ones that are in the way. Either way, it says whether to look again.
    #[inline(never)]
    fn begin_short_batch(&mut self) -> bool {
        if self.cx.queue.table.counts().stale > 0 && self.cx.queue.shed_head() {
            return true;
        } else if self.cx.shared.shuffle.is_some() {
            return false;
        }
        let Some((time, len @ 2..)) = self.cx.queue.short_batch(SHORT) else {
            return false;
        };
        if !self.begin_shortly(time) {
            return false;
        }
        let cx = &mut self.cx;
        cx.batch.entries.clear();
        cx.queue.calendar(0).take_few(len, &mut cx.batch.entries);
        cx.batch.sort(self.sorter, cx.own.clone());
        cx.events = cx.events.wrapping_add(len as u64);
        self.most_lone = self.most_lone.saturating_sub(len as u64);
        self.batches += 1;
        if let Mode::Alone(solo) = &mut self.mode
            && cx.rules.lookahead.is_none()
        {
            solo.stats.count_widths(len as u64, 1);
        }
        true
    }

    /// Moves the clock to the next batch in phase 0 of `time`, unless something else must come first.
    #[inline(always)]
    fn begin_shortly(&mut self, time: u64) -> bool {
        let moment = self.cx.moment.next_at(time);
        if time >= self.cx.fence
            || moment.round_in_phase_zero() >= self.lone_rounds
            || self.lone >= self.most_lone
        {
            return false;
        } else if self.is_plain {
            if self.is_watched && !self.may_go_on() {
                return false;
            }
            self.cx.guard = time.wrapping_sub(1);
        } else if !self.attend(time) {
            return false;
        }
        self.cx.moment = moment;
        true
    }

    /// Does for a lone event at `time` what a plain model on one worker needs none of, and says whether it may run.
    #[inline(always)]
    fn attend(&mut self, time: u64) -> bool {
        if time >= self.cx.window_end && !self.open_window(time) {
            return false;
        }
        if !self.cx.is_alone {
            self.cx.outbox.stamp(self.cx.moment);
        }
        if self.many_entities || self.many_stored {
            self.fetch(self.cx.queue.upcoming(AHEAD));
        }
        self.set_guard(time, true);
        true
    }

    /// Lets events for any time after the guard skip their checks. `takes_now` says whether the batch
    /// at `now` can be followed by another round in phase 0.
    #[inline(always)]
    fn set_guard(&mut self, now: u64, takes_now: bool) {
        let cx = &mut self.cx;
        cx.guard = if cx.rules.lookahead.is_some() {
            let reach = cx.rules.reach(now);
            reach.map_or(u64::MAX, |reach| reach.saturating_sub(1).max(now))
        } else {
            now.wrapping_sub(u64::from(takes_now && cx.is_alone))
        };
    }

    /// Starts to bring what an event needs first into the cache.
    #[inline(always)]
    pub(super) fn fetch(&self, body: Option<&Body<M::Event>>) {
        let Some(body) = body else { return };
        let slot = self.roster.slot(body.receiver());
        prefetch(self.roster.slots().as_ptr().wrapping_add(slot));
        if let Some(counters) = self.cx.columns.counters.get(slot) {
            prefetch(counters);
        }
        if let Some(reference) = body.slot() {
            self.cx.queue.table.fetch(reference);
        }
    }
}

/// Between batches.
impl<M: Entity<W>, W: World> Runner<'_, '_, M, W> {
    /// The events handled so far.
    #[inline(always)]
    pub(super) fn events(&self) -> u64 {
        self.lone.wrapping_add(self.cx.events)
    }

    /// The first batch that can still run.
    #[inline(always)]
    pub(super) fn open(&self) -> Moment {
        match self.batches + self.lone {
            0 => self.first,
            _ => self.cx.moment.next_round(),
        }
    }

    /// Gets the next event ready for one of the two other sources, or says that the work has ended.
    #[inline(never)]
    fn advance(&mut self) -> bool {
        if let Some(began) = self.batch_began.take() {
            self.end_batch(self.events() - began);
        }
        match self.mode {
            Mode::Alone(_) if !self.cx.output.children.is_empty() => self.adopt_children(),
            Mode::Speculative(speculator, ..) => return speculator(self),
            _ => {}
        }
        self.next = self.cx.queue.next();
        let moment = self.next.max(self.open());
        if moment > self.cx.last {
            return false;
        } else if self.offer_lone_path() {
            return true;
        } else if moment != self.first {
            if moment.ordinal() >= self.cx.window_end && !self.open_window(moment.ordinal()) {
                return false;
            } else if !self.cx.is_alone && self.cx.rules.is_deep(moment) {
                self.cx.outbox.stamp(self.cx.moment);
                self.deep.waits_at = moment;
                return false;
            }
        }
        self.take_batch(moment);
        true
    }

    /// Opens the lone path if it may take the next event, unless it has just declined that.
    #[inline(always)]
    fn offer_lone_path(&mut self) -> bool {
        let (cx, batches) = (&mut self.cx, self.batches + self.lone);
        if std::mem::replace(&mut self.offered_at, batches) == batches || cx.shared.tracer.is_some()
        {
            return false;
        }
        let Some((time, _)) = cx.queue.short_batch(SHORT) else {
            return false;
        };
        cx.fence = cx.queue.first_outside_main().min(cx.last.ordinal());
        (cx.is_direct, cx.addressable) = (cx.is_alone, cx.visible);
        // The last round may send nothing for its own time, so it needs the checks.
        self.lone_rounds = u64::from(cx.rules.rounds_at(cx.moment)) - 1;
        if !cx.is_alone {
            self.lone_rounds = self.lone_rounds.min(DEEP_ROUND);
        }
        time < cx.fence
    }

    /// Takes the entries of `moment` from the queue, and gets them ready to run.
    #[inline(always)]
    pub(super) fn take_batch(&mut self, moment: Moment) {
        let cx = &mut self.cx;
        cx.batch.clear();
        cx.queue.take(moment, &mut cx.batch.entries);
        // A letter of one batch needs no stamps.
        if !cx.is_alone {
            cx.outbox.stamp(cx.moment);
        }
        if cx.queue.table.counts().cancels > 0 {
            self.apply_cancels(moment);
        }
        self.begin_batch(moment);
    }

    #[inline(never)]
    fn apply_cancels(&mut self, moment: Moment) {
        let cx = &mut self.cx;
        let previous = std::mem::replace(&mut cx.moment, moment);
        for (id, fault) in cx.queue.apply_cancels(&cx.batch.entries) {
            cx.id = id;
            cx.record_failure(fault, None, None);
        }
        cx.moment = previous;
    }

    /// Gets the batch's entries ready to run. If none is for an entity, it only drops them: cancels,
    /// and what they leave behind, do not move the clock.
    #[inline(always)]
    pub(super) fn begin_batch(&mut self, moment: Moment) {
        self.cx.fence = 0;
        if !(self.cx.batch.entries.iter()).any(|entry| self.is_for_anyone(&entry.value, moment)) {
            let cx = &mut self.cx;
            cx.batch
                .entries
                .drain_all()
                .for_each(|entry| drop(cx.queue.unstore(entry.value)));
            return;
        }
        self.batch_began = Some(self.events());
        self.batches += 1;
        let takes_now =
            moment.phase() == 0 && moment.round() + 1 < self.cx.rules.rounds_at(moment).into();
        self.set_guard(moment.ordinal(), takes_now);
        let cx = &mut self.cx;
        let len = cx.batch.entries.len();
        cx.moment = moment;
        cx.events = cx.events.wrapping_add(len as u64);
        (cx.is_direct, cx.addressable) = (cx.is_alone && len < WIDE, cx.visible);

        let shared = cx.shared;
        if cx.queue.table.counts().parts > 0 || shared.tracer.is_some() || shared.shuffle.is_some()
        {
            self.arrange_unusual_batch();
        } else {
            cx.batch.sort(self.sorter, cx.own.clone());
        }
        if len > 1 && (self.many_entities || self.many_stored && self.cx.batch.has_stored()) {
            self.cx.batch.fetch_ahead();
            self.cx
                .batch
                .rest()
                .take(AHEAD)
                .for_each(|body| self.fetch(Some(body)));
        }
    }

    #[inline(always)]
    fn is_for_anyone(&self, body: &Body<M::Event>, moment: Moment) -> bool {
        self.cx.queue.table.is_delivery(body) || self.has_members(body, moment)
    }

    #[inline(never)]
    fn has_members(&self, body: &Body<M::Event>, moment: Moment) -> bool {
        let table = &self.cx.queue.table;
        let Some((_, Action::Multicast(part))) = body.slot().and_then(|slot| table.get(slot))
        else {
            return false;
        };
        // A list has members on some worker, which is what the clock depends on.
        let is_member = |id| part.has(id, || self.cx.columns.has_joined(id, moment));
        part.multicast.members.len().is_some() || self.roster.iter().any(|(id, _)| is_member(id))
    }

    /// Orders a batch that may have multicasts, or is traced or shuffled.
    #[inline(never)]
    fn arrange_unusual_batch(&mut self) {
        let (shared, cx) = (self.cx.shared, &mut self.cx);
        if shared.tracer.is_some() {
            cx.store_traced();
            cx.addressable = 0;
        }
        let has_parts = cx.queue.table.counts().parts > 0;
        if has_parts
            && cx
                .batch
                .entries
                .iter()
                .any(|entry| entry.value.is_batch_wide())
        {
            cx.is_direct = false;
            cx.batch
                .sort_between_multicasts(self.sorter, cx.own.clone());
            if !cx.must_expand() {
                if cx.batch.entries.len() > 1 {
                    (cx.is_unordered, cx.addressable) = (true, 0);
                }
                return;
            }
            cx.expand_multicasts(self.roster);
        }
        if let Some(seed) = shared.shuffle {
            let table = &cx.queue.table;
            let receiver = |Entry { value, .. }: &Entry<_>| {
                table.is_delivery(value).then(|| value.receiver().index())
            };
            shuffle(&mut cx.batch.entries, seed, cx.moment, receiver);
        }
        cx.batch.sort(self.sorter, cx.own.clone());
    }

    #[inline(always)]
    fn end_batch(&mut self, events: u64) {
        let cx = &mut self.cx;
        cx.batch.clear();
        if cx.is_unordered {
            cx.route_unordered();
        }
        if let Mode::Alone(solo) = &mut self.mode {
            if cx.outbox.len() > 0 {
                cx.outbox.empty_into(cx.queue);
            }
            cx.rules.count_batch(cx.moment, events);
            if cx.rules.lookahead.is_none() {
                solo.stats.count_widths(events, 1);
            }
        } else if cx.rules.is_deep(cx.moment) {
            self.deep.events = events;
        }
    }

    /// Completes the counts, and says what has run.
    #[inline(always)]
    fn finish(&mut self) -> Ran {
        self.count_window();
        let (events, batches, open) = (self.events(), self.batches + self.lone, self.open());
        let cx = &self.cx;
        if let Mode::Alone(solo) = &mut self.mode {
            solo.clock.rules.last_round = cx.rules.last_round;
            if cx.rules.lookahead.is_none() {
                solo.stats.count_widths(1, self.lone);
            }
            self.tidy();
        }
        let cx = &self.cx;
        let after_now = cx
            .moment
            .ordinal()
            .saturating_add(u64::from(!cx.sent_for_now));
        Ran {
            mail_floor: Moment::new(cx.window_end.max(after_now), 0),
            report: Report {
                next: self.next,
                open: if batches > 0 { open } else { Report::IDLE.open },
                events,
                batches: batches.try_into().unwrap_or(u32::MAX),
                has_output: !cx.output.is_empty(),
                is_deep: self.deep.waits_at != Moment::NEVER || self.deep.events > 0,
                ..Report::IDLE
            },
        }
    }
}

/// What the only worker does in the caller's stead.
impl<M: Entity<W>, W: World> Runner<'_, '_, M, W> {
    /// Begins a window at `time`, unless the caller is needed first.
    #[inline(always)]
    fn open_window(&mut self, time: u64) -> bool {
        let Mode::Alone(solo) = &self.mode else {
            return false;
        };
        if self.events() >= solo.quota {
            return self.pause();
        } else if self.is_watched && !self.may_go_on() {
            return false;
        }
        if self.cx.rules.lookahead.is_some() {
            self.open_long_window(time);
        }
        true
    }

    /// Whether neither an outside event nor the caller's condition holds back the next window.
    #[inline(always)]
    fn may_go_on(&mut self) -> bool {
        let Mode::Alone(solo) = &mut self.mode else {
            return false;
        };
        solo.inbox.is_none_or(Inbox::looks_empty) && solo.condition.holds() || self.pause()
    }

    /// Ends the work with the last batch, and returns `false`.
    #[cold]
    fn pause(&mut self) -> bool {
        (self.cx.fence, self.cx.last) = (0, self.cx.moment);
        false
    }

    #[inline(never)]
    fn open_long_window(&mut self, time: u64) {
        self.count_window();
        if let Mode::Alone(solo) = &mut self.mode {
            let (cx, window) = (&mut self.cx, &mut solo.clock.window);
            window.open(W::Time::from_ordinal(time), &cx.rules);
            solo.ids.visible = solo.ids.spawned;
            (cx.window_end, cx.visible, cx.addressable) =
                (window.end, solo.ids.visible, solo.ids.visible);
        }
    }

    /// Adds the events since it was last called to the count of a window under a lookahead.
    #[inline(always)]
    fn count_window(&mut self) {
        let events = self.events();
        if let Mode::Alone(solo) = &mut self.mode
            && self.cx.rules.lookahead.is_some()
        {
            let width = events - std::mem::replace(&mut self.window_began, events);
            solo.clock.window.count += width;
            solo.stats.count_widths(width, 1);
        }
    }

    /// Gives the last batch's children their ids and first events.
    #[inline(never)]
    fn adopt_children(&mut self) {
        self.tidy();
        let (Mode::Alone(solo), cx) = (&mut self.mode, &mut self.cx) else {
            return;
        };
        let open = cx.moment.next_round();
        Ranked::sort(&mut cx.output.children);
        cx.output.children.record().reverse();
        while let Some(Ranked { rank, value, .. }) = cx.output.children.pop() {
            let (id, Child { entity, due, event }) = (solo.ids.next(), value);
            self.roster.push(id, entity);
            cx.columns.add_child(id, due.max(open), open);
            cx.queue
                .insert(due, cx.shared.item(Some(ranked_entity(rank)), id, event));
        }
        cx.own.end = solo.ids.spawned;
        if cx.rules.lookahead.is_none() {
            cx.visible = solo.ids.spawned;
        }
    }

    /// Closes the roster's gaps if there are many.
    #[inline(always)]
    fn tidy(&mut self) {
        if self.roster.is_untidy() {
            std::mem::swap(&mut self.roster.columns, &mut self.cx.columns);
            self.roster.tidy();
            std::mem::swap(&mut self.roster.columns, &mut self.cx.columns);
        }
    }
}
