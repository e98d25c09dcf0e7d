//! Times the workers, and acts on the placement policy.

use super::Partitions;
use super::governor::{Advice, Governor, Load, Sample, Size};
use crate::engine::id::EntityId;
use crate::engine::sampler::{Sampler, Stopwatch};
use crate::engine::stats::Stats;
use crate::engine::team::Placement;
use crate::mix::mix;
use crate::simulation::model::{Entity, World};
use crate::simulation::window::speculate::Speculator;
use crate::simulation::window::{MOST_QUOTA, Report};

pub(crate) use super::meet::Task;

/// The only worker comes back for a review about this often, in nanoseconds.
const SOLO_PASS: f64 = 40_000.0;
/// Before its speed is known, it runs this many events, and then at most this many times as many as before.
const FIRST_QUOTA: u64 = 8;
const QUOTA_GROWTH: f64 = 32.0;
/// With this many events to a batch for each worker, there is nothing for speculation to add.
const WIDE_ENOUGH: f64 = 4.0;
/// The nanoseconds that speculation and its mail add to an event, besides the copy of its entity.
const SPECULATION_COST: f64 = 25.0;
/// Speculating workers whose events cost less than this in all may be no faster than one.
const DOUBTFUL_COST: f64 = 4.5 * SPECULATION_COST;
/// It is tried only if a window would hold this much work, and this share of the time may be saved.
const LEAST_SPECULATIVE_WORK: f64 = 5_000.0;
const LEAST_SPECULATIVE_GAIN: f64 = 0.15;
/// After this many stretches that gained nothing, workers take turns for as long as those stay this small.
const WASTED_MEETINGS: u32 = 4;
const MOST_WORK_IN_TURNS: f64 = 2_500.0;
const MOST_EVENTS_IN_TURNS: u64 = 512;
/// After a move, this many stretches in a row are timed.
const TIMED_AFTER_MOVE: u64 = 256;

pub(crate) struct Balancer {
    sampler: Sampler,
    governor: Governor,
    /// How many events the only worker may run before it comes back.
    quota: u64,
    /// Whether the batches have lately been wide enough to share out as they are.
    has_wide_batches: bool,
    /// Timed stretches in a row that were short, and took several workers no less than their work.
    wasted_meetings: u32,
    /// The nanoseconds that copying an entity takes, if that has been timed since the last move.
    copy_cost: Option<f64>,
}

impl Default for Balancer {
    fn default() -> Self {
        Self {
            sampler: Sampler::default(),
            governor: Governor::default(),
            quota: FIRST_QUOTA,
            has_wide_batches: false,
            wasted_meetings: 0,
            copy_cost: None,
        }
    }
}

impl Balancer {
    #[inline(always)]
    pub(crate) fn quota(&self) -> u64 {
        self.quota
    }

    /// Whether the only worker should look out for a dear batch, as nothing is known of its speed.
    #[inline(always)]
    pub(crate) fn should_probe<M: Entity<W>, W: World>(
        &self,
        partitions: &Partitions<M, W>,
    ) -> bool {
        !self.governor.has_measured()
            && !partitions.team.is_chosen()
            && partitions.team.placement == Placement::Measured
    }

    /// Whether several workers should take turns on the calling thread, since meeting costs more than
    /// their work. That needs no move, which in a large model may never pay.
    #[inline(always)]
    pub(crate) fn wants_turns(&self) -> bool {
        self.wasted_meetings >= WASTED_MEETINGS
    }

    /// Whether several workers should speculate, if they may.
    #[inline]
    pub(crate) fn wants_speculation(&self) -> bool {
        !self.has_wide_batches
    }

    /// A stopwatch that runs if the next stretch is to be timed.
    #[inline(always)]
    pub(crate) fn start(&self) -> Stopwatch {
        self.sampler.start(0)
    }

