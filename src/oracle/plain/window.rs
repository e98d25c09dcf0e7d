//! Where windows start and end.

use super::{Coverage, Seen};
use crate::oracle::clock::Clock;

#[derive(Clone)]
pub struct Windows<T: Clock> {
    pub lookahead: Option<T::Delay>,
    length: T::Delay,
    /// The times of the open window. With no end, it takes in the last time that there is.
    open: Option<(T, Option<T>)>,
    /// The events handled since it began.
    pub events: u64,
    had_serial_events: bool,
}

impl<T: Clock> Windows<T> {
    pub fn new(lookahead: Option<T::Delay>) -> Self {
        Self {
            lookahead,
            length: T::NO_DELAY,
            open: None,
            events: 0,
            had_serial_events: false,
        }
    }

    /// Whether a batch at `time` belongs to the window of the last one.
    pub fn goes_on_at(&self, time: T) -> bool {
        (self.open).is_some_and(|(start, end)| start <= time && end.is_none_or(|end| time < end))
    }

    pub fn begin(&mut self, start: T, seen: &mut Coverage) {
        let events = std::mem::take(&mut self.events);
        let had_serial_events = std::mem::take(&mut self.had_serial_events);
        let Some(lookahead) = self.lookahead else {
            return;
        };
        if events > 1 << 19 {
            self.length = T::scale(self.length, 1 << 18, events);
            seen.mark(Seen::ShorterWindow, true);
        } else if events <= 1 << 17 && !had_serial_events {
            self.length = T::scale(self.length, 2, 1);
        }
        if self.length < start.floor() {
            self.length = start.floor();
        }
        if self.length > lookahead {
            self.length = lookahead;
        }
        let ends = [start.plus(self.length), start.reach(lookahead)];
        self.open = Some((start, ends.into_iter().flatten().min()));
    }

    pub fn end_at_serial_events(&mut self) {
        (self.open, self.had_serial_events) = (None, true);
    }
}
