//! Where a worker is in its window.

use crate::Time;
use crate::engine::{Moment, Sampler, Stats, Window};
use crate::time::Ordinal;

/// A window with the rules for scheduling in it.
#[derive(Clone, Copy)]
pub(crate) struct Shift<T: Time> {
    pub(crate) window: Window,
    pub(crate) lookahead: Option<T::Delay>,
    pub(crate) round_limit: u32,
}

/// Leave for a worker that is alone to go on from window to window by itself, until a handler needs
/// the whole simulation or a window is to be timed. Windows of one event cost half as much that way.
pub(crate) struct Sprint<'a> {
    pub(crate) last: Moment,
    pub(crate) stats: &'a mut Stats,
    pub(crate) sampler: &'a mut Sampler,
}

pub(super) struct Cursor<'a, T: Time> {
    /// The current batch.
    pub(super) moment: Moment,
    /// Any later time is in the future, and within reach of the lookahead.
    pub(super) guard: u64,
    /// Before this time, an event that is first in the main calendar is first of all. It falls when
    /// an event is sent, as that waits in a letter.
    pub(super) fence: u64,
    /// The events of the current window, and the batches of all. A batch is counted whole as it
    /// begins, and what turns out to have no handler is taken off.
    pub(super) events: u64,
    pub(super) batches: u64,
    /// The last batch to run.
    last: Moment,
    pub(super) shift: Shift<T>,
    sprint: Option<Sprint<'a>>,
}

impl<'a, T: Time> Cursor<'a, T> {
    #[inline(always)]
    pub(super) fn new(shift: Shift<T>, sprint: Option<Sprint<'a>>) -> Self {
        let last = sprint
            .as_ref()
            .map_or(shift.window.last, |sprint| sprint.last);
        Self {
            moment: shift.window.first,
            guard: u64::MAX,
            fence: 0,
            events: 0,
            batches: 0,
            last,
            shift,
            sprint,
        }
    }

    /// The moment after the last batch, if there was one.
    #[inline]
    pub(super) fn open(&self) -> Option<Moment> {
        (self.batches > 0).then(|| self.moment.next_round())
    }

    /// The least time at which another entity may be affected, if the time type has one.
    #[inline(always)]
    pub(super) fn reach(&self) -> Option<u64> {
        match self.shift.lookahead {
            Some(delay) => self
                .moment
                .time::<T>()
                .try_add(delay)
                .ok()
                .map(Ordinal::ordinal),
            None => Some(self.moment.ordinal()),
        }
    }

    /// Begins the batch of the least pending moment, unless the work ends before it. No event
    /// outside the main calendar comes before `others`.
    #[inline(always)]
    pub(super) fn advance(&mut self, pending: Moment, others: u64) -> bool {
        let moment = pending.max(self.open().unwrap_or(self.moment));
        let goes_on = moment <= self.last;
        if goes_on {
            self.fence = others.min(self.last.ordinal());
            self.begin(moment);
        }
        goes_on
    }

    /// Begins a batch that is known to be the next, and to be within the work.
    #[inline(always)]
    pub(super) fn begin(&mut self, moment: Moment) {
        let now = moment.ordinal();
        self.moment = moment;
        self.guard = self
            .reach()
            .map_or(u64::MAX, |reach| reach.saturating_sub(1).max(now));
        if now >= self.shift.window.horizon
            && self.batches > 0
            && let Some(sprint) = &mut self.sprint
        {
            let events = std::mem::take(&mut self.events);
            sprint.stats.count_window(events, 0, 1);
            sprint.sampler.skip(events);
            self.shift.window = Window::open::<T>(moment, self.shift.lookahead);
            if sprint.sampler.is_due(0) {
                self.finish();
            }
        }
        self.batches += 1;
    }

    /// Ends the work with the current window.
    #[inline]
    pub(super) fn finish(&mut self) {
        self.last = self.last.min(self.shift.window.last);
        self.fence = self.fence.min(self.last.ordinal());
    }
}
