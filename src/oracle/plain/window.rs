//! Where windows start and end.

use std::ops::Range;

use super::{Coverage, Seen};
use crate::oracle::clock::Clock;

/// The share of a float time and its lookahead by which a send may be early.
pub const SLACK: f64 = 1.0 / (1_u64 << 50) as f64;

#[derive(Clone)]
pub struct Windows<T: Clock> {
    pub lookahead: Option<T::Delay>,
    length: f64,
    /// The times of the open window.
    open: Option<Range<T>>,
    /// The events handled since it began.
    pub events: u64,
    had_serial_events: bool,
}

impl<T: Clock> Windows<T> {
    pub fn new(lookahead: Option<T::Delay>) -> Self {
        Self {
            lookahead,
            length: 0.0,
            open: None,
            events: 0,
            had_serial_events: false,
        }
    }

    /// Whether a batch at `time` belongs to the window of the last one.
    pub fn goes_on_at(&self, time: T) -> bool {
        self.open.as_ref().is_some_and(|open| open.contains(&time))
    }

    pub fn begin(&mut self, start: T, seen: &mut Coverage) {
        let events = std::mem::take(&mut self.events);
        let had_serial_events = std::mem::take(&mut self.had_serial_events);
        let Some(lookahead) = self.lookahead else {
            return;
        };
        if events > 1 << 19 {
            self.length = self.length * f64::from(1 << 18) / events as f64;
            seen.mark(Seen::ShorterWindow, true);
        } else if events <= 1 << 17 && !had_serial_events {
            self.length *= 2.0;
        }
        self.length = self.length.max(start.floor()).min(T::length(lookahead));
        let reach = start.reach(lookahead, 2.0 * SLACK).unwrap_or(T::END);
        self.open = Some(start..reach.min(start.plus_length(self.length)));
    }

    pub fn end_at_serial_events(&mut self) {
        (self.open, self.had_serial_events) = (None, true);
    }
}
