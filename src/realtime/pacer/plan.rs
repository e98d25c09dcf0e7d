//! Between ticks: choosing the next, and sleeping until it is due.

use std::ops::{Bound, ControlFlow};
use std::time::{Duration, Instant};

use super::Pacer;
use crate::realtime::Model;
use crate::realtime::link::Sleep;
use crate::realtime::timetable::NEVER;

/// Ticks to run now, as one. With a fixed step there is only one.
pub(super) struct Due {
    pub(super) first: u64,
    pub(super) last: u64,
    pub(super) late: Duration,
}

pub(super) enum Plan {
    Run(Due),
    /// This tick is the next with work, and is not due.
    Await(u64),
    Paused,
    Stopped,
}

impl<M: Model> Pacer<M> {
    /// Follows the speed, and returns the ticks that may run, if paused.
    pub(super) fn read_controls(&mut self) -> Option<u64> {
        let steps = self.link.0.steps();
        let speed = steps.map_or(self.link.0.speed(), |_| 0.0);
        self.timetable.set_speed(speed);
        steps
    }

    fn read_clock(&mut self) -> Duration {
        let now = self.clock.now();
        let last = self.last_read.unwrap_or(now);
        self.timetable.pass(now.saturating_sub(last));
        *self.last_read.insert(now.max(last))
    }

    /// Sleeps until there are ticks to run, or the pacer stops.
    pub(super) fn sleep(&mut self) -> Option<Due> {
        // Time asleep passed at the old speed, since a change ends the sleep. When a change came
        // while the caller had the thread is unknown, so if either end was a pause, all of it was.
        let mut at_old_speed = self.timetable.is_paused();
        self.link.0.clone().watch(|| {
            if std::mem::replace(&mut at_old_speed, true) {
                self.read_clock();
            }
            let steps = self.read_controls();
            let now = self.read_clock();
            match self.plan(steps) {
                Plan::Run(due) => ControlFlow::Break(Some(due)),
                Plan::Stopped => ControlFlow::Break(None),
                Plan::Await(tick) => ControlFlow::Continue(self.sleep_for(tick, now)),
                Plan::Paused => ControlFlow::Continue(Sleep {
                    events: None,
                    deadline: None,
                }),
            }
        })
    }

    fn sleep_for(&self, tick: u64, now: Duration) -> Sleep<M::Time> {
        let timetable = &self.timetable;
        let start = timetable.start(tick);
        let deadline = timetable.wait(tick).and_then(|wait| now.checked_add(wait));
        let wait = deadline.map(|deadline| self.clock.wait_for(deadline));
        Sleep {
            // No event can make a tick before `next` run, so one that has to wait must not wake us.
            events: (tick > timetable.next)
                .then(|| start.map_or(Bound::Unbounded, Bound::Excluded)),
            deadline: wait.and_then(|wait| Instant::now().checked_add(wait)),
        }
    }

    pub(super) fn plan(&mut self, steps: Option<u64>) -> Plan {
        if self.link.0.gate.is_closed() {
            return Plan::Stopped;
        } else if steps == Some(0) {
            return Plan::Paused;
        }
        let undue = self.timetable.first_undue();
        let first = self.first_with_work(undue);
        let (mut last, mut late) = (first, Duration::ZERO);
        if steps.is_some() && first != NEVER {
            self.link.0.use_step();
            self.timetable.skip_to(first);
        } else if first < undue {
            late = self.timetable.lateness(first);
            let backlog = undue - 1 - first;
            let slipped = self.timetable.slip(backlog);
            self.report.slipped += slipped;
            last += (backlog - slipped).min(self.timetable.stride());
        } else {
            return Plan::Await(first);
        }
        if last > first
            && let Ok(start) = self.timetable.start(first)
        {
            // Inputs are admitted only at the start, so one for a later tick must begin a run of its own.
            last = last.min(self.first_input_after(start).max(first + 1) - 1);
        }
        Plan::Run(Due { first, last, late })
    }

    fn first_with_work(&mut self, undue: u64) -> u64 {
        let timetable = &self.timetable;
        if !timetable.free {
            return timetable.next;
        }
        // The queue's own least time counts too, as that is what would end a sleep.
        let events = [self.model.next_time(), self.model.queue().min_time()];
        let event = events.into_iter().flatten().min();
        let event = event.map_or(NEVER, |time| timetable.tick_holding(time));
        let Ok(begun) = timetable.start(timetable.next.saturating_sub(1)) else {
            return event;
        };
        // An input that names no tick still to come is for the present, not for where the model slept.
        let input = match self.link.0.waiting.min_time() {
            None => return event,
            Some(time) if time <= begun => undue.saturating_sub(1).max(timetable.next),
            Some(_) => NEVER,
        };
        event.min(input).min(self.first_input_after(begun))
    }

    fn first_input_after(&self, time: M::Time) -> u64 {
        let next = self.link.0.waiting.next_time_after(time);
        next.map_or(NEVER, |time| self.timetable.tick_from(time))
    }
}
