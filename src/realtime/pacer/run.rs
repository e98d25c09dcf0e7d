//! Within a tick: admitting its inputs, and running it.

use std::time::Duration;

use super::Pacer;
use super::plan::Span;
use crate::engine::{Error, ErrorKind, Outcome};
use crate::realtime::model::{Model, admit};
use crate::realtime::report::Tick;
use crate::time::TimeError;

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
        let passed = first.checked_sub(1).map(|tick| self.grid.input_limit(tick));
        let passed = passed.transpose()?;
        let inputs = self.shared.0.take_through(self.grid.input_limit(first)?);
        for (time, waiting) in &inputs {
            let missed = passed.map_or(*time < start, |passed| *time <= passed);
            self.report.late_inputs += u64::from(waiting.timed && missed);
            if let Some(recorder) = &mut self.recorder {
                let copy = (recorder.copy)(&waiting.input);
                recorder.recording.inputs.push((start, copy));
            }
        }
        let tick = Tick {
            number: last,
            late,
            inputs: inputs.len(),
            ..Tick::default()
        };
        let inputs = inputs.into_iter().map(|(_, waiting)| waiting.input);
        admit(&self.model, start, inputs);
        self.report.inputs += tick.inputs as u64;
        self.report.max_late = self.report.max_late.max(late);
        self.running = Some(Running { tick, end });
        Ok(())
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
        if let Some(recorder) = &mut self.recorder {
            recorder.recording.add_tick(&tick, end);
        }
        self.running = None;
        self.timetable.next = tick.number + 1;
        self.report.ticks += 1;
        self.report.overruns += u64::from(self.timetable.is_overrun(tick.took));
        tick
    }
}
