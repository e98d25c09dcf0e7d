//! Which ticks are due. This is arithmetic alone: it reads no clock and runs nothing.
//!
//! *Play time* is real time, scaled by the speed and without the pauses. A tick's deadline in play
//! time and its start in the model's time are both computed from its number, so neither drifts.

use std::time::Duration;

use super::{Behind, Rate};
use crate::{Time, TimeError};

/// The number of a tick that never falls due.
pub(super) const NEVER: u64 = u64::MAX;

/// How much real time is made up by default, and the most that free-running ticks cover as one. It
/// is longer than a frame or a hiccup, and short enough for an overloaded loop to stay responsive.
const A_MOMENT: Duration = Duration::from_millis(250);

pub(super) struct Timetable<T: Time> {
    rate: Rate<T>,
    /// The model's time at tick 0.
    origin: T,
    pub(super) free: bool,
    pub(super) behind: Behind,
    /// The first tick that has not been completed.
    pub(super) next: u64,
    slipped: u64,
    /// 0 during a pause.
    speed: f64,
    /// The play time at which the speed last changed, and the real time since. Scaling the sum, and
    /// not each part, keeps rounding from adding up.
    anchor: Duration,
    elapsed: Duration,
}

/// Play time.
impl<T: Time> Timetable<T> {
    pub(super) fn new(rate: Rate<T>, origin: T, free: bool) -> Self {
        Self {
            rate,
            origin,
            free,
            behind: Behind::CatchUp(if free { Duration::MAX } else { A_MOMENT }),
            next: 0,
            slipped: 0,
            speed: 1.0,
            anchor: Duration::ZERO,
            elapsed: Duration::ZERO,
        }
    }

    pub(super) fn pass(&mut self, elapsed: Duration) {
        self.elapsed = self.elapsed.saturating_add(elapsed);
    }

    pub(super) fn is_paused(&self) -> bool {
        self.speed == 0.0
    }

    pub(super) fn set_speed(&mut self, speed: f64) {
        if speed != self.speed {
            self.move_to(self.played());
            self.speed = speed;
        }
    }

    /// Makes `tick` due, if it is not.
    pub(super) fn skip_to(&mut self, tick: u64) {
        self.move_to(self.played().max(self.deadline(tick).unwrap_or_default()));
    }

    fn move_to(&mut self, played: Duration) {
        (self.anchor, self.elapsed) = (played, Duration::ZERO);
    }

    fn played(&self) -> Duration {
        self.anchor.saturating_add(scale(self.elapsed, self.speed))
    }
}

/// Deadlines.
impl<T: Time> Timetable<T> {
    /// The periods before `tick` is due. A fixed step waits until the time it covers has passed.
    fn periods(&self, tick: u64) -> u64 {
        tick.saturating_add(self.slipped)
            .saturating_add(u64::from(!self.free))
    }

    fn deadline(&self, tick: u64) -> Option<Duration> {
        let periods = Some(self.periods(tick)).filter(|&periods| periods != NEVER)?;
        Duration::try_from_secs_f64(periods as f64 / self.rate.hz).ok()
    }

    /// The first tick that is neither complete nor due.
    pub(super) fn first_undue(&self) -> u64 {
        let played = self.played();
        self.first(|tick| self.deadline(tick).is_none_or(|due| due > played))
    }

    /// The real time until `tick` is due, if it ever is. It is not zero, so a sleep always gains.
    pub(super) fn wait(&self, tick: u64) -> Option<Duration> {
        let left = self.deadline(tick)?.saturating_sub(self.played());
        Some(scale(left, self.speed.recip()).max(Duration::from_nanos(1)))
    }

    /// The real time since `tick` fell due.
    pub(super) fn lateness(&self, tick: u64) -> Duration {
        let due = self.deadline(tick).unwrap_or(Duration::MAX);
        scale(self.played().saturating_sub(due), self.speed.recip())
    }

    /// Applies the policy, given the ticks that are due behind the first. Returns the periods slipped.
    pub(super) fn slip(&mut self, backlog: u64) -> u64 {
        let periods = backlog.saturating_sub(match self.behind {
            Behind::CatchUp(most) => self.ticks_in(most),
            Behind::Slip => 0,
        });
        self.slipped = self.slipped.saturating_add(periods);
        periods
    }

    /// How many further ticks may run as one with the first.
    pub(super) fn stride(&self) -> u64 {
        if self.free {
            self.ticks_in(A_MOMENT)
        } else {
            0
        }
    }

    fn ticks_in(&self, real: Duration) -> u64 {
        (real.as_nanos() as f64 * self.speed * self.rate.hz / 1e9) as u64
    }

    pub(super) fn is_overrun(&self, took: Duration) -> bool {
        !self.free && took.as_nanos() as f64 * self.speed * self.rate.hz > 1e9
    }

    /// How far play time has come from the last tick's deadline to the next one's.
    pub(super) fn fraction(&self) -> f64 {
        let left = self.periods(self.next) as f64 - self.played().as_secs_f64() * self.rate.hz;
        (1.0 - left).clamp(0.0, 1.0)
    }
}

/// The model's time. Past the end of its type, a tick counts as starting after every time.
impl<T: Time> Timetable<T> {
    pub(super) fn start(&self, tick: u64) -> Result<T, TimeError> {
        self.origin.try_add_periods(self.rate.step, tick)
    }

    /// The first tick that is not complete and ends after `time`.
    pub(super) fn tick_holding(&self, time: T) -> u64 {
        self.first(|tick| !self.start(tick + 1).is_ok_and(|end| end <= time))
    }

    /// The first tick that is not complete and starts at or after `time`.
    pub(super) fn tick_from(&self, time: T) -> u64 {
        self.first(|tick| !self.start(tick).is_ok_and(|start| start < time))
    }

    /// The first tick from `next` on of which `holds`, or `NEVER`. It must hold of all later ones.
    ///
    /// A search, in O(log distance), agrees with the rounding of every time type; a division would not.
    fn first(&self, holds: impl Fn(u64) -> bool) -> u64 {
        let (mut low, mut high, mut stride) = (self.next, self.next, 1_u64);
        while high != NEVER && !holds(high) {
            (low, high) = (high + 1, high.saturating_add(stride));
            stride = stride.saturating_mul(2);
        }
        while low < high {
            let middle = low.midpoint(high);
            if holds(middle) {
                high = middle;
            } else {
                low = middle + 1;
            }
        }
        high
    }
}

fn scale(time: Duration, factor: f64) -> Duration {
    if factor == 1.0 || time.is_zero() {
        return time;
    }
    Duration::try_from_secs_f64(time.as_secs_f64() * factor).unwrap_or(Duration::MAX)
}
