//! Runs a simulation's stretches on its workers.

use super::Simulation;
use super::model::{Entity, World};
use super::partitions::Partitions;
use super::partitions::balance::Task;
use super::window::{DeepRounds, Report, Solo, Unfinished};
use crate::engine::core::{Core, Ranked};
use crate::engine::drive::{Backend, Condition, Limit, Outcome, drive};
use crate::engine::error::{Error, ErrorKind, Failure};
use crate::engine::id::EntityId;
use crate::engine::moment::Moment;
use crate::engine::team::Placement;
use crate::engine::window::Stretch;
use crate::time::Time;

/// Buffers are reviewed after this many stretches and runs, or sooner after so many events. With several
/// workers that takes a meeting, and so it waits for more events.
const TRIM_STRETCHES: u64 = 32;
const TRIM_EVENTS_ALONE: u64 = 1 << 10;
const TRIM_EVENTS: u64 = 1 << 15;

/// Running. Each of these uses the calling thread as a worker, and blocks it until the others are done.
impl<M: Entity<W>, W: World> Simulation<M, W> {
    /// Runs until no event is pending, or a handler stops the run.
    ///
    /// # Errors
    ///
    /// The first failure in event order. [`Error`] says what has run, and how to go on.
    pub fn run(&mut self) -> Result<Outcome, Error<W::Time>> {
        drive(self, Limit::Empty, None)
    }

    /// Runs every event before `time`, which then becomes the current time. If it has passed,
    /// nothing happens.
    ///
    /// # Errors
    ///
    /// As [`run`](Self::run).
    pub fn run_until(&mut self, time: W::Time) -> Result<Outcome, Error<W::Time>> {
        drive(self, Limit::Before(time), None)
    }

    /// As [`run_until`](Self::run_until), for `delay` from now.
    ///
    /// # Errors
    ///
    /// As [`run`](Self::run), and if the delay is negative or overflows.
    pub fn run_for(&mut self, delay: <W::Time as Time>::Delay) -> Result<Outcome, Error<W::Time>> {
        self.run_until(self.core.after(delay)?)
    }

    /// As [`run_until`](Self::run_until), but pauses if `go_on` returns `false`. That is asked between
    /// windows, so at least one runs. A pause never changes the result.
    ///
    /// # Errors
    ///
    /// As [`run`](Self::run).
    pub fn run_while(
        &mut self,
        time: W::Time,
        mut go_on: impl FnMut() -> bool,
    ) -> Result<Outcome, Error<W::Time>> {
        drive(self, Limit::Before(time), Some(&mut go_on))
    }

    /// Runs the next batch, and the serial events that follow it. [`Outcome::Empty`] means there was none.
    ///
    /// # Errors
    ///
    /// As [`run`](Self::run).
    pub fn step(&mut self) -> Result<Outcome, Error<W::Time>> {
        drive(self, Limit::OneBatch, None)
    }

    /// The time of the batch that would run next.
    pub fn next_time(&mut self) -> Option<W::Time> {
        if self.owner.is_in_batch() {
            return Some(self.now());
        }
        let held = self.next();
        self.core.next_time(held)
    }
}

impl<M: Entity<W>, W: World> Backend for Simulation<M, W> {
    type Time = W::Time;
    type Event = M::Event;
    type Arrival = (EntityId, M::Event);

    #[inline(always)]
    fn core(&mut self) -> &mut Core<Self::Arrival, M::Event, W::Time> {
        &mut self.core
    }

    #[inline]
    fn prepare(&mut self) -> Result<(), String> {
        if self.runtime.in_serial_event {
            return Err("a serial handler cannot run its own simulation".into());
        }
        if self.partitions.layout().is_partial() {
            return Err("one rank's part can only be run through its cluster".into());
        }
        self.prepare_workers()
    }

    #[inline]
    fn resume(&mut self) -> bool {
        let is_in_batch = self.owner.is_in_batch();
        if (self.owner.serial.as_ref()).is_some_and(|serial| !serial.batch.is_empty()) {
            self.run_serial_batch();
        }
        is_in_batch
    }

    #[inline(always)]
    fn next(&mut self) -> Moment {
        let owner = self.owner.next_serial().min(self.owner.next_series());
        self.partitions.next().min(owner)
    }

