//! The loop's owner's view. `plan` chooses the next tick, and `run` runs it.

mod plan;
mod run;

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::clock::SystemClock;
use super::handle::Owner;
use super::link::Link;
use super::timetable::Timetable;
use super::{Behind, Clock, Handle, Model, Rate, Recording, Report, Tick};
use crate::Error;
use plan::Plan;
use run::Begun;

/// Runs a [`Model`] tick by tick, in step with a clock. The [module](super) has an example.
///
/// Tick *n* runs the events from *n* steps after the model's present time up to *n* + 1. Either call
/// [`tick`](Self::tick), which sleeps until the next is due, or call [`advance`](Self::advance) from
/// a frame loop of your own. The clock starts with the first call.
///
/// Dropping a pacer stops it, and discards the inputs that [`shutdown`](Self::shutdown) would return.
pub struct Pacer<M: Model> {
    model: M,
    link: Owner<M::Input, M::Time>,
    timetable: Timetable<M::Time>,
    clock: Box<dyn Clock>,
    /// The clock's time up to which the timetable has been told.
    last_read: Option<Duration>,
    budget: Option<Duration>,
    checksum: Option<fn(&M) -> u64>,
    recorder: Option<Recorder<M>>,
    /// The tick that its budget or a failure has interrupted.
    begun: Option<Begun<M::Time>>,
    report: Report,
}

struct Recorder<M: Model> {
    recording: Recording<M::Input, M::Time>,
    /// Captured by `record`, so that inputs need to be `Clone` only there.
    copy: fn(&M::Input) -> M::Input,
}

/// Setting up.
impl<M: Model> Pacer<M> {
    /// A fixed-step loop: every tick runs, and tick *n* is due *n* + 1 periods after the start.
    pub fn fixed(model: M, rate: Rate<M::Time>) -> Self {
        Self::new(model, rate, false)
    }

    /// A free-running loop: it sleeps through ticks with nothing to do, and runs all that are due as
    /// one. Tick *n* is due *n* periods after the start, so the rate is just the timers' resolution.
    ///
    /// It wakes for an input, and for an earlier event that any thread puts in the model's queue.
    ///
    /// ```
    /// use cotick::realtime::{Pacer, Rate, WithHandler};
    /// use cotick::{Executor, Nanos, after};
    /// use std::time::Duration;
    ///
    /// let countdown = WithHandler::new(Executor::<u32, Nanos>::default(), |left, cx| match left {
    ///     0 => cx.stop(),
    ///     _ => cx.schedule(left - 1, after(Duration::from_millis(2))),
    /// });
    /// let mut timers = Pacer::free(countdown, Rate::REAL_TIME);
    /// timers.handle().send(3)?;
    /// while timers.tick()?.is_some() {}
    /// assert_eq!(timers.model().executor.stats().events, 4);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn free(model: M, rate: Rate<M::Time>) -> Self {
        Self::new(model, rate, true)
    }

    fn new(model: M, rate: Rate<M::Time>, free: bool) -> Self {
        Self {
            link: Owner(Arc::new(Link::new(model.queue().clone(), free))),
            timetable: Timetable::new(rate, model.now(), free),
            model,
            clock: Box::new(SystemClock(Instant::now())),
            last_read: None,
            budget: None,
            checksum: None,
            recorder: None,
            begun: None,
            report: Report::default(),
        }
    }

    /// Follows another clock, such as a [`ManualClock`](super::ManualClock).
    #[must_use]
    pub fn clock(mut self, clock: impl Clock + 'static) -> Self {
        (self.clock, self.last_read) = (Box::new(clock), None);
        self
    }

    /// Sets what happens after a slow tick. By default a fixed-step pacer makes up at most 250 ms.
    /// A free-running one never slips, but runs at most 250 ms of its backlog as one tick.
    #[must_use]
    pub fn when_behind(mut self, policy: Behind) -> Self {
        self.timetable.behind = policy;
        self
    }

    /// Gives the thread back when a tick has run this long, with [`Tick::complete`] false.
    ///
    /// It is checked when the workers meet, so at least one window runs. It is only a pause: the next
    /// call goes on with the same tick, and no input is admitted in between.
    #[must_use]
    pub fn budget(mut self, budget: Duration) -> Self {
        self.budget = Some(budget);
        self
    }

    /// Sets how many inputs may wait for their ticks. The default is 65,536.
    #[must_use]
    pub fn backlog(self, inputs: usize) -> Self {
        self.link.0.gate.set_limit(inputs);
        self
    }

    /// Calls `checksum` after every tick, for [`Tick::checksum`] and the recording.
    /// [`Checksum`](super::Checksum) helps to write one.
    #[must_use]
    pub fn checksum(mut self, checksum: fn(&M) -> u64) -> Self {
        self.checksum = Some(checksum);
        self
    }

    /// Keeps a [`Recording`] in memory, from the model's present state on.
    ///
    /// `name` tells your model's recordings from others; change it when its rules change. `setup` is
    /// whatever you need to build that state again, such as a seed.
    #[must_use]
    pub fn record(mut self, name: impl Into<String>, setup: impl Into<Vec<u8>>) -> Self
    where
        M::Input: Clone,
    {
        self.recorder = Some(Recorder {
            recording: Recording::new(name.into(), setup.into(), self.model.now()),
            copy: Clone::clone,
        });
        self
    }
}

