//! The pacer's type and set-up. `drive` has its loops, `plan` chooses a tick, and `run` runs it.
//! `record` feeds the recordings, and `rollback` undoes ticks.

mod drive;
mod plan;
mod record;
pub(super) mod rollback;
mod run;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::clock::{Clock, SystemClock};
use super::grid::Grid;
use super::handle::{CloseOnDrop, Handle};
use super::history::History;
use super::model::Model;
use super::rate::{Behind, Rate};
use super::recording::file::RecordingFile;
use super::report::Report;
use super::shared::Shared;
use super::timetable::Timetable;
use crate::clock::Instant;
use record::InMemory;
use run::Running;

/// Runs a [`Model`] tick by tick, in step with a clock. The [module](super) has an example.
///
/// Tick *n* runs the events from *n* steps after the model's present time up to *n* + 1. Either call
/// [`tick`](Self::tick), which sleeps until the next is due, or call [`advance`](Self::advance) from
/// a frame loop of your own. The clock starts with the first call.
///
/// Dropping a pacer stops it, and discards the inputs that [`shutdown`](Self::shutdown) would return.
pub struct Pacer<M: Model> {
    model: M,
    shared: CloseOnDrop<M::Input, M::Time>,
    timetable: Timetable,
    grid: Grid<M::Time>,
    /// Never locked: the mutex makes the pacer `Sync`, though a clock need not be.
    clock: Mutex<Box<dyn Clock>>,
    /// The clock's latest reading. The time up to it has been added to the timetable.
    last_read: Option<Duration>,
    budget: Option<Duration>,
    checksum: Option<fn(&M) -> u64>,
    in_memory: Option<InMemory<M>>,
    file: Option<RecordingFile<M::Input, M::Time>>,
    history: History<M::Input, M::Time>,
    /// The tick that its budget or a failure has interrupted.
    running: Option<Running<M::Time>>,
    report: Report,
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
            shared: CloseOnDrop(Arc::new(Shared::new(model.queue().clone(), free))),
            timetable: Timetable::new(rate.hz, free),
            grid: Grid::new(model.now(), rate.step),
            model,
            clock: Mutex::new(Box::new(SystemClock(Instant::now()))),
            last_read: None,
            budget: None,
            checksum: None,
            in_memory: None,
            file: None,
            history: History::new(),
            running: None,
            report: Report::default(),
        }
    }

    /// Follows another clock, such as a [`ManualClock`](super::ManualClock).
    #[must_use]
    pub fn clock(mut self, clock: impl Clock + 'static) -> Self {
        self.clock = Mutex::new(Box::new(clock));
        self.last_read = None;
        self
    }

    /// Sets what happens after a slow tick. By default a fixed-step pacer makes up at most 250 ms.
    /// A free-running one never slips, but runs at most 250 ms of its backlog as one tick.
    #[must_use]
    pub fn when_behind(mut self, policy: Behind) -> Self {
        self.timetable.behind = policy;
        self
    }

    /// Gives the thread back when a tick has run this long, with [`complete`](super::Tick::complete) false.
    ///
    /// It is checked when the workers meet, so at least one window runs. It is only a pause: the next
    /// call goes on with the same tick, and no input is admitted in between.
    /// [`advance`](Self::advance) also begins no further tick once it has run this long in all.
    #[must_use]
    pub fn budget(mut self, budget: Duration) -> Self {
        self.budget = Some(budget);
        self
    }

    /// Sets how many inputs may wait for their ticks. The default is 65,536.
    #[must_use]
    pub fn backlog(self, inputs: usize) -> Self {
        self.shared.0.backlog.set_limit(inputs);
        self
    }

    /// Calls `checksum` after every tick, for [`Tick::checksum`](super::Tick::checksum) and the recording.
    /// [`Checksum`](super::Checksum) helps to write one.
    #[must_use]
    pub fn checksum(mut self, checksum: fn(&M) -> u64) -> Self {
        self.checksum = Some(checksum);
        self
    }
}

/// Access.
impl<M: Model> Pacer<M> {
    /// A handle for inputs and control.
    pub fn handle(&self) -> Handle<M::Input, M::Time> {
        Handle(self.shared.0.clone())
    }

    /// The model.
    pub fn model(&self) -> &M {
        &self.model
    }

    /// The model, to change it or take its records. A recording knows nothing of such changes.
    ///
    /// Do not run, restore or replace the model: the pacer keeps to the times and the queue that it
    /// started with, so its next tick would run a restored model all the way back to the present.
    /// To go back, use [`roll_back`](Self::roll_back); to go on from a checkpoint, make a new pacer.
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
}

impl<M: Model> fmt::Debug for Pacer<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pacer")
            .field("next_tick", &self.timetable.next)
            .field("report", &self.report)
            .finish_non_exhaustive()
    }
}
