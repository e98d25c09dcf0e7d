//! How many workers a batch gets, and in what shares, from what similar batches have lately cost.
//!
//! Programs mix kinds of batch, such as a wide one that works and a narrow one that tidies up. Each
//! kind is sampled and estimated apart, or the cheap one would decide for the dear one.

use crate::engine::moment::Moment;
use crate::engine::sampler::{Sampler, Stopwatch};
use crate::engine::stats::Stats;
use crate::engine::team::{Placement, Team};
use crate::mix::mix;

/// The most shares for each worker. More even out unequal handlers, and fewer keep the merge short.
const MAX_SHARES: usize = 4;
/// About how many nanoseconds a worker spends on getting a share.
const SHARE_COST: f64 = 1_500.0;
/// The nanoseconds of work that make a further share worth that.
const MIN_EXTRA_SHARE: f64 = 20_000.0;
/// About how many nanoseconds an event loses by moving between cores. Cheaper ones stay inline.
const TRANSFER_COST: f64 = 15.0;
/// About how many nanoseconds of a timed inline batch go to reading the clock.
const CLOCK_COST: f64 = 50.0;
/// A batch with fewer nanoseconds of work than this is short: overheads distort its timing.
const SHORT: f64 = 100_000.0;
/// Of the timed short batches, one in this many runs inline.
const PROBE_EVERY: u32 = 32;
/// The classes of width: 1, 2 to 7, 8 to 31, and so on.
const WIDTHS: usize = 10;

/// An [`Estimate`] for each kind of batch that has run.
#[derive(Default)]
pub(super) struct CostModel {
    /// By phase and whether the round is a later one, and then by class of width.
    kinds: Vec<((u8, bool), [Estimate; WIDTHS])>,
}

impl CostModel {
    #[inline(always)]
    pub(super) fn estimate(&mut self, moment: Moment, events: usize) -> &mut Estimate {
        let key = (moment.phase(), moment.round() > 0);
        let known = self.kinds.iter().position(|(known, _)| *known == key);
        let index = known.unwrap_or_else(|| self.add(key));
        let width = (events | 1).ilog2().div_ceil(2) as usize;
        &mut self.kinds[index].1[width.min(WIDTHS - 1)]
    }

    #[cold]
    fn add(&mut self, key: (u8, bool)) -> usize {
        self.kinds.reserve_exact(1);
        self.kinds.push((key, Default::default()));
        self.kinds.len() - 1
    }
}

/// How to run one batch.
#[derive(Clone, Copy)]
pub(super) struct Plan {
    pub(super) events: usize,
    pub(super) workers: usize,
    /// It runs if the batch is a sample.
    pub(super) stopwatch: Stopwatch,
}

/// What one kind of batch costs.
#[derive(Default)]
pub(super) struct Estimate {
    sampler: Sampler,
    /// The nanoseconds that an event has lately taken.
    cost: Option<f64>,
    /// At that cost, a batch of up to this many events cannot pay for two shares.
    surely_inline: usize,
    /// The parallel samples left until a short batch is timed inline again.
    until_probe: u32,
    last_was_parallel: bool,
    /// For this many nanoseconds of further batches, all are timed and much cheaper ones leave `cost`
    /// as it is. A long batch sets it, so that its like is not missed among cheap ones of its kind.
    hold: f64,
}

impl Estimate {
    #[inline(always)]
    pub(super) fn is_sample_due(&self, events: usize) -> bool {
        self.sampler.is_due(events as u64) || self.hold > 0.0
    }

    /// `serial` is the number of the batch, which varies a random placement.
    #[inline(always)]
    pub(super) fn plan(&self, events: usize, team: &mut Team<f64>, serial: u64) -> Plan {
        let timed = self.is_sample_due(events);
        let is_cheap = events <= self.surely_inline && team.placement == Placement::Measured;
        let workers = if is_cheap || events <= 1 {
            1
        } else {
            self.workers_for(events, timed, team, serial)
        };
        Plan {
            events,
            workers,
            stopwatch: Stopwatch::start(timed),
        }
    }

