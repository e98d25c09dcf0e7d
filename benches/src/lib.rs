//! What the benchmarks share: a case is a workload with its contenders, written once.

use std::time::{Duration, Instant};

/// One timed run of a contender, without its set-up.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    /// How long it took.
    pub elapsed: Duration,
    /// How many operations or events it did.
    pub operations: u64,
}

impl Sample {
    /// Times `work`, which returns its number of operations.
    pub fn of(work: impl FnOnce() -> u64) -> Self {
        let start = Instant::now();
        let operations = work();
        let elapsed = start.elapsed();
        Self {
            elapsed,
            operations,
        }
    }

    fn nanos_each(self) -> f64 {
        self.elapsed.as_nanos() as f64 / self.operations as f64
    }
}

type Contender = (String, Box<dyn FnMut() -> Sample>);

/// A workload and those who run it. The first contender is the one that the others are set against.
pub struct Case {
    name: String,
    contenders: Vec<Contender>,
}

impl Case {
    /// A case named like `group/workload/size`.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            contenders: Vec::new(),
        }
    }

    /// Adds a contender. `run` is called once for each sample, and only if the case is selected.
    pub fn with(mut self, name: impl Into<String>, run: impl FnMut() -> Sample + 'static) -> Self {
        self.contenders.push((name.into(), Box::new(run)));
        self
    }

    /// Runs the contenders in turn, so that noise falls on all alike, and prints their medians.
    fn compare(&mut self, rounds: usize) {
        let mut samples = vec![Vec::new(); self.contenders.len()];
        for _ in 0..rounds {
            for ((_, run), samples) in self.contenders.iter_mut().zip(&mut samples) {
                samples.push(run().nanos_each());
            }
        }
        println!("{}", self.name);
        for ((name, _), own) in self.contenders.iter().zip(&samples) {
            let ratio = median(own.iter().zip(&samples[0]).map(|(own, first)| own / first));
            let nanos = median(own.iter().copied());
            println!("  {name:<28}{nanos:>12.2} ns{ratio:>9.2}x");
        }
    }
}

impl std::fmt::Debug for Case {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name)
    }
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Runs the cases whose names contain a word of the command line, or all of them.
///
/// `ROUNDS` in the environment sets the samples for each contender.
pub fn run(cases: impl IntoIterator<Item = Case>) {
    let words: Vec<_> = std::env::args()
        .skip(1)
        .filter(|word| !word.starts_with('-'))
        .collect();
    let rounds = std::env::var("ROUNDS").map_or(5, |n| n.parse().expect("ROUNDS is a number"));
    for mut case in cases {
        if words.is_empty() || words.iter().any(|word| case.name.contains(word)) {
            case.compare(rounds);
        }
    }
}
