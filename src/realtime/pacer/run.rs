//! Within a tick: admitting its inputs, and running it.

use std::time::Duration;

use super::Pacer;
use super::plan::Due;
use crate::realtime::model::admit;
use crate::realtime::{Model, Tick};
use crate::{Error, ErrorKind, Outcome};

/// A tick whose inputs have been admitted.
pub(super) struct Begun<T> {
    tick: Tick,
    end: T,
}

impl<M: Model> Pacer<M> {
    /// This is the only place where inputs reach the model, and it is never reached within a tick.
    pub(super) fn begin(&mut self, Due { first, last, late }: Due) -> Result<(), Error<M::Time>> {
        let (start, end) = (self.start_of(first)?, self.start_of(last + 1)?);
        let previous = self.start_of(first.saturating_sub(1))?;
        let inputs = self.link.0.take_through(start);
        for (time, waiting) in &inputs {
            let missed = waiting.timed && *time <= previous && *time < start;
            self.report.late_inputs += u64::from(missed);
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
        self.begun = Some(Begun { tick, end });
        Ok(())
    }

    fn start_of(&self, tick: u64) -> Result<M::Time, Error<M::Time>> {
        let start = self.timetable.start(tick);
        start.map_err(|error| Error::new(ErrorKind::Time(error), self.model.now(), None))
    }

    /// Runs the tick that has begun, if there is one, until it ends or `budget` does.
    pub(super) fn go_on(
        &mut self,
        budget: Option<Duration>,
    ) -> Result<Option<Tick>, Error<M::Time>> {
        let Some(Begun { tick, end }) = &mut self.begun else {
            return Ok(None);
        };
        let started = self.clock.now();
        let spent = || self.clock.now().saturating_sub(started);
        let has_time = || budget.is_none_or(|budget| spent() < budget);
        let outcome = loop {
            let outcome = self.model.run_while(*end, has_time);
            if outcome != Ok(Outcome::Stopped) {
                break outcome;
            }
            self.link.0.stop();
            // Of ticks that run as one, those after the handler's own must not run.
            tick.number = self.timetable.tick_holding(self.model.now());
            *end = self.timetable.start(tick.number + 1).unwrap_or(*end);
        };
        tick.took += spent();
        let (tick, end) = (*tick, *end);
        Ok(Some(if outcome? == Outcome::Paused {
            self.report.over_budget += 1;
            tick
        } else {
            self.complete(tick, end)
        }))
    }

    fn complete(&mut self, mut tick: Tick, end: M::Time) -> Tick {
        tick.complete = true;
        tick.checksum = self.checksum.map(|checksum| checksum(&self.model));
        if let Some(recorder) = &mut self.recorder {
            recorder.recording.add_tick(&tick, end);
        }
        self.begun = None;
        self.timetable.next = tick.number + 1;
        self.report.ticks += 1;
        self.report.overruns += u64::from(self.timetable.is_overrun(tick.took));
        tick
    }
}
