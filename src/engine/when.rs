//! How users say when an event is due.

use super::{ErrorKind, Fault, Moment};
use crate::{Time, TimeError};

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
    phase: u8,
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
        phase: 0,
    }
}

/// `delay` after the current time, in phase 0. A sum that overflows is an error, and never wraps.
///
/// In a later phase, `after(0)` has therefore passed: write `after(0).phase(cx.phase())`.
#[inline]
pub fn after<T: Time>(delay: T::Delay) -> When<T> {
    When {
        due: Due::After(delay),
        phase: 0,
    }
}

impl<T: Time> When<T> {
    /// In this phase of its time. Lower phases run first, each as a batch of its own.
    #[inline]
    #[must_use]
    pub fn phase(self, phase: u8) -> Self {
        Self { phase, ..self }
    }

    #[inline(always)]
    pub(crate) fn resolve(self, now: T) -> Result<Moment, TimeError> {
        let time = match self.due {
            Due::At(time) => time,
            Due::After(delay) => now.try_add(delay)?,
        };
        Ok(Moment::new(time.ordinal(), self.phase))
    }

    /// Resolves it for a scheduler to whom `open` is the first batch that can still take events.
    #[inline]
    pub(crate) fn check(self, open: Moment, round_limit: u32) -> Result<Moment, Fault<T>> {
        let due = self.resolve(open.time()).map_err(ErrorKind::Time)?;
        if due < open.without_round() {
            Err(ErrorKind::Past {
                time: due.time(),
                phase: due.phase(),
            })
        } else if due.max(open).round() >= round_limit.into() {
            Err(ErrorKind::RoundLimit(round_limit))
        } else {
            Ok(due)
        }
    }
}

impl<T: Time> From<T> for When<T> {
    #[inline]
    fn from(time: T) -> Self {
        at(time)
    }
}