    #[inline(never)]
    fn workers_for(&self, events: usize, timed: bool, team: &mut Team<f64>, serial: u64) -> usize {
        match (team.placement, self.cost) {
            (Placement::Random(seed), _) => {
                1 + mix(seed ^ mix(serial)) as usize % team.size().min(events)
            }
            // In parallel, short batches look dearer than they are, and would stay there.
            (Placement::Measured, Some(cost))
                if timed && self.until_probe == 0 && cost * (events as f64) < SHORT =>
            {
                1
            }
            (Placement::Measured, Some(cost)) => {
                let work = (cost - TRANSFER_COST) * events as f64;
                team.workers_for(events as f64, work - 2.0 * SHARE_COST)
            }
            // A cheap batch wastes a microsecond in parallel, and a dear one could waste minutes inline.
            _ => team.size().min(events),
        }
    }

    /// The number of events to hand out at a time.
    pub(super) fn share_size(&self, plan: Plan, placement: Placement) -> usize {
        let Plan {
            events, workers, ..
        } = plan;
        let shares_each = match (placement, self.cost) {
            _ if workers == 1 => 1,
            (Placement::Measured, Some(cost)) => {
                let work_each = cost * (events / workers) as f64;
                ((work_each / MIN_EXTRA_SHARE) as usize).clamp(1, MAX_SHARES)
            }
            _ => MAX_SHARES,
        };
        events.div_ceil(workers * shares_each)
    }

    /// Counts a batch that was not timed.
    #[inline(always)]
    pub(super) fn skip(&mut self, events: usize) {
        self.sampler.skip(events as u64);
    }

    /// Learns from a batch that took `wall` nanoseconds, of which each worker was `busy` for some.
    #[inline(never)]
    pub(super) fn record(&mut self, events: usize, wall: f64, busy: &[f64], stats: &mut Stats) {
        stats.count_sample(wall, busy, self.sampler.record(wall));
        let parallel = busy.len() > 1;
        let overhead = if parallel {
            SHARE_COST * busy.len() as f64
        } else {
            CLOCK_COST
        };
        let work = (busy.iter().sum::<f64>() - overhead).max(0.0);
        let cost = work / events.max(1) as f64;
        let much_cheaper = self.cost.is_some_and(|known| cost < known / 4.0);
        let held = self.hold > 0.0;
        self.hold = (self.hold - wall).max(0.0);
        if work >= SHORT && !much_cheaper {
            self.hold = work / 4.0;
        }
        let cost = match self.cost {
            Some(known) if much_cheaper && self.hold > 0.0 => known,
            Some(_) if much_cheaper && held => cost,
            // An inline sample is exact, and replaces what parallel ones suggested.
            Some(known) if parallel || !self.last_was_parallel => (known + cost) / 2.0,
            _ => cost,
        };
        self.cost = Some(cost);
        self.surely_inline = (2.0 * SHARE_COST / (cost - TRANSFER_COST).max(0.0)) as usize;
        self.last_was_parallel = parallel;
        self.until_probe = if parallel {
            self.until_probe.saturating_sub(1)
        } else {
            PROBE_EVERY
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Records `ticks` ticks of batches, each a phase, a width and the nanoseconds of an event, with
    /// made-up timings. Returns the estimates met by the last tick, and the share of time counted.
    fn run(ticks: u64, batches: &[(u8, usize, f64)]) -> (Vec<f64>, f64) {
        let (mut model, mut stats) = (CostModel::default(), Stats::default());
        let (mut met, mut total) = (Vec::new(), 0.0);
        for tick in 0..ticks {
            met.clear();
            for &(phase, events, cost) in batches {
                let estimate = model.estimate(Moment::new(tick, phase), events);
                met.extend(estimate.cost);
                let wall = CLOCK_COST + cost * events as f64;
                total += wall;
                if estimate.is_sample_due(events) {
                    estimate.record(events, wall, &[wall], &mut stats);
                } else {
                    estimate.skip(events);
                }
            }
        }
        (met, stats.workers[0].busy.as_nanos() as f64 / total)
    }

    #[test]
    fn a_cheap_batch_does_not_hide_a_dear_one() {
        let dear = (0, 2000, 1000.0);
        // Another phase, another width, and no difference but the cost.
        for cheap in [(1, 2000, 5.0), (0, 100, 5.0), (0, 2000, 5.0)] {
            let (met, counted) = run(100, &[dear, cheap, cheap, cheap]);
            assert_eq!(met[0], 1000.0, "{cheap:?}");
            assert!((0.99..1.01).contains(&counted), "{cheap:?}: {counted}");
        }
    }

    #[test]
    fn one_slow_batch_is_soon_forgotten() {
        let mut batches = vec![(0, 100, 5.0); 1000];
        batches[0].2 = 10_000.0;
        assert_eq!(run(1, &batches).0.last(), Some(&5.0));
    }
}
