//! How many workers a batch gets, and in what shares, from what events have lately cost.

use crate::mix::mix;
use crate::{Executor, Placement, Time};

/// The most shares for each worker. More even out unequal handlers, and fewer keep the merge short.
const SHARES: usize = 4;
/// In nanoseconds, about what a worker spends on getting a share, and the least work worth one.
const DEAL_COST: f64 = 1_500.0;
const LEAST_EXTRA_SHARE: f64 = 20_000.0;
/// In nanoseconds, about what an event loses by moving between cores. Cheaper ones stay inline.
const TRANSFER_COST: f64 = 15.0;
/// Of the timed batches with less work than `SHORT` nanoseconds, one in this many runs inline.
const PROBE_EVERY: u64 = 32;
const SHORT: f64 = 100_000.0;

impl<E: Send, T: Time> Executor<E, T> {
    #[inline(always)]
    pub(super) fn workers_for(&mut self, events: usize, timed: bool) -> usize {
        if events <= 1 || timed && self.is_probe(events) {
            return 1;
        }
        let most = self.team.size().min(events);
        match (self.team.placement, self.cost) {
            (Placement::Random(seed), _) => {
                1 + mix(seed ^ mix(self.core.stats.windows)) as usize % most
            }
            (Placement::Measured, Some(cost)) => {
                let work = (cost - TRANSFER_COST) * events as f64;
                self.team.workers_for(events as f64, work - 2.0 * DEAL_COST)
            }
            // A cheap batch wastes a microsecond in parallel, and a dear one could waste minutes inline.
            _ => most,
        }
    }

    /// Whether to time this batch inline. In parallel, short batches look dearer than they are, and
    /// would stay there.
    fn is_probe(&self, events: usize) -> bool {
        let is_short = self.cost.is_some_and(|cost| cost * (events as f64) < SHORT);
        is_short
            && self.parallel_samples >= PROBE_EVERY
            && self.team.placement == Placement::Measured
    }

    pub(super) fn share_size(&self, events: usize, workers: usize) -> usize {
        let each = self
            .cost
            .map_or(f64::INFINITY, |cost| cost * (events / workers) as f64);
        let shares = match self.team.placement {
            _ if workers == 1 => 1,
            Placement::Measured => workers * ((each / LEAST_EXTRA_SHARE) as usize).clamp(1, SHARES),
            _ => workers * SHARES,
        };
        events.div_ceil(shares)
    }

    #[inline(never)]
    pub(super) fn record_sample(&mut self, wall: f64, events: usize, workers: usize) {
        let busy = if workers == 1 {
            &[wall]
        } else {
            &self.busy[..]
        };
        self.core
            .stats
            .count_sample(wall, busy, self.sampler.record(wall));
        // Reading the clock, and meeting, are not the handlers' cost.
        let overhead = if workers == 1 {
            50.0
        } else {
            DEAL_COST * workers as f64
        };
        let cost = (busy.iter().sum::<f64>() - overhead).max(0.0) / events.max(1) as f64;
        let known = self
            .cost
            .filter(|_| workers > 1 || self.parallel_samples == 0);
        self.cost = Some(known.map_or(cost, |known| (known + cost) / 2.0));
        self.parallel_samples = if workers > 1 {
            self.parallel_samples + 1
        } else {
            0
        };
    }
}
