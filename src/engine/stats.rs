//! What a run counts about itself.

#[cfg(test)]
mod tests;

use std::fmt;
use std::ops::RangeInclusive;
use std::time::Duration;

/// Counts over all runs so far, which show why a model does or does not scale.
///
/// Only [`events`](Self::events), [`late`](Self::late) and [`undelivered`](Self::undelivered) are
/// part of the result. The rest depend on threads and timing. `Display` prints them all.
///
/// Few events in a window mean that there is little to run in parallel: declare a lookahead, speculate,
/// or put events on common ticks. Much waiting in wide windows means that a few entities hold the work.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Stats {
    /// Events that a handler was called for.
    pub events: u64,
    /// Batches run. Where several workers share a window of several batches, this counts those of
    /// the worker that had most.
    pub batches: u64,
    /// Windows run, with each part of one that was cut. Without a lookahead or speculation, each is one batch.
    pub windows: u64,
    /// Windows that were shared among workers. The caller ran the rest inline.
    pub parallel_windows: u64,
    /// Outside events that arrived after their time had begun.
    pub late: u64,
    /// Events whose entity had despawned.
    pub undelivered: u64,
    /// Events that were run ahead under [speculation](crate::Simulation::speculate), and undone.
    pub undone: u64,
    /// Times that entities were moved between workers.
    pub rebalances: u64,
    /// Each worker's share. The first worker is the calling thread.
    pub workers: Vec<WorkerStats>,
    /// Windows by the bit length of their number of events.
    widths: [u64; WIDTHS],
}

const WIDTHS: usize = 32;

/// One worker's time, estimated from a sample of the windows.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct WorkerStats {
    /// Time spent on handlers and queues.
    pub busy: Duration,
    /// Time spent waiting for the other workers of a window.
    pub waited: Duration,
}

impl Stats {
    /// How many windows had each number of events, in powers of two, leaving out empty ranges.
    /// Without a lookahead these are the widths of the batches.
    pub fn widths(&self) -> impl Iterator<Item = (RangeInclusive<u64>, u64)> {
        let range = |bits: usize| {
            let end = if bits == WIDTHS - 1 {
                u64::MAX
            } else {
                (1 << bits) - 1
            };
            (1 << bits >> 1)..=end
        };
        let counts = self.widths.into_iter().enumerate();
        counts
            .filter(|&(_, count)| count > 0)
            .map(move |(bits, count)| (range(bits), count))
    }

    #[inline]
    pub(crate) fn count_window(&mut self, events: u64, batches: u64, workers: usize) {
        self.events += events;
        self.batches += batches;
        self.parallel_windows += u64::from(workers > 1);
        self.count_widths(events, 1);
    }

    /// Adds `windows` windows of `width` events each, but not their events.
    #[inline]
    pub(crate) fn count_widths(&mut self, width: u64, windows: u64) {
        self.windows += windows;
        let bits = (u64::BITS - width.leading_zeros()) as usize;
        self.widths[bits.min(WIDTHS - 1)] += windows;
    }

    /// Adds a timed window that stands for `weight` windows. Times are in nanoseconds.
    pub(crate) fn count_sample(&mut self, wall: f64, busy: &[f64], weight: f64) {
        if self.workers.len() < busy.len() {
            self.workers.resize_with(busy.len(), WorkerStats::default);
        }
        for (worker, busy) in self.workers.iter_mut().zip(busy) {
            worker.busy += Duration::from_nanos((busy * weight) as u64);
            worker.waited += Duration::from_nanos(((wall - busy) * weight) as u64);
        }
    }
}

impl fmt::Display for Stats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            events,
            batches,
            windows,
            parallel_windows,
            late,
            undelivered,
            rebalances,
            ..
        } = self;
        writeln!(
            f,
            "{events} events ({late} late, {undelivered} undelivered) in {batches} batches"
        )?;
        write!(
            f,
            "{windows} windows, {parallel_windows} of them parallel, {rebalances} rebalances"
        )?;
        if self.undone > 0 {
            write!(f, ", {} events undone", self.undone)?;
        }
        for (range, count) in self.widths() {
            write!(
                f,
                "\n  {count} windows of {} to {} events",
                range.start(),
                range.end()
            )?;
        }
        for (index, WorkerStats { busy, waited }) in self.workers.iter().enumerate() {
            write!(
                f,
                "\n  worker {index}: busy {busy:.1?}, waited {waited:.1?}"
            )?;
        }
        Ok(())
    }
}
