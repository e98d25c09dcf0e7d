//! Decides, from timed windows, how many workers to use and when to level their load.
//!
//! Moving costs time in proportion to the model's size, so no move is made before running on has
//! cost as much. A change in the number of workers is a trial: it stays only if events get cheaper,
//! and each failure doubles the wait for the next. All times are in nanoseconds.

#[cfg(test)]
mod tests;

use crate::clock::Instant;

/// About what it costs to move a byte of an entity, an event, a keyed event,
const BYTE_MOVE_COST: f64 = 0.4;
const MOVE_COST: f64 = 12.0;
const KEYED_MOVE_COST: f64 = 200.0;
/// and to move at all, while helpers start and caches fill.
const LEAST_MOVE_COST: f64 = 100_000.0;
/// A dearer move is a pause that a user can notice. It is not worth making while the engine runs for
/// less than `LEAST_DUTY` of the time, as in a game that keeps up with its ticks.
const NOTICEABLE: f64 = 1_000_000.0;
const LEAST_DUTY: f64 = 0.5;
/// A review needs this many samples, unless they took `LONG_REVIEW` between them.
const LEAST_SAMPLES: u32 = 8;
const LONG_REVIEW: f64 = 1_000_000.0;
/// Workers that wait less than this share of the time are level enough.
const TOLERANCE: f64 = 0.03;
/// A round trip between cores takes no longer than this.
const MOST_LAG: f64 = 700.0;
/// In a window this long, little of a worker's busy time is the cost of working together.
const LONG_WINDOW: f64 = 50_000.0;
/// In an event this dear, little of the time can be the cost of speculation or of mail.
const DEAR_EVENT: f64 = 1_000.0;
/// A trial may level its workers this often before it is judged.
const TRIAL_LEVELLINGS: u32 = 6;
/// Before a trial, the engine waits this many times as long as the last failed one took.
const PATIENCE: f64 = 16.0;
/// A window with this much work is all but sure to gain from more workers.
const SURE_WINDOW: f64 = 25_000.0;
/// With less, one worker first runs for up to this many times the cost of a move.
const MOST_DOUBT: f64 = 200.0;
/// Levelling may take this share of the time, besides what a trial needs.
const MOVE_BUDGET: f64 = 0.02;
const MOST_FAILURES: i32 = 6;

/// What there is to move.
#[derive(Clone, Copy, Default)]
pub(super) struct Size {
    pub(super) entity_bytes: usize,
    pub(super) events: usize,
    /// How many of the events are keyed.
    pub(super) keyed: usize,
}

/// What an average window holds.
pub(super) struct Load {
    pub(super) events: f64,
    pub(super) batches: f64,
    pub(super) work: f64,
}

/// One timed stretch, or the windows that the only worker ran in one go.
pub(crate) struct Sample<'a> {
    pub(crate) wall: f64,
    pub(crate) busy: &'a [f64],
    pub(crate) events: u64,
    pub(crate) batches: u64,
    pub(crate) windows: u64,
    /// How many such samples it stands for.
    pub(crate) weight: f64,
}

pub(super) enum Advice {
    Stay,
    Resize(usize),
    /// Move the boundaries, given what each worker's entities cost.
    Level(Vec<f64>),
}

/// The samples since the last review.
#[derive(Default)]
struct Period {
    began: Option<Instant>,
    samples: u32,
    windows: f64,
    events: f64,
    batches: f64,
    wall: f64,
    work: f64,
    /// How long each worker kept the others waiting.
    busy: Vec<f64>,
}

/// What to go back to.
struct Trial {
    workers: usize,
    cost: f64,
    levellings: u32,
    took: f64,
}

#[derive(Default)]
pub(crate) struct Governor {
    period: Period,
    measured: bool,
    /// As last estimated.
    move_cost: f64,
    /// The first sample after a move shows cold caches, and is left out if it is short.
    just_moved: bool,
    /// What each worker has done while one and the same was the busiest, and for how many reviews.
    uneven: (Vec<f64>, u32),
    /// Levellings since the workers were last level.
    levelled: u32,
    /// The cost of an event and the gain from working together, if no move has been made since.
    last_review: Option<(f64, f64)>,
    trial: Option<Trial>,
    /// The time that all reviews have covered.
    ran: f64,
    /// The time that all moves have taken.
    spent: f64,
    /// The time until the next trial.
    wait: f64,
    failures: i32,
    /// The work in a window at the last failed trial. Much more or less is worth a new one.
    failed_at: f64,
}

