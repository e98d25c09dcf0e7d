//! Looks for a smaller script that fails in the same way.
//!
//! Smaller means fewer faults, then an earlier failure, then shorter faults. First, faults are removed
//! in ever smaller groups. That leaves those that merely set the scene, such as one that makes a certain
//! node the leader at a certain time. So a random search follows, which moves faults, draws the later
//! ones afresh, and tries other seeds. Last, each fault is trimmed.

use std::ops::Range;

use parking_lot::Mutex;

use super::dice::Dice;
use super::draw::Adversary;
use super::runs::{Runs, Trial};
use super::watchdog::Watchdog;
use crate::harness::network::node::Node;
use crate::harness::network::report::Counterexample;
use crate::harness::network::script::Script;
use crate::simulation::Random;

/// The search ends after so many tries in a row that do not help, times the square of the faults left.
const PATIENCE: usize = 500;
/// The events that each stage may spend.
const BUDGET: u64 = 8_000_000;
/// However long the runs are, the first removals may make so many.
const LEAST_REMOVALS: u64 = 50;
/// Runs so long that the budget pays for fewer than this are not worth a search.
const LEAST_TRIES: u64 = 100;

struct Shrinker<'a, N: Node> {
    runs: &'a Runs<N>,
    watchdog: &'a Watchdog,
    dice: Dice,
    /// The failure that is being worked on.
    current: Trial,
    events_left: u64,
}

/// Replaces `least` with ever smaller failures.
pub(super) fn shrink<N: Node>(runs: &Runs<N>, watchdog: &Watchdog, least: &Mutex<Trial>) {
    let current = least.lock().clone();
    let budget = BUDGET.max(current.events.saturating_mul(LEAST_REMOVALS));
    let dice = Dice(Random::new(current.counterexample().seed, "shrinking"));
    let mut shrinker = Shrinker {
        runs,
        watchdog,
        dice,
        current,
        events_left: budget,
    };
    // Returns whether the current failure is the least yet. One with as few faults is worked on further
    // even if not, since it may lose a fault that the least cannot.
    let keep = |shrinker: &mut Shrinker<N>| {
        shrinker.remove();
        let least = &mut *least.lock();
        let is_less = size(&shrinker.current) < size(least);
        if is_less {
            least.clone_from(&shrinker.current);
        } else if shrinker.faults() > size(least).0 {
            shrinker.current.clone_from(least);
        }
        is_less
    };
    keep(&mut shrinker);

    let is_least = matches!(size(&shrinker.current), (0, Some(0), _));
    let is_worth_it = !is_least && shrinker.current.events < BUDGET / LEAST_TRIES;
    shrinker.events_left = if is_worth_it { BUDGET } else { 0 };
    let mut tries = 0;
    while tries < PATIENCE * shrinker.faults().max(1).pow(2) && shrinker.events_left > 0 {
        // A run with fewer faults may need longer to fail.
        let horizon = horizon(&least.lock()).saturating_mul(2);
        let has_failed = match tries % 2 {
            0 => shrinker.rearrange(horizon),
            _ => shrinker.redraw(horizon),
        };
        tries = if has_failed && keep(&mut shrinker) {
            0
        } else {
            tries + 1
        };
    }

    (shrinker.current, shrinker.events_left) = (least.lock().clone(), BUDGET);
    shrinker.trim();
    while keep(&mut shrinker) {
        shrinker.trim();
    }
}

fn size(trial: &Trial) -> (usize, Option<u64>, u64) {
    let Counterexample { script, time, .. } = trial.counterexample();
    let lengths = script
        .faults
        .iter()
        .map(|(_, ticks)| ticks.end - ticks.start);
    (
        script.faults.len(),
        *time,
        lengths.fold(0, u64::saturating_add),
    )
}

/// The first tick after the failure.
fn horizon(trial: &Trial) -> u64 {
    trial
        .counterexample()
        .time
        .map_or(u64::MAX, |time| time + 1)
}

/// The first line of a message without its numbers, which change from run to run.
fn gist(failure: &Counterexample) -> impl Iterator<Item = char> {
    let first_line = failure.message.iter().flat_map(|text| text.lines().next());
    first_line
        .flat_map(str::chars)
        .filter(|letter| letter.is_alphabetic())
}

