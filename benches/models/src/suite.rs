//! Runs a case's contenders in turn, so that noise falls on all alike, and compares them.

use std::error::Error;
use std::fmt::Debug;
use std::fs::File;
use std::io::Write;
use std::time::{Duration, Instant};

use cotick::{Entity, Simulation, Stats, World};

use crate::options::Options;

/// The ways in which each model runs on cotick.
#[derive(Clone, Copy, PartialEq)]
pub enum Setting {
    Default,
    OneThread,
    Speculate,
}

impl Setting {
    const ALL: [(Self, &str); 3] = [
        (Self::Default, "default"),
        (Self::OneThread, "threads(1)"),
        (Self::Speculate, "speculate()"),
    ];

    /// An empty simulation with this setting.
    pub fn simulation<M, W>(self, world: W) -> Simulation<M, W>
    where
        M: Entity<W, Event: Clone> + Clone,
        W: World,
    {
        self.apply(Simulation::with_world(world))
    }

    pub fn apply<M, W>(self, simulation: Simulation<M, W>) -> Simulation<M, W>
    where
        M: Entity<W, Event: Clone> + Clone,
        W: World,
    {
        match self {
            Self::Default => simulation,
            Self::OneThread => simulation.threads(1),
            Self::Speculate => simulation.speculate(),
        }
    }
}

/// One run of a contender.
pub struct Run<R> {
    elapsed: Duration,
    /// What all the contenders must agree on.
    result: R,
    stats: Option<Stats>,
}

impl<R> Run<R> {
    /// Times all of `work`.
    pub fn of(work: impl FnOnce() -> R) -> Self {
        let start = Instant::now();
        let result = work();
        Self {
            elapsed: start.elapsed(),
            result,
            stats: None,
        }
    }

    /// Adds a result that is worked out after the timed part.
    pub fn giving<S>(self, result: S) -> Run<S> {
        Run {
            elapsed: self.elapsed,
            result,
            stats: self.stats,
        }
    }

    pub fn with_stats(self, stats: &Stats) -> Self {
        Self {
            stats: Some(stats.clone()),
            ..self
        }
    }
}

struct Contender<'a, R> {
    name: &'static str,
    run: Box<dyn Fn() -> Run<R> + 'a>,
    runs: Vec<Run<R>>,
}

impl<'a, R> Contender<'a, R> {
    fn new(name: &'static str, run: impl Fn() -> Run<R> + 'a) -> Self {
        Self {
            name,
            run: Box::new(run),
            runs: Vec::new(),
        }
    }

    fn seconds(&self) -> impl Iterator<Item = f64> {
        self.runs.iter().map(|run| run.elapsed.as_secs_f64())
    }

    /// The median over the rounds.
    fn speed_against(&self, other: &Self) -> f64 {
        median(
            other
                .seconds()
                .zip(self.seconds())
                .map(|(other, own)| other / own),
        )
    }
}

/// A workload, and what cotick is set against.
pub struct Case<'a, R> {
    suite: &'a mut Suite,
    name: &'a str,
    baselines: Vec<Contender<'a, R>>,
}

impl<'a, R: PartialEq + Debug> Case<'a, R> {
    /// Adds a baseline. The fastest counts.
    pub fn against(mut self, name: &'static str, run: impl Fn() -> Run<R> + 'a) -> Self {
        self.baselines.push(Contender::new(name, run));
        self
    }

    /// Runs the baselines, and `on_cotick` with each setting, if the command line selects this case.
    pub fn run(self, on_cotick: impl Fn(Setting) -> Run<R>) {
        let Self {
            suite,
            name,
            baselines,
        } = self;
        if !suite.options.selects(name) {
            return;
        }
        suite.selected += 1;
        if suite.options.list {
            return println!("{name}");
        }
        let (mut contenders, on_cotick) = (baselines, &on_cotick);
        let settings = Setting::ALL.into_iter();
        contenders.extend(settings.map(|(how, name)| Contender::new(name, move || on_cotick(how))));
        if let Some(only) = &suite.options.only {
            contenders.retain(|contender| contender.name == only);
        }
        for _ in 0..suite.options.rounds() {
            for contender in &mut contenders {
                contender.runs.push((contender.run)());
            }
        }
        suite.check(name, &contenders);
        suite.report(name, &contenders);
    }
}

