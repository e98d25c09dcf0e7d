//! Runs a simulation's windows on its workers.

use super::pending::Addressees;
use super::placement::Sample;
use super::worker::{LetterOf, Report, Shift, Sprint, Worker};
use crate::engine::mailbox::Mailbox;
use crate::engine::{Backend, Core, Limit, Moment, Ranked, Stopwatch, Window, drive, next_moment};
use crate::{
    Entity, EntityId, Error, ErrorKind, Failure, Outcome, Placement, Simulation, Time, World,
};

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
        let held = self.next();
        next_moment(&self.core, held).map(Moment::time)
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
        if self.in_serial_event {
            return Err("a serial handler cannot run its own simulation".into());
        }
        if self.shared.layout.is_partial() {
            return Err("one rank's part can only be run through its cluster".into());
        }
        self.prepare_workers()
    }

    #[inline(always)]
    fn next(&mut self) -> Moment {
        let parallel = *self.next.get_or_insert_with(|| {
            self.workers
                .iter_mut()
                .map(|worker| worker.pending.next())
                .min()
                .unwrap_or(Moment::NEVER)
        });
        parallel.min(self.next_serial())
    }

    #[inline(always)]
    fn next_serial(&mut self) -> Moment {
        self.serial
            .as_mut()
            .map_or(Moment::NEVER, |serial| serial.next())
    }

    fn admit(&mut self, due: Moment, (to, event): Self::Arrival) {
        if self.knows(to) {
            return self.pending_for(to).admit(due, to, event);
        }
        let error = Error::new(ErrorKind::UnknownEntity(to), due.time(), None);
        self.core.failures.push(Ranked {
            moment: due,
            rank: 0,
            value: Failure {
                error,
                event: Some(event),
            },
        });
    }

    #[inline(always)]
    fn run(&mut self, window: Window, onward: Option<Moment>) {
        if self.run_window(window, onward) {
            self.review_placement();
        }
    }
}

impl<M: Entity<W>, W: World> Simulation<M, W> {
    #[inline]
    pub(super) fn prepare_workers(&mut self) -> Result<(), String> {
        self.team.prepare()?;
        if self.team.placement == Placement::Even || !self.governor.has_measured() {
            self.spread();
        }
        Ok(())
    }

    /// Returns whether the placement is due for a review.
    #[inline(always)]
    pub(super) fn run_window(&mut self, window: Window, onward: Option<Moment>) -> bool {
        let stopwatch = self.sampler.start(0);
        let report = self.run_workers(window, onward, stopwatch);
        self.next = Some(report.next);
        self.core.open = self.core.open.max(report.open);
        self.core
            .stats
            .count_window(report.events, report.batches.into(), self.workers.len());
        match stopwatch.nanos() {
            Some(wall) => self.record_sample(wall, report.events),
            None => self.sampler.skip(report.events),
        }

        if report.has_effects || self.next_serial() <= window.last {
            self.finish_window(window, report);
        }
        stopwatch.is_on() || self.team.placement != Placement::Measured
    }

    #[inline(always)]
    fn run_workers(
        &mut self,
        window: Window,
        onward: Option<Moment>,
        stopwatch: Stopwatch,
    ) -> Report {
        let shift = Shift {
            window,
            lookahead: self.core.lookahead,
            round_limit: self.core.round_limit,
        };
        match &mut self.workers[..] {
            [alone] if !self.shared.layout.is_partial() => {
                #[cfg(feature = "tracing")]
                let _span = crate::engine::window_span::<W::Time>(0, window.first);
                let onward =
                    onward.filter(|_| !stopwatch.is_on() && self.core.inbox.get().is_none());
                let (stats, sampler) = (&mut self.core.stats, &mut self.sampler);
                let sprint = onward.map(|last| Sprint {
                    last,
                    stats,
                    sampler,
                });
                alone.run(&shift, sprint, &self.shared, self.post.only_mailbox())
            }
            _ => self.run_together(shift, stopwatch.is_on()),
        }
    }

    #[inline(never)]
    fn run_together(&mut self, shift: Shift<W::Time>, timed: bool) -> Report {
        let (shared, addressees) = (&*self.shared, self.in_transit.unwrap_or(Addressees::NONE));
        let work = move |worker: &mut Worker<M, W>, mut mailbox: Mailbox<'_, LetterOf<M, W>>| {
            #[cfg(feature = "tracing")]
            let _span = crate::engine::window_span::<W::Time>(mailbox.worker(), shift.window.first);
            let stopwatch = Stopwatch::start(timed);
            worker.pending.receive(&mut mailbox, addressees);
            let report = worker.run(&shift, None, shared, mailbox);
            Report {
                busy: stopwatch.nanos().unwrap_or(0.0) as f32,
                ..report
            }
        };
        let mut total = Report::IDLE;
        self.busy.clear();
        self.team
            .meet(&mut self.workers, &mut self.post, work, |_, report| {
                if timed {
                    self.busy.push(report.busy.into());
                }
                total.merge(report);
            });
        self.in_transit = Some(total.addressees);
        total
    }

    #[inline(never)]
    fn record_sample(&mut self, wall: f64, events: u64) {
        let busy = if self.workers.len() == 1 {
            &[wall]
        } else {
            &self.busy[..]
        };
        let weight = self.sampler.record(wall);
        self.core.stats.count_sample(wall, busy, weight);
        self.governor.record(Sample {
            wall,
            busy,
            events,
            weight,
        });
    }

    /// Delivers the last window's letters. Whatever is enqueued next then comes after them.
    #[inline]
    pub(super) fn settle(&mut self) {
        if let Some(addressees) = self.in_transit.take() {
            let receive = |worker: &mut Worker<M, W>, mut mailbox: Mailbox<'_, LetterOf<M, W>>| {
                worker.pending.receive(&mut mailbox, addressees);
                Report::IDLE
            };
            self.team
                .meet(&mut self.workers, &mut self.post, receive, |_, _| {});
        }
    }
}
