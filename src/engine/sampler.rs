//! Times a few windows, since reading the clock costs more than a cheap event does.

use crate::clock::Instant;
use crate::mix::mix;

/// A window that takes this many nanoseconds is always worth timing.
const SLOW: f64 = 20_000.0;
/// Otherwise, about one window in this much cost is timed, where an event costs 1.
const STRIDE: u64 = 8192;
/// The cost of a window itself, which bounds how many go by untimed.
const WINDOW: u64 = 64;
/// A slow window earns one sample for each of these nanoseconds, or if it was not timed, these events.
const NANOS_PER_CREDIT: f64 = 4000.0;
const EVENTS_PER_CREDIT: u64 = 1024;
const MOST_CREDIT: u64 = 4096;

/// Picks the windows to time.
#[derive(Default)]
pub(crate) struct Sampler {
    budget: u64,
    /// Windows since the last sample.
    windows: u64,
    samples: u64,
    /// This many more windows are timed whatever their size. A slow window earns them, so that
    /// where slow and fast ones alternate, it is not always the fast one that gets timed.
    credit: u64,
    /// The events of the window that was last skipped, while no sample has come near that.
    wanted: u64,
}

impl Sampler {
    /// Starts a stopwatch that runs if the next window, of at least `events` events, is a sample.
    #[inline]
    pub(crate) fn start(&self, events: u64) -> Stopwatch {
        Stopwatch::start(self.is_due(events))
    }

    #[inline]
    pub(crate) fn is_due(&self, events: u64) -> bool {
        self.budget <= events || self.credit > 0
    }

    #[inline]
    pub(crate) fn skip(&mut self, events: u64) {
        self.budget = self.budget.saturating_sub(events + WINDOW);
        self.windows += 1;
        self.wanted = events;
        self.credit = (events / EVENTS_PER_CREDIT).min(MOST_CREDIT);
    }

    /// Has the next `windows` timed.
    pub(crate) fn time_next(&mut self, windows: u64) {
        self.credit = self.credit.max(windows);
    }

    /// Has another window timed if a sample of so many `events` was far narrower than the one that made it due.
    /// Where wide and narrow windows alternate, it is nearly always a wide one that does.
    pub(crate) fn retry_if_narrow(&mut self, events: u64) {
        if events < self.wanted / 4 {
            self.wanted -= self.wanted / 4;
            self.time_next(1);
        } else {
            self.wanted = 0;
        }
    }

    /// Ends a sample, and returns how many windows it stands for.
    pub(crate) fn record(&mut self, nanos: f64) -> f64 {
        self.samples += 1;
        // The stride varies, so that it cannot fall in step with a model's own rhythm.
        let stride = STRIDE / 2 + mix(self.samples) % STRIDE;
        self.budget = stride;
        self.credit = self.credit.saturating_sub(1);
        if nanos >= SLOW {
            self.credit = ((nanos / NANOS_PER_CREDIT) as u64).clamp(self.credit, MOST_CREDIT);
        }
        let skipped = std::mem::take(&mut self.windows) as f64;
        // A slow sample says little about the fast windows before it.
        1.0 + skipped * (SLOW / nanos).min(1.0)
    }
}

/// A stopwatch that may be switched off.
#[derive(Clone, Copy)]
pub(crate) struct Stopwatch(Option<Instant>);

impl Stopwatch {
    #[inline]
    pub(crate) fn start(on: bool) -> Self {
        Self(on.then(Instant::now))
    }

    #[inline]
    pub(crate) fn is_on(self) -> bool {
        self.0.is_some()
    }

    #[inline]
    pub(crate) fn nanos(self) -> Option<f64> {
        self.0.map(|start| start.elapsed().as_secs_f64() * 1e9)
    }
}

#[test]
fn wide_windows_are_sampled_among_narrow_ones() {
    let (mut sampler, mut timed) = (Sampler::default(), Vec::new());
    for events in [1, 30, 400].repeat(1000) {
        if sampler.is_due(0) {
            sampler.record(100.0);
            sampler.retry_if_narrow(events);
            timed.push(events);
        } else {
            sampler.skip(events);
        }
    }
    let wide = timed.iter().filter(|&&events| events == 400).count();
    assert!(4 * wide > timed.len() && timed.len() < 300, "{timed:?}");
}
