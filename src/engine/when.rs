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
        let phase = match self.phase {
            Some(phase) => phase.into(),
            None if is_delay => KEEPS_PHASE,
            None => 0,
        };
        Ok(Target { time, phase })
    }
}

/// A [`When`] whose delay has been added. With only two fields, it is passed in registers.
#[derive(Clone, Copy)]
pub(crate) struct Target {
    /// An ordinal.
    time: u64,
    /// A phase, or `KEEPS_PHASE`.
    phase: u16,
}

/// Phase 0, unless the time is the current one: then the current phase.
const KEEPS_PHASE: u16 = 1 << u8::BITS;

impl Target {
    /// Its moment, unless it is for the current time in a later phase.
    #[inline(always)]
    pub(crate) fn moment(self) -> Moment {
        Moment::new(self.time, self.phase as u8)
    }

    /// Its moment, when `current` has the current time and phase.
    #[inline(always)]
    pub(super) fn moment_from(self, current: Moment) -> Moment {
        if self.phase == KEEPS_PHASE && self.time == current.ordinal() {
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
