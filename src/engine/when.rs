//! How users say when an event is due.

use super::moment::Moment;
use crate::time::{Time, TimeError};

/// When an event is due: a time or a delay, and a phase.
///
/// A plain time converts into it. [`after`] makes one from a delay, and [`at`] from a time.
///
/// ```
/// use cotick::{When, after, at};
///
/// let noon: When = 1200.into();
/// let soon: When = after(5);
/// let last_thing_at_noon: When = at(1200).phase(9);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct When<T: Time = u64> {
    due: Due<T>,
    phase: Option<u8>,
}

#[derive(Clone, Copy, Debug)]
enum Due<T: Time> {
    At(T),
    After(T::Delay),
}

/// At `time`, in phase 0.
#[inline]
pub fn at<T: Time>(time: T) -> When<T> {
    When {
        due: Due::At(time),
        phase: None,
    }
}

/// `delay` after the current time, in phase 0. A sum that overflows is an error, and never wraps.
///
/// `after(0)` means "at once": in the next round of the current phase.
#[inline]
pub fn after<T: Time>(delay: T::Delay) -> When<T> {
    When {
        due: Due::After(delay),
        phase: None,
    }
}

impl<T: Time> When<T> {
    /// In this phase of its time. Lower phases run first, each as a batch of its own.
    #[inline]
    #[must_use]
    pub fn phase(self, phase: u8) -> Self {
        Self {
            phase: Some(phase),
            ..self
        }
    }

    #[inline(always)]
    pub(crate) fn resolve(self, now: Moment) -> Result<Target, TimeError> {
        let (time, is_delay) = match self.due {
            Due::At(time) => (time.ordinal(), false),
            Due::After(delay) => (T::ordinal_after(now.ordinal(), delay)?, true),
        };
        Ok(Target {
            time,
            phase: self.phase.unwrap_or(0),
            keeps_phase: is_delay && self.phase.is_none(),
        })
    }
}

/// A [`When`] whose delay has been added. It fits in two registers.
#[derive(Clone, Copy)]
pub(crate) struct Target {
    /// An ordinal.
    time: u64,
    phase: u8,
    /// Whether it takes the current phase if it is for the current time.
    keeps_phase: bool,
}

impl Target {
    /// Its moment, unless it is for the current time in a later phase.
    #[inline(always)]
    pub(crate) fn moment(self) -> Moment {
        Moment::new(self.time, self.phase)
    }

    /// Its moment, when `current` has the current time and phase.
    #[inline(always)]
    pub(super) fn moment_from(self, current: Moment) -> Moment {
        if self.keeps_phase && self.time == current.ordinal() {
            current.without_round()
        } else {
            self.moment()
        }
    }
}

impl<T: Time> From<T> for When<T> {
    #[inline]
    fn from(time: T) -> Self {
        at(time)
    }
}
