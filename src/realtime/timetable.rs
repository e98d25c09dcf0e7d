//! When ticks are due in real time. This is arithmetic alone: it reads no clock and runs nothing.
//!
//! *Scaled time* is real time, multiplied by the speed and without the pauses. A tick's deadline in
//! scaled time is computed from its number, so deadlines do not drift.

use std::time::Duration;

use super::grid::{NEVER, first_tick};
use super::rate::Behind;

/// How much real time is made up by default, and the most that free-running ticks cover as one. It
/// is longer than a frame or a brief stall, and short enough for an overloaded loop to respond.
pub(super) const CATCH_UP: Duration = Duration::from_millis(250);
/// How late a sleep may end without that counting as overload. It covers a scheduler's time slice.
pub(super) const OVERSLEEP: Duration = Duration::from_millis(20);
/// Lateness below this never counts as overload, however short the period is.
const JITTER: Duration = Duration::from_millis(1);

pub(super) struct Timetable {
    hz: f64,
    pub(super) free: bool,
    pub(super) behind: Behind,
    /// The first tick that has not been completed.
    pub(super) next: u64,
    /// The periods by which all deadlines have been put off.
    slipped: u64,
    /// Ticks before this one fell due while the pacer was idle, so their lateness is not overload.
    excused: u64,
    /// 0 during a pause.
    speed: f64,
    /// The scaled time at which the speed last changed, and the real time since. Scaling the sum,
    /// and not each part, keeps rounding from adding up.
    anchor: Duration,
    elapsed: Duration,
}

/// Scaled time.
impl Timetable {
    pub(super) fn new(hz: f64, free: bool) -> Self {
        Self {
            hz,
            free,
            behind: Behind::CatchUp(if free { Duration::MAX } else { CATCH_UP }),
            next: 0,
            slipped: 0,
            excused: 0,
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
            self.move_to(self.scaled());
            self.speed = speed;
        }
    }

    /// Makes `tick` due, if it is not.
    pub(super) fn skip_to(&mut self, tick: u64) {
        self.move_to(self.scaled().max(self.deadline(tick).unwrap_or_default()));
    }

    fn move_to(&mut self, scaled: Duration) {
        (self.anchor, self.elapsed) = (scaled, Duration::ZERO);
    }

    fn scaled(&self) -> Duration {
        self.anchor.saturating_add(scale(self.elapsed, self.speed))
    }
}

/// Deadlines.
impl Timetable {
    /// The periods before `tick` is due. A fixed step waits until the time it covers has passed.
    fn periods(&self, tick: u64) -> u64 {
        tick.saturating_add(self.slipped)
            .saturating_add(u64::from(!self.free))
    }

    fn deadline(&self, tick: u64) -> Option<Duration> {
        let periods = Some(self.periods(tick)).filter(|&periods| periods != NEVER)?;
        Duration::try_from_secs_f64(periods as f64 / self.hz).ok()
    }

    /// The first tick that is neither complete nor due.
    pub(super) fn first_undue(&self) -> u64 {
        let scaled = self.scaled();
        first_tick(self.next, |tick| {
            self.deadline(tick).is_none_or(|due| due > scaled)
        })
    }

    /// The real time until `tick` is due, if it ever is. It is never zero, so that each sleep
    /// makes progress.
    pub(super) fn wait(&self, tick: u64) -> Option<Duration> {
        let left = self.deadline(tick)?.saturating_sub(self.scaled());
        Some(scale(left, self.speed.recip()).max(Duration::from_nanos(1)))
    }

    /// The real time since `tick` fell due.
    pub(super) fn lateness(&self, tick: u64) -> Duration {
        let due = self.deadline(tick).unwrap_or(Duration::MAX);
        scale(self.scaled().saturating_sub(due), self.speed.recip())
    }

    /// Applies the policy when the ticks from `first` to `last` are due, and returns the periods
    /// slipped. Lateness of up to `idle` came from waiting, and not from overload.
    pub(super) fn slip(&mut self, first: u64, last: u64, idle: Duration) -> u64 {
        if last - first <= self.ticks_in(idle) {
            self.excused = self.excused.max(last);
        }
        let owed = last.saturating_sub(first.max(self.excused));
        if owed < self.ticks_in(JITTER) {
            return 0;
        }
        let periods = owed.saturating_sub(self.ticks_in(self.behind.catch_up()));
        self.slipped = self.slipped.saturating_add(periods);
        periods
    }

    /// How many further ticks may run as one with the first. A higher speed does not add to them,
    /// since it would lengthen the time for which the caller cannot respond.
    pub(super) fn most_merged(&self) -> u64 {
        match self.free {
            true => (CATCH_UP.as_secs_f64() * self.speed.min(1.0) * self.hz) as u64,
            false => 0,
        }
    }

    /// Whether a frame that has `spent` real time on `ticks` ticks should leave the rest to the next.
    /// A fixed step always gets as many ticks as it could owe at normal speed.
    pub(super) fn ends_frame(&self, ticks: u64, spent: Duration) -> bool {
        if self.free {
            return spent >= CATCH_UP;
        }
        let most = self.behind.catch_up().max(JITTER);
        spent >= most && ticks as f64 > most.as_secs_f64() * self.hz
    }

    /// The whole periods that pass in `real` time at the present speed.
    fn ticks_in(&self, real: Duration) -> u64 {
        (real.as_nanos() as f64 * self.speed * self.hz / 1e9) as u64
    }

    pub(super) fn is_overrun(&self, took: Duration) -> bool {
        !self.free && took.as_nanos() as f64 * self.speed * self.hz > 1e9
    }

    /// How far scaled time has come from the last tick's deadline to the next one's.
    pub(super) fn fraction(&self) -> f64 {
        let left = self.periods(self.next) as f64 - self.scaled().as_secs_f64() * self.hz;
        (1.0 - left).clamp(0.0, 1.0)
    }
}

fn scale(time: Duration, factor: f64) -> Duration {
    if factor == 1.0 || time.is_zero() {
        return time;
    }
    Duration::try_from_secs_f64(time.as_secs_f64() * factor).unwrap_or(Duration::MAX)
}
