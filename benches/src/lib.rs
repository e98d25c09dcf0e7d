//! What the benchmarks share. A [`Case`] is a workload with its contenders, written once.
//!
//! ```text
//! cargo bench -p cotick-benches --all-features [--bench TARGET] [-- FILTER]
//! ```
//!
//! By default criterion drives the cases, and takes its usual options. On a noisy machine, ratios
//! from interleaved rounds are steadier. The environment selects that mode:
//!
//! | variable | effect |
//! |---|---|
//! | `ROUNDS=n` | runs the contenders in turn `n` times, and prints median times and ratios |
//! | `TSV=path` | with `ROUNDS`, appends rows of case, contender, nanoseconds and ratio |
//!
//! There, a case runs if its name contains any word of the command line, and `--list` only names
//! the cases. Cargo starts a benchmark in `benches/`, so relative paths begin there.

mod driver;
pub mod random;
mod rounds;
pub mod serial;

use std::cell::RefCell;
use std::num::NonZeroUsize;
use std::rc::Rc;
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

    /// Adds up samples for 40 ms, set-ups included, for work that may be too short to time once.
    pub fn repeated(mut sample: impl FnMut() -> Self) -> Self {
        let start = Instant::now();
        let mut total = sample();
        while start.elapsed() < Duration::from_millis(40) {
            let one = sample();
            total.elapsed += one.elapsed;
            total.operations += one.operations;
        }
        total
    }

    fn nanos_each(self) -> f64 {
        assert!(self.operations > 0, "a contender did nothing");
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

    /// Adds a contender. `run` is called once for each sample, and only if it is selected.
    pub fn with(mut self, name: impl Into<String>, run: impl FnMut() -> Sample + 'static) -> Self {
        self.contenders.push((name.into(), Box::new(run)));
        self
    }
}

impl std::fmt::Debug for Case {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name)
    }
}

/// The results that a case's first contender gave, which the others must match. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct Referee(Rc<RefCell<Vec<u64>>>);

impl Referee {
    /// Checks a contender's result number `nth`, counted from 0.
    #[track_caller]
    pub fn check(&self, nth: usize, result: u64) {
        let mut results = self.0.borrow_mut();
        match results.get(nth) {
            Some(&first) => assert_eq!(result, first, "the contenders disagree"),
            None => results.push(result),
        }
    }
}

/// Runs the cases that the command line selects, in the mode that the environment selects.
pub fn run(cases: impl IntoIterator<Item = Case>) {
    let cases = Vec::from_iter(cases);
    let Some(count) = std::env::var_os("ROUNDS") else {
        return driver::run(cases);
    };
    let count = count.to_string_lossy().parse::<NonZeroUsize>();
    let count = count.map_err(|error| format!("ROUNDS: {error}").into());
    if let Err(error) = count.and_then(|count| rounds::run(cases, count.get())) {
        eprintln!("error: {error}");
        std::process::exit(1);
    }
}