    /// Hears of so many `windows`, which the workers ran since `stopwatch` was started.
    #[inline(always)]
    pub(crate) fn record(
        &mut self,
        stopwatch: Stopwatch,
        report: &Report,
        windows: u64,
        busy: Option<&[f64]>,
        stats: &mut Stats,
    ) {
        match stopwatch.nanos() {
            Some(wall) => self.record_sample(wall, report, windows, busy, stats),
            None => {
                self.sampler.skip(report.events);
                if report.events > MOST_EVENTS_IN_TURNS {
                    self.wasted_meetings = 0;
                }
            }
        }
    }

    #[inline(never)]
    fn record_sample(
        &mut self,
        wall: f64,
        report: &Report,
        windows: u64,
        busy: Option<&[f64]>,
        stats: &mut Stats,
    ) {
        if busy.is_none() && report.events >= self.quota {
            let growth = (SOLO_PASS / wall).min(QUOTA_GROWTH);
            self.quota = ((report.events as f64 * growth) as u64).clamp(1, MOST_QUOTA);
        }
        let work: f64 = busy.unwrap_or_default().iter().sum();
        self.wasted_meetings = match busy {
            Some([_, _, ..]) if work < MOST_WORK_IN_TURNS && work <= wall => {
                self.wasted_meetings.saturating_add(1)
            }
            _ => 0,
        };
        let (weight, alone) = (self.sampler.record(wall), [wall]);
        self.sampler.retry_if_narrow(report.events);
        let busy = busy.unwrap_or(&alone);
        stats.count_sample(wall, busy, weight);
        self.governor.record(Sample {
            wall,
            busy,
            events: report.events,
            batches: report.batches.into(),
            windows,
            weight,
        });
    }

    /// Shares the entities out before any has run. Threads that the user has asked for by number all start
    /// at once. Rayon's are left alone until one worker proves too slow, since most short runs never do.
    #[inline]
    pub(crate) fn prepare<M: Entity<W>, W: World>(
        &mut self,
        partitions: &mut Partitions<M, W>,
        spawned: u64,
    ) -> bool {
        let threads = match partitions.team.placement {
            Placement::Even => partitions.team.size(),
            _ if self.governor.has_measured() => return false,
            Placement::Random(_) => partitions.team.size(),
            _ if partitions.team.is_chosen() => partitions.team.cores(),
            _ => return false,
        };
        partitions.spread(threads, spawned)
    }

    /// Acts on the placement policy after a stretch, and says whether entities have moved.
    #[inline(always)]
    pub(crate) fn review<M: Entity<W>, W: World>(
        &mut self,
        partitions: &mut Partitions<M, W>,
        spawned: u64,
        stats: &Stats,
        speculator: Option<&Speculator<M, W>>,
    ) -> bool {
        match partitions.team.placement {
            Placement::Measured => {
                self.governor.is_ripe() && self.follow_governor(partitions, spawned, speculator)
            }
            Placement::Even => self.prepare(partitions, spawned),
            Placement::Random(seed) => {
                self.quota = 1;
                partitions.scatter(mix(seed ^ mix(stats.windows)), spawned)
            }
        }
    }

