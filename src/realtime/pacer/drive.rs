//! The calls that make a pacer run.

use std::time::Duration;

use super::Pacer;
use super::plan::Plan;
use crate::engine::error::Error;
use crate::realtime::grid::NEVER;
use crate::realtime::model::Model;
use crate::realtime::report::Tick;
use crate::realtime::timetable::CATCH_UP;

/// Running. A handler's `stop` lets its tick finish, and then acts as [`Handle::stop`](crate::realtime::Handle::stop).
impl<M: Model> Pacer<M> {
    /// Sleeps until the next tick is due, and runs it. `None` once the pacer has stopped.
    ///
    /// It never spins. While paused, or free-running with no event, it sleeps until another thread acts.
    ///
    /// # Errors
    ///
    /// A handler's failure, after which the next call goes on with the same tick; or an overflow,
    /// if the tick would end beyond the model's type of time. On `wasm32-unknown-unknown`, which
    /// cannot sleep, a tick that is not due is an error: use [`advance`](Self::advance) there.
    pub fn tick(&mut self) -> Result<Option<Tick>, Error<M::Time>> {
        if self.running.is_none()
            && let Some(span) = self.sleep()?
        {
            self.begin(span)?;
        }
        self.run_tick(self.budget)
    }

    /// For a frame loop: lets `elapsed` pass, and runs the ticks that are then due, with a call of
    /// `after_tick` after each complete one. It never sleeps.
    /// Once the pacer [has stopped](crate::realtime::Handle::is_stopped), it begins no new tick. A recording knows nothing
    /// of what `after_tick` changes in the model.
    ///
    /// Ticks that are due are left for the next call once this one has used up its
    /// [budget](Self::budget), or the time that it may spend on [catching up](Self::when_behind).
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
        let started = self.clock.get_mut().now();
        let mut steps = self.read_controls();
        self.timetable.pass(elapsed);
        // A free-running pacer's period says nothing of how long a frame may be.
        let mut idle = match self.timetable.free {
            true => CATCH_UP,
            false => Duration::ZERO,
        };
        for ticks in 1.. {
            if self.running.is_none()
                && let Plan::Run(span) = self.plan(steps, idle)
            {
                self.begin(span)?;
            }
            let Some(tick) = self.run_tick(self.budget)?.filter(|tick| tick.complete) else {
                break;
            };
            after_tick(&mut self.model, tick);
            if !tick.replayed {
                idle = Duration::ZERO;
            }
            let spent = self.clock.get_mut().now().saturating_sub(started);
            let over_budget = self.budget.is_some_and(|budget| spent >= budget);
            if over_budget || (!tick.replayed && self.timetable.ends_frame(ticks, spent)) {
                break;
            }
            steps = self.read_controls();
        }
        Ok(self.timetable.fraction())
    }

    /// Stops, finishes any tick or replay that has begun, and returns the accepted inputs that never took effect.
    ///
    /// An input that is being sent just now is either among them or handed back to its sender.
    ///
    /// # Errors
    ///
    /// A handler's failure in those ticks. Nothing is lost: call this again.
    pub fn shutdown(&mut self) -> Result<Vec<M::Input>, Error<M::Time>> {
        self.shared.0.stop();
        self.run_tick(None)?;
        while let Some(span) = self.replay_span() {
            self.begin(span)?;
            self.run_tick(None)?;
        }
        // These are left if a handler stopped the pacer during a replay.
        let undone = self.history.take_through(NEVER);
        Ok(undone.chain(self.shared.0.close()).collect())
    }
}
