//! All that decides one run, as one line of text.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use super::fault::{Fault, FaultKind};

/// A seed and faults, which together decide a run. It is written and parsed as one line.
///
/// ```
/// use cotick::harness::{Fault, Script};
///
/// let script: Script = "seed 7; crash 1 at 120..180; loss *>2 30% at 0..400".parse()?;
/// assert_eq!(script.faults[0], (Fault::Crash(1), 120..180));
/// # Ok::<(), cotick::harness::ParseScriptError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Script {
    /// Decides the delays, the order of ties, the workload, and the nodes' random numbers.
    pub seed: u64,
    /// Each fault, with the ticks for which it lasts.
    pub faults: Vec<(Fault, Range<u64>)>,
}

/// A part of a line is not what a [`Script`] has there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseScriptError {
    part: String,
    expected: String,
}

impl fmt::Display for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "seed {}", self.seed)?;
        let mut faults = self.faults.iter();
        faults.try_for_each(|(fault, ticks)| write!(f, "; {fault} at {ticks:?}"))
    }
}

impl FromStr for Script {
    type Err = ParseScriptError;

    fn from_str(line: &str) -> Result<Self, ParseScriptError> {
        let parts = line.trim_start_matches('\u{FEFF}').split([';', '\n']);
        let mut parts = parts.filter(|part| !part.trim().is_empty());
        let first = parts.next().unwrap_or_default();
        Ok(Self {
            seed: parse(first, seed, |_| "a seed such as `seed 7`".into())?,
            faults: parts
                .map(|part| parse(part, timed_fault, like_a_fault))
                .collect::<Result<_, _>>()?,
        })
    }
}

fn parse<T>(
    part: &str,
    read: fn(&[&str]) -> Option<T>,
    expected: fn(&[&str]) -> String,
) -> Result<T, ParseScriptError> {
    let words = Vec::from_iter(part.split_whitespace());
    read(&words).ok_or_else(|| ParseScriptError {
        part: part.trim().into(),
        expected: expected(&words),
    })
}

/// Shows the form of the kind of fault that `words` begin with.
fn like_a_fault(words: &[&str]) -> String {
    let kind = words.first().and_then(|name| FaultKind::named(name));
    let example = kind.unwrap_or(FaultKind::Crash).example();
    format!("a fault such as `{example} at 120..180`")
}

fn seed(words: &[&str]) -> Option<u64> {
    let ["seed", seed] = words else { return None };
    seed.parse().ok()
}

fn timed_fault(words: &[&str]) -> Option<(Fault, Range<u64>)> {
    let [fault @ .., "at", ticks] = words else {
        return None;
    };
    let (start, end) = ticks.split_once("..")?;
    Some((Fault::parse(fault)?, start.parse().ok()?..end.parse().ok()?))
}

impl fmt::Display for ParseScriptError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "expected {}, but found {:?}", self.expected, self.part)
    }
}

impl std::error::Error for ParseScriptError {}
