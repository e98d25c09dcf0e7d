//! One unit of the stress run, in a form that can be printed and read back.

use std::fmt;
use std::str::FromStr;

use cotick::Placement;
use cotick::oracle::dice::{Dice, digest};
use cotick::oracle::{self, Checked, Feature, Mismatch, Model, Setup, Trouble};

use super::queues::Workload;
use super::queues::subject::RealQueue;

/// A race may need several runs to show again.
const TRIES: usize = 10;

#[derive(Clone, Copy)]
pub enum Case {
    Engine(Model, Setup),
    Queue(Workload),
}

/// What has been checked.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub cases: u64,
    pub calls: u64,
    pub engine: Checked,
}

impl Tally {
    pub fn operations(&self) -> u64 {
        self.calls + self.engine.events
    }
}

#[derive(Clone)]
pub struct Finding {
    pub case: Case,
    pub what: String,
}

impl From<Mismatch> for Finding {
    fn from(
        Mismatch {
            model,
            setup,
            difference,
        }: Mismatch,
    ) -> Self {
        let what = format!("{difference}\n  features: {:?}", model.features());
        Self {
            case: Case::Engine(model, setup),
            what,
        }
    }
}

impl Case {
    pub fn random(seed: u64, index: u64, threads: usize) -> Self {
        let mut dice = Dice(digest((seed, index)));
        let seed = dice.roll() >> 16;
        if index % 4 == 3 {
            return Self::Queue(Workload::random(seed, threads as u64));
        }
        let setup = Setup {
            threads: (threads * dice.pick(&[1, 1, 1, 1, 1, 1, 1, 4]) + usize::from(dice.one_in(8)))
                .min(MOST_THREADS),
            placement: dice.pick(&[Placement::Even, Placement::Random(seed)]),
            trouble: if dice.one_in(4) {
                dice.pick(Trouble::ALL)
            } else {
                Trouble::None
            },
        };
        Self::Engine(Model::random(seed), setup)
    }

    pub fn check(self, tally: &mut Tally) -> Result<(), Finding> {
        match self {
            Self::Engine(model, setup) => tally.engine.add(&check_model(model, setup)?),
            Self::Queue(workload) => tally.calls += check_queue(workload)?,
        }
        tally.cases += 1;
        Ok(())
    }
}

/// One run of the oracle also serves for one thread and for the default placement, which take other paths.
fn check_model(model: Model, setup: Setup) -> Result<Checked, Mismatch> {
    let alone = Setup {
        threads: 1,
        trouble: Trouble::None,
        ..setup
    };
    let measured = Setup {
        placement: Placement::Measured,
        ..setup
    };
    oracle::check(model, &[alone, setup, measured])
}

fn check_queue(workload: Workload) -> Result<u64, Finding> {
    workload.check::<RealQueue>().map_err(|violation| Finding {
        case: Case::Queue(workload),
        what: violation.to_string(),
    })
}

impl Finding {
    /// Looks for a smaller case that fails too, calling `begin` before each run.
    pub fn shrink(mut self, begin: impl Fn(Case)) -> Self {
        while let Case::Queue(workload) = self.case {
            let mut tries = workload.smaller().flat_map(|smaller| [smaller; TRIES]);
            let fails = |smaller| {
                begin(Case::Queue(smaller));
                check_queue(smaller).err()
            };
            match tries.find_map(fails) {
                Some(smaller) => self = smaller,
                None => break,
            }
        }
        let Case::Engine(model, setup) = self.case else {
            return self;
        };
        let fails = |model, setup| {
            begin(Case::Engine(model, setup));
            (0..TRIES).find_map(|_| check_model(model, setup).err())
        };
        fails(model, setup).map_or(self, |found| oracle::shrink(found, fails).into())
    }
}

/// The most that the engine takes.
const MOST_THREADS: usize = 1024;

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Queue(Workload {
                seed,
                threads,
                calls,
                rounds,
            }) => {
                write!(
                    f,
                    "queue,seed={seed},threads={threads},calls={calls},rounds={rounds}"
                )
            }
            Self::Engine(
                Model {
                    seed,
                    width,
                    fuel,
                    stages,
                    features,
                },
                Setup {
                    threads,
                    placement,
                    trouble,
                },
            ) => {
                let placement = placements(seed)
                    .iter()
                    .position(|&one| one == placement)
                    .unwrap_or(0);
                write!(
                    f,
                    "engine,seed={seed},threads={threads},width={width},fuel={fuel},stages={stages},"
                )?;
                write!(
                    f,
                    "features={features},placement={placement},trouble={}",
                    trouble as u8
                )
            }
        }
    }
}

fn placements(seed: u64) -> [Placement; 3] {
    [
        Placement::Measured,
        Placement::Even,
        Placement::Random(seed),
    ]
}

impl FromStr for Case {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut parts = text.split(',');
        let kind = parts.next();
        let mut field = |name: &str, least: u64, most: u64| {
            let value = parts
                .next()
                .and_then(|part| part.strip_prefix(name)?.strip_prefix('=')?.parse().ok());
            value
                .filter(|value| (least..=most).contains(value))
                .ok_or(format!(
                    "expected `{name}=` with a number from {least} to {most}"
                ))
        };
        if !matches!(kind, Some("queue" | "engine")) {
            return Err("a case starts with `queue` or `engine`".into());
        }
        let seed = field("seed", 0, u64::MAX)?;
        let threads = field("threads", 1, MOST_THREADS as u64)?;
        if kind == Some("queue") {
            let (calls, rounds) = (field("calls", 1, 100_000)?, field("rounds", 1, 1000)?);
            return Ok(Self::Queue(Workload {
                seed,
                threads,
                calls,
                rounds,
            }));
        }
        let model = Model {
            seed,
            width: field("width", 1, 100_000)?,
            fuel: field("fuel", 1, 1000)?,
            stages: field("stages", 1, 100)?,
            features: field("features", 0, (1 << Feature::ALL.len()) - 1)?,
        };
        let setup = Setup {
            threads: threads as usize,
            placement: placements(seed)[field("placement", 0, 2)? as usize],
            trouble: Trouble::ALL[field("trouble", 0, Trouble::ALL.len() as u64 - 1)? as usize],
        };
        Ok(Self::Engine(model, setup))
    }
}
