//! The rows that the benchmarks write: case, contender, nanoseconds and a ratio of times.

use std::collections::HashMap;

use crate::Fallible;

#[derive(Clone, Copy)]
pub struct Timing {
    pub nanos: f64,
    /// The median over the rounds, against one contender of the case.
    ratio: f64,
}

impl Timing {
    pub fn speed_against(self, other: Self) -> f64 {
        other.ratio / self.ratio
    }
}

#[derive(Default)]
pub struct Case<'a>(HashMap<&'a str, Timing>);

impl Case<'_> {
    pub fn get(&self, contender: &str) -> Fallible<Timing> {
        let timing = self.0.get(contender).copied();
        Ok(timing.ok_or_else(|| format!("no row for {contender}"))?)
    }

    /// The fastest of the contenders whose names pass `filter`.
    pub fn best(&self, filter: impl Fn(&str) -> bool) -> Option<(&str, Timing)> {
        let contenders = self.0.iter().map(|(&name, &timing)| (name, timing));
        let candidates = contenders.filter(|(name, _)| filter(name));
        candidates.min_by(|a, b| a.1.ratio.total_cmp(&b.1.ratio))
    }
}

/// Where a case was run more than once, its last run counts.
pub struct Rows<'a>(HashMap<&'a str, Case<'a>>);

impl<'a> Rows<'a> {
    pub fn parse(table: &'a str) -> Fallible<Self> {
        let positive = |text: &str| {
            text.parse()
                .ok()
                .filter(|x: &f64| x.is_finite() && *x > 0.0)
        };
        let mut cases = HashMap::<_, Case>::new();
        for (number, line) in (1..).zip(table.lines()) {
            if let [case, contender, nanos, ratio] = Vec::from_iter(line.split('\t'))[..]
                && let (Some(nanos), Some(ratio)) = (positive(nanos), positive(ratio))
            {
                cases
                    .entry(case)
                    .or_default()
                    .0
                    .insert(contender, Timing { nanos, ratio });
            } else if !line.trim().is_empty() {
                let expected = "a case, a contender, nanoseconds and a ratio";
                return Err(format!("line {number} is not {expected}").into());
            }
        }
        Ok(Self(cases))
    }

    pub fn case(&self, name: &str) -> Option<&Case<'a>> {
        self.0.get(name)
    }
}