    #[inline(never)]
    fn follow_governor<M: Entity<W>, W: World>(
        &mut self,
        partitions: &mut Partitions<M, W>,
        spawned: u64,
        speculator: Option<&Speculator<M, W>>,
    ) -> bool {
        let (size, workers) = (partitions.size(), partitions.workers.len());
        let (team, roster) = (
            &mut partitions.team,
            &partitions.workers[0].partition.roster,
        );
        let suited = |load: Load| {
            let batch = (load.events / load.batches, load.work / load.batches);
            self.has_wide_batches = batch.0 >= WIDE_ENOUGH * workers.max(2) as f64
                && team.workers_for(batch.0, batch.1) > 1;
            let Some(speculator) = speculator.filter(|_| workers == 1 && !self.has_wide_batches)
            else {
                // Busy workers may be busy with little but speculating, which only a trial of one can show.
                let is_in_doubt = speculator.is_some()
                    && !self.has_wide_batches
                    && load.work < DOUBTFUL_COST * load.events;
                return (
                    if is_in_doubt {
                        1
                    } else {
                        team.workers_for(load.events, load.work)
                    },
                    load.work,
                );
            };
            // A speculative window is likely to hold about this many events.
            let (events, cost) = (
                2.0 * (size.events as f64).sqrt(),
                load.work / load.events.max(1.0),
            );
            if events * cost < LEAST_SPECULATIVE_WORK {
                return (1, 0.0);
            }
            let overhead = SPECULATION_COST
                + *self
                    .copy_cost
                    .get_or_insert_with(|| (speculator.time_copy)(roster));
            let workers = team.workers_for(events, events * cost);
            // The closer it is to breaking even, the less there is to gain.
            match 1.0 - (cost + overhead) / (cost * workers as f64) {
                gain if gain >= LEAST_SPECULATIVE_GAIN => (workers, 2.0 * gain * events * cost),
                _ => (1, 0.0),
            }
        };
        let (advice, stopwatch) = (self.governor.advise(size, suited), Stopwatch::start(true));
        let has_moved = match advice {
            Advice::Stay => return false,
            Advice::Resize(workers) => partitions.resize(workers, spawned),
            Advice::Level(costs) => partitions.divide(&costs, even(workers), spawned),
        };
        self.governor.count_move(stopwatch.nanos().unwrap_or(0.0));
        // A trial that fails should do so soon.
        self.sampler.time_next(TIMED_AFTER_MOVE);
        self.copy_cost = None;
        has_moved
    }
}

/// Choosing where the workers start. Each of these says whether entities have moved.
impl<M: Entity<W>, W: World> Partitions<M, W> {
    fn size(&self) -> Size {
        let mut size = Size::default();
        for partition in self.workers.iter().map(|worker| &worker.partition) {
            size.entity_bytes += size_of_val(partition.roster.slots());
            size.events += partition.queue.entries();
            size.keyed += partition.queue.table.len();
        }
        size
    }

    /// Shares the entities evenly among so many threads, unless they are nearly so already.
    fn spread(&mut self, threads: usize, spawned: u64) -> bool {
        let entities = self.entity_count();
        let workers = threads.min(entities).max(1);
        let share = entities.div_ceil(workers);
        let is_crowded = self
            .rosters()
            .any(|roster| roster.len() > share + share / 8);
        (workers != self.workers.len() || is_crowded) && self.resize(workers, spawned)
    }

    fn scatter(&mut self, mut random: u64, spawned: u64) -> bool {
        let mut draw = || {
            random = mix(random.wrapping_add(1));
            random
        };
        draw() % 4 == 0 && {
            let cuts = draw() % self.team.size() as u64;
            let mut cuts: Vec<_> = (0..cuts).map(|_| draw() as f64 / u64::MAX as f64).collect();
            cuts.sort_by(f64::total_cmp);
            self.divide(&self.populations(), cuts.into_iter(), spawned)
        }
    }

    fn resize(&mut self, workers: usize, spawned: u64) -> bool {
        self.divide(&self.populations(), even(workers), spawned)
    }

    fn populations(&self) -> Vec<f64> {
        self.rosters().map(|roster| roster.len() as f64).collect()
    }

    /// Cuts the entities at each fraction of the total cost, taking each worker's to be spread evenly.
    fn divide(&mut self, costs: &[f64], cuts: impl Iterator<Item = f64>, spawned: u64) -> bool {
        let total: f64 = costs.iter().sum();
        let (mut worker, mut before) = (0, 0.0);
        let starts = cuts.map(|cut| {
            while worker + 1 < costs.len() && before + costs[worker] <= cut * total {
                before += costs[worker];
                worker += 1;
            }
            let roster = &self.workers[worker].partition.roster;
            let id = roster.quantile((cut * total - before) / costs[worker]);
            id.map_or(self.layout.range(worker).start, EntityId::index)
        });
        self.move_to(starts.collect(), spawned)
    }
}

fn even(workers: usize) -> impl Iterator<Item = f64> {
    (1..workers).map(move |cut| cut as f64 / workers as f64)
}