    #[inline(always)]
    fn begin(&mut self, first: Moment, opens_window: bool) -> Moment {
        if opens_window {
            self.owner.ids.visible = self.owner.ids.spawned;
        }
        if self.owner.next_series() <= first {
            self.repeat_multicasts(first);
        }
        (self.owner.next_serial().max(first)).min(self.owner.next_series().previous())
    }

    fn admit(&mut self, due: Moment, (to, event): Self::Arrival) -> Moment {
        if to == EntityId::SERIAL {
            self.owner.serial_queue().admit(due, to, event);
            return due;
        } else if to.index() < self.owner.ids.visible {
            self.partitions.admit(due, to, event);
        } else {
            let error =
                Error::new(ErrorKind::UnknownEntity(to), due.time(), None).sent_to(Some(to), None);
            let (rank, event) = (0, Some(event));
            let value = Failure { error, event };
            self.core.failures.push(Ranked {
                moment: due,
                rank,
                value,
            });
        }
        Moment::NEVER
    }

    #[inline(always)]
    fn run(&mut self, stretch: Stretch, onward: Moment, condition: &mut Condition<'_>) {
        let report = if self.partitions.next() > stretch.last {
            self.core.stats.count_widths(0, 1);
            Report::IDLE
        } else if self.partitions.is_alone() {
            self.run_alone(stretch, onward, condition)
        } else {
            self.run_together(stretch, onward, |_, deep| deep)
        };
        self.end_stretch(stretch, &report);
        self.review(&report);
    }

    #[inline]
    fn finish(&mut self) {
        self.partitions.deliver();
        self.trim_after(0);
    }
}

impl<M: Entity<W>, W: World> Simulation<M, W> {
    #[inline]
    pub(super) fn prepare_workers(&mut self) -> Result<(), String> {
        self.partitions.team.prepare()?;
        self.spread();
        Ok(())
    }

    /// Shares the entities out as the placement asks before anything has been measured.
    #[inline]
    pub(super) fn spread(&mut self) {
        let has_moved =
            (self.runtime.balancer).prepare(&mut self.partitions, self.owner.ids.spawned);
        self.core.stats.rebalances += u64::from(has_moved && self.core.stats.windows > 0);
    }

    #[inline(always)]
    fn run_alone(
        &mut self,
        stretch: Stretch,
        onward: Moment,
        condition: &mut Condition<'_>,
    ) -> Report {
        let Self { core, runtime, .. } = self;
        let (stopwatch, windows) = (runtime.balancer.start(), core.stats.windows);
        let mut unfinished = None;
        let solo = Solo {
            unfinished: runtime
                .balancer
                .should_probe(&self.partitions)
                .then_some(&mut unfinished),
            last: onward,
            stopwatch,
            quota: runtime.balancer.quota(),
            clock: &mut core.clock,
            ids: &mut self.owner.ids,
            stats: &mut core.stats,
            inbox: core.inbox.get(),
            condition,
        };
        let report = self.partitions.run_alone(stretch, &self.shared, solo);
        let windows = core.stats.windows - windows;
        runtime
            .balancer
            .record(stopwatch, &report, windows, None, &mut core.stats);
        match unfinished {
            Some(unfinished) => self.share_out(unfinished, report),
            None => report,
        }
    }

    /// Finishes on all cores a batch that proved too dear for one, and adds that to its `report`.
    #[cold]
    fn share_out(&mut self, unfinished: Unfinished<M, W>, mut report: Report) -> Report {
        let Unfinished {
            batch,
            rest,
            next_round,
        } = unfinished;
        let cores = self.partitions.team.cores();
        let receivers = Vec::from_iter(rest.iter().map(|item| item.receiver().index()));
        let workers = cores.min(receivers.len()).max(1);
        let starts = (1..workers).map(|worker| receivers[worker * receivers.len() / workers]);
        self.core.stats.rebalances += u64::from(
            self.partitions
                .move_to(starts.collect(), self.owner.ids.spawned),
        );

        let due = batch.without_round();
        rest.into_iter()
            .for_each(|item| self.partitions.insert_ahead_of_mail(due, item));
        // With no window to speak of, all that the rest sends goes by letter, and so comes after the others'.
        let stretch = Stretch {
            first: batch,
            last: batch,
            window_end: 0,
        };
        let later = self.run_together(stretch, batch, |_, deep| deep);
        next_round
            .into_iter()
            .for_each(|item| self.partitions.insert_ahead_of_mail(due, item));
        report.merge(later);
        report
    }

