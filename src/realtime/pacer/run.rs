//! Within a tick: admitting its inputs, and running it.

use std::time::Duration;

use super::Pacer;
use super::plan::Span;
use crate::engine::drive::Outcome;
use crate::engine::error::{Error, ErrorKind};
use crate::realtime::model::{Model, admit};
use crate::realtime::recording::{Change, Check};
use crate::realtime::report::Tick;
use crate::time::TimeError;

type Inputs<M> = Vec<(<M as Model>::Time, <M as Model>::Input)>;

/// A tick whose inputs have been admitted, and that is not complete.
#[derive(Clone, Copy)]
pub(super) struct Running<T> {
    tick: Tick,
    /// The model's time to run to.
    end: T,
}

impl<M: Model> Pacer<M> {
    /// This is the only place where inputs reach the model, and it is never reached within a tick.
    pub(super) fn begin(&mut self, span: Span) -> Result<(), Error<M::Time>> {
        let begun = self.try_begin(span);
        begun.map_err(|overflow| self.error(ErrorKind::Time(overflow)))
    }

    fn try_begin(&mut self, Span { first, last, late }: Span) -> Result<(), TimeError> {
        let (start, end) = (self.boundary(first)?, self.grid.cutoff(last + 1)?);
        let replayed = self.is_replaying();
        let inputs = match replayed {
            true => Vec::from_iter(self.history.take_through(first).map(|input| (start, input))),
            false => self.take_waiting(first, start)?,
        };
        self.log(&inputs, &[Change::Begin { end }]);
        self.history.keep(&inputs);
        let tick = Tick {
            number: last,
            late,
            inputs: inputs.len(),
            replayed,
            ..Tick::default()
        };
        admit(&self.model, inputs.into_iter());
        self.report.max_late = self.report.max_late.max(late);
        self.running = Some(Running { tick, end });
        Ok(())
    }

    /// Takes the handles' inputs for `tick`, and gives each the time `start`.
    fn take_waiting(&mut self, tick: u64, start: M::Time) -> Result<Inputs<M>, TimeError> {
        let passed = tick.checked_sub(1).map(|tick| self.grid.input_limit(tick));
        let passed = passed.transpose()?;
        let inputs = self.shared.0.take_through(self.grid.input_limit(tick)?);
        self.report.inputs += inputs.len() as u64;
        let inputs = inputs.into_iter().map(|(time, waiting)| {
            let missed = passed.map_or(time < start, |passed| time <= passed);
            self.report.late_inputs += u64::from(waiting.timed && missed);
            (start, waiting.input)
        });
        Ok(inputs.collect())
    }

    /// The time at which `tick` starts: the grid's, or that of an event of the tick that float
    /// rounding has put just before it.
    fn boundary(&mut self, tick: u64) -> Result<M::Time, TimeError> {
        let (cutoff, start) = (self.grid.cutoff(tick)?, self.grid.start(tick)?);
        let event = (cutoff < start).then(|| self.model.next_time()).flatten();
        Ok(event.map_or(start, |time| time.clamp(cutoff, start)))
    }

    pub(super) fn error(&self, kind: ErrorKind<M::Time>) -> Error<M::Time> {
        Error::new(kind, self.model.now(), None)
    }

    /// Runs the tick that has begun, if there is one, until it ends or `budget` does.
    pub(super) fn run_tick(
        &mut self,
        budget: Option<Duration>,
    ) -> Result<Option<Tick>, Error<M::Time>> {
        let Some(mut running) = self.running else {
            return Ok(None);
        };
        let started = self.clock.get_mut().now();
        let deadline = budget.map(|budget| started.saturating_add(budget));
        let complete = self.run_model(&mut running, deadline);
        running.tick.took += self.clock.get_mut().now().saturating_sub(started);
        self.running = Some(running);
        if complete? {
            return Ok(Some(self.complete(running)));
        }
        self.report.over_budget += 1;
        Ok(Some(running.tick))
    }

    /// Returns whether the model reached the tick's end before the clock reached `deadline`.
    fn run_model(
        &mut self,
        Running { tick, end }: &mut Running<M::Time>,
        deadline: Option<Duration>,
    ) -> Result<bool, Error<M::Time>> {
        loop {
            let clock = self.clock.get_mut();
            let has_time = || deadline.is_none_or(|deadline| clock.now() < deadline);
            match self.model.run_while(*end, has_time)? {
                Outcome::Paused => return Ok(false),
                Outcome::Stopped => {
                    self.shared.0.stop();
                    // Of ticks that run as one, those after the handler's own must not run.
                    tick.number = (self.grid).tick_holding(self.model.now(), self.timetable.next);
                    *end = self.grid.cutoff(tick.number + 1).unwrap_or(*end);
                    self.history.stop_after(tick.number);
                }
                // A float clock has stopped short by the tolerance, and has to be moved on.
                _ => match self.boundary(tick.number + 1) {
                    Ok(boundary) if boundary > *end => *end = boundary,
                    _ => return Ok(true),
                },
            }
        }
    }

    fn complete(&mut self, Running { mut tick, end }: Running<M::Time>) -> Tick {
        tick.complete = true;
        tick.checksum = self.checksum.map(|checksum| checksum(&self.model));
        let ticks = tick.number + 1;
        let complete = Change::Complete { end, ticks };
        match tick.checksum.map(|checksum| Check {
            tick: tick.number,
            end,
            checksum,
        }) {
            Some(check) => self.log(&[], &[Change::Check(check), complete]),
            None => self.log(&[], &[complete]),
        }
        self.running = None;
        self.timetable.next = ticks;
        if tick.replayed {
            self.report.replayed += 1;
        } else {
            self.report.ticks += 1;
            self.report.overruns += u64::from(self.timetable.is_overrun(tick.took));
        }
        tick
    }
}