impl Governor {
    pub(crate) fn has_measured(&self) -> bool {
        self.measured
    }

    pub(crate) fn record(
        &mut self,
        Sample {
            wall,
            busy,
            events,
            batches,
            windows,
            weight,
        }: Sample<'_>,
    ) {
        self.measured = true;
        if std::mem::take(&mut self.just_moved) && wall < LONG_REVIEW {
            return;
        }
        let period = &mut self.period;
        period.began.get_or_insert_with(Instant::now);
        period.samples += 1;
        period.windows += windows.max(1) as f64 * weight;
        period.batches += batches.max(1) as f64 * weight;
        period.events += events as f64 * weight;
        period.wall += wall * weight;
        period.busy.resize(busy.len(), 0.0);
        period.work += busy.iter().sum::<f64>() * weight;
        // The first worker is the caller. The others hear of a window late, and are heard late.
        let lag = (wall - busiest(busy).1).clamp(0.0, MOST_LAG);
        for (worker, (total, busy)) in period.busy.iter_mut().zip(busy).enumerate() {
            *total += (busy + if worker > 0 { lag } else { 0.0 }) * weight;
        }
    }

    /// Hears how long the move that it advised took, which may be far more than its estimate.
    pub(super) fn count_move(&mut self, nanos: f64) {
        self.spent += nanos.max(self.move_cost);
        let excess = (nanos - self.move_cost).max(0.0);
        match &mut self.trial {
            Some(trial) => trial.took += excess,
            None => self.wait += PATIENCE * excess,
        }
    }

    /// Whether there are samples enough for [`advise`](Self::advise), whose arguments cost a look at
    /// every worker.
    pub(super) fn is_ripe(&self) -> bool {
        let period = &self.period;
        period.wall >= self.move_cost
            && (period.samples >= LEAST_SAMPLES || period.wall >= LONG_REVIEW)
    }

    /// `suited` gives the number of workers for a load, and the work that a window would share among them.
    pub(super) fn advise(
        &mut self,
        size: Size,
        suited: impl FnOnce(Load) -> (usize, f64),
    ) -> Advice {
        let move_cost = LEAST_MOVE_COST
            + size.entity_bytes as f64 * BYTE_MOVE_COST
            + size.events as f64 * MOVE_COST
            + size.keyed as f64 * KEYED_MOVE_COST;
        self.move_cost = move_cost;
        if !self.is_ripe() {
            return Advice::Stay;
        }
        let period = &self.period;
        let elapsed = period
            .began
            .map_or(0.0, |began| began.elapsed().as_secs_f64() * 1e9);
        let at_leisure = move_cost > NOTICEABLE && period.wall < LEAST_DUTY * elapsed;
        let advice = if at_leisure {
            Advice::Stay
        } else {
            self.review(move_cost, suited)
        };
        let mut busy = std::mem::take(&mut self.period.busy);
        busy.clear();
        self.period = Period {
            busy,
            ..Period::default()
        };
        if !matches!(advice, Advice::Stay) {
            self.just_moved = true;
            self.uneven.1 = 0;
            self.last_review = None;
        }
        advice
    }