pub struct Suite {
    options: Options,
    table: Option<File>,
    selected: usize,
    errors: Vec<String>,
}

impl Suite {
    pub fn new(options: Options) -> Result<Self, Box<dyn Error>> {
        let open = |path| {
            let file = File::options().create(true).append(true).open(path);
            file.map_err(|error| format!("{path:?}: {error}"))
        };
        let table = options.tsv.as_ref().map(open).transpose()?;
        if !options.list && options.only.is_none() {
            let [a, b, c] = Setting::ALL.map(|(_, name)| name);
            println!("{:24}{a:>9}{b:>12}{c:>13}  against", "speed");
        }
        Ok(Self {
            options,
            table,
            selected: 0,
            errors: Vec::new(),
        })
    }

    /// The length of a run: `full`, or a tenth of it in quick mode.
    pub fn length(&self, full: u64) -> u64 {
        if self.options.quick {
            full.div_ceil(10)
        } else {
            full
        }
    }

    pub fn case<'a, R>(&'a mut self, name: &'a str) -> Case<'a, R> {
        Case {
            suite: self,
            name,
            baselines: Vec::new(),
        }
    }

    pub fn finish(mut self) -> Result<(), Box<dyn Error>> {
        if self.selected == 0 {
            self.errors
                .push("no case has such a name: see --list".into());
        }
        if self.errors.is_empty() {
            Ok(())
        } else {
            Err(self.errors.join("\n").into())
        }
    }

    fn check<R: PartialEq + Debug>(&mut self, case: &str, contenders: &[Contender<R>]) {
        let Some(first) = contenders.first() else {
            return self
                .errors
                .push(format!("{case} has no contender of that name"));
        };
        let expected = &first.runs[0].result;
        for Contender { name, runs, .. } in contenders {
            if let Some(Run { result, .. }) = runs.iter().find(|run| run.result != *expected) {
                let first = first.name;
                let error = format!("{case}: {name} gave {result:?}, and {first} {expected:?}");
                self.errors.push(error);
            }
        }
    }

    fn report<R: Debug>(&mut self, case: &str, contenders: &[Contender<R>]) {
        let seconds = |contender: &Contender<R>| median(contender.seconds());
        let show = |one: &Contender<R>| format!("{} {:.1} ms", one.name, 1e3 * seconds(one));
        if self.options.only.is_some() {
            contenders
                .iter()
                .for_each(|one| println!("{case}: {}", show(one)));
        } else if let Some((baselines, settings)) = contenders.split_last_chunk::<3>() {
            let mut baselines = Vec::from_iter(baselines);
            baselines.sort_by(|a, b| seconds(a).total_cmp(&seconds(b)));
            let best = baselines[0];
            let [a, b, c] = settings.each_ref().map(|one| one.speed_against(best));
            let against = Vec::from_iter(baselines.into_iter().map(show)).join(", ");
            println!("{case:24}{a:8.2}x{b:11.2}x{c:12.2}x  {against}");

            let row = |one: &Contender<R>| {
                let (nanos, ratio) = (1e9 * seconds(one), 1.0 / one.speed_against(best));
                format!("models/{case}\t{}\t{nanos:.0}\t{ratio:.4}\n", one.name)
            };
            // In one write, so that an interrupted run leaves whole cases.
            let rows = String::from_iter(contenders.iter().map(row));
            if let Some(Err(error)) = self.table.as_mut().map(|to| to.write_all(rows.as_bytes())) {
                self.errors.push(format!("--tsv: {error}"));
            }
        }
        for Contender { name, runs, .. } in contenders.iter().filter(|_| self.options.stats) {
            match runs.last() {
                Some(Run {
                    stats: Some(stats), ..
                }) => println!("  {name}: {}", summary(stats)),
                Some(Run { result, .. }) => println!("  {name}: {result:?}"),
                None => {}
            }
        }
    }
}

fn summary(stats: &Stats) -> String {
    let Stats {
        events,
        rebalances,
        undone,
        ..
    } = *stats;
    let windows = stats.windows as f64;
    format!(
        "{events} events, {:.1} a batch, {:.1} a window, {:.0}% of windows parallel, \
         {rebalances} rebalances, {undone} undone",
        events as f64 / stats.batches as f64,
        events as f64 / windows,
        100.0 * stats.parallel_windows as f64 / windows,
    )
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}
