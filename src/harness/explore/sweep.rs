//! Runs seeds until one fails, and makes a report of that one.

use std::ops::ControlFlow::{Break, Continue};
use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;

use super::quiet::quietly;
use super::runs::{Runs, Trial};
use super::shrink::shrink;
use super::watchdog::Watchdog;
use crate::harness::network::node::Node;
use crate::harness::network::report::{Counterexample, Coverage, ScenarioError};
use crate::harness::network::script::Script;
use crate::study::Runner;

/// How often a failure must replay. A model that goes one of two ways may well do so once.
const REPEATS: u64 = 16;
/// A long run is repeated only until it has had about this many events.
const REPEATED_EVENTS: u64 = 1_000_000;

pub(super) fn sweep<N: Node>(
    runs: Arc<Runs<N>>,
    runner: Runner,
    seeds: Range<u64>,
) -> Result<Coverage, ScenarioError> {
    let own = runs.clone();
    let work = move |watchdog: &Watchdog, result: &Mutex<Result<Coverage, Trial>>| {
        // A job notes its own failure: what it returns would be lost if a later job of its chunk hung.
        let job = |seed| {
            let trial = watchdog.watch(seed, |script| own.explore(seed, script))?;
            if trial.failure.is_none() {
                return Some(trial);
            }
            watchdog.cut_off(seed, || *result.lock() = Err(trial));
            None
        };
        let mut coverage = Coverage::default();
        let end = runner.try_for_each(seeds.clone(), job, |_, passed: Option<Trial>| {
            let Some(trial) = passed else {
                return Break(());
            };
            coverage.seeds += 1;
            coverage.events += trial.events;
            for situation in trial.marks {
                *coverage.situations.entry(situation).or_default() += 1;
            }
            Continue(())
        });
        if end.is_continue() {
            *result.lock() = Ok(coverage);
        }
    };
    match Watchdog::supervise(runs.time_limit, Ok(Coverage::default()), work) {
        (_, Some(overdue)) => Err(runs.timed_out(overdue)),
        (result, None) => result.map_err(|trial| explain(&runs, trial)),
    }
}

/// The faults that a seed draws, up to its end, its failure or the time limit.
pub(super) fn script<N: Node>(runs: Arc<Runs<N>>, seed: u64) -> Script {
    let limit = runs.time_limit;
    let (drawn, overdue) = Watchdog::supervise(limit, Script::default(), move |watchdog, drawn| {
        watchdog.watch(seed, |script| {
            runs.explore(seed, script);
            drawn.lock().clone_from(&script.lock());
        });
    });
    overdue.unwrap_or(drawn)
}

/// Makes sure that a failure replays, shrinks it, and gives it a timeline.
fn explain<N: Node>(runs: &Arc<Runs<N>>, first: Trial) -> ScenarioError {
    let seed = first.counterexample().seed;
    let shrunk = confirm(runs, seed, &first, false).and_then(|_| {
        let own = runs.clone();
        // If a smaller script hangs, the least until then will do.
        let (least, _) = Watchdog::supervise(runs.time_limit, first, move |watchdog, least| {
            let first = least.lock().clone();
            hushed(&first, || shrink(&own, watchdog, least));
        });
        confirm(runs, seed, &least, true)
    });
    shrunk.map_or_else(|error| error, ScenarioError::Failed)
}

/// Repeats a failure that came from `seed`, and returns the last repeat.
fn confirm<N: Node>(
    runs: &Arc<Runs<N>>,
    seed: u64,
    trial: &Trial,
    keeps_timeline: bool,
) -> Result<Box<Counterexample>, ScenarioError> {
    let (own, expected) = (runs.clone(), trial.clone());
    let (last, overdue) = Watchdog::supervise(runs.time_limit, None, move |watchdog, last| {
        let repeat = |keeps_timeline| {
            let script = &expected.counterexample().script;
            let again = watchdog.watch(0, |watched| {
                watched.lock().clone_from(script);
                hushed(&expected, || {
                    own.repeat(script.clone(), keeps_timeline, u64::MAX)
                })
            });
            again.filter(|again| again.repeats(&expected))
        };
        let repeats = REPEATS.min(REPEATED_EVENTS / expected.events.max(1));
        if (1..repeats).all(|_| repeat(false).is_some()) {
            let again = repeat(keeps_timeline);
            *last.lock() = again;
        }
    });
    let named = |trial: &Trial| {
        Box::new(Counterexample {
            seed,
            ..trial.counterexample().clone()
        })
    };
    match (last, overdue) {
        (Some(last), _) => Ok(named(&last)),
        (None, Some(script)) => Err(runs.timed_out(script)),
        (None, None) => Err(ScenarioError::Nondeterministic(named(trial))),
    }
}

/// Only a failure with a message can have been a panic. For any other, the panic hook is left alone.
fn hushed<R>(trial: &Trial, work: impl FnOnce() -> R) -> R {
    match trial.counterexample().message {
        Some(_) => quietly(work),
        None => work(),
    }
}

/// Runs one script with its timeline, under the time limit.
pub(super) fn replay<N: Node>(runs: Arc<Runs<N>>, script: Script) -> Result<(), ScenarioError> {
    let (own, own_script) = (runs.clone(), script.clone());
    let (result, _) = Watchdog::supervise(runs.time_limit, None, move |watchdog, result| {
        let finished = watchdog.watch(0, |_| own.network(own_script.clone(), true)?.finish());
        *result.lock() = finished;
    });
    result.unwrap_or_else(|| Err(runs.timed_out(script)))
}
