//! Replications of a model at each point of a grid.

use std::collections::BTreeSet;
use std::error::Error;
use std::fmt::{self, Display};
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};

use rand_core::Rng;

use super::error::StudyError;
use super::grid::{Append, Grid, MOST_POINTS};
use super::results::Results;
use super::runner::Runner;
use crate::Random;
use crate::engine::error::message as panic_message;
use crate::statistics::is_confidence;

const MOST_RUNS: u64 = 1 << 32;

type AnyError = Box<dyn Error + Send + Sync>;

/// Replications of any model at each point of a grid of parameters, on all cores.
///
/// The model is a function from a point and a seed to named measures. Replication *n* has the same seed
/// at every point. With those *common random numbers*, a [difference](Results::difference) between two
/// points is known better than either.
///
/// ```
/// use cotick::{Random, study::Study};
/// use rand::RngExt;
///
/// let results = Study::new()
///     .vary("sides", [6, 20])
///     .vary("bonus", [0.0, 1.5])
///     .replications(1000)
///     .run(|&(sides, bonus), seed| {
///         let roll = Random::new(seed, "die").random_range(1..=sides);
///         Ok::<_, String>([("score", f64::from(roll) + bonus)])
///     })?;
/// assert!(results.estimate(&(6, 0.0), "score").unwrap().contains(3.5));
/// results.write_csv(std::io::stdout())?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "a study does nothing until it is run"]
pub struct Study<'a, P = ()> {
    grid: Grid<P>,
    settings: Settings<'a>,
}

struct Settings<'a> {
    replications: u64,
    seed: u64,
    confidence: f64,
    runner: Runner,
    progress: Box<dyn FnMut(u64, u64) + 'a>,
}

impl Study<'_> {
    /// A study of one point, which has no parameters.
    pub fn new() -> Self {
        let settings = Settings {
            replications: 30,
            seed: 0,
            confidence: 0.95,
            runner: Runner::new(),
            progress: Box::new(|_, _| {}),
        };
        let grid = Grid::new();
        Self { grid, settings }
    }
}

impl Default for Study<'_> {
    fn default() -> Self {
        Self::new()
    }
}

impl<'a, P> Study<'a, P> {
    /// Adds a parameter. A point is a tuple with a value of each, and there may be up to 2^20 points.
    pub fn vary<V: Clone + Display>(
        self,
        name: impl Into<String>,
        values: impl IntoIterator<Item = V>,
    ) -> Study<'a, P::Output>
    where
        P: Append<V> + Clone,
    {
        Study {
            grid: self.grid.vary(name.into(), values.into_iter()),
            settings: self.settings,
        }
    }

    /// Sets the number of runs at each point. The default is 30. Raising it keeps the earlier runs' seeds.
    pub fn replications(mut self, count: u64) -> Self {
        self.settings.replications = count;
        self
    }

    /// Sets the seed that the replications' seeds follow from. The default is 0.
    pub fn seed(mut self, seed: u64) -> Self {
        self.settings.seed = seed;
        self
    }

    /// Sets the confidence of the intervals. The default is 0.95.
    pub fn confidence(mut self, confidence: f64) -> Self {
        self.settings.confidence = confidence;
        self
    }

    /// As [`Runner::threads`].
    pub fn threads(mut self, threads: usize) -> Self {
        self.settings.runner = self.settings.runner.threads(threads);
        self
    }

    /// Has `report` called after each run, on the calling thread, with the runs done and the runs in all.
    pub fn progress(mut self, report: impl FnMut(u64, u64) + 'a) -> Self {
        self.settings.progress = Box::new(report);
        self
    }

    /// Calls `model` with each point and each replication's seed. Every run must give the same measures,
    /// in the same order. The results keep 8 bytes for each measure of each run.
    ///
    /// # Errors
    ///
    /// If the settings cannot be met, or a run fails, panics or gives other measures.
    pub fn run<I, N, E>(
        mut self,
        model: impl Fn(&P, u64) -> Result<I, E> + Sync,
    ) -> Result<Results<P>, StudyError>
    where
        P: Sync,
        I: IntoIterator<Item = (N, f64)>,
        N: AsRef<str> + Send,
        E: Into<Box<dyn Error + Send + Sync>>,
    {
        let total = self.count_runs().map_err(StudyError::Setup)?;
        let (grid, settings) = (&self.grid, &mut self.settings);
        let (replications, seed) = (settings.replications, settings.seed);
        let locate = |run: u64| {
            let replication = run % replications;
            let seed = Random::new(seed, &replication.to_string()).next_u64();
            ((run / replications) as usize, replication, seed)
        };
        let job = |run| -> Result<Vec<(N, f64)>, AnyError> {
            let (point, _, seed) = locate(run);
            let measure = || model(&grid.points[point], seed).map(Vec::from_iter);
            let outcome = catch_unwind(AssertUnwindSafe(measure));
            let panicked = |panic| format!("the model panicked: {}", panic_message(panic));
            outcome.map_err(panicked)?.map_err(E::into)
        };

        let (mut names, mut samples) = (None, Vec::new());
        let end = settings.runner.try_for_each(0..total, job, |run, outcome| {
            match outcome.and_then(|measures| keep(&measures, &mut names, &mut samples)) {
                Ok(()) => (settings.progress)(run + 1, total),
                Err(source) => return ControlFlow::Break((locate(run), source)),
            }
            ControlFlow::Continue(())
        });
        match end {
            ControlFlow::Break(((point, replication, seed), source)) => {
                Err(StudyError::Replication {
                    point: grid.label(point),
                    replication,
                    seed,
                    source,
                })
            }
            ControlFlow::Continue(()) => Ok(Results {
                grid: self.grid,
                measures: names.unwrap_or_default(),
                replications: replications as usize,
                confidence: settings.confidence,
                samples,
            }),
        }
    }

    fn count_runs(&self) -> Result<u64, String> {
        let confidence = self.settings.confidence;
        if !is_confidence(confidence) {
            return Err(format!(
                "the confidence must be between 0 and 1, not {confidence}"
            ));
        } else if self.grid.points.is_empty() {
            return Err(format!(
                "a parameter has no values, or the grid has more than {MOST_POINTS} points"
            ));
        }
        let runs = (self.settings.replications).checked_mul(self.grid.points.len() as u64);
        (runs.filter(|runs| (1..=MOST_RUNS).contains(runs))).ok_or_else(|| {
            format!("a study needs at least one replication, and at most {MOST_RUNS} runs in all")
        })
    }
}

/// Adds one run's measures to `samples`. The first run's decide the `names`.
fn keep(
    measures: &[(impl AsRef<str>, f64)],
    names: &mut Option<Vec<String>>,
    samples: &mut Vec<f64>,
) -> Result<(), AnyError> {
    let given = || measures.iter().map(|(name, _)| name.as_ref());
    match names {
        None if BTreeSet::from_iter(given()).len() < measures.len() => {
            return Err(format!("two of {:?} have one name", Vec::from_iter(given())).into());
        }
        None => *names = Some(given().map(String::from).collect()),
        Some(names) if !given().eq(names.iter()) => {
            let given = Vec::from_iter(given());
            return Err(format!("it measured {given:?}, but the first run {names:?}").into());
        }
        Some(_) => {}
    }
    samples.extend(measures.iter().map(|&(_, value)| value));
    Ok(())
}

impl<P> fmt::Debug for Study<'_, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Study")
            .field("points", &self.grid.points.len())
            .field("replications", &self.settings.replications)
            .field("seed", &self.settings.seed)
            .finish_non_exhaustive()
    }
}
