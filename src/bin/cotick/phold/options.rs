//! The command line of `cotick phold`.

use std::fmt::Debug;
use std::path::{Path, PathBuf};

use clap::value_parser;
use cotick::Simulation;

use super::model::{Delay, Node, Phold};

/// About 100 GB of events. More is taken for a slip of the finger.
const MOST_PENDING: u64 = 1 << 32;

// The model's options have no defaults here, so that `--resume` can tell which were given.
#[derive(clap::Args)]
pub struct Options {
    /// The number of entities [default: 65536]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..=1 << 32))]
    entities: Option<u64>,
    /// The events that each entity starts with [default: 4]
    #[arg(long, value_name = "K")]
    events: Option<u64>,
    /// How delays are drawn [default: tick]
    #[arg(long, value_enum)]
    delay: Option<Delay>,
    /// The least delay [default: 1 for tick, 100000000 for continuous]
    #[arg(long, value_name = "L", value_parser = value_parser!(u64).range(..1 << 63))]
    lookahead: Option<u64>,
    /// Extra rounds of hashing for each event; 400 take one to two microseconds [default: 0]
    #[arg(long, value_name = "W")]
    work: Option<u64>,
    /// Only the first eighth of the entities do the extra work
    #[arg(long)]
    skew: bool,
    /// Run every event before this time [default: enough for a few seconds]
    #[arg(long, value_name = "T")]
    until: Option<u64>,
    /// The seed of the entities' random numbers [default: 1]
    #[arg(long, value_name = "S")]
    seed: Option<u64>,
    /// The number of threads [default: one for each core]
    #[arg(long, value_name = "P", value_parser = value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Let the threads run ahead, and undo what was too early; it matters only with --lookahead 0
    #[arg(long)]
    speculate: bool,
    /// Run only the engine, and write a checkpoint at the end
    #[arg(long, value_name = "FILE")]
    pub save: Option<PathBuf>,
    /// Go on from a checkpoint, with its model; events are counted from the very start
    #[arg(long, value_name = "FILE")]
    pub resume: Option<PathBuf>,
    /// Run only the engine, across the ranks that mpirun started, with P threads in each
    #[arg(long, conflicts_with_all = ["save", "resume"])]
    pub mpi: bool,
    /// Run only the engine, on P threads, and print one line of JSON
    #[arg(long)]
    pub json: bool,
}

impl Options {
    /// The model of a run from the start.
    pub fn model(&self) -> Result<Phold, String> {
        let delay = self.delay.unwrap_or(Delay::Tick);
        let defaults = Phold::new(self.entities.unwrap_or(65_536), delay);
        let phold = Phold {
            events: self.events.unwrap_or(defaults.events),
            lookahead: self.lookahead.unwrap_or(defaults.lookahead),
            work: self.work.unwrap_or(defaults.work),
            skew: self.skew,
            seed: self.seed.unwrap_or(defaults.seed),
            ..defaults
        };
        if phold.entities.saturating_mul(phold.events) > MOST_PENDING {
            return Err(format!(
                "--entities times --events is over the limit of {MOST_PENDING}"
            ));
        }
        Ok(phold)
    }

    /// Checks that no option contradicts the model of a checkpoint.
    pub fn agree_with(&self, saved: &Phold) -> Result<(), String> {
        agree("entities", self.entities, saved.entities)?;
        agree("events", self.events, saved.events)?;
        agree("delay", self.delay, saved.delay)?;
        agree("lookahead", self.lookahead, saved.lookahead)?;
        agree("work", self.work, saved.work)?;
        agree("seed", self.seed, saved.seed)?;
        if self.skew && !saved.skew {
            return Err("--skew contradicts the checkpoint, which was made without it".into());
        }
        Ok(())
    }

    /// Catches a mistyped `--save` before the run, and not after it.
    pub fn check_save(&self) -> Result<(), String> {
        let Some(path) = &self.save else {
            return Ok(());
        };
        let reason = match path.parent() {
            _ if path.is_dir() => "it is a directory",
            Some(parent) if parent == Path::new("") || parent.is_dir() => return Ok(()),
            _ => "its directory does not exist",
        };
        Err(format!("cannot save to {}: {reason}", path.display()))
    }

    /// The end of a run that starts at `now`.
    pub fn until(&self, phold: &Phold, now: u64) -> Result<u64, String> {
        // The last event to run schedules another, whose time must fit too.
        let latest = (u64::MAX - phold.lookahead).saturating_sub(phold.delay.longest());
        let usual = now.saturating_add(phold.time_for(16e6 / (1.0 + phold.work as f64 / 16.0)));
        match self.until {
            until if until.unwrap_or(usual) > latest => Err(format!(
                "times would overflow 64 bits: with --lookahead {}, give an --until of at most {latest}",
                phold.lookahead
            )),
            Some(until) if until < now => Err(format!(
                "--until {until} is before the checkpoint's time, which is {now}"
            )),
            until => Ok(until.unwrap_or(usual)),
        }
    }

    /// Applies the settings that are no part of the model, apart from the threads.
    pub fn apply(&self, simulation: Simulation<Node, Phold>) -> Simulation<Node, Phold> {
        if self.speculate {
            simulation.speculate()
        } else {
            simulation
        }
    }

    pub fn threads(&self) -> usize {
        self.threads
            .map_or_else(rayon::current_num_threads, usize::from)
    }
}

fn agree<V: Debug + PartialEq>(name: &str, given: Option<V>, saved: V) -> Result<(), String> {
    match given {
        Some(given) if given != saved => Err(format!(
            "--{name} {given:?} contradicts the checkpoint, which was made with --{name} {saved:?}"
        )
        .to_lowercase()),
        _ => Ok(()),
    }
}