impl<N: Node> Shrinker<'_, N> {
    fn script(&self) -> &Script {
        &self.current.counterexample().script
    }

    fn faults(&self) -> usize {
        self.script().faults.len()
    }

    /// Makes a run, and returns it if it fails as the current one does.
    fn attempt(&mut self, run: impl FnOnce(&Mutex<Script>) -> Trial) -> Option<Trial> {
        if self.events_left == 0 {
            return None;
        }
        let trial = self.watchdog.watch(0, run);
        let events = trial.as_ref().map_or(u64::MAX, |trial| trial.events);
        self.events_left = self.events_left.saturating_sub(events.max(1));
        let current = self.current.counterexample();
        trial.filter(|trial| {
            let failure = trial.failure.as_ref();
            failure.is_some_and(|failure| {
                failure.cause == current.cause && gist(failure).eq(gist(current))
            })
        })
    }

    /// Goes on from `script`, if it fails alike before `horizon` and is smaller.
    fn improve(&mut self, mut script: Script, horizon: u64) -> bool {
        script.faults.sort_by_key(|(_, ticks)| ticks.start);
        let runs = self.runs;
        let trial = self.attempt(|_| runs.repeat(script, false, horizon));
        let smaller = trial.filter(|trial| size(trial) < size(&self.current));
        smaller.map(|trial| self.current = trial).is_some()
    }

    /// Leaves no fault that can be removed by itself.
    fn remove(&mut self) {
        let mut early = self.script().clone();
        early
            .faults
            .retain(|(_, ticks)| ticks.start < horizon(&self.current));
        if early.faults.len() < self.faults() {
            self.improve(early, u64::MAX);
        }
        let mut group = self.faults();
        while group > 0 && self.events_left > 0 {
            let (before, mut first) = (self.faults(), 0);
            while first < self.faults() && self.events_left > 0 {
                let (mut script, end) = (self.script().clone(), self.faults().min(first + group));
                script.faults.drain(first..end);
                if !self.improve(script, u64::MAX) {
                    first = end;
                }
            }
            if group > 1 || self.faults() == before {
                group /= 2;
            }
        }
    }

    /// Tries the same faults, or all but one, sooner and mostly under another seed.
    fn rearrange(&mut self, horizon: u64) -> bool {
        let (
            Script {
                mut seed,
                mut faults,
            },
            dice,
        ) = (self.script().clone(), &mut self.dice);
        if !faults.is_empty() && dice.one_in(2) {
            let (_, removed) = faults.remove(dice.index(faults.len()));
            // Another fault may do its work, if it lasts longer.
            let heir = dice.index(2 * faults.len());
            if let Some((_, ticks)) = faults.get_mut(heir) {
                *ticks = ticks.start.min(removed.start)..ticks.end.max(removed.end);
            }
        }
        // Cuts a stretch of time out of the run, just before one of the faults.
        if let Some((_, ticks)) = faults.get(dice.index(2 * faults.len())) {
            let gap = dice.below(ticks.start + 1)..ticks.start;
            let close = |tick: u64| tick - (tick.clamp(gap.start, gap.end) - gap.start);
            for (_, ticks) in &mut faults {
                *ticks = close(ticks.start)..close(ticks.end);
            }
        }
        if faults.is_empty() || dice.one_in(2) {
            seed = dice.below(1_000_000);
        }
        self.improve(Script { seed, faults }, horizon)
    }

    /// Keeps the first faults, or none and another seed, and draws the rest afresh. If that fails alike,
    /// it goes on from there even if it is no smaller, since it may shrink further.
    fn redraw(&mut self, horizon: u64) -> bool {
        let (runs, mut script) = (self.runs, self.script().clone());
        let kept = self.dice.index(script.faults.len());
        let from = match kept {
            0 => {
                script.seed = self.dice.below(1_000_000);
                0
            }
            _ => script.faults[kept - 1].1.start,
        };
        let dice = Dice(Random::new(self.dice.below(u64::MAX), "faults"));
        let most = 2 * (script.faults.len() - kept);
        let adversary = Adversary::imitating(&runs.menu, dice, &script.faults, from..horizon, most);
        script.faults.truncate(kept);
        let trial = self.attempt(|drawn| runs.extend(script, adversary, horizon, drawn));
        trial.map(|trial| self.current = trial).is_some()
    }

    /// Shortens each fault from both ends.
    fn trim(&mut self) {
        let cuts: [fn(&mut Range<u64>, u64); 2] =
            [|ticks, by| ticks.end -= by, |ticks, by| ticks.start += by];
        for (index, cut) in (0..self.faults()).flat_map(|index| cuts.map(|cut| (index, cut))) {
            let mut by = u64::MAX;
            while self.events_left > 0 {
                let mut script = self.script().clone();
                let ticks = &mut script.faults[index].1;
                by = by.min(ticks.end - ticks.start);
                if by == 0 {
                    break;
                }
                cut(ticks, by);
                if !self.improve(script, horizon(&self.current)) {
                    by /= 2;
                }
            }
        }
    }
}