    /// `sum` is as for [`Partitions::run_together`].
    #[inline(always)]
    pub(super) fn run_together(
        &mut self,
        mut stretch: Stretch,
        onward: Moment,
        sum: impl FnMut(&mut Partitions<M, W>, DeepRounds) -> DeepRounds,
    ) -> Report {
        let speculates = self.may_speculate()
            && onward > stretch.last
            && self.runtime.balancer.wants_speculation()
            && !self.core.clock.rules.is_deep(stretch.first);
        if speculates {
            stretch.last = onward
                .min(self.core.next_arrival().previous())
                .max(stretch.first);
        }
        let Self {
            core,
            runtime,
            partitions,
            ..
        } = self;
        partitions.takes_turns =
            runtime.balancer.wants_turns() && partitions.team.placement == Placement::Measured;
        let stopwatch = runtime.balancer.start();
        let task = Task {
            stretch,
            clock: &mut core.clock,
            ids: self.owner.ids,
            shared: &self.shared,
            is_timed: stopwatch.is_on(),
        };
        let (report, undone) = match runtime.speculator.as_ref().filter(|_| speculates) {
            Some(speculator) => partitions.speculate(task, speculator),
            None => (partitions.run_together(task, sum), 0),
        };
        core.clock.window.count += report.events;
        core.stats.undone += undone;
        core.stats.count_widths(report.events, 1);
        core.stats.parallel_windows +=
            u64::from(partitions.layout().workers() > 1 && !partitions.takes_turns);
        runtime.balancer.record(
            stopwatch,
            &report,
            1,
            Some(partitions.busy()),
            &mut core.stats,
        );
        report
    }

    /// Whether the model lets workers speculate. Under a lookahead, where a stop lands depends on plain windows.
    #[inline(always)]
    fn may_speculate(&self) -> bool {
        self.runtime.speculator.is_some()
            && self.core.clock.rules.lookahead.is_none()
            && !self.partitions.layout().is_partial()
    }

    /// Brings the clock and the counts up to date, and does what the caller must do alone.
    #[inline(always)]
    pub(super) fn end_stretch(&mut self, stretch: Stretch, report: &Report) {
        let core = &mut self.core;
        core.clock.open = core.clock.open.max(report.open);
        core.stats.events += report.events;
        core.stats.batches += u64::from(report.batches);
        let serial = self.owner.next_serial().max(stretch.first);
        // A worker that has handed back a batch has not run all of the stretch.
        let is_due = serial < report.open || serial <= stretch.last && serial < report.next;
        let serial = is_due.then_some(serial);
        if report.has_output || serial.is_some() {
            self.run_serial_part(report, serial);
        }
    }

    /// Moves entities and frees memory, if it is time to. All the mail must be in this process.
    #[inline(always)]
    pub(super) fn review(&mut self, report: &Report) {
        let (spawned, may_speculate) = (self.owner.ids.spawned, self.may_speculate());
        let speculator = self.runtime.speculator.as_ref().filter(|_| may_speculate);
        if (self.runtime.balancer).review(
            &mut self.partitions,
            spawned,
            &self.core.stats,
            speculator,
        ) {
            self.core.stats.rebalances += 1;
        }
        self.trim_after(report.events);
    }

    #[inline(always)]
    fn trim_after(&mut self, events: u64) {
        let due = if self.partitions.is_alone() {
            TRIM_EVENTS_ALONE
        } else {
            TRIM_EVENTS
        };
        let since = &mut self.runtime.since_trim;
        *since += events.max(due / TRIM_STRETCHES);
        if *since >= due {
            self.trim();
        }
    }

    #[inline(never)]
    fn trim(&mut self) {
        self.runtime.since_trim = 0;
        self.partitions.trim();
        self.owner.trim();
        self.runtime.output.trim();
    }
}
