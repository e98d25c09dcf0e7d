//! What a pacer tells about its ticks.

use std::time::Duration;

/// One tick, or as much of it as its budget allowed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tick {
    /// Its number, from 0. A free-running pacer runs the ticks that are due as one, and gives the last.
    pub number: u64,
    /// How long after its deadline it began.
    pub late: Duration,
    /// How long it has run, without its pauses and its checksum.
    pub took: Duration,
    /// How many inputs took effect in it.
    pub inputs: usize,
    /// `false` if its [budget](super::Pacer::budget) ran out, and the next call will go on with it.
    /// To change the model now would make the state depend on the clock.
    pub complete: bool,
    /// Whether it had run before, and a [rollback](super::Pacer::roll_back) had undone it.
    pub replayed: bool,
    /// The state's [checksum](super::Pacer::checksum) after a complete tick, if one was asked for.
    pub checksum: Option<u64>,
}

/// Counts over all ticks so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// Complete ticks. Those that a free-running pacer ran as one count once.
    pub ticks: u64,
    /// Ticks that ran again after a rollback. `ticks` does not count those.
    pub replayed: u64,
    /// Fixed-step ticks that took longer than their period.
    pub overruns: u64,
    /// Times that a budget paused a tick.
    pub over_budget: u64,
    /// The periods by which deadlines have [slipped](super::Behind).
    pub slipped: u64,
    /// The most that a tick began after its deadline.
    pub max_late: Duration,
    /// Inputs from handles that took effect.
    pub inputs: u64,
    /// Those of them that came too late for the tick that they named.
    pub late_inputs: u64,
}