    fn review(&mut self, move_cost: f64, suited: impl FnOnce(Load) -> (usize, f64)) -> Advice {
        let Period {
            windows,
            events,
            batches,
            wall,
            work,
            ref busy,
            ..
        } = self.period;
        let workers = busy.len();
        let cost = wall / events.max(1.0);
        let (suited, shared_work) = suited(Load {
            events: events / windows,
            batches: batches / windows,
            work: work / windows,
        });
        let lopsided = busiest(busy).1 * workers as f64 > 1.25 * busy.iter().sum::<f64>();
        self.wait -= wall;
        self.ran += wall;
        // One interruption spoils a review of short windows, so the better of two counts.
        let is_short = wall < LONG_WINDOW * windows;
        let (cost, gain) = match self.last_review.replace((cost, work / wall)) {
            Some((last_cost, last_gain)) if is_short => {
                (cost.min(last_cost), last_gain.max(work / wall))
            }
            None if is_short && suited > 1 => return Advice::Stay,
            _ => (cost, work / wall),
        };

        if let Some(mut trial) = self.trial.take() {
            trial.took += wall + move_cost;
            // The model itself may have become dearer during the trial.
            let plainly_gains =
                trial.workers == 1 && gain > 1.7 && !is_short && work > DEAR_EVENT * events;
            if cost < trial.cost || plainly_gains {
                // Do not turn straight back on the strength of one noisy review.
                self.wait = trial.took * 2f64.powi(self.failures);
                self.failures = (self.failures - 1).max(0);
            } else if lopsided
                && trial.levellings < TRIAL_LEVELLINGS
                && cost * (1.0 - excess(busy) / wall) < 1.5 * trial.cost
            {
                trial.levellings += 1;
                self.trial = Some(trial);
                return Advice::Level(busy.clone());
            } else {
                self.wait = trial.took * PATIENCE * 2f64.powi(self.failures);
                self.failures = (self.failures + 1).min(MOST_FAILURES);
                self.failed_at = work / windows;
                return Advice::Resize(trial.workers);
            }
        }

        let changed =
            !(0.125..8.0).contains(&(work / windows / self.failed_at)) && self.failures > 0;
        if changed {
            (self.wait, self.failures) = (self.wait.min(PATIENCE * move_cost), 0);
        }
        // Busy time includes the cache misses of working together, so a modest gain may be none.
        let in_doubt = workers > 1 && gain < 1.5;
        let candidate = match suited {
            _ if suited >= 2 * workers || 2 * suited <= workers => suited,
            _ if in_doubt && (!lopsided || self.levelled >= TRIAL_LEVELLINGS) => 1,
            _ => workers,
        };
        // A short run must not lose much to a trial that fails, which is likelier the shorter the windows.
        let doubt = (SURE_WINDOW / shared_work).powi(2).min(MOST_DOUBT);
        let is_early = workers == 1 && self.ran < doubt * move_cost;
        if candidate != workers && self.wait <= 0.0 && !is_early {
            self.trial = Some(Trial {
                workers,
                cost,
                levellings: 0,
                took: move_cost,
            });
            self.levelled = 0;
            return Advice::Resize(candidate);
        }
        self.level(move_cost)
    }

    /// Levels once the same worker has been the busiest for long enough to have paid for a move.
    fn level(&mut self, move_cost: f64) -> Advice {
        let busy = &self.period.busy;
        let (totals, reviews) = &mut self.uneven;
        if *reviews == 0
            || excess(busy) < TOLERANCE * self.period.wall
            || busiest(totals).0 != busiest(busy).0
        {
            totals.clear();
            totals.resize(busy.len(), 0.0);
            *reviews = 0;
        }
        if excess(busy) < TOLERANCE * self.period.wall {
            self.levelled = 0;
            return Advice::Stay;
        }
        totals
            .iter_mut()
            .zip(busy)
            .for_each(|(total, busy)| *total += busy);
        *reviews += 1;
        // One review may show only that a thread lost its core for a while. Each levelling that has
        // not helped raises the bar, as some loads cannot be divided.
        let bar = 2.0
            * move_cost
            * 2f64.powi(self.levelled.saturating_sub(TRIAL_LEVELLINGS).min(10) as i32);
        // Where the load keeps wandering, each move seems worth making, and none is.
        let is_over_budget =
            self.spent > MOVE_BUDGET * self.ran + f64::from(TRIAL_LEVELLINGS) * move_cost;
        if *reviews < 2 || excess(totals) < bar || is_over_budget {
            return Advice::Stay;
        }
        self.levelled += 1;
        Advice::Level(totals.clone())
    }
}

fn busiest(busy: &[f64]) -> (usize, f64) {
    busy.iter()
        .copied()
        .enumerate()
        .max_by(|a, b| a.1.total_cmp(&b.1))
        .unwrap_or_default()
}

/// How much sooner the busiest worker would finish with an average load.
fn excess(busy: &[f64]) -> f64 {
    busiest(busy).1 - busy.iter().sum::<f64>() / busy.len() as f64
}
