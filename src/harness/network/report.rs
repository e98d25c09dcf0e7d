//! What a scenario finds.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use super::script::{ParseScriptError, Script};
use super::timeline::Timeline;

/// How many characters of a node's state a failure shows.
const SHOWN_OF_NODE: usize = 300;

/// Why a run failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Cause {
    /// The invariant of this name returned false, or panicked.
    Invariant(&'static str),
    /// The end condition of this name returned false, or panicked.
    EndCondition(&'static str),
    /// A handler panicked.
    Panic,
    /// A handler called [`fail`](crate::harness::NodeContext::fail), or sent to no node.
    Handler,
    /// The run had more events than this limit.
    EventLimit(u64),
    /// The run took longer than this limit, in real time.
    TimeLimit(Duration),
}

/// A run that fails. `Display` tells its story, and ends with the line that replays it.
/// The alternate form, `{:#}`, has a longer [`Timeline`] and the whole of each node.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counterexample {
    /// The first seed that failed. Shrinking may have given the script another.
    pub seed: u64,
    /// What replays the run.
    pub script: Script,
    /// Why it failed.
    pub cause: Cause,
    /// The message of the panic or error, if there was one.
    pub message: Option<String>,
    /// The tick at which it failed. It is not known for a run that was given up at the time limit.
    pub time: Option<u64>,
    /// What happened until then. It is empty for a run that was given up, or does not replay.
    pub timeline: Timeline,
    /// Each node and its disk at the end, as `Debug` writes them. It is empty when the timeline is.
    pub nodes: Vec<String>,
}

/// What the seeds of an exploration reached. `Display` lists it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Coverage {
    /// How many seeds passed.
    pub seeds: u64,
    /// How many events they had in all.
    pub events: u64,
    /// For each situation that was marked or required, how many seeds reached it.
    pub situations: BTreeMap<&'static str, u64>,
}

/// Why a scenario did not pass.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum ScenarioError {
    /// A run failed.
    Failed(Box<Counterexample>),
    /// A run failed, and went otherwise when it was repeated. The model or a check uses something that
    /// the seed does not decide.
    Nondeterministic(Box<Counterexample>),
    /// Every seed passed, but none reached one of the required situations.
    Unreached(Coverage),
    /// A setting, a fault or a script cannot be used, for this reason.
    Setup(String),
}

impl Coverage {
    /// The required situations that no seed reached.
    pub fn unreached(&self) -> impl Iterator<Item = &'static str> {
        let unreached = self.situations.iter().filter(|&(_, &seeds)| seeds == 0);
        unreached.map(|(&situation, _)| situation)
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Invariant(name) => write!(f, "the invariant {name:?} does not hold"),
            Self::EndCondition(name) => write!(f, "the end condition {name:?} does not hold"),
            Self::Panic => f.write_str("a handler panicked"),
            Self::Handler => f.write_str("a handler failed"),
            Self::EventLimit(limit) => write!(
                f,
                "the run has over {limit} events, so it is a livelock or needs a higher `event_limit`"
            ),
            Self::TimeLimit(limit) => write!(
                f,
                "the run takes over {limit:?}, so a handler never returns or it needs a longer `time_limit`"
            ),
        }
    }
}

impl fmt::Display for Counterexample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "seed {} fails: {}", self.seed, self.cause)?;
        if let Some(message) = &self.message {
            write!(f, ": {message}")?;
        }
        writeln!(f)?;
        fmt::Display::fmt(&self.timeline, f)?;
        if let Some(time) = self.time {
            writeln!(f, "{time:>8} ! the run fails")?;
        }
        for (id, node) in self.nodes.iter().enumerate() {
            match node
                .char_indices()
                .nth(SHOWN_OF_NODE)
                .filter(|_| !f.alternate())
            {
                Some((end, _)) => writeln!(f, "node {id}: {} ...", &node[..end])?,
                None => writeln!(f, "node {id}: {node}")?,
            }
        }
        write!(f, "to run it again: .replay(\"{}\")", self.script)
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "seeds passed: {}, with {} events",
            self.seeds, self.events
        )?;
        let mut situations = self.situations.iter();
        situations.try_for_each(|(situation, seeds)| write!(f, "\n{seeds:>10} reach {situation:?}"))
    }
}

impl fmt::Display for ScenarioError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Failed(run) => fmt::Display::fmt(run, f),
            Self::Nondeterministic(run) => write!(
                f,
                "the model is not deterministic, since a failure does not replay. Look for a static, \
                 the system's clock or random numbers, a thread, or the order of a `HashMap`.\n{run}"
            ),
            Self::Unreached(coverage) => {
                let unreached = Vec::from_iter(coverage.unreached());
                write!(f, "no seed reached {unreached:?}. {coverage}")
            }
            Self::Setup(reason) => f.write_str(reason),
        }
    }
}

/// The same as `Display`, since this is what a failing test prints.
impl fmt::Debug for ScenarioError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for ScenarioError {}

impl From<ParseScriptError> for ScenarioError {
    fn from(error: ParseScriptError) -> Self {
        Self::Setup(error.to_string())
    }
}
