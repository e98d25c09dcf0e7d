//! A window of a simulation: the workers, then what they asked for, then the serial events.

use super::pending::{Body, Due, Item};
use super::placement::Sample;
use super::worker::{LetterOf, Report, Request, Shift, Sprint, Worker, rank};
use crate::engine::{
    Backend, Core, Desk, Limit, Moment, Ranked, Stopwatch, Window, catch, drive, next_moment,
};
use crate::{Entity, EntityId, Error, ErrorKind, Failure, Outcome, Placement, Simulation, World};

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

    /// Runs every event before `time`, which then becomes the current time.
    ///
    /// # Errors
    ///
    /// As [`run`](Self::run).
    pub fn run_until(&mut self, time: W::Time) -> Result<Outcome, Error<W::Time>> {
        drive(self, Limit::Before(time), None)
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
        self.team.prepare()?;
        if self.team.placement == Placement::Even || !self.governor.has_measured() {
            self.spread();
        }
        Ok(())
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

        if report.has_effects || self.serial.is_some() {
            self.finish_window(window, report);
        }
        if stopwatch.is_on() || self.team.placement != Placement::Measured {
            self.review_placement();
        }
    }
}

impl<M: Entity<W>, W: World> Simulation<M, W> {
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
            [alone] => {
                let (stats, sampler) = (&mut self.core.stats, &mut self.sampler);
                let sprint = onward.filter(|_| !stopwatch.is_on()).map(|last| Sprint {
                    last,
                    stats,
                    sampler,
                });
                alone.run(&shift, sprint, &self.shared, self.post.only_desk())
            }
            _ => self.run_together(shift, stopwatch.is_on()),
        }
    }

    #[inline(never)]
    fn run_together(&mut self, shift: Shift<W::Time>, timed: bool) -> Report {
        let shared = &*self.shared;
        let work = move |worker: &mut Worker<M, W>, mut desk: Desk<'_, LetterOf<M, W>>| {
            let stopwatch = Stopwatch::start(timed);
            worker.pending.receive(&mut desk);
            let report = worker.run(&shift, None, shared, desk);
            Report {
                busy: stopwatch.nanos().unwrap_or(0.0) as f32,
                ..report
            }
        };
        let mut total = Report::IDLE;
        self.busy.clear();
        self.team
            .meet(&mut self.workers, &mut self.post, work, |_, report| {
                self.busy.push(report.busy.into());
                total.merge(report);
            });
        self.in_transit = true;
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
        if std::mem::take(&mut self.in_transit) {
            let receive = |worker: &mut Worker<M, W>, mut desk: Desk<'_, LetterOf<M, W>>| {
                worker.pending.receive(&mut desk);
                Report::IDLE
            };
            self.team
                .meet(&mut self.workers, &mut self.post, receive, |_, _| {});
        }
    }

    #[inline(never)]
    fn finish_window(&mut self, window: Window, report: Report) {
        // Taken first, since what the handlers have just sent for this moment is for the next round.
        let moment = self.next_serial().max(window.first);
        let mut batch = std::mem::take(&mut self.serial_batch);
        if moment <= window.last
            && let Some(serial) = &mut self.serial
        {
            serial.take(moment, &mut batch);
            self.core.stats.batches += u64::from(report.open <= moment);
            self.core.open = moment.next_round();
        }
        if report.has_effects {
            self.apply_effects();
        }
        if !batch.is_empty() {
            #[cfg(feature = "tracing")]
            let _span = tracing::trace_span!("serial", time = ?self.now()).entered();
            for (_, fault) in self.pending_for(EntityId::SERIAL).apply_cancels(&batch) {
                self.fail_serial(moment, fault);
            }
            batch
                .drain(..)
                .for_each(|entry| self.run_serial(moment, entry.value));
        }
        self.serial_batch = batch;
    }

    fn apply_effects(&mut self) {
        let mut requests = std::mem::take(&mut self.requests);
        for Worker { effects, .. } in &mut self.workers {
            self.core.stop |= std::mem::take(&mut effects.stop);
            self.core.stats.undelivered += std::mem::take(&mut effects.undelivered);
            requests.append(&mut effects.requests);
        }
        if !requests.is_sorted_by_key(|request| (request.moment, request.rank)) {
            Ranked::sort(&mut requests);
        }
        for Ranked {
            moment,
            rank,
            value,
        } in requests.drain(..)
        {
            match value {
                // No letter can be for a child, so its event need not wait for them.
                Request::Spawn(due, entity, event) => {
                    let id = self.spawn(entity);
                    self.enqueue(due, Item::Plain(id, event));
                }
                Request::Serial(due, item) => self.enqueue(due, item),
                Request::Fail(value) => self.core.failures.push(Ranked {
                    moment,
                    rank,
                    value,
                }),
            }
        }
        self.requests = requests;
    }

    fn run_serial(&mut self, moment: Moment, body: Body<M::Event>) {
        let event = match body {
            Body::Plain(_, event) => event,
            Body::Special { slot: special, .. } => {
                match self.pending_for(EntityId::SERIAL).open(special, moment) {
                    Due::Event(event) => event,
                    Due::Occurrence(next) => {
                        let next = next.map_err(|fault| self.fail_serial(moment, fault)).ok();
                        let serial = self.pending_for(EntityId::SERIAL);
                        if let Some(due) = next {
                            serial.push(due, Body::special(special, due));
                        }
                        match catch(|| serial.occurrence(special, next.is_some())) {
                            Ok(Some(event)) => event,
                            Ok(None) => return,
                            Err(fault) => return self.fail_serial(moment, fault),
                        }
                    }
                    Due::Despawn | Due::Nothing => return,
                }
            }
        };
        self.core.stats.events += 1;
        self.in_serial_event = true;
        let result = catch(|| M::handle_serial(event, self));
        self.in_serial_event = false;
        match result {
            Ok(Ok(())) => {}
            Ok(Err(error)) => self.fail_serial(moment, error.kind().clone()),
            Err(fault) => self.fail_serial(moment, fault),
        }
    }

    fn fail_serial(&mut self, moment: Moment, fault: ErrorKind<W::Time>) {
        let error = self.core.error(fault, Some(EntityId::SERIAL));
        self.core.failures.push(Ranked {
            moment,
            rank: rank(EntityId::SERIAL),
            value: Failure { error, event: None },
        });
    }
}
