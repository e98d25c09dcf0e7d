//! Between ticks: choosing the next, and sleeping until it is due.

use std::ops::{Bound, ControlFlow};
use std::time::Duration;

use super::Pacer;
use crate::clock::CAN_SLEEP;
use crate::engine::error::{Error, ErrorKind};
use crate::realtime::grid::NEVER;
use crate::realtime::model::Model;
use crate::realtime::shared::Sleep;
use crate::realtime::timetable::OVERSLEEP;

/// Ticks to run now, as one. With a fixed step there is only one.
pub(super) struct Span {
    pub(super) first: u64,
    pub(super) last: u64,
    pub(super) late: Duration,
}

pub(super) enum Plan {
    Run(Span),
    /// This tick is the next with work, and is not due.
    Await(u64),
    Paused,
    Stopped,
}

impl<M: Model> Pacer<M> {
    /// Applies the speed that the handles have set, and returns the ticks that may run, if paused.
    pub(super) fn read_controls(&mut self) -> Option<u64> {
        let steps = self.shared.0.steps();
        let speed = steps.map_or(self.shared.0.speed(), |_| 0.0);
        self.timetable.set_speed(speed);
        steps
    }

    /// Adds the time since the last reading to the timetable.
    fn read_clock(&mut self) -> Duration {
        let now = self.clock.get_mut().now();
        let last = self.last_read.unwrap_or(now);
        self.timetable.pass(now.saturating_sub(last));
        *self.last_read.insert(now.max(last))
    }

    /// Sleeps until there are ticks to run, or the pacer stops.
    pub(super) fn sleep(&mut self) -> Result<Option<Span>, Error<M::Time>> {
        let mut slept = false;
        self.shared.0.clone().sleep_until(|| {
            // A change of speed ends a sleep, so the time asleep passed at the old speed. Before the
            // first sleep the moment of a change is unknown, so a pause at either end counts for all.
            if slept || self.timetable.is_paused() {
                self.read_clock();
            }
            let steps = self.read_controls();
            let now = self.read_clock();
            let idle = if slept { OVERSLEEP } else { Duration::ZERO };
            let sleep = match self.plan(steps, idle) {
                Plan::Run(span) => return ControlFlow::Break(Ok(Some(span))),
                Plan::Stopped => return ControlFlow::Break(Ok(None)),
                Plan::Await(tick) => self.sleep_for(tick, now),
                Plan::Paused => Sleep {
                    events: None,
                    timeout: None,
                },
            };
            if !CAN_SLEEP && sleep.timeout != Some(Duration::ZERO) {
                let reason = "this target cannot sleep, so call `advance` in place of `tick`";
                return ControlFlow::Break(Err(self.error(ErrorKind::Setup(reason.into()))));
            }
            slept = true;
            ControlFlow::Continue(sleep)
        })
    }

    fn sleep_for(&mut self, tick: u64, now: Duration) -> Sleep<M::Time> {
        let (timetable, cutoff) = (&self.timetable, self.grid.cutoff(tick));
        let deadline = timetable.wait(tick).and_then(|wait| now.checked_add(wait));
        Sleep {
            // No event can make a tick before `next` run, so one that has to wait must not wake us.
            events: (tick > timetable.next)
                .then(|| cutoff.map_or(Bound::Unbounded, Bound::Excluded)),
            timeout: deadline.map(|deadline| self.clock.get_mut().wait_for(deadline)),
        }
    }

    /// Chooses what to do now. Lateness of up to `idle` is put down to the wait that has just ended.
    pub(super) fn plan(&mut self, steps: Option<u64>, idle: Duration) -> Plan {
        if let Some(span) = self.replay_span() {
            return Plan::Run(span);
        } else if self.shared.0.backlog.is_closed() {
            return Plan::Stopped;
        } else if steps == Some(0) {
            return Plan::Paused;
        }
        let undue = self.timetable.first_undue();
        let first = self.first_with_work(undue);
        let (mut last, mut late) = (first, Duration::ZERO);
        if steps.is_some() && first != NEVER {
            self.shared.0.use_step();
            self.timetable.skip_to(first);
        } else if first < undue {
            late = self.timetable.lateness(first);
            let slipped = self.timetable.slip(first, undue - 1, idle);
            self.report.slipped += slipped;
            last += (undue - 1 - first - slipped).min(self.timetable.most_merged());
        } else {
            return Plan::Await(first);
        }
        if last > first
            && let Ok(taken) = self.grid.input_limit(first)
        {
            // Inputs are admitted only at a span's start, so one for a later tick ends the span.
            last = last.min(self.first_input_after(taken).max(first + 1) - 1);
        }
        Plan::Run(Span { first, last, late })
    }

    /// The next ticks that a rollback has undone, if there are any.
    pub(super) fn replay_span(&self) -> Option<Span> {
        self.is_replaying().then(|| {
            let (first, late) = (self.timetable.next, Duration::ZERO);
            let last = match self.timetable.free {
                true => self.history.next_with_inputs(first) - 1,
                false => first,
            };
            Span { first, last, late }
        })
    }

    fn first_with_work(&mut self, undue: u64) -> u64 {
        let next = self.timetable.next;
        if !self.timetable.free {
            return next;
        }
        // The queue's own least time counts too, as that is what would end a sleep.
        let events = [self.model.next_time(), self.model.queue().min_time()];
        let event = events.into_iter().flatten().min();
        let event = event.map_or(NEVER, |time| self.grid.tick_holding(time, next));
        let Ok(passed) = self.grid.input_limit(next.saturating_sub(1)) else {
            return event;
        };
        // An input with no future time is for the tick that is due now. The model's own time may be
        // far behind that, since it stands still during a sleep.
        let input = match self.shared.0.waiting.min_time() {
            None => return event,
            Some(time) if time <= passed => undue.saturating_sub(1).max(next),
            Some(_) => NEVER,
        };
        event.min(input).min(self.first_input_after(passed))
    }

    /// The tick of the earliest input that names a time after `time`.
    fn first_input_after(&self, time: M::Time) -> u64 {
        let named = self.shared.0.waiting.next_time_after(time);
        named.map_or(NEVER, |time| {
            self.grid.tick_for_input(time, self.timetable.next)
        })
    }
}
