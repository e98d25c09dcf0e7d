//! Windows, which depend only on the model, and the stretches in which they are run.

use super::moment::Moment;
use super::rules::Rules;
use crate::time::Time;

/// A window should have about this many events: a few milliseconds of cheap ones, so that a stop
/// acts soon, and yet thousands for each of 64 workers.
const TARGET: u64 = 1 << 18;

/// Up to here, a whole number is exact as a length.
const EXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

/// The latest window under a lookahead. It outlasts pauses, so that they change no result.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Window {
    /// The ordinals of its times. The end is 0 once it is closed, or if it is one batch.
    pub(crate) start: u64,
    pub(crate) end: u64,
    /// In units of the time type. The lookahead may end the window sooner.
    pub(crate) length: f64,
    /// The events handled in it so far.
    pub(crate) count: u64,
}

impl Window {
    /// Whether the batch `next` belongs to this window.
    #[inline(always)]
    pub(crate) fn contains(&self, next: Moment) -> bool {
        (self.start..self.end).contains(&next.ordinal())
    }

    /// Begins the next window, at the time `start`. It says whether that is *steady*: as long as the lookahead
    /// allows, as the next will be too unless this one is very wide. Most models soon get there, and stay.
    #[inline(always)]
    pub(crate) fn open<T: Time>(&mut self, start: T, rules: &Rules<T>) -> bool {
        let Some(lookahead) = rules.lookahead else {
            return false;
        };
        let (count, longest) = (std::mem::take(&mut self.count), T::length_of(lookahead));
        let is_steady = self.length == longest && count <= TARGET * 2 && longest <= EXACT;
        (self.start, self.end) = (start.ordinal(), Self::steady_end(start, rules));
        if !is_steady {
            self.adapt(count, start.least_length(), longest);
            self.end = past(start, self.end.min(start.add_length(self.length)));
        }
        is_steady
    }

    /// The end of a steady window.
    #[inline(always)]
    pub(crate) fn steady_end<T: Time>(start: T, rules: &Rules<T>) -> u64 {
        past(start, rules.window_end(start))
    }

    #[inline(never)]
    fn adapt(&mut self, count: u64, shortest: f64, longest: f64) {
        if count <= TARGET / 2 {
            self.length *= 2.0;
        } else if count > TARGET * 2 {
            self.length = self.length * TARGET as f64 / count as f64;
        }
        self.length = self.length.max(shortest).min(longest);
    }

    /// Ends the window early. Its count then says nothing of how long a whole one may be.
    pub(crate) fn close(&mut self) {
        self.end = 0;
        self.count = self.count.max(TARGET);
    }
}

/// The `end` of a window, or 0 if it would be empty.
#[inline(always)]
fn past(start: impl Time, end: u64) -> u64 {
    if end > start.ordinal() { end } else { 0 }
}

/// The batches that workers run between two meetings: a window, or a part of one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stretch {
    pub(crate) first: Moment,
    /// Inclusive.
    pub(crate) last: Moment,
    /// The window's end, before which no entity can affect another worker's. It is 0 in a window of one batch.
    pub(crate) window_end: u64,
}

impl Stretch {
    /// The rest of `window`, from the batch `first`.
    #[inline(always)]
    pub(crate) fn new(window: &Window, first: Moment) -> Self {
        Self {
            first,
            last: match window.end {
                0 => first,
                end => Moment::new(end, 0).previous(),
            },
            window_end: window.end,
        }
    }
}