/// Running. A handler's `stop` lets its tick finish, and then acts as [`Handle::stop`].
impl<M: Model> Pacer<M> {
    /// Sleeps until the next tick is due, and runs it. `None` once the pacer has stopped.
    ///
    /// It never spins. While paused, or free-running with no event, it sleeps until another thread acts.
    ///
    /// # Errors
    ///
    /// A handler's failure, after which the next call goes on with the same tick; or an overflow,
    /// if the tick would end beyond the model's type of time.
    pub fn tick(&mut self) -> Result<Option<Tick>, Error<M::Time>> {
        if self.begun.is_none()
            && let Some(due) = self.sleep()
        {
            self.begin(due)?;
        }
        self.go_on(self.budget)
    }

    /// For a frame loop: lets `elapsed` pass, and runs the ticks that are then due, with a call of
    /// `after_tick` after each complete one. It never sleeps, and returns early if a budget runs out.
    /// Once the pacer [has stopped](Handle::is_stopped), it begins no tick. A recording knows nothing
    /// of what `after_tick` changes in the model.
    ///
    /// Returns the fraction of a period, from 0 to 1, by which to blend the last two fixed steps' states.
    ///
    /// ```
    /// use cotick::realtime::{Pacer, Rate, WithHandler};
    /// use std::time::Duration;
    ///
    /// let model = WithHandler::new(cotick::Executor::new(), |(), _| {});
    /// let mut game = Pacer::fixed(model, Rate::hz(8.0)?);
    /// let blend = game.advance(Duration::from_micros(312_500), |_, tick| println!("{tick:?}"))?;
    /// assert_eq!((game.report().ticks, blend), (2, 0.5));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`tick`](Self::tick). The time has passed all the same.
    pub fn advance(
        &mut self,
        elapsed: Duration,
        mut after_tick: impl FnMut(&mut M, Tick),
    ) -> Result<f64, Error<M::Time>> {
        self.last_read = None;
        let mut steps = self.read_controls();
        self.timetable.pass(elapsed);
        loop {
            if self.begun.is_none()
                && let Plan::Run(due) = self.plan(steps)
            {
                self.begin(due)?;
            }
            match self.go_on(self.budget)? {
                Some(tick) if tick.complete => after_tick(&mut self.model, tick),
                _ => return Ok(self.timetable.fraction()),
            }
            steps = self.read_controls();
        }
    }

    /// Stops, finishes a tick that has begun, and returns the accepted inputs that never took effect.
    ///
    /// An input that is being sent just now is either among them or handed back to its sender.
    ///
    /// # Errors
    ///
    /// A handler's failure in that tick. Nothing is lost: call this again.
    pub fn shutdown(&mut self) -> Result<Vec<M::Input>, Error<M::Time>> {
        self.link.0.stop();
        self.go_on(None)?;
        Ok(self.link.0.close())
    }
}

/// Access.
impl<M: Model> Pacer<M> {
    /// A handle for inputs and control.
    pub fn handle(&self) -> Handle<M::Input, M::Time> {
        Handle(self.link.0.clone())
    }

    /// The model.
    pub fn model(&self) -> &M {
        &self.model
    }

    /// The model, to change it or take its records. A recording knows nothing of such changes.
    ///
    /// Do not run or replace the model: the pacer keeps to the times and the queue that it started
    /// with. To go on from another state, such as a checkpoint, make a new pacer.
    pub fn model_mut(&mut self) -> &mut M {
        &mut self.model
    }

    /// Drops the pacer, and gives the model back.
    pub fn into_model(self) -> M {
        self.model
    }

    /// Counts over all ticks so far.
    pub fn report(&self) -> Report {
        self.report
    }

    /// The recording up to the last complete tick, if [one is kept](Self::record).
    pub fn recording(&self) -> Option<&Recording<M::Input, M::Time>> {
        self.recorder.as_ref().map(|recorder| &recorder.recording)
    }
}

impl<M: Model> fmt::Debug for Pacer<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pacer")
            .field("next_tick", &self.timetable.next)
            .field("report", &self.report)
            .finish_non_exhaustive()
    }
}
